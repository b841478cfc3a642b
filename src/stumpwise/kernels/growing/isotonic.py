"""Making a grown tree monotone in the columns that have a direction.

Two leaves are *linked* if a row can pass from one to the other when such a column alone changes.
Linked leaves that are out of order are merged into a *plateau* at their weighted mean, by the
generalised pool-adjacent-violators algorithm (Burdakov, Sysoev, Grimvall and Hussian, 2006).

Holding each side of a split to its own side of a midpoint is simpler, but also binds leaves that
no row can pass between, which costs deep trees much of their fit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, Tree
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine

REGION = np.dtype(
    [
        ("low", "f8"),  # its numbers in its parent's column are above this
        ("high", "f8"),  # and at most this
        ("value", "f8"),
        ("weight", "f8"),
        ("merged_into", "i8"),  # itself, for the leaf that stands for a plateau
        ("first_link", "i8"),  # to the leaves that must be no higher
        ("feature", "i4"),  # its parent's
        ("has_missing", "?"),  # in that column
    ],
    align=True,
)
LINK = np.dtype([("leaf", "i8"), ("next", "i8")])


class LeafOrder(Bundle):
    tree: Tree
    directions: NDArray[np.int8]
    regions: NDArray[np.void]  # [node]
    links: NDArray[np.void]
    waiting: Integers  # a stack of nodes
    waiting_pairs: Integers  # [i, 2]: a stack of nodes, from a split's lower and higher side


@subroutine
def _mark_out_children(order: LeafOrder, index: int) -> None:
    split, regions, above = order.tree.nodes[index], order.regions, index
    while above and regions[above].feature != split.feature:
        above = order.tree.nodes[above].parent
    low, high, has_missing = -np.inf, np.inf, True
    if above:
        low, high, has_missing = regions[above].low, regions[above].high, regions[above].has_missing
    left, right = regions[split.left], regions[split.left + 1]
    left.feature = right.feature = split.feature
    left.low, left.high = low, min(high, split.threshold)
    right.low, right.high = max(low, split.threshold), high
    left.has_missing = has_missing and split.missing_left
    right.has_missing = has_missing and not split.missing_left
    left.first_link = right.first_link = NONE


@inlined
def _lacks_numbers(region: Any) -> bool:
    return not region.low < region.high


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
def _meet(order: LeafOrder, child: int, other: int, top: int) -> bool:
    """Whether two nodes below `top` share a value in the column that `child` was split off by."""
    nodes, own = order.tree.nodes, order.regions[child]
    while other != top:
        region = order.regions[other]
        if region.feature == own.feature:
            if nodes[nodes[child].parent].n_categories == 0:
                numbers = max(own.low, region.low) < min(own.high, region.high)
                return numbers or (own.has_missing and region.has_missing)
            if not _share_a_category(order.tree, child, other):
                return False
        other = nodes[other].parent
    return True


@subroutine
def _link_across(order: LeafOrder, top: int, lower: int, higher: int, n_links: int) -> int:
    """Link the leaves that face each other across a split. Give the links so far, or NONE."""
    nodes, regions, pairs, n_pairs = order.tree.nodes, order.regions, order.waiting_pairs, 1
    pairs[0, 0], pairs[0, 1] = lower, higher
    while n_pairs:
        n_pairs -= 1
        low, high = pairs[n_pairs, 0], pairs[n_pairs, 1]
        if nodes[low].left <= 0 and nodes[high].left <= 0:
            if n_links == len(order.links):
                return NONE
            link = order.links[n_links]
            link.leaf, link.next, regions[high].first_link = low, regions[high].first_link, n_links
            n_links += 1
            continue
        side = int(nodes[low].left <= 0 or (nodes[high].left > 0 and high < low))
        split, other = nodes[pairs[n_pairs, side]], pairs[n_pairs, 1 - side]
        first, end = np.int64(split.left), np.int64(split.left) + 2
        along = split.feature == nodes[top].feature
        if along:  # only the child that lies nearer to the top's threshold
            nearer = int((side == 0) == (lower < higher))
            first += nearer ^ int(_lacks_numbers(regions[first + nearer]))
            end = first + 1
        for child in range(first, end):
            if along or _meet(order, child, other, top):
                pairs[n_pairs, side], pairs[n_pairs, 1 - side] = child, other
                n_pairs += 1
    return n_links


@inlined
def _plateau(regions: Any, leaf: int) -> int:
    while regions[leaf].merged_into != leaf:
        regions[leaf].merged_into = regions[regions[leaf].merged_into].merged_into
        leaf = regions[leaf].merged_into
    return leaf


@subroutine
def _merge_violators(regions: Any, links: Any, leaf: int) -> None:
    """While a plateau that must be no higher than the leaf's is higher, take in the highest."""
    own = regions[leaf]
    while True:
        highest, link = leaf, own.first_link
        while link != NONE:
            below, link = _plateau(regions, links[link].leaf), links[link].next
            if regions[below].value > regions[highest].value:
                highest = below
        if highest == leaf:
            return
        other = regions[highest]
        own.weight += other.weight
        rise = (other.value - own.value) * (other.weight / own.weight)
        own.value, other.merged_into = min(own.value + rise, other.value), leaf
        link = other.first_link
        while link != NONE:
            following = links[link].next
            if _plateau(regions, links[link].leaf) != leaf:
                links[link].next, own.first_link = own.first_link, link
            link = following


@short_loop_kernel
def order_leaves(order: LeafOrder, leaves: Integers, values: Floats, weights: Floats) -> bool:
    """Make the leaves' values monotone, in place. False if that needs room for more links.

    The walk takes each split's lower side first, so a leaf comes after all that it must not be
    below.
    """
    nodes, regions, waiting = order.tree.nodes, order.regions, order.waiting
    for i, leaf in enumerate(leaves):
        region = regions[leaf]
        region.value, region.weight, region.merged_into = values[i], max(weights[i], LIGHTEST), leaf
    for index in range(leaves[-1]):
        if nodes[index].left > 0:
            _mark_out_children(order, index)
    regions[0].first_link, waiting[0], n_waiting, n_links = NONE, 0, 1, 0
    while n_waiting:
        n_waiting -= 1
        index = waiting[n_waiting]
        split = nodes[index]
        if split.left <= 0:
            _merge_violators(regions, order.links, index)
            continue
        direction = order.directions[split.feature]
        lower, higher = split.left + int(direction < 0), split.left + int(direction >= 0)
        if direction and not (_lacks_numbers(regions[lower]) or _lacks_numbers(regions[higher])):
            n_links = _link_across(order, index, lower, higher, n_links)
            if n_links == NONE:
                return False
        waiting[n_waiting], waiting[n_waiting + 1] = higher, lower
        n_waiting += 2
    for i, leaf in enumerate(leaves):
        values[i] = regions[_plateau(regions, leaf)].value
    return True
