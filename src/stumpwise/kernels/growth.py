"""Adding children to the tree, and listing its leaves."""

from typing import Any

from stumpwise.kernels.compiler import short_loop_kernel
from stumpwise.kernels.layout import NONE, Floats, Integers, Tree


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
def list_leaves(tree: Tree, n_nodes: int, leaves: Integers, sums: Floats) -> int:
    """Fill in the leaves' node numbers, and their sums over drawn and undrawn rows together.

    Gives how many there are. A split with no rows on one side, which only rounding can cause,
    is undone, and its children are marked with `left = NONE`.
    """
    position, n_groups = 0, sums.shape[1]
    for index in range(n_nodes):
        left = tree.nodes[index].left
        if left > 0 and min(tree.nodes[left].count, tree.nodes[left + 1].count) == 0:
            tree.nodes[index].left = 0
            tree.nodes[left].left = tree.nodes[left + 1].left = NONE
        if tree.nodes[index].left == 0:
            leaves[position] = index
            for group in range(n_groups):
                for i in range(sums.shape[2]):
                    sums[position, group, i] = tree.sums[index, group, i]
                    if tree.sums.shape[1] > n_groups:
                        sums[position, group, i] += tree.sums[index, n_groups + group, i]
            position += 1
    return position


@short_loop_kernel
def sum_covers(nodes: Any) -> None:
    """Give each inner node the sum of its children's covers."""
    for node in nodes[::-1]:
        if node.left > 0:
            node.cover = nodes[node.left].cover + nodes[node.left + 1].cover
