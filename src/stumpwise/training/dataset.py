"""The rows to train on, checked and encoded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.model.schema import Schema
from stumpwise.model.table import Matrix


class EncodedSchema(Schema):
    """Lets a model in training predict on matrices that are already encoded."""

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        return X


@dataclass(frozen=True, eq=False)
class Dataset:
    matrix: Matrix
    schema: EncodedSchema
    targets: NDArray[Any]  # each row's class, as an index; or its number
    n_classes: int  # 0 in regression
    weights: NDArray[np.float64]  # to start from: positive, and with the class weights applied
    sample_weights: NDArray[np.float64] | None  # the user's own, with mean 1; None if all equal

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        own = None if self.sample_weights is None else self.sample_weights[rows]
        return replace(
            self,
            matrix=self._take_matrix(rows),
            targets=self.targets[rows],
            weights=self.weights[rows],
            sample_weights=None if own is None else own / own.mean(),
        )

    def sample(self, n_rows: int) -> "Dataset":
        """At most `n_rows` rows, from all over the table. They are the same every time."""
        return self if len(self) <= n_rows else self.take(spread_rows(len(self), n_rows))

    def _take_matrix(self, rows: NDArray[np.intp]) -> Matrix:
        return self.matrix[rows]


def spread_rows(n_rows: int, n_wanted: int) -> NDArray[np.intp]:
    """One row from each of `n_wanted` equal runs, jittered so that no period in the data bites."""
    bounds = np.arange(n_wanted + 1) * n_rows // n_wanted
    jitter = np.random.default_rng(0).random(n_wanted) * np.diff(bounds)
    return bounds[:-1] + jitter.astype(np.intp)
