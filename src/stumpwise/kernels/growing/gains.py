"""How much each candidate split lowers the impurity, and which candidate is best.

A candidate is a column of `Scan.left`: the sums on its left side. Candidates come from bins, from
categories put in order, and from single rows in the exact search.
"""

import math
from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import EMPTY, ENTROPY, ERROR, GINI, NONE, SQUARES
from stumpwise.kernels.growing.columns import sum_of_cells
from stumpwise.kernels.growing.nodes import OpenNode, Scan, Workspace
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    above,
    first_lanes,
    lane_at,
    larger,
    load,
    load_at,
    slide_four,
    slide_one,
    slide_two,
    spread,
    store,
    store_at,
    where_above,
)

# A direction, and how many candidates must keep to it. Missing values alone may lie on any side.
Course = tuple[int, int]
ANY_COURSE = (0, 0)


@inlined
def start_left(node: OpenNode, work: Workspace, extra_cell: int) -> None:
    """Start the left side with the prior, and with one loaded cell unless that is NONE."""
    for channel in range(node.n_channels):
        extra = 0.0 if extra_cell == NONE else work.scan.cells[channel, np.uint64(extra_cell)]
        work.scan.left[channel, 0] = work.prior[channel] + extra


@subroutine
def accumulate(n_channels: int, cells: Floats, start: int, n_cells: int, left: Floats) -> None:
    """Add the first i cells from `start` on to `left[channel, 0]`, giving `left[channel, i]`."""
    for channel in range(n_channels):
        sums = spread(left[channel, 0])
        ones = twos = fours = spread(0.0)  # each lane sums that many cells, ending with its own
        for i in range(0, n_cells + 1, LANES):
            new_ones = load(cells, channel, start + i)
            new_twos = new_ones + slide_one(ones, new_ones)
            new_fours = new_twos + slide_two(twos, new_twos)
            new_sums = sums + (new_fours + slide_four(fours, new_fours))
            store(left, channel, i, slide_one(sums, new_sums))
            ones, twos, fours, sums = new_ones, new_twos, new_fours, new_sums


@subroutine
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@subroutine
def _entropy_gains(n_classes: int, totals: Floats, scan: Scan, end: int) -> None:
    unsplit = 0.0
    for k in range(n_classes):
        unsplit += _x_log_x(totals[k])
    for i in range(end):
        gain, weight, rest = -unsplit, 0.0, 0.0
        for k in range(n_classes):
            left, right = scan.left[k, i], totals[k] - scan.left[k, i]
            gain += _x_log_x(left) + _x_log_x(right)
            weight, rest = weight + left, rest + right
        scan.gains[i] = gain - _x_log_x(weight) - _x_log_x(rest) + _x_log_x(weight + rest)
        scan.weights[i] = weight


@inlined
def _gains_at(criterion: int, n: int, work: Workspace, left: Floats, i: int) -> Any:
    """The gains and left weights of eight candidates, for `n` outputs or classes.

    Gini and least squares are written as (left sum - its fair share)^2 / (left * right weight),
    which takes one division and loses no digits to a large mean.
    """
    totals, gain, weight = work.totals, spread(0.0), spread(0.0)
    if criterion == SQUARES:
        for k in range(n):
            own, whole = load(left, n + k, i), totals[np.uint64(n + k)]
            weight = weight + own
            if whole > EMPTY:
                excess = load(left, k, i) - own * work.regularised_means[k]
                sides = larger(own * (whole - own), EMPTY * whole * whole)
                gain = gain + excess * excess * whole / sides
        return gain, weight
    for k in range(n):
        weight = weight + load(left, k, i)
    if criterion == ERROR:
        on_left, on_right, unsplit = gain, gain, 0.0
        for k in range(n):
            own, unsplit = load(left, k, i), max(unsplit, totals[k])
            on_left, on_right = larger(on_left, own), larger(on_right, totals[k] - own)
        return on_left + on_right - unsplit, weight
    for k in range(n):
        excess = load(left, k, i) - weight * totals[k]
        gain = gain + excess * excess
    return gain / larger(weight * (1.0 - weight), EMPTY), weight


@inlined
def _note_gains(scan: Scan, i: int, gain: Any, weight: Any, top: Any) -> Any:
    store_at(scan.gains, i, gain)
    store_at(scan.weights, i, weight)
    return larger(gain, top)


