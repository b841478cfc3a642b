"""All the trees of a model, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix
from stumpwise.model.predictor import Predictor
from stumpwise.model.structure import LEAF, TreeStructure

__all__ = ["LEAF", "Forest"]

_NODE_FIELDS = ("feature", "threshold", "missing_left", "left", "cover", "gain", "value")


@dataclass(frozen=True, eq=False)
class Forest(TreeStructure):
    """Trees, with what training found at each node."""

    cover: NDArray[np.float64]  # training rows, under the original sample weights scaled to mean 1
    gain: NDArray[np.float64]  # fall in weighted impurity, comparable within one tree; 0 in leaves
    value: NDArray[np.float64]  # [n_nodes, n_outputs]; 0 in inner nodes

    def __getitem__(self, trees: slice) -> "Forest":
        """Consecutive trees, sharing this forest's memory."""
        chosen = range(self.n_trees)[trees]
        if chosen.step != 1:
            raise ValueError("A slice of a forest takes consecutive trees.")
        starts = self.starts[chosen.start : chosen.start + len(chosen) + 1]
        first, end = starts[0], starts[-1]
        category_starts = self.category_starts[first : end + 1]
        return Forest(
            starts=starts - first,
            category_starts=category_starts - category_starts[0],
            left_categories=self.left_categories[category_starts[0] : category_starts[-1]],
            **{name: getattr(self, name)[first:end] for name in _NODE_FIELDS},
        )

    def take(self, trees: NDArray[np.intp]) -> "Forest":
        """A copy with these trees, in this order."""
        starts, nodes = _gathered(self.starts, trees)
        category_starts, codes = _gathered(self.category_starts, nodes)
        return replace(
            self,
            starts=starts,
            category_starts=category_starts,
            left_categories=self.left_categories[codes],
            **{name: getattr(self, name)[nodes] for name in _NODE_FIELDS},
        )

    def tree(self, index: int) -> "Forest":
        index = range(self.n_trees)[index]
        return self[index : index + 1]

    @staticmethod
    def concatenate(forests: Sequence["Forest"]) -> "Forest":
        """One forest with the trees of at least one, in order."""

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(forest, name) for forest in forests])

        def joined_starts(name: str) -> NDArray[np.int64]:
            steps = np.diff(joined(name), prepend=0)
            seams = np.cumsum([len(getattr(forest, name)) for forest in forests[:-1]], dtype=int)
            return np.cumsum(np.delete(steps, seams), dtype=np.int64)

        return Forest(
            starts=joined_starts("starts"),
            category_starts=joined_starts("category_starts"),
            **{name: joined(name) for name in (*_NODE_FIELDS, "left_categories")},
        )

    def used_features(self) -> NDArray[np.int32]:
        """Those that some split tests, ascending."""
        return np.unique(self.feature[~self.is_leaf])

    def reading(self, features: NDArray[Any]) -> "Forest":
        """The same trees, for a matrix of only these features: ascending, and all it uses."""
        places = np.where(self.is_leaf, LEAF, np.searchsorted(features, self.feature))
        return replace(self, feature=places.astype(np.int32))

    def categories_of(self, node: int) -> NDArray[np.int32]:
        """The codes that go left at `node`."""
        return self.left_categories[self.category_starts[node] : self.category_starts[node + 1]]

    def depths(self) -> NDArray[np.intp]:
        """Each node's distance from its root."""
        splits = np.flatnonzero(~self.is_leaf)
        lefts = self.left[splits] + self.starts[self.tree_of_node[splits]]
        ancestor = np.arange(len(self.feature))
        ancestor[lefts] = ancestor[lefts + 1] = splits
        depths = (ancestor != np.arange(len(ancestor))).astype(np.intp)
        while depths[ancestor].any():  # each pass doubles the distance to `ancestor`
            depths, ancestor = depths + depths[ancestor], ancestor[ancestor]
        return depths

    def gain_shares(self, weights: NDArray[np.float64], pooled: bool) -> NDArray[np.float64]:
        """Each node's share of the gain: in all trees if `pooled`, or else in its own.

        A tree counts by its weight.
        """
        gains, trees = self.gain.clip(0), self.tree_of_node
        totals = (gains * weights[trees]).sum() if pooled else np.bincount(trees, gains)[trees]
        return gains * weights[trees] / np.where(totals > 0, totals, 1.0)

    def largest_values(self) -> NDArray[np.float64]:
        """Each tree's largest absolute leaf value."""
        return np.maximum.reduceat(np.abs(self.value).max(axis=1), self.starts[:-1])

    def leaves(
        self, matrix: Matrix, categorical: NDArray[np.bool_], n_threads: int = 1
    ) -> NDArray[np.intp]:
        """The leaf that each encoded row reaches, as an index into `value`: [rows, trees].

        `categorical` is the schema's mask of categorical columns.
        """
        return Predictor(self, categorical).leaves(matrix, range(self.n_trees), n_threads).T


def without_unused_derived(schema: Schema, forest: Forest) -> tuple[Schema, Forest]:
    """What a file or an export needs: only the derived columns that a split uses."""
    if not schema.derived:
        return schema, forest
    n_given, used = len(schema.columns), forest.used_features()
    used = used[used >= n_given]
    derived = tuple(schema.derived[feature - n_given] for feature in used)
    return replace(schema, derived=derived), forest.reading(np.append(np.arange(n_given), used))


def _gathered(
    starts: NDArray[np.int64], runs: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For some of the runs `starts[i]:starts[i + 1]`, their new starts and their old positions."""
    sizes = np.diff(starts)[runs]
    new_starts = np.append(0, sizes.cumsum())
    return new_starts, np.arange(new_starts[-1]) + np.repeat(starts[runs] - new_starts[:-1], sizes)
