"""A record of each round of a real fit, to hold beside a textbook."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.fitting import fit_model
from stumpwise.model.forest import LEAF
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners
from stumpwise.training.boosting import Booster


@dataclass(frozen=True, eq=False)
class TracedRound:
    """One round. The split is the root's, which for a stump is the whole tree.

    Rows are in the order given. Any with zero weight are left out.
    """

    number: int  # from 1
    feature: int | None  # None if the tree has no split
    feature_name: str | None
    threshold: float | None  # values up to this go left; None for categories
    left_categories: list[Any] | None
    missing_left: bool
    left_label: Any  # what a stump's sides predict; None for a side that is split again
    right_label: Any
    error: float  # weighted, under the weights before the round
    alpha: float
    predictions: NDArray[Any]  # this round's label for each row
    weights: NDArray[np.float64]  # after the round; they sum to 1
    votes: NDArray[np.float64]  # the running vote
    ensemble_error: float  # the share of the starting weight that the running vote gets wrong
    new_votes: NDArray[np.float64] | None  # the running vote on `X_new`


@dataclass(frozen=True, eq=False)
class Trace:
    rounds: list[TracedRound]
    start_weights: NDArray[np.float64]
    estimator: Any  # fitted

    @property
    def stop_reason(self) -> str:
        return self.estimator.stop_reason_


def trace(estimator: Any, X: Any, y: Any, X_new: Any = None, sample_weight: Any = None) -> Trace:
    """Fit a copy of an `AdaBoostClassifier`, and record every round.

    The textbooks' algorithm is `AdaBoostClassifier(criterion="error", target_error=0)`.
    """
    if not isinstance(estimator, AdaBoostClassifier):
        raise InputError("trace follows an AdaBoostClassifier. Pass one, fitted or not.")
    if estimator.early_stopping is True:
        raise InputError(
            "trace shows every row, so none can be held out. Set early_stopping=False."
        )
    fitted, watched = clone(estimator), []

    def watch(booster: Booster) -> None:
        watched.append((booster.row_weights(), booster))

    fitted.model_ = model = fit_model(fitted, X, y, sample_weight, after_round=watch)
    model.trees("A trace")
    booster = watched[0][1]
    data, encoded = booster.data, booster.model()
    shares = data.weights / data.weights.sum()
    staged = zip(range(model.n_rounds), encoded.staged_votes(data.matrix), strict=False)
    staged_new = None if X_new is None else model.staged_votes(X_new)
    rounds, before = [], np.zeros(1)
    for index, votes in staged:
        rounds.append(
            TracedRound(
                number=index + 1,
                **_root_split(model, index),
                error=float(model.history.errors[index]),
                alpha=float(model.history.weights[index]),
                predictions=fitted.classes_[winners(votes - before)],
                weights=watched[index][0],
                votes=votes,
                ensemble_error=float(shares.sum(where=winners(votes) != data.targets)),
                new_votes=None if staged_new is None else next(staged_new),
            )
        )
        before = votes
    return Trace(rounds, shares, fitted)


def _root_split(model: Model, index: int) -> dict[str, Any]:
    tree = model.trees("A trace").tree(index)
    labels = np.asarray(model.classes).tolist()

    def label(node: int) -> Any:
        if tree.feature[node] != LEAF:
            return None
        votes = model.output.voted().dense_terms(tree.value[[node]], 1.0)[0]
        return labels[int(votes[0] > 0) if model.n_classes == 2 else int(votes.argmax())]

    column = None if tree.feature[0] == LEAF else model.schema.feature(tree.feature[0])
    categories = None
    if column is not None and column.kind == "category":
        categories = list(column.labels_of(tree.categories_of(0)))
    return {
        "feature": column and int(tree.feature[0]),
        "feature_name": column and column.name,
        "threshold": None if column is None or categories is not None else float(tree.threshold[0]),
        "left_categories": categories,
        "missing_left": bool(tree.missing_left[0]),
        "left_label": label(int(tree.left[0])),
        "right_label": label(int(tree.left[0]) + (column is not None)),
    }