@subroutine
def score(node: OpenNode, work: Workspace, scan: Scan, end: int, bar: float) -> bool:
    """Write the gain and the left weight of each candidate before `end`. False if none tops `bar`.

    The commonest cases, one output and two classes, have loops of their own.
    """
    n, left, top = node.n_outputs, scan.left, spread(-np.inf)
    if node.criterion == ENTROPY:
        _entropy_gains(n, work.totals, scan, end)
        return True
    if node.criterion == SQUARES and n == 1:
        mean = work.regularised_means[0]
        for i in range(0, end, LANES):
            weight = load(left, 1, i)
            excess = first_lanes(load(left, 0, i) - weight * mean, end - i)
            gain = excess * excess / larger(weight * (1.0 - weight), EMPTY)
            top = _note_gains(scan, i, gain, weight, top)
    elif node.criterion == GINI and n == 2:
        all_first, all_second = work.totals[0], work.totals[1]
        for i in range(0, end, LANES):
            first, second = load(left, 0, i), load(left, 1, i)
            excess = first_lanes(first * all_second - second * all_first, end - i)
            weight = first + second
            gain = 2.0 * excess * excess / larger(weight * (1.0 - weight), EMPTY)
            top = _note_gains(scan, i, gain, weight, top)
    else:
        for i in range(0, end, LANES):
            gain, weight = _gains_at(node.criterion, n, work, left, i)
            top = _note_gains(scan, i, first_lanes(gain, end - i), weight, top)
    return above(top, bar) != 0


@subroutine
def best_candidate(node: OpenNode, work: Workspace, scan: Scan, end: int, bar: float) -> int:
    """The first of the best allowed candidates in `1:end` whose gain is above `bar`, or NONE.

    The gains of those that are not allowed become minus infinity.
    """
    top, counts, min_weight = spread(-np.inf), node.count_channel, node.min_weight
    n_rows = work.totals[max(counts, 0)]
    for i in range(0, end, LANES):
        weight = first_lanes(load_at(scan.weights, i), end - i)
        gain = where_above(weight, min_weight, load_at(scan.gains, i), -np.inf)
        gain = where_above(1.0 - weight, min_weight, gain, -np.inf)
        if counts != NONE:
            count = load(scan.left, counts, i)
            gain = where_above(count, node.min_count, gain, -np.inf)
            gain = where_above(n_rows - count, node.min_count, gain, -np.inf)
        store_at(scan.gains, i, gain)
        top = larger(gain, top)
    if above(top, bar) == 0:
        return NONE
    top = larger(top, slide_four(top, top))
    top = larger(top, slide_two(top, top))
    bar = max(bar, lane_at(larger(top, slide_one(top, top)), 0) - node.tolerance)
    for i in range(0, end, LANES):
        good = above(load_at(scan.gains, i), bar) & ~np.int64(i == 0)
        if good:
            return i + trailing_zeros(good)
    return NONE


@inlined
def reversal(node: OpenNode, work: Workspace, direction: int, first: Any, second: Any) -> Any:
    """Positive if a left side with these two channels has its mean against the direction.

    The channels are g and h, or two classes, whose ratio falls as the second's share rises.
    """
    sign = direction if node.criterion == SQUARES else -direction
    return first * (sign * work.totals[1]) - second * (sign * work.totals[0])


@subroutine
def rule_out_reversals(node: OpenNode, work: Workspace, scan: Scan, course: Course) -> None:
    """Give minus infinity to the scored candidates whose sides' means run against the direction."""
    direction, end = course
    for i in range(0, end, LANES):
        excess = reversal(node, work, direction, load(scan.left, 0, i), load(scan.left, 1, i))
        against = first_lanes(excess, end - i)
        store_at(scan.gains, i, where_above(against, 0.0, -np.inf, load_at(scan.gains, i)))


@inlined
def improve(node: OpenNode, work: Workspace, end: int, course: Course, best: Any) -> int:
    """If a candidate before `end` beats the `best` split, note its gain and give its position."""
    scan, bar = work.scan, best.gain + node.tolerance
    if not score(node, work, scan, end, bar):
        return NONE
    if course[0]:
        rule_out_reversals(node, work, scan, course)
    position = best_candidate(node, work, scan, end, bar)
    if position != NONE:
        best.gain, best.left_share = scan.gains[position], scan.weights[position]
    return position


@subroutine
def gain_of_prior(node: OpenNode, work: Workspace) -> float:
    """What `score` gives a split that moves no rows."""
    start_left(node, work, NONE)
    score(node, work, work.scan, 1, 0.0)
    return work.scan.gains[0]


@subroutine
def take_cells(node: OpenNode, work: Workspace, cells: Floats, start: int, n_cells: int) -> None:
    """Make candidate 1 the split that has these cells on its left."""
    for channel in range(node.n_channels):
        prior = work.scan.left[channel, 0] = work.prior[channel]
        work.scan.left[channel, 1] = prior + sum_of_cells(cells, channel, start, n_cells)
