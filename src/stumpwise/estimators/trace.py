"""A record of each round of a real fit, to hold beside a textbook."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.base import clone

from stumpwise.array_types import Floats
from stumpwise.data.table import is_sparse
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.estimators import trace_tables
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitting import fit_model
from stumpwise.estimators.intake import Intake, read_training_rows
from stumpwise.estimators.parameters import checked_parameters, variant_name
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.model.forest import LEAF, Forest
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.variants import VARIANTS
from stumpwise.training.variants.base import LEAST_ERROR
from stumpwise.training.variants.class_weights import ClassWeighted
from stumpwise.training.variants.logit import LogitBoost
from stumpwise.training.variants.r2 import R2, ExponentialR2, SquareR2


@dataclass(frozen=True, eq=False, repr=False)
class TracedRound:
    """One round. The split is the root's, which for a stump is the whole tree.

    Attributes
    ----------
    number : int
        The round, from 1.
    rule : str
        The tree in words, such as "if x <= 2.5 then 1 else -1".
    feature, feature_name : int and str, or None
        The column of the split; None if the tree has no split.
    threshold : float or None
        Values up to this go left. None in a split of categories.
    left_categories : list or None
        The categories that go left.
    missing_left : bool
        Whether a missing value would go left.
    left_label, right_label : label, number or None
        What each side predicts; None for a side that is split again.
    error : float
        The weighted error e, or AdaBoost.R2's average loss, under the weights before the round.
    alpha : float
        The round's say, times the learning rate: ½ ln((1 - e) / e), or for R2 ln(1 / beta).
    predictions : ndarray
        What this round's tree alone predicts for each row.
    weights : ndarray
        Each row's weight after the round. They sum to 1.
    ensemble_error : float
        The training error of the rounds so far, under the starting weights: the share that is
        wrong, or the root mean squared error.
    """

    number: int
    rule: str
    feature: int | None
    feature_name: str | None
    threshold: float | None
    left_categories: list[Any] | None
    missing_left: bool
    left_label: Any
    right_label: Any
    error: float
    alpha: float
    predictions: NDArray[Any]
    weights: Floats
    ensemble_error: float

    def __repr__(self) -> str:
        return f"<round {self.number}: {self.rule}>"


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierRound(TracedRound):
    """A classifier's round: a `TracedRound`, with the vote and the bound on its error.

    Attributes
    ----------
    votes, new_votes : ndarray
        The running vote f(x) on X, and on `X_new` (or None).
    z : float or None
        The normaliser Z: the sum of the weights, once each is multiplied by exp(-alpha y G(x)).
        It and the next two are None where the weights follow another rule: in LogitBoost, and in
        Real and Gentle AdaBoost with more than two classes.
    z_product : float or None
        The product of Z over the rounds so far. `ensemble_error` is never above it.
    exponential_loss : float or None
        The mean of exp(-y f(x)), worked out from the votes. It equals `z_product`.
    edge_bound : float or None
        exp(-2 Σ (½ - e)²), which `z_product` is never above. It holds for SAMME with two classes
        and a learning rate of 1, and is None otherwise.
    """

    votes: Floats
    new_votes: Floats | None
    z: float | None = None
    z_product: float | None = None
    exponential_loss: float | None = None
    edge_bound: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class RegressorRound(TracedRound):
    """A round of AdaBoost.R2: a `TracedRound`, with the losses and the weighted median.

    Attributes
    ----------
    losses : ndarray
        Each row's loss, from 0 to 1: a function of its miss, as a share of the largest miss.
    beta : float
        e / (1 - e). A row's weight is multiplied by beta ** ((1 - loss) * learning_rate).
    medians, new_medians : ndarray
        The weighted median of the rounds so far on X, and on `X_new` (or None).
    """

    losses: Floats
    beta: float
    medians: Floats
    new_medians: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Every round of a fit. A notebook shows it as a table, and `print` shows each row too.

    Attributes
    ----------
    rounds : list of ClassifierRound or RegressorRound
        Their arrays have the rows in the order given, less any of zero weight.
    start_weights : ndarray
        The rows' weights before the first round. They sum to 1.
    estimator : AdaBoostClassifier or AdaBoostRegressor
        The fitted copy.
    targets : ndarray
        The rows' labels, or numbers.
    row_numbers : ndarray
        Where those rows are in X, counting from 1.
    """

    rounds: list[Any]
    start_weights: Floats
    estimator: Any
    targets: NDArray[Any]
    row_numbers: NDArray[np.intp]

    @property
    def stop_reason(self) -> str:
        """Why boosting ended, in a sentence."""
        return self.estimator.stop_reason_

    def __str__(self) -> str:
        return "\n".join(trace_tables.TraceTables(self).lines())

    def __repr__(self) -> str:
        return "\n".join(trace_tables.TraceTables(self).summary_lines())

    def _repr_html_(self) -> str:
        return trace_tables.TraceTables(self).html()


