"""The loop that grows a tree, a level at a time or best leaf first.

It runs as one kernel when the rows are in this process, and as plain Python when they are on a
cluster. So it reads a node's fields by name, as both can.
"""

from typing import Any

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, Tree
from stumpwise.kernels.growing.splitting import MAX_PARTS
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import short_loop_kernel, subroutine
from stumpwise.kernels.runtime.stages import run_stage
from stumpwise.kernels.runtime.turns import await_turn, pass_turn


class Growth(Bundle):
    """A tree, its limits, and the stages that grow it: see `runtime/stages.py`."""

    tree: Tree
    plant: Any  # fills in the root
    search: Any  # finds the best splits of some nodes, given a seed
    split: Any  # fills in new nodes from their parents, given whether they will be searched
    max_depth: int
    max_nodes: int
    best_first: bool
    most_categories: int  # in a column
    leaves: Integers  # the finished tree's
    leaf_sums: Floats  # [leaf, group, statistic], of all rows, drawn or not
    turn: Integers


@short_loop_kernel
def grow_tree_here(growth: Growth, first: int, end: int, seed: int) -> tuple[int, int, int]:
    """`grow_tree` as a kernel. Meanwhile, another fit may have the interpreter."""
    pass_turn(growth.turn)
    grown = grow_tree(growth, first, end, seed)
    await_turn(growth.turn)
    return grown


@subroutine
def grow_tree(growth: Growth, first: int, end: int, seed: int) -> tuple[int, int, int]:
    """Go on from the newest nodes, `first:end`; or start a tree, if `end` is 0.

    Give the newest nodes and the number of leaves, which is 0 if the tree needs more room.
    """
    tree, nodes = growth.tree, growth.tree.nodes
    if end == 0:
        nodes[0]["left"], tree.n_categories[0], end = 0, 0, 1
        run_stage(growth.plant, first, end, 0)
    while first < end < growth.max_nodes:
        searched = nodes[first]["depth"] < growth.max_depth
        if not (searched or growth.best_first):
            break
        n_categories = categories_needed(tree, growth.most_categories, end - first)
        n_nodes = min(end + 2 * (end - first), growth.max_nodes)
        if n_nodes > len(nodes) or n_categories > len(tree.categories):
            return first, end, 0
        if searched:
            run_stage(growth.search, first, end, seed)
        first, end = end, add_children(nodes, first, end, growth.best_first)
        if first < end:
            searched = end < growth.max_nodes and nodes[first]["depth"] < growth.max_depth
            run_stage(growth.split, first, end, searched)
    return first, end, list_leaves(tree, end, growth.leaves, growth.leaf_sums)


@short_loop_kernel
def categories_needed(tree: Tree, most_categories: int, n_nodes: int) -> int:
    """The room that the search of so many nodes may fill.

    A split lists no more than its rows. Many nodes are searched in two parts, and a few in more.
    """
    n_listed = min(n_nodes * most_categories, tree.nodes[0].count)
    return tree.n_categories[0] + 2 * n_listed + MAX_PARTS * most_categories


@short_loop_kernel
def add_children(nodes: Any, first: int, end: int, best_only: int) -> int:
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
def list_leaves(tree: Tree, n_nodes: int, leaves: Integers, leaf_sums: Floats) -> int:
    """Fill in the leaves' node numbers and sums, and give how many there are.

    A split with no rows on one side, which only rounding can cause, is undone, and its children
    are marked with `left = NONE`.
    """
    nodes, n_groups, n_leaves = tree.nodes, leaf_sums.shape[1], 0
    for index, node in enumerate(nodes[:n_nodes]):
        left = node.left
        if left > 0 and min(nodes[left].count, nodes[left + 1].count) == 0:
            node.left = 0
            nodes[left].left = nodes[left + 1].left = NONE
        if node.left != 0:
            continue
        sums, sampled = tree.sums[index], tree.sums.shape[1] > n_groups
        for group in range(n_groups):
            for i in range(sums.shape[1]):
                undrawn = sums[n_groups + group, i] if sampled else 0.0
                leaf_sums[n_leaves, group, i] = sums[group, i] + undrawn
        leaves[n_leaves] = index
        n_leaves += 1
    return n_leaves


@short_loop_kernel
def sum_covers(nodes: Any) -> None:
    """Give each inner node the sum of its children's covers."""
    for node in nodes[::-1]:
        if node.left > 0:
            node.cover = nodes[node.left].cover + nodes[node.left + 1].cover
