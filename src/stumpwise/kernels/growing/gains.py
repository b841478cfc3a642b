"""How much each candidate split lowers the impurity, and which candidate is best.

A candidate is a column of `left`: the sums of the rows on its left side. Candidates come from
bins, from categories put in order, and from single rows in the exact search.
"""

import math

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import EMPTY, ENTROPY, ERROR, NONE, SQUARES
from stumpwise.kernels.growing.columns import GAINS, TOTALS, WEIGHTS, Open
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    above,
    larger,
    load,
    slide_four,
    slide_one,
    slide_two,
    spread,
    store,
)


@inlined
def accumulate(node: Open, cells: Floats, n_cells: int, left: Floats) -> None:
    """Add the first i cells to `left[channel, 0]`, giving `left[channel, i]`."""
    for channel in range(node.n_channels):
        sums = spread(left[channel, 0])
        ones = twos = fours = spread(0.0)  # each lane sums that many cells, ending with its own
        for i in range(0, n_cells + 1, LANES):
            new_ones = load(cells, channel, i)
            new_twos = new_ones + slide_one(ones, new_ones)
            new_fours = new_twos + slide_two(twos, new_twos)
            new_sums = sums + (new_fours + slide_four(fours, new_fours))
            store(left, channel, i, slide_one(sums, new_sums))
            ones, twos, fours, sums = new_ones, new_twos, new_fours, new_sums


@subroutine
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@subroutine
def _entropy_gains(n_classes: int, left: Floats, end: int, totals: Floats, lines: Floats) -> None:
    unsplit = 0.0
    for k in range(n_classes):
        unsplit += _x_log_x(totals[TOTALS, k])
    for i in range(end):
        gain, weight, rest = -unsplit, 0.0, 0.0
        for k in range(n_classes):
            right = totals[TOTALS, k] - left[k, i]
            gain += _x_log_x(left[k, i]) + _x_log_x(right)
            weight, rest = weight + left[k, i], rest + right
        lines[GAINS, i] = gain - _x_log_x(weight) - _x_log_x(rest) + _x_log_x(weight + rest)
        lines[WEIGHTS, i] = weight


@inlined
def score(node: Open, left: Floats, end: int, totals: Floats, lines: Floats) -> None:
    """Write the gain and the left weight of each candidate before `end`.

    Gini and least squares are written as (left sum - its fair share)^2 / (left * right weight),
    which takes one division and loses no digits to a large mean.
    """
    n = node.n_outputs
    if node.criterion == ENTROPY:
        _entropy_gains(n, left, end, totals, lines)
        return
    for i in range(0, end, LANES):
        gain = weight = spread(0.0)
        if node.criterion == SQUARES:
            for k in range(n):
                own, whole = load(left, n + k, i), totals[TOTALS, n + k]
                if whole > EMPTY * EMPTY:
                    excess = load(left, k, i) - own * (totals[TOTALS, k] / whole)
                    sides = larger(own * (whole - own), EMPTY * whole * whole)
                    gain, weight = gain + excess * excess * whole / sides, weight + own
        elif node.criterion == ERROR:
            on_left, on_right, unsplit = gain, gain, 0.0
            for k in range(n):
                own, whole = load(left, k, i), totals[TOTALS, k]
                on_left, on_right = larger(on_left, own), larger(on_right, whole - own)
                weight, unsplit = weight + own, max(unsplit, whole)
            gain = on_left + on_right - unsplit
        elif n == 2:
            first, second = load(left, 0, i), load(left, 1, i)
            excess, weight = first * totals[TOTALS, 1] - second * totals[TOTALS, 0], first + second
            gain = 2.0 * excess * excess / larger(weight * (1.0 - weight), EMPTY)
        else:
            for k in range(n):
                weight = weight + load(left, k, i)
            for k in range(n):
                excess = load(left, k, i) - weight * totals[TOTALS, k]
                gain = gain + excess * excess
            gain = gain / larger(weight * (1.0 - weight), EMPTY)
        store(lines, GAINS, i, gain)
        store(lines, WEIGHTS, i, weight)


@inlined
def best_candidate(
    node: Open, left: Floats, end: int, totals: Floats, lines: Floats, bar: float
) -> int:
    """The first of the best allowed candidates in `1:end` whose gain is above `bar`, or NONE."""
    best = NONE
    for i in range(0, end, LANES):
        allowed = above(load(lines, GAINS, i), bar)
        if allowed == 0:
            continue
        weight = load(lines, WEIGHTS, i)
        allowed &= above(weight, node.min_weight) & above(1.0 - weight, node.min_weight)
        if node.count_channel != NONE:
            count, whole = load(left, node.count_channel, i), totals[TOTALS, node.count_channel]
            allowed &= above(count, node.min_count) & above(whole - count, node.min_count)
        while allowed:
            candidate = i + trailing_zeros(allowed)
            allowed &= allowed - 1
            if 0 < candidate < end and lines[GAINS, candidate] > bar:
                best, bar = candidate, lines[GAINS, candidate] + node.tolerance
    return best
