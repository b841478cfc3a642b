"""A forest and rows, laid out for the Shapley kernels: only the features that splits use."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.kernels.predicting.shapley import Trees
from stumpwise.model.model import Model
from stumpwise.threads import cached_property, map_on_threads, row_blocks

_LEAST_COVER = 1e-100
_LAYOUTS: "WeakKeyDictionary[Model, ShapleyLayout]" = WeakKeyDictionary()


class ShapleyLayout:
    def __init__(self, model: Model) -> None:
        forest = self.forest = model.trees("Explaining")
        splits = ~forest.is_leaf
        self.features, positions = np.unique(forest.feature[splits], return_inverse=True)
        column = np.full(len(splits), -1)
        column[splits] = positions
        self.roots = forest.starts[forest.tree_of_node]
        self.depths = forest.depths()
        self._lefts = (self.roots + forest.left).astype(np.int64)
        # Under extreme sample weights a cover can round to zero, or miss its children's sum.
        self.cover = self.subtree_sums(np.maximum(forest.cover, _LEAST_COVER))
        # Copies of one type: a read-only or narrower array would compile the kernels again.
        self.trees = Trees(
            starts=forest.starts.astype(np.int64),
            column=column,
            threshold=forest.threshold.astype(np.float64),
            missing_left=forest.missing_left.copy(),
            left=self._lefts,
            category_starts=forest.category_starts.astype(np.int64),
            left_categories=forest.left_categories.astype(np.int64),
            cover=self.cover,
            is_categorical=model.schema.categorical[self.features],
        )

    @classmethod
    def of(cls, model: Model) -> "ShapleyLayout":
        """Kept while the model lives, as laying out a large one takes longer than a few rows do."""
        return _LAYOUTS.get(model) or _LAYOUTS.setdefault(model, cls(model))

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """The share of its tree's training rows that reached each node."""
        return self.cover / self.cover[self.roots]

    def subtree_sums(self, amounts: NDArray[Any]) -> Floats:
        """For each node, the sum of `amounts` over the leaves at or below it."""
        sums, splits = amounts.astype(np.float64), np.flatnonzero(~self.forest.is_leaf)
        for depth in reversed(range(self.depths.max())):
            nodes = splits[self.depths[splits] == depth]
            sums[nodes] = sums[self._lefts[nodes]] + sums[self._lefts[nodes] + 1]
        return sums

    def for_each_block(
        self, job: Callable[[slice, Floats], None], matrix: Matrix, size: int, n_threads: int
    ) -> None:
        """Call `job` with some rows, and their cells as [used features, rows]."""

        def run(rows: slice) -> None:
            cells = matrix[rows][:, self.features]
            cells = cells.toarray() if is_sparse(cells) else cells
            job(rows, np.array(cells.T, dtype=np.float64, order="C"))

        if len(self.features):
            map_on_threads(run, row_blocks(matrix.shape[0], size), n_threads)
