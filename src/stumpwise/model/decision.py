"""Rules that choose a class from the probabilities, in place of the class with most votes."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.errors import InputError


@dataclass(frozen=True)
class Threshold:
    """Of two classes, the positive one where its probability is `probability` or more."""

    probability: float

    @staticmethod
    def checked(probability: Any, n_classes: int) -> "Threshold":
        if n_classes != 2:
            raise InputError(
                f"A threshold chooses between two classes, but the model has {n_classes}. "
                "For more, give the cost of each mistake to with_costs."
            )
        is_number = isinstance(probability, Real) and not isinstance(probability, bool)
        if not (is_number and 0 <= probability <= 1):
            raise InputError(
                f"A threshold is a probability from 0 to 1, such as 0.2; got {probability!r}."
            )
        return Threshold(float(probability))

    def choose(self, probabilities: Floats, positive: int) -> NDArray[np.intp]:
        return np.where(probabilities[:, positive] >= self.probability, positive, 1 - positive)


@dataclass(frozen=True)
class Costs:
    """The class of least expected cost, and of equals the first. `costs[true][predicted]`."""

    costs: tuple[tuple[float, ...], ...]

    @staticmethod
    def checked(costs: Any, n_classes: int) -> "Costs":
        try:
            table = np.array(costs, np.float64)
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.shape != (n_classes, n_classes) or not np.isfinite(table).all():
            raise InputError(
                f"costs must be {n_classes} rows of {n_classes} finite numbers, as "
                "costs[true][predicted] in the order of classes_."
            )
        return Costs(tuple(map(tuple, table.tolist())))

    def choose(self, probabilities: Floats, positive: int) -> NDArray[np.intp]:
        # Not through BLAS, whose rounding depends on the other rows of the batch.
        return np.einsum("it,tp->ip", probabilities, np.array(self.costs)).argmin(axis=1)


Rule = Threshold | Costs
