"""Adding up the statistics of a segment's rows, and the segments of a node."""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import NONE, Histograms, Placement, RowNumbers, Tree
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.lanes import (
    LANES,
    first_lanes,
    lane_at,
    load,
    load_four,
    slide_four,
    slide_one,
    slide_two,
    spread,
)

_SUMMED_AT_ONCE = 64  # in one long sum of equal values, the rounding errors would all add up


@inlined
def sum_of_lanes(sums: Any) -> float:
    sums = sums + slide_four(sums, sums)
    sums = sums + slide_two(sums, sums)
    return lane_at(sums + slide_one(sums, sums), 0)


@subroutine
def sum_squares(statistics: Floats, rows: RowNumbers, n_squared: int) -> float:
    """The sum of the squares of the rows' first `n_squared` statistics."""
    total = 0.0
    for first in range(0, n_squared, LANES):
        squares = spread(0.0)
        for row in rows:
            own = load(statistics, row, first)
            squares = squares + own * own
        total += sum_of_lanes(first_lanes(squares, n_squared - first))
    return total


@subroutine
def sum_rows(statistics: Floats, rows: RowNumbers, sums: Floats) -> None:
    if len(sums) == 1:
        total = 0.0
        for start in range(0, len(rows), 4 * _SUMMED_AT_ONCE):
            run = rows[start : start + 4 * _SUMMED_AT_ONCE]
            a = b = c = d = 0.0  # so that no addition waits for the last
            for i in range(len(run) >> 2):
                a, b = a + statistics[run[4 * i], 0], b + statistics[run[4 * i + 1], 0]
                c, d = c + statistics[run[4 * i + 2], 0], d + statistics[run[4 * i + 3], 0]
            for row in run[len(run) & -4 :]:
                a += statistics[row, 0]
            total += (a + b) + (c + d)
        sums[0] = total
        return
    for first in range(0, len(sums), LANES):  # lanes past a row's end are read, and dropped
        totals = spread(0.0)
        for start in range(0, len(rows), _SUMMED_AT_ONCE):
            run, even, odd = rows[start : start + _SUMMED_AT_ONCE], spread(0.0), spread(0.0)
            n_pairs = len(run) >> 1 if len(sums) <= 4 else 0
            for i in range(n_pairs):
                even = even + load_four(statistics, run[2 * i], 0)
                odd = odd + load_four(statistics, run[2 * i + 1], 0)
            for row in run[2 * n_pairs :]:
                even = even + load(statistics, row, first)
            totals = totals + (even + odd)
        for i in range(min(LANES, len(sums) - first)):
            sums[first + i] = lane_at(totals, i)


@inlined
def shrinkage(before: Floats, after: Floats, first_unsigned: int) -> float:
    """By how much a subtraction that leaves `after` magnifies the relative error."""
    worst = 1.0
    for statistic in range(first_unsigned, len(before)):
        if before[statistic] > worst * after[statistic]:
            worst = before[statistic] / after[statistic] if after[statistic] > 0 else np.inf
    return worst


@subroutine
def total_node(tree: Tree, place: Placement, hists: Histograms, node: int) -> None:
    """Drop the node's empty segments, and add up the others. It is left with no histograms."""
    segments, by_segment = place.segments, place.segment_sums
    sums, counts, slots = tree.sums[node], place.counts[node], hists.slots[node]
    first = end = np.uint64(place.spans[node, 0])
    for index in range(first, np.uint64(place.spans[node, 1])):
        kept = np.uint64(segments[index].start < segments[index].stop)
        segments[end] = segments[index]
        for i in range(sums.shape[1]):
            by_segment[end, i] = by_segment[index, i]
        end += kept
    place.spans[node, 1] = end

    for i in range(sums.size):
        sums.flat[i] = 0.0
    for group in range(len(counts)):
        counts[group] = 0
    for group in range(len(slots)):
        slots[group] = NONE
    drawn, everyone, squares = 0, 0, 0.0
    for index in range(first, end):
        own, size = segments[index].group, segments[index].stop - segments[index].start
        sums[own, 0] += by_segment[index, 0] * place.scales[own]
        for i in range(1, sums.shape[1]):
            sums[own, i] += by_segment[index, i]
        counts[own] += size
        everyone += size
        if own < len(slots):
            drawn += size
            squares += segments[index].squares * (place.scales[own] * hists.inflation[own]) ** 2
    record = tree.nodes[node]
    record.count, record.cover, record.squares = drawn, everyone, squares
