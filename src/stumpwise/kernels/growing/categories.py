"""Splitting a node by a subset of a column's categories.

Put in order of their means, the categories are split like bins, and with one output no other subset
does better (Breiman and others, 1984). But a subset of many thin categories can fit noise. So each
category's mean is first shrunk towards the others', by the share `prior / (weight + prior)`.

The prior follows from the evidence, as in the James-Stein estimator. Giving each of m categories
its own mean would gain B, of which chance explains C = (m - 3) times a blind split's gain. Then

    prior = a category's mean weight * C / (B - C)

A column of noise keeps almost none of its gain, and one that decides the target almost all.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import EMPTY, FEW_CATEGORIES, GINI, NONE, SQUARES, TIE
from stumpwise.kernels.growing.columns import bin_at, holds_rows
from stumpwise.kernels.growing.gains import ANY_COURSE, accumulate, improve, start_left, take_cells
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.growing.sampling import random_below
from stumpwise.kernels.growing.sorting import sort_by_key
from stumpwise.kernels.growing.summing import sum_of_lanes
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import count_ones
from stumpwise.kernels.runtime.lanes import (
    LANES,
    above,
    first_lanes,
    larger,
    load,
    load_at,
    spread,
    store,
    store_at,
    where_above,
)

_MAX_ORDERINGS = 4  # with many classes, categories are ordered by this many of them in turn
_LEAST_EVIDENCE = 0.01  # of B: as in XOR, a split that gains nothing may open the way to others
_ABSENT, _LOW, _HIGH = range(3)


@inlined
def _weigh(node: OpenNode, n_cells: int, work: Workspace) -> tuple[int, float]:
    """Note each category's weight. Give the number that have any, and their sum."""
    first, n_present, total = node.n_outputs if node.criterion == SQUARES else 0, 0, spread(0.0)
    for i in range(0, n_cells, LANES):
        weight = spread(0.0)
        for channel in range(first, first + node.n_outputs):
            weight = weight + load(work.scan.cells, channel, i)
        weight = where_above(first_lanes(weight, n_cells - i), EMPTY, weight, 0.0)
        store_at(work.category_weights, i, weight)
        n_present, total = n_present + count_ones(above(weight, 0.0)), total + weight
    return n_present, sum_of_lanes(total)


@inlined
def _output_weights(node: OpenNode, k: int, i: int, work: Workspace) -> Any:
    """What output k's mean divides by, in eight categories."""
    if node.criterion == SQUARES:
        return load(work.scan.cells, node.n_outputs + k, i)
    return load_at(work.category_weights, i)


@subroutine
def _variation(node: OpenNode, n_cells: int, work: Workspace) -> float:
    """The sum of squares between the categories, which no subset's gain exceeds."""
    total = 0.0
    for k in range(node.n_outputs):
        squares = spread(0.0)
        for i in range(0, n_cells, LANES):
            weight, own = load_at(work.category_weights, i), _output_weights(node, k, i, work)
            excess = load(work.scan.cells, k, i) - own * work.means[k]
            part = excess * excess / larger(own, EMPTY * weight)
            squares = squares + where_above(weight, 0.0, part, 0.0)
        work.variation[k] = sum_of_lanes(squares)
        total += work.variation[k]
    return total


@inlined
def _shrink(node: OpenNode, n_cells: int, prior: float, work: Workspace) -> None:
    """Move the means towards a centre that leaves the node's sums as they are."""
    cells, shares = work.scan.cells, work.scan.keys
    for i in range(0, n_cells, LANES):
        weight = load_at(work.category_weights, i)
        store_at(shares, i, where_above(weight, 0.0, prior / (weight + prior), 0.0))
    for k in range(node.n_outputs):
        moved = moved_weight = spread(0.0)
        for i in range(0, n_cells, LANES):
            moved = moved + load_at(shares, i) * first_lanes(load(cells, k, i), n_cells - i)
            own = first_lanes(_output_weights(node, k, i, work), n_cells - i)
            moved_weight = moved_weight + load_at(shares, i) * own
        whole = sum_of_lanes(moved_weight)
        centre = sum_of_lanes(moved) / whole if whole > 0 else 0.0
        for i in range(0, n_cells, LANES):
            excess = load(cells, k, i) - _output_weights(node, k, i, work) * centre
            store(cells, k, i, load(cells, k, i) - load_at(shares, i) * excess)


