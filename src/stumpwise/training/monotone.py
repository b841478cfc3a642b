"""Putting a grown tree's leaf values in the order that its columns' directions ask for."""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Tree
from stumpwise.kernels.growing.isotonic import REGION, LeafOrder, order_leaves


class Monotone:
    """Serves each tree that is grown in `tree`."""

    def __init__(self, tree: Tree, directions: NDArray[np.int8]) -> None:
        n_nodes = len(tree.nodes)
        regions, first_regions = np.empty(n_nodes, REGION), np.empty(len(directions), np.int64)
        (walk, plateaus), (weights, levels) = (
            np.empty((2, n_nodes), np.int64),
            np.empty((2, n_nodes)),
        )
        preceding, members = np.empty((2, n_nodes, n_nodes // 128 + 1), np.int64)
        self._order = LeafOrder(
            tree,
            directions,
            regions,
            first_regions,
            walk,
            preceding,
            members,
            weights,
            plateaus,
            levels,
        )

    def __call__(self, leaves: Integers, values: Floats, weights: Floats) -> Floats:
        values = np.array(values)
        order_leaves(self._order, leaves, values, np.ascontiguousarray(weights))
        return values
