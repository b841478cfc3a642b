"""What decides the race, and what is reported: a proper loss, or the user's scorer."""

import threading
import warnings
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
from stumpwise.model.model import Model
from stumpwise.training.calibration.twins import with_scalings
from stumpwise.training.dataset import Dataset
from stumpwise.training.tuning.blending import LogLoss, Loss, SquaredError, VariantLoss, target_unit
from stumpwise.training.tuning.ensemble import Ensemble
from stumpwise.training.tuning.members import Fold
from stumpwise.training.variants.additive import LeastSquares
from stumpwise.training.variants.base import Variant

_TOLL = 0.002  # twice the rounds must lower the loss by this share, to be worth their size and time


def as_log_odds(model: Model) -> Model:
    """For an average, whose votes have been scaled already."""
    return replace(model, history=replace(model.history, scales=np.ones(model.n_rounds)))


def choose_loss(variant: Variant, data: Dataset, shrinks: bool) -> Loss:
    """The loss that the variant itself lowers. `shrinks` is for `SquaredError`."""
    if data.n_classes:
        return LogLoss()
    if isinstance(variant, LeastSquares):
        return SquaredError(data.targets, shrinks)
    return VariantLoss(variant)


def mean_over_folds(values: Floats) -> Floats:
    """The mean along the first axis of those that are known; NaN if none is."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=known) / known.sum(axis=0)


def _loss_with_own_labels(ensemble: Ensemble) -> float:
    """Offsets get no credit on the rows whose label they would change.

    A few short steps may rank a rare class perfectly, and yet never predict it.
    """
    rows, output = ensemble.out_of_fold, ensemble.parts[0].members[0].model.output
    scaled = ensemble.scaled(rows.votes)
    changed = output.from_votes(scaled) != output.from_votes(rows.votes)
    scaled[changed] = ensemble.scaling.slope * rows.votes[changed]
    return ensemble.loss.of(rows._replace(votes=scaled))


class Judge:
    """Reports accuracy or R², but decides by the ensemble's loss, which luck sways far less.

    An average is scored with its scaling folded in. A plain model keeps AdaBoost's labels.
    """

    def __init__(self, averaging: bool) -> None:
        self.averaging = averaging

    def merit(self, ensemble: Ensemble) -> float:
        """Higher is better."""
        loss = ensemble.scaling.loss
        if not self.averaging and ensemble.folds[0].held_out.n_classes > 1:
            loss = _loss_with_own_labels(ensemble)
        return -loss * (1 + _TOLL * np.log2(max(part.mark for part in ensemble.parts)))

    def scores(self, ensemble: Ensemble) -> Floats:
        return np.array([self._score(ensemble, k) for k in range(len(ensemble.folds))])

    def report_failures(self) -> None:
        """Nothing can fail."""

    def _score(self, ensemble: Ensemble, fold: int) -> float:
        data, predicted = ensemble.folds[fold].held_out, ensemble.votes_on(fold)
        output = ensemble.parts[0].members[fold].model.output
        predicted = ensemble.scaled(predicted) if self.averaging else predicted
        predicted = output.from_votes(predicted)
        mean = partial(np.average, weights=data.sample_weights)
        if data.n_classes:
            return float(mean(predicted == data.targets))
        unit = target_unit(data.targets)
        targets = data.targets / unit
        error, spread = (
            mean((predicted / unit - targets) ** 2),
            mean((targets - mean(targets)) ** 2),
        )
        return float(1 - error / spread if np.ptp(targets) and spread else error == 0)


class ScorerJudge(Judge):
    """Calls a scikit-learn scorer with a real estimator, and the rows as the user gave them."""

    def __init__(self, averaging: bool, scoring: Any, plain: Any, X: Any, intake: Intake) -> None:
        super().__init__(averaging)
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
        self._X = X.tocsr() if is_sparse(X) else X
        self._one_at_a_time = threading.Lock()  # a user's function need not be thread-safe
        self._takes_weights = True
        self._failure: str | None = None
        self._ever_scored = False

    def merit(self, ensemble: Ensemble) -> float:
        return float(np.fmax(mean_over_folds(self.scores(ensemble)), -np.inf))

    def report_failures(self) -> None:
        if self._failure is None:
            return
        if not self._ever_scored:
            raise InputError(f"scoring failed on every fold. Choose another. {self._failure}")
        warnings.warn(f"Scores that failed were left out: {self._failure}", stacklevel=4)

    def _score(self, ensemble: Ensemble, fold: int) -> float:
        model, data = self._model(ensemble, fold), ensemble.folds[fold].held_out
        y = data.targets if model.classes is None else model.classes[data.targets]
        with self._one_at_a_time:
            self._estimator.model_ = model
            return self._call(self._given_rows(ensemble.folds[fold]), y, data.sample_weights)

    def _model(self, ensemble: Ensemble, fold: int) -> Model:
        if self.averaging:
            model = ensemble.model_on(fold)
            model = as_log_odds(model) if self._calibrated else model
        else:
            model = ensemble.parts[0].models()[fold]
            model = with_scalings(model, [1], [ensemble.scaling]) if self._calibrated else model
        schema = replace(self._intake.schema, derived=model.schema.derived)
        return replace(model, schema=schema, classes=self._intake.classes)

    def _given_rows(self, fold: Fold) -> Any:
        X, kept = self._X, self._intake.kept
        given = fold.positions if kept is None else np.flatnonzero(kept)[fold.positions]
        return X.take(given) if hasattr(X, "column_names") else _safe_indexing(X, given)

    def _call(self, X: Any, y: Any, weights: Floats | None) -> float:
        weighted = weights is not None and self._takes_weights
        try:
            options = {"sample_weight": weights} if weighted else {}
            score = self._scorer(self._estimator, X, y, **options)
        except TypeError as error:
            if not weighted or "sample_weight" not in str(error):
                raise
            warnings.warn("scoring takes no sample_weight, so scores are unweighted.", stacklevel=1)
            self._takes_weights = False
            return self._call(X, y, None)
        except ValueError as error:  # such as a fold that lacks a rare class
            self._failure, score = str(error), np.nan
        if np.isnan(score):
            self._failure = self._failure or "The scorer gave NaN."
        else:
            self._ever_scored = True
        return float(score)