def trace(estimator: Any, X: Any, y: Any, X_new: Any = None, sample_weight: Any = None) -> Trace:
    """Fit a copy of an `AdaBoostClassifier` or `AdaBoostRegressor`, and record every round.

    The textbooks' algorithm is `AdaBoostClassifier(criterion="error", target_error=0)`. Each round
    also records the running vote, or median, on the rows `X_new`.
    """
    _check_traceable(estimator)
    fitted, intakes, watched = clone(estimator), [], []

    def read(*arguments: Any) -> Intake:
        intakes.append(read_training_rows(*arguments))
        return intakes[0]

    def watch(booster: Booster) -> None:
        watched.append((booster.row_weights(), booster))

    fitted.model_ = model = fit_model(fitted, X, y, sample_weight, after_round=watch, read=read)
    run = _Tracer(model, watched[0][1], [weights for weights, _ in watched])
    rounds = run.of_regressor(X_new) if model.task is Task.REGRESSION else run.of_classifier(X_new)
    targets, kept = run.data.targets, intakes[0].kept
    return Trace(
        list(rounds),
        run.weights[0],
        fitted,
        targets.copy() if model.classes is None else model.classes[targets],
        1 + (np.arange(len(targets)) if kept is None else np.flatnonzero(kept)),
    )


def _check_traceable(estimator: Any) -> None:
    if not isinstance(estimator, AdaBoostClassifier | AdaBoostRegressor):
        raise InputError(
            "trace follows stumpwise's AdaBoostClassifier or AdaBoostRegressor. Pass one, fitted "
            "or not."
        )
    parameters = checked_parameters(estimator)
    if parameters["early_stopping"] != "auto" and parameters["early_stopping"]:
        raise InputError(
            "trace shows every row, so none can be held out. Set early_stopping=False."
        )
    variant = VARIANTS[variant_name(parameters["task"], parameters)]
    if variant.task is Task.REGRESSION and variant not in (R2, SquareR2, ExponentialR2):
        raise InputError(
            f"trace follows AdaBoost.R2 as Drucker gave it, which loss={parameters['loss']!r} is "
            'not. Set loss to "linear", "square" or "exponential", or use staged_predict.'
        )


