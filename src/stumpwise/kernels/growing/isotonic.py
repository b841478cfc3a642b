"""Making a grown tree monotone in the columns that have a direction.

A leaf *precedes* another if a row can pass from the one to the other by moving only such columns,
each in its direction. Leaves that are out of order are merged into a *plateau* at their weighted
mean, by the generalised pool-adjacent-violators algorithm (Burdakov, Sysoev, Grimvall and
Hussian, 2006).

Holding each side of a split to its own side of a midpoint is simpler, but also binds leaves that
no row can pass between, which costs deep trees much of their fit.

The tree is walked depth first, with each split's lower side first. A leaf's *rank* in that walk is
above those of all that precede it, and a set of leaves has a bit for each rank.
"""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, Tree
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros

_LOWEST = float(np.finfo(np.float64).min)  # stands for a threshold of minus infinity

# A node's part of the column that its parent splits.
REGION = np.dtype(
    [
        ("low", "f8"),  # its numbers are above this
        ("high", "f8"),  # and at most this
        ("feature", "i4"),
        ("turn", "i4"),  # in the walk
        ("rank", "i4"),  # of its first leaf
        ("n_leaves", "i4"),
        ("following", "i4"),  # the walk's next region in the same column, or NONE
        ("beyond", "i4"),  # the next such that is not within this one
        ("has_missing", "?"),
    ],
    align=True,
)


class LeafOrder(Bundle):
    tree: Tree
    directions: NDArray[np.int8]
    regions: NDArray[np.void]  # [node]
    first_regions: Integers  # [column]
    walk: Integers  # [turn]: a node
    preceding: Integers  # [node, word]: the leaves that its path does not rule out
    members: Integers  # [node, word]: of a plateau
    weights: Floats  # [node]: of a plateau
    plateaus: Integers  # [rank]: the node of its plateau's latest leaf
    levels: Floats  # [rank]: its plateau's value


@inlined
def _mark_out_children(order: LeafOrder, index: int) -> None:
    split, regions, above = order.tree.nodes[index], order.regions, index
    while above and regions[above].feature != split.feature:
        above = order.tree.nodes[above].parent
    low, high, has_missing = -np.inf, np.inf, True
    if above:
        low, high, has_missing = regions[above].low, regions[above].high, regions[above].has_missing
    left, right = regions[split.left], regions[split.left + 1]
    left.feature = right.feature = split.feature
    threshold = max(split.threshold, _LOWEST)
    left.low, left.high, right.low, right.high = (
        low,
        min(high, threshold),
        max(low, threshold),
        high,
    )
    left.has_missing = has_missing and split.missing_left
    right.has_missing = has_missing and not split.missing_left
    falls = int(order.directions[split.feature] < 0)
    lower, higher, own = (
        regions[split.left + falls],
        regions[split.left + 1 - falls],
        regions[index],
    )
    lower.turn, higher.turn = own.turn + 1, own.turn + 2 * lower.n_leaves
    lower.rank, higher.rank = own.rank, own.rank + lower.n_leaves


@subroutine
def _lay_out_walk(order: LeafOrder, n_nodes: int) -> None:
    nodes, regions = order.tree.nodes, order.regions
    for index in range(n_nodes - 1, -1, -1):
        left, regions[index].n_leaves = nodes[index].left, 1
        if left > 0:
            regions[index].n_leaves = regions[left].n_leaves + regions[left + 1].n_leaves
            order.first_regions[nodes[index].feature] = NONE
    regions[0].turn = regions[0].rank = 0
    for index in range(n_nodes):
        if nodes[index].left != NONE:
            order.walk[regions[index].turn] = index
        if nodes[index].left > 0:
            _mark_out_children(order, index)
    for turn in range(2 * regions[0].n_leaves - 2, 0, -1):
        own = regions[order.walk[turn]]
        own.following = own.beyond = order.first_regions[own.feature]
        while own.beyond != NONE and regions[own.beyond].rank < own.rank + own.n_leaves:
            own.beyond = regions[own.beyond].beyond
        order.first_regions[own.feature] = order.walk[turn]


