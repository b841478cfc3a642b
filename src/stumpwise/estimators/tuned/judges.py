"""Scoring a fit on its held-out rows, at several numbers of rounds."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring, log_loss, make_scorer
from sklearn.utils import _safe_indexing  # in the API reference, for all its underscore

from stumpwise.array_types import Floats
from stumpwise.data.table import is_sparse
from stumpwise.errors import InputError
from stumpwise.estimators.intake import Intake
from stumpwise.estimators.tuned.folds import Positions, Split
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities, winners
from stumpwise.training.calibration.scale import Scaling, Votes, fit_scaling
from stumpwise.training.calibration.twins import with_scalings
from stumpwise.training.dataset import Dataset

_TOLL = 0.003  # twice the rounds must lower the loss by this share, to be worth their size and time


def _merits(losses: Sequence[float] | Floats, marks: Sequence[int]) -> Floats:
    return -np.asarray(losses) * (1 + _TOLL * np.log2(marks))


def _votes_at(
    marks: Sequence[int], model: Model, data: Dataset
) -> Iterator[tuple[Floats, Scaling]]:
    """The votes after each of these numbers of rounds, and the scaling that calibrates them."""
    for votes in model.votes_after(marks, data.matrix):
        yield votes, fit_scaling(Votes(votes, data.targets, data.weights))


class ClassJudge:
    """Reports accuracy, but decides by the Brier score of calibrated probabilities.

    Luck sways it far less than accuracy. Log loss would favour LogitBoost, which minimises it,
    over candidates that make fewer mistakes.
    """

    def __init__(self, data: Dataset, splits: Sequence[Split]) -> None:
        self._held_out = [data.take(split.held_out) for split in splits]

    def __call__(self, fold: int, model: Model, marks: Sequence[int]) -> Floats:
        data, losses, accuracies = self._held_out[fold], [], []
        for votes, scaling in _votes_at(marks, model, data):
            misses = probabilities(votes, scaling.slope, scaling.offsets)
            misses[np.arange(len(data)), data.targets] -= 1
            losses.append(np.average((misses * misses).sum(axis=1), weights=data.weights))
            right = winners(votes) == data.targets
            accuracies.append(np.average(right, weights=data.sample_weights))
        return np.column_stack([_merits(losses, marks), accuracies])


class NumberJudge:
    """Reports R², but decides by Huber's loss: squared error, save for wild misses.

    Otherwise one outlier, guessed by luck, would outweigh all the ordinary rows.
    """

    def __init__(self, data: Dataset, splits: Sequence[Split]) -> None:
        self._held_out = [data.take(split.held_out) for split in splits]
        self._unit = np.ptp(data.targets / 2) or 1.0  # so that no square overflows or vanishes
        self._wild = np.ptp(np.quantile(data.targets / self._unit, [0.05, 0.95])) or np.inf

    def __call__(self, fold: int, model: Model, marks: Sequence[int]) -> Floats:
        data = self._held_out[fold]
        mean = partial(np.average, axis=-1, weights=data.weights)
        targets, stages = data.targets / self._unit, enumerate(model.staged_predict(data.matrix), 1)
        misses = np.abs([each / self._unit - targets for n, each in stages if n in marks])
        tamed = np.minimum(misses, self._wild)
        errors, spread = mean(misses**2), mean((targets - mean(targets)) ** 2)
        r2 = 1 - errors / spread if np.ptp(targets) and spread else 1.0 * (errors == 0)
        return np.column_stack([_merits(mean(tamed * (2 * misses - tamed)), marks), r2])


class ScorerJudge:
    """Calls a scikit-learn scorer with a real estimator, and the rows as the user gave them."""

    def __init__(
        self, scoring: Any, plain: Any, X: Any, intake: Intake, splits: Sequence[Split]
    ) -> None:
        if not isinstance(scoring, str) and not callable(scoring):
            raise InputError(
                f"scoring must be None, one scorer's name, or a callable; got {scoring!r}."
            )
        if scoring == "neg_log_loss":  # a fold may lack a rare class
            options = {"greater_is_better": False, "response_method": "predict_proba"}
            scoring = make_scorer(log_loss, labels=intake.classes, **options)
        self._scorer, self._intake = check_scoring(plain, scoring), intake
        self._estimator = clone(plain).set_params(n_jobs=1)
        self._calibrated = getattr(plain, "probability", None) == "calibrated"
        self._one_at_a_time = threading.Lock()  # a user's function need not be thread-safe
        self._takes_weights = True
        self._failure: str | None = None
        self._ever_scored = False
        self._folds = [self._rows(X, split.held_out) for split in splits]

    def __call__(self, fold: int, model: Model, marks: Sequence[int]) -> Floats:
        data, X = self._folds[fold]
        if self._calibrated:
            model = with_scalings(model, marks, [fit for _, fit in _votes_at(marks, model, data)])
        model = replace(model, schema=self._intake.schema, classes=self._intake.classes)
        y = data.targets if model.classes is None else model.classes[data.targets]
        with self._one_at_a_time:
            self._estimator.model_ = model
            scores = [
                self._score(self._estimator.truncate(n), X, y, data.sample_weights) for n in marks
            ]
        return np.column_stack([scores, scores])

    def report_failures(self) -> None:
        if self._failure is None:
            return
        if not self._ever_scored:
            raise InputError(f"scoring failed on every fold. Choose another. {self._failure}")
        warnings.warn(f"Scores that failed were left out: {self._failure}", stacklevel=4)

    def _score(self, estimator: Any, X: Any, y: Any, weights: Floats | None) -> float:
        weighted = weights is not None and self._takes_weights
        try:
            score = self._scorer(estimator, X, y, **{"sample_weight": weights} if weighted else {})
        except TypeError as error:
            if not weighted or "sample_weight" not in str(error):
                raise
            warnings.warn("scoring takes no sample_weight, so scores are unweighted.", stacklevel=1)
            self._takes_weights = False
            return self._score(estimator, X, y, None)
        except ValueError as error:  # such as a fold that lacks a rare class
            self._failure, score = str(error), np.nan
        if np.isnan(score):
            self._failure = self._failure or "The scorer gave NaN."
        else:
            self._ever_scored = True
        return float(score)

    def _rows(self, X: Any, rows: Positions) -> tuple[Dataset, Any]:
        kept = self._intake.kept
        given = rows if kept is None else np.flatnonzero(kept)[rows]
        if hasattr(X, "column_names"):  # an Arrow table
            return self._intake.data.take(rows), X.take(given)
        return self._intake.data.take(rows), _safe_indexing(X.tocsr() if is_sparse(X) else X, given)
