"""The ways in which trees combine. Only these objects know one way from another.

All but the median *add up*: a row's votes are the intercept, plus each round's weight times what
its leaf holds. Votes are [rows] where there is one total, and [rows, classes] otherwise.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model import median
from stumpwise.model.probabilities import keep_winners, winners


class Rounds(Protocol):
    """A model's rounds, as an output reads them."""

    weights: Floats

    def votes(self, X: Any, n_threads: int) -> Floats: ...

    def running_votes(self, X: Any, n_threads: int) -> Iterator[Floats]:
        """One array, changed in place after each round."""

    def one_by_one(self, X: Any, n_threads: int) -> tuple[median.Predict, int]:
        """A function that gives each round's own prediction, and the number of rows."""

    @property
    def median_candidates(self) -> Floats | None: ...


class Terms(NamedTuple):
    """Leaf `l` adds `amounts[l, i]` to the total `positions[l, i]`."""

    amounts: Floats
    positions: Integers


@dataclass(frozen=True)
class Output(ABC):
    name: ClassVar[str]  # in the model file
    task: ClassVar[Task]
    adds_up: ClassVar[bool]
    pools_gains: ClassVar[bool] = False  # whether the gains of all its trees are on one scale
    averaged: ClassVar[bool] = False  # whether the self-tuning search averages such models

    n_classes: int = 0

    @property
    def leaf_size(self) -> int:
        """How many numbers a leaf holds."""
        return 1

    @property
    def n_totals(self) -> int:
        """How many votes a row has."""
        return 1

    def from_votes(self, votes: Floats) -> NDArray[Any]:
        """The predictions. A median has no votes, and its predictions stand in for them."""
        return votes.copy()

    def accepts(self, leaf_values: Floats) -> bool:
        """Whether leaves that hold these are safe to predict with."""
        return True

    def largest_votes(self, largest_values: Callable[[], Floats]) -> Floats | float:
        """The most that a round of weight 1 can add, given its largest absolute leaf value."""
        return 1.0

    def summed(self) -> "Sum":
        """This output, or a refusal if it has no votes."""
        raise InputError("The model takes a median of its trees, so it has no votes. Use predict.")

    def voted(self) -> "ClassSum":
        """This output, or a refusal if it has no classes."""
        raise InputError("A regression model has no votes or probabilities. Use predict.")

    @abstractmethod
    def predict(self, rounds: Rounds, X: Any, n_threads: int) -> NDArray[Any]:
        """Each row's number, or the position of its class."""

    @abstractmethod
    def staged_predict(self, rounds: Rounds, X: Any, n_threads: int) -> Iterator[NDArray[Any]]: ...


class Median(Output):
    """AdaBoost.R2: the weighted median of the leaves' values."""

    name, task, adds_up = "median", Task.REGRESSION, False

    def predict(self, rounds: Rounds, X: Any, n_threads: int) -> Floats:
        predict, n_rows = rounds.one_by_one(X, n_threads)
        return median.medians(predict, n_rows, rounds.weights, rounds.median_candidates, n_threads)

    def staged_predict(self, rounds: Rounds, X: Any, n_threads: int) -> Iterator[Floats]:
        predict, n_rows = rounds.one_by_one(X, n_threads)
        yield from median.medians_by_stage(predict, n_rows, rounds.weights, n_threads)