@subroutine
def _share_a_category(tree: Tree, one: int, other: int) -> bool:
    """Of two children of splits on the same column. Missing values always go right."""
    if one % 2 == 0:
        one, other = other, one
    if one % 2 == 0:
        return True
    own, others = tree.nodes[tree.nodes[one].parent], tree.nodes[tree.nodes[other].parent]
    i, end = others.first_category, others.first_category + others.n_categories
    for category in tree.categories[own.first_category : own.first_category + own.n_categories]:
        while i < end and tree.categories[i] < category:
            i += 1
        if (i < end and tree.categories[i] == category) == (other % 2 == 1):
            return True
    return False


@inlined
def _remove_ranks(sets: Integers, index: int, first: int, end: int) -> None:
    while first < end:
        count = min(end - first, 64 - (first & 63))
        sets[index, first >> 6] &= ~(((2 << (count - 1)) - 1) << (first & 63))
        first += count


@inlined
def _rule_out_earlier(order: LeafOrder, index: int, n_words: int) -> None:
    """Of the leaves that may precede a node's parent, keep those that its own column allows."""
    regions, own, parent = order.regions, order.regions[index], order.tree.nodes[index].parent
    for word in range(n_words):
        order.preceding[index, word] = order.preceding[parent, word]
    low, high, direction = own.low, own.high, order.directions[own.feature]
    if low < high:
        low, high = -np.inf if direction > 0 else low, np.inf if direction < 0 else high
    earlier, categorical = order.first_regions[own.feature], order.tree.nodes[parent].n_categories
    while earlier != index:
        other = regions[earlier]
        if categorical:
            meets, within = _share_a_category(order.tree, index, earlier), False
        else:
            meets = max(low, other.low) < min(high, other.high)
            meets |= own.has_missing and other.has_missing
            within = low <= other.low and other.high <= high
            within &= own.has_missing or not other.has_missing
        is_ancestor = other.rank + other.n_leaves > own.rank
        if is_ancestor or (meets and not within):
            earlier = other.following
            continue
        if not meets:
            _remove_ranks(order.preceding, index, other.rank, other.rank + other.n_leaves)
        earlier = other.beyond


@inlined
def _merge_violators(order: LeafOrder, leaf: int, n_words: int) -> None:
    """While a plateau that precedes the leaf's is higher, take in the highest."""
    preceding, members, levels = order.preceding, order.members, order.levels
    rank = np.int64(order.regions[leaf].rank)
    _remove_ranks(preceding, leaf, rank, 64 * n_words)
    for word in range(n_words):
        members[leaf, word] = 0
    members[leaf, rank >> 6], level = 1 << (rank & 63), levels[rank]
    while True:
        highest, top = NONE, level
        for word in range(n_words):
            bits = preceding[leaf, word] & ~members[leaf, word]
            while bits:
                other = 64 * word + trailing_zeros(bits)
                if levels[np.uint64(other)] > top:
                    highest, top = other, levels[np.uint64(other)]
                bits &= bits - 1
        if highest == NONE:
            break
        plateau = order.plateaus[highest]
        order.weights[leaf] += order.weights[plateau]
        level = min(level + (top - level) * (order.weights[plateau] / order.weights[leaf]), top)
        for word in range(n_words):
            preceding[leaf, word] |= preceding[plateau, word]
            members[leaf, word] |= members[plateau, word]
    for word in range(n_words):
        bits = members[leaf, word]
        while bits:
            member = np.uint64(64 * word + trailing_zeros(bits))
            levels[member], order.plateaus[member] = level, leaf
            bits &= bits - 1


@short_loop_kernel
def order_leaves(order: LeafOrder, leaves: Integers, values: Floats, weights: Floats) -> None:
    """Make the leaves' values monotone, in place."""
    _lay_out_walk(order, leaves[-1] + 1)
    regions, n_words = order.regions, (len(leaves) + 63) >> 6
    for i, leaf in enumerate(leaves):
        order.levels[regions[leaf].rank], order.weights[leaf] = values[i], max(weights[i], LIGHTEST)
    for word in range(n_words):
        order.preceding[0, word] = -1
    for index in order.walk[1 : 2 * len(leaves) - 1]:
        _rule_out_earlier(order, index, n_words)
        if order.tree.nodes[index].left == 0:
            _merge_violators(order, index, n_words)
    for i, leaf in enumerate(leaves):
        values[i] = order.levels[regions[leaf].rank]
