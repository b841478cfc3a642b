"""Putting a grown tree's leaf values in the order that its columns' directions ask for."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Tree
from stumpwise.kernels.growing.isotonic import REGION, LeafOrder, order_leaves


class Monotone:
    """Serves each tree that is grown in `tree`."""

    def __init__(self, tree: Tree, directions: NDArray[np.int8]) -> None:
        n_nodes, self._directed = len(tree.nodes), set(np.flatnonzero(directions).tolist())
        self._features, self._lefts = tree.nodes["feature"], tree.nodes["left"]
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

    def for_leaves(self, leaves: Integers) -> Callable[[Floats, Floats], Floats] | None:
        """What puts the latest tree's values in order, if it splits on a directed column."""
        end = leaves[-1]
        free = self._directed.isdisjoint(self._features[:end][self._lefts[:end] > 0].tolist())
        return None if free else partial(self._ordered, leaves)

    def _ordered(self, leaves: Integers, values: Floats, weights: Floats) -> Floats:
        values = np.array(values)
        order_leaves(self._order, leaves, values, np.ascontiguousarray(weights))
        return values