@inlined
def _next_output(node: OpenNode, turn: int, work: Workspace) -> int:
    """Of the outputs not yet tried, the one whose mean varies most between the categories."""
    if node.n_outputs <= _MAX_ORDERINGS:
        return turn
    best = 0
    for k in range(node.n_outputs):
        if work.variation[k] > work.variation[best] + TIE:
            best = k
    work.variation[best] = -np.inf
    return best


@inlined
def _put_in_order(node: OpenNode, n_cells: int, k: int, work: Workspace) -> int:
    """Order the categories that hold rows by their mean in output k, and give their number."""
    cells, keys, order, n_held = work.scan.cells, work.scan.keys, work.scan.items, 0
    for i in range(n_cells):
        weight = work.category_weights[i]
        own = cells[np.uint64(node.n_outputs + k), i] if node.criterion == SQUARES else weight
        key = cells[np.uint64(k), i] / max(own, EMPTY * weight) if weight > 0 else np.inf
        keys[np.uint64(n_held)], order[np.uint64(n_held)] = key, i
        n_held += holds_rows(node, cells, i)
    sort_by_key(work.scan, n_held)
    for channel in range(node.n_channels):
        for i in range(n_held):
            work.ordered_cells[channel, i] = cells[channel, np.uint64(order[i])]
    return n_held


@inlined
def _list_left(
    n_cells: int, n_held: int, cut: int, missing_bin: int, low_is_heavier: bool, work: Workspace
) -> int:
    """List the categories that go left, and give their number.

    Categories that the node lacks go with its missing values, or else to its heavier side. That
    side is made the right one, so that a split lists only categories that reached it.
    """
    sides, n_left = work.sides, 0
    for i in range(n_cells):
        sides[i] = _ABSENT
    for i in range(n_held):
        sides[np.uint64(work.scan.items[i])] = _LOW if i < cut else _HIGH
    right = _LOW if low_is_heavier else _HIGH
    if bin_at(work, n_cells - 1) == missing_bin and sides[n_cells - 1] != _ABSENT:
        right = sides[n_cells - 1]
    for i in range(n_cells):
        work.left_categories[np.uint64(n_left)] = bin_at(work, i)
        n_left += sides[i] == _LOW + _HIGH - right
    return n_left


@subroutine
def search_categories(
    node: OpenNode, missing_bin: int, floor: float, seed: int, best: Any, work: Workspace
) -> bool:
    """Improve on the `best` split with the loaded column, and say whether it did.

    Gains count from `floor`. With a `seed` other than NONE, each order is cut at a random place.
    """
    n_cells = work.offsets[1]
    n_present, weight = _weigh(node, n_cells, work)
    variation = _variation(node, n_cells, work)
    chance = (n_present - FEW_CATEGORIES) * node.chance_gain
    bounded = node.criterion == SQUARES or node.criterion == GINI
    needed = best.gain - floor if bounded else -np.inf
    if chance > 0 and variation > max(needed, 0):  # shrinking can only lower it
        evidence = max(variation - chance, _LEAST_EVIDENCE * variation)
        _shrink(node, n_cells, weight / n_present * (variation - evidence) / evidence, work)
        variation = _variation(node, n_cells, work)
    if variation <= needed:
        return False

    two_classes, improved = node.n_outputs == 2 and node.criterion != SQUARES, False
    for turn in range(1 if two_classes else min(node.n_outputs, _MAX_ORDERINGS)):
        n_held = _put_in_order(node, n_cells, _next_output(node, turn, work), work)
        if n_held < 2:
            break
        if seed == NONE:
            start_left(node, work, NONE)
            accumulate(node.n_channels, work.ordered_cells, 0, n_held, work.scan.left)
            cut = improve(node, work, n_held, ANY_COURSE, best)
        else:
            cut = 1 + random_below(n_held - 1, seed, turn)
            take_cells(node, work, work.ordered_cells, 0, cut)
            cut = NONE if improve(node, work, 2, ANY_COURSE, best) == NONE else cut
        if cut != NONE:
            low_is_heavier = best.left_share > 0.5 + EMPTY
            best.n_categories = _list_left(n_cells, n_held, cut, missing_bin, low_is_heavier, work)
            improved = True
    return improved