class _Tracer:
    """Works out each round's figures from the model, and from the weights that the loop had."""

    def __init__(self, model: Model, booster: Booster, weights_after: list[Floats]) -> None:
        self._model, self._forest = model, model.trees("A trace")
        assert isinstance(booster.data, Dataset)  # a trace is always of local rows
        self._variant, self.data = booster.variant, booster.data
        self._encoded = booster.model().truncate(model.n_rounds)
        self._shares = first = self.data.weights / self.data.weights.sum()
        if isinstance(self._variant, LogitBoost):  # which starts from the base rates
            first = first * (1 - np.bincount(self.data.targets, first)[self.data.targets])
        self.weights = [first / first.sum(), *weights_after]

    def of_classifier(self, X_new: Any) -> Iterator[ClassifierRound]:
        model, targets = self._model, self.data.targets
        staged_new = repeat(None) if X_new is None else model.staged_votes(X_new)
        log_product = edges = 0.0
        for index, votes in enumerate(self._encoded.staged_votes(self.data.matrix)):
            tree, alpha = self._forest.tree(index), model.history.weights[index]
            leaves, steps = self._leaves(tree), model.output.voted().dense_terms(tree.value, 1.0)
            steps = steps[:, 0] if votes.ndim == 1 else steps
            bound = {}
            if isinstance(self._variant, ClassWeighted):
                log_z = self._log_mean_loss(alpha * steps[leaves], self.weights[index])
                log_product += log_z
                logs = log_z, log_product, self._log_mean_loss(votes, self.weights[0])
                with np.errstate(over="ignore"):  # at a huge learning rate
                    figures = np.exp(logs).tolist()
                bound = dict(zip(("z", "z_product", "exponential_loss"), figures, strict=True))
            rate = self._variant.settings.learning_rate
            if self._variant.discrete and model.n_classes == 2 and rate == 1:
                edges += (0.5 - model.history.errors[index]) ** 2
                bound["edge_bound"] = math.exp(-2 * edges)
            yield ClassifierRound(
                **self._shared(index, np.asarray(model.classes)[winners(steps)], leaves),
                ensemble_error=float(self._shares.sum(where=winners(votes) != targets)),
                votes=votes,
                new_votes=next(staged_new),
                **bound,
            )

    def of_regressor(self, X_new: Any) -> Iterator[RegressorRound]:
        model, targets = self._model, self.data.targets
        assert isinstance(self._variant, R2)
        staged_new = repeat(None) if X_new is None else model.staged_predict(X_new)
        for index, medians in enumerate(self._encoded.staged_predict(self.data.matrix)):
            tree = self._forest.tree(index)
            shared = self._shared(index, tree.value[:, 0], self._leaves(tree))
            misses = np.abs(shared["predictions"] - targets)
            losses = misses / misses.max() if shared["error"] else np.zeros(len(misses))
            self._variant.loss(losses)
            if model.history.last_round == "useless":  # the history records its error as 1
                shared["error"] = float(self.weights[index] @ losses)
            yield RegressorRound(
                **shared,
                ensemble_error=math.sqrt(self.weights[0] @ (medians - targets) ** 2),
                losses=losses,
                beta=max(shared["error"], LEAST_ERROR) / max(1 - shared["error"], LEAST_ERROR),
                medians=medians,
                new_medians=next(staged_new),
            )

    def _leaves(self, tree: Forest) -> NDArray[np.intp]:
        return tree.leaves(self.data.matrix, self._model.schema.categorical)[:, 0]

    def _log_mean_loss(self, votes: Floats, weights: Floats) -> float:
        """Of exp(-y f(x)). With more classes, y f(x) is the true class's votes less the rest."""
        targets = self.data.targets
        if votes.ndim == 1:
            leads = np.where(targets == 1, votes, -votes)
        else:
            leads = 2 * votes[np.arange(len(votes)), targets] - votes.sum(axis=1)
        return float(logsumexp(-leads, b=weights))

    def _shared(self, index: int, outcomes: NDArray[Any], leaves: Any) -> dict[str, Any]:
        """The fields of any round, from what each node of its tree predicts."""
        tree, history = self._forest.tree(index), self._model.history
        feature, left = int(tree.feature[0]), int(tree.left[0])
        column = None if feature == LEAF else self._model.schema.feature(feature)
        sides = [
            outcomes[[node]].tolist()[0] if tree.is_leaf[node] else None
            for node in (left, left + (column is not None))
        ]
        threshold = categories = test = None
        if column is not None:
            if column.kind == "category":
                categories = list(column.labels_of(tree.categories_of(0)))
            else:
                threshold = float(tree.threshold[0])
            or_missing = bool(tree.missing_left[0]) and self._has_missing(feature)
            test = trace_tables.spell_test(column, threshold, categories, or_missing)
        return {
            "number": index + 1,
            "rule": trace_tables.spell_rule(test, sides, self._model.task),
            "feature": None if column is None else feature,
            "feature_name": None if column is None else column.name,
            "threshold": threshold,
            "left_categories": categories,
            "missing_left": bool(tree.missing_left[0]),
            "left_label": sides[0],
            "right_label": sides[1],
            "error": float(history.errors[index]),
            "alpha": float(history.weights[index]),
            "predictions": outcomes[leaves],
            "weights": self.weights[index + 1],
        }

    def _has_missing(self, feature: int) -> bool:
        cells = self.data.matrix[:, [feature]]
        return bool(np.isnan(cells.data if is_sparse(cells) else cells).any())
