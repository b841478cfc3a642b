"""The nodes and splits of some trees: all that it takes to find a row's leaves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEAF = -1


@dataclass(frozen=True, eq=False)
class TreeStructure:
    """Tree `t` is the nodes `starts[t]:starts[t + 1]`, root first, children after parents.

    A row goes left if its value is missing (NaN) and `missing_left`; in a numeric column, if
    its value, as a float64, is at most `threshold`; in a categorical one, if its code is among
    `left_categories[category_starts[node]:category_starts[node + 1]]`.
    """

    starts: NDArray[np.int64]  # [n_trees + 1]
    feature: NDArray[np.int32]  # its position in the matrix, or LEAF
    threshold: NDArray[np.float64]  # may be infinite; 0 in leaves and categorical splits
    missing_left: NDArray[np.bool_]
    left: NDArray[np.int32]  # counted from the tree's root; the right child is next; 0 in leaves
    category_starts: NDArray[np.int64]  # [n_nodes + 1]
    left_categories: NDArray[np.int32]  # ascending within a node; empty if only NaN goes left

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return self.feature == LEAF

    @property
    def tree_of_node(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(self.n_trees), np.diff(self.starts))