class Sum(Output):
    """Additive regression: the votes are the prediction."""

    name, task, adds_up = "number_sum", Task.REGRESSION, True
    link: ClassVar[str] = "identity"  # the votes are this function of the prediction
    leaf_names_class: ClassVar[bool] = False
    pools_gains = averaged = True

    def summed(self) -> "Sum":
        return self

    def largest_votes(self, largest_values: Callable[[], Floats]) -> Floats | float:
        return 1.0 if self.leaf_names_class else largest_values()

    def start_votes(self, n_rows: int, intercept: Floats) -> Floats:
        votes = np.empty(n_rows if self.n_classes in (0, 2) else (n_rows, self.n_classes))
        votes[...] = intercept
        return votes

    def terms(self, values: Floats, weights: Floats | float) -> Terms:
        """What leaves with these values, in rounds of these weights, add to the votes."""
        amounts = np.ascontiguousarray(values * np.reshape(weights, (-1, 1)))
        return Terms(amounts, np.broadcast_to(np.arange(self.n_totals), amounts.shape))

    def packed_terms(self, values: Floats, weights: Floats | float) -> Floats:
        """The terms as one table, for `add` and the compiled predictor."""
        return self.terms(values, weights).amounts

    def dense_terms(self, values: Floats, weights: Floats | float) -> Floats:
        """The terms as [leaves, totals]."""
        return self.terms(values, weights).amounts

    def add(self, votes: Floats, packed: Floats) -> None:
        """Add one packed term to each row's votes, in place."""
        votes += packed.reshape(votes.shape)

    def decisions(self, votes: Floats, normaliser: float) -> Floats:
        """The linear function of the votes that Shapley values add up to."""
        return votes

    def predict(self, rounds: Rounds, X: Any, n_threads: int) -> NDArray[Any]:
        return self.from_votes(rounds.votes(X, n_threads))

    def staged_predict(self, rounds: Rounds, X: Any, n_threads: int) -> Iterator[NDArray[Any]]:
        return map(self.from_votes, rounds.running_votes(X, n_threads))


class LogSum(Sum):
    """Poisson regression: the votes are the prediction's logarithm."""

    name, link = "log_sum", "log"

    def from_votes(self, votes: Floats) -> Floats:
        return np.exp(votes)


class ClassSum(Sum):
    """A leaf holds a vote for each class. Two classes share one, positive for the second."""

    name, task, link = "sum", Task.CLASSIFICATION, "logit"
    pools_gains = False

    @property
    def n_totals(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def leaf_size(self) -> int:
        return self.n_totals

    def voted(self) -> "ClassSum":
        return self

    def from_votes(self, votes: Floats) -> NDArray[np.intp]:
        return winners(votes)

    def largest_lead(self, normaliser: float) -> float:
        """A vector can raise one class and lower its rival at once."""
        return normaliser * (2 if self.n_classes > 2 else 1)

    def decisions(self, votes: Floats, normaliser: float) -> Floats:
        """scikit-learn's `decision_function`. `normaliser` is the most votes a class could get."""
        if normaliser == 0 or self.n_classes == 1:
            return np.zeros_like(votes)
        if votes.ndim == 1:
            return votes / (normaliser / 2)
        return keep_winners(self._centred(votes / normaliser), votes)

    def sklearn_scale(self, normaliser: float) -> float:
        """The multiple of the votes whose softmax is scikit-learn's `predict_proba`."""
        if normaliser == 0 or self.n_classes == 1:
            return 0.0
        return (2 if self.n_classes == 2 else self._gap / (self.n_classes - 1)) / normaliser

    @property
    def _gap(self) -> float:
        return 1.0

    def _centred(self, shares: Floats) -> Floats:
        return shares


class Plurality(ClassSum):
    """SAMME with other than two classes: a leaf holds the class that gets the round's weight.

    scikit-learn counts a vote for one class as -1 / (K - 1) for each of the others.
    """

    name, leaf_names_class = "plurality", True
    averaged = False  # they could be, but their deep trees would fill any file

    @property
    def leaf_size(self) -> int:
        return 1

    def accepts(self, leaf_values: Floats) -> bool:
        return self.n_classes != 2 and bool(np.isin(leaf_values, np.arange(self.n_classes)).all())

    def terms(self, values: Floats, weights: Floats | float) -> Terms:
        return Terms(np.broadcast_to(weights, len(values))[:, None], values.astype(np.int64))

    def packed_terms(self, values: Floats, weights: Floats | float) -> Floats:
        return np.hstack(self.terms(values, weights))

    def dense_terms(self, values: Floats, weights: Floats | float) -> Floats:
        amounts, positions = self.terms(values, weights)
        return amounts * (positions == np.arange(self.n_classes))

    def add(self, votes: Floats, packed: Floats) -> None:
        votes[np.arange(len(votes)), packed[:, 1].astype(np.intp)] += packed[:, 0]

    def largest_lead(self, normaliser: float) -> float:
        return normaliser

    @property
    def _gap(self) -> float:
        return self.n_classes / (self.n_classes - 1)

    def _centred(self, shares: Floats) -> Floats:
        return (self.n_classes * shares - 1) / (self.n_classes - 1)


OUTPUTS: dict[str, type[Output]] = {
    each.name: each for each in (ClassSum, Plurality, Median, Sum, LogSum)
}
