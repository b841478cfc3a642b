"""Putting a grown tree's leaf values in the order that its columns' directions ask for."""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Tree
from stumpwise.kernels.growing.isotonic import LINK, REGION, LeafOrder, order_leaves


class Monotone:
    """Serves each tree that is grown in `tree`."""

    def __init__(self, tree: Tree, directions: NDArray[np.int8]) -> None:
        n_nodes = len(tree.nodes)
        stacks = np.empty(n_nodes, np.int64), np.empty((n_nodes, 2), np.int64)
        regions, links = np.empty(n_nodes, REGION), np.empty(n_nodes, LINK)
        self._order = LeafOrder(tree, directions, regions, links, *stacks)

    def __call__(self, leaves: Integers, values: Floats, weights: Floats) -> Floats:
        values, weights = np.array(values), np.ascontiguousarray(weights)
        while not order_leaves(self._order, leaves, values, weights):
            self._order = self._order.replace(links=np.empty(2 * len(self._order.links), LINK))
        return values
