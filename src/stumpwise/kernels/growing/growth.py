"""Adding children to the tree, and listing its leaves."""

from typing import Any

from stumpwise.array_types import Integers
from stumpwise.kernels.growing.arrays import NONE
from stumpwise.kernels.runtime.compiler import short_loop_kernel


@short_loop_kernel
def add_children(nodes: Any, first: int, end: int, best_only: bool) -> int:
    """Split the nodes `first:end`, or just the best leaf so far. Give the new number of nodes."""
    n_nodes = end
    if best_only:
        best = NONE
        for index in range(end):
            node = nodes[index]
            better = best == NONE or node.gain > nodes[best].gain + node.tolerance
            if better and node.left == 0 and node.feature != NONE:
                best = index
        first, end = max(best, 0), best + 1
    for index in range(first, end):
        if nodes[index].feature != NONE:
            nodes[index].left = n_nodes
            for child in nodes[n_nodes : n_nodes + 2]:
                child.parent, child.depth = index, nodes[index].depth + 1
                child.feature, child.left = NONE, 0
            n_nodes += 2
    return n_nodes


@short_loop_kernel
def list_leaves(nodes: Any, leaves: Integers) -> int:
    """Fill in the leaves' node numbers, and give how many there are.

    A split with no rows on one side, which only rounding can cause, is undone, and its children
    are marked with `left = NONE`.
    """
    n_leaves = 0
    for index, node in enumerate(nodes):
        left = node.left
        if left > 0 and min(nodes[left].count, nodes[left + 1].count) == 0:
            node.left = 0
            nodes[left].left = nodes[left + 1].left = NONE
        if node.left == 0:
            leaves[n_leaves] = index
            n_leaves += 1
    return n_leaves


@short_loop_kernel
def sum_covers(nodes: Any) -> None:
    """Give each inner node the sum of its children's covers."""
    for node in nodes[::-1]:
        if node.left > 0:
            node.cover = nodes[node.left].cover + nodes[node.left + 1].cover
