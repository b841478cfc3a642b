"""Summing a node's raw rows on the left of one threshold in each column.

One threshold needs no histogram. A row is compared with a stripe of thresholds in one step, and
then added to the left sides of eight columns in each further step.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import (
    MISSING_LEFT,
    SQUARES,
    HistogramSource,
    RowNumbers,
)
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch, trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    add_eight,
    lane_at,
    load_four,
    spread,
    store,
    where_above,
)
from stumpwise.kernels.runtime.stripes import (
    count_flags,
    flag_between,
    load_stripe,
    store_stripe,
    unflagged_lanes,
    zero_where_equal,
)

# The rows of `Workspace.landmarks`. The top is the highest code, counting that of missing values.
# A candidate's right side has the codes above the last left one, up to the last right one.
MISSING, LOWEST, HIGHEST, TOP, LAST_LEFT, _LAST_RIGHT, _N_RIGHT, N_LANDMARKS = range(8)
ROWS_AT_ONCE = 128  # a byte can count them, and they stay in cache from pass to pass
_NEAR_CELLS = 2**18  # statistics that the second-level cache is likely to hold


@inlined
def _add_pair(sums: Any, own: Any, taken: Any) -> tuple[Any, Any]:
    first = where_above(taken, 0.0, sums[0] + lane_at(own, 0), sums[0])
    return first, where_above(taken, 0.0, sums[1] + lane_at(own, 1), sums[1])


@inlined
def _keep_pair(sums: Any, statistic: int, j: int, work: Workspace) -> None:
    add_eight(work.stripe_sums, statistic, 0, j, sums[0])
    add_eight(work.stripe_sums, statistic + 1, 0, j, sums[1])


@inlined
def _add_first_pair(
    source: HistogramSource,
    rows: RowNumbers,
    later: RowNumbers,
    first: int,
    j: int,
    count: int,
    work: Workspace,
) -> None:
    """Flag and count the rows that go right, and add the others' first two statistics to `count`
    vectors of `stripe_sums`, from the jth sum on. With one, each addition waits for the last."""
    by_row, table, marks = source.codes.by_row, source.place.statistics, work.landmarks
    low, high = load_stripe(marks, LAST_LEFT, first), load_stripe(marks, _LAST_RIGHT, first)
    a = b = c = spread(0.0), spread(0.0)
    n_right, bits, row_flags = zero_where_equal(low, low), work.stripe_bits, work.row_flags
    for i in range(len(rows)):
        if i < len(later):
            prefetch(table, later[i] * table.shape[1])
        flags = row_flags[i] = flag_between(load_stripe(by_row, rows[i], first), low, high)
        n_right, own = count_flags(n_right, flags), load_four(table, rows[i], 0)
        a = _add_pair(a, own, unflagged_lanes(flags, bits, j))
        if count > 1:
            b = _add_pair(b, own, unflagged_lanes(flags, bits, j + LANES))
        if count > 2:
            c = _add_pair(c, own, unflagged_lanes(flags, bits, j + 2 * LANES))
    store_stripe(marks, _N_RIGHT, first, n_right)
    _keep_pair(a, 0, j, work)
    if count > 1:
        _keep_pair(b, 0, j + LANES, work)
    if count > 2:
        _keep_pair(c, 0, j + 2 * LANES, work)


@inlined
def _add_later_pairs(
    table: Any, rows: RowNumbers, later: RowNumbers, k: int, j: int, count: int, work: Workspace
) -> None:
    """Add `count` pairs of the flagged rows' statistics, from the kth on, to one vector of sums."""
    a = b = c = d = spread(0.0), spread(0.0)
    for i in range(len(rows)):
        if i < len(later):
            prefetch(table, later[i] * table.shape[1] + k + 2 * count - 1)
        taken = unflagged_lanes(work.row_flags[i], work.stripe_bits, j)
        a = _add_pair(a, load_four(table, rows[i], k), taken)
        b = _add_pair(b, load_four(table, rows[i], k + 2), taken) if count > 1 else b
        c = _add_pair(c, load_four(table, rows[i], k + 4), taken) if count > 2 else c
        d = _add_pair(d, load_four(table, rows[i], k + 6), taken) if count > 3 else d
    _keep_pair(a, k, j, work)
    if count > 1:
        _keep_pair(b, k + 2, j, work)
    if count > 2:
        _keep_pair(c, k + 4, j, work)
    if count > 3:
        _keep_pair(d, k + 6, j, work)


@inlined
def _add_left_rows(
    source: HistogramSource,
    rows: RowNumbers,
    later: RowNumbers,
    first: int,
    shape: Any,
    work: Workspace,
) -> None:
    """Add to so many statistics and columns, and meanwhile fetch the `later` rows' statistics.

    A constant count leaves out the other additions.
    """
    (n_statistics, n_bits), table = shape, source.place.statistics
    for j in range(0, n_bits, 3 * LANES):
        if n_bits - j > 2 * LANES:
            _add_first_pair(source, rows, later, first, j, 3, work)
        elif n_bits - j > LANES:
            _add_first_pair(source, rows, later, first, j, 2, work)
        else:
            _add_first_pair(source, rows, later, first, j, 1, work)
    for k in range(2, n_statistics, 8):
        for j in range(0, n_bits, LANES):
            if n_statistics - k > 6:
                _add_later_pairs(table, rows, later, k, j, 4, work)
            elif n_statistics - k > 4:
                _add_later_pairs(table, rows, later, k, j, 3, work)
            elif n_statistics - k > 2:
                _add_later_pairs(table, rows, later, k, j, 2, work)
            else:
                _add_later_pairs(table, rows, later, k, j, 1, work)


@subroutine
def sum_left_sides(
    source: HistogramSource, node: OpenNode, first: int, wanted: int, side: int, work: Workspace
) -> None:
    """Fill in one candidate of each column that is `wanted`, in the stripe from `first` on."""
    left, bits, sums, marks = work.scan.left, work.stripe_bits, work.stripe_sums, work.landmarks
    n_bits, missing_left = 0, np.int64(side == MISSING_LEFT)
    while wanted:
        column = np.uint64(first + trailing_zeros(wanted))
        marks[_LAST_RIGHT, column] = marks[MISSING, column] - missing_left
        bits[np.uint64(n_bits)], n_bits, wanted = wanted & -wanted, n_bits + 1, wanted & wanted - 1
    squares, start = node.criterion == SQUARES, 0
    n_pairs, is_far = node.n_outputs if squares else 1, source.place.statistics.size > _NEAR_CELLS
    counts = node.count_channel >= (2 * n_pairs if squares else 0)  # or else the weights do
    for run in range(1 if squares else node.n_outputs):  # the rows of one class
        end = node.n_raw if squares else work.raw_ends[run]
        for statistic in range(2 * n_pairs):
            for j in range(0, n_bits, LANES):
                store(sums, statistic, j, spread(0.0))
        while start < end:
            rows = work.raw_rows[start : min(start + ROWS_AT_ONCE, end)]
            start += len(rows)
            later = work.raw_rows[start : node.n_raw * is_far]
            _add_left_rows(source, rows, later, first, (2 * n_pairs, n_bits), work)
            for bit in bits[: n_bits * counts]:
                column = np.uint64(first + trailing_zeros(bit))
                candidate = np.uint64(2 * work.turns[column] + 1 + missing_left)
                n_left = len(rows) - np.int64(marks[_N_RIGHT, column])
                left[np.uint64(node.count_channel), candidate] += n_left * node.unit
        for j in range(n_bits):
            turn = work.turns[np.uint64(first + trailing_zeros(bits[j]))]
            candidate = np.uint64(2 * turn + 1 + missing_left)
            left[run, candidate] += sums[0, j] * work.factors[run]
            for statistic in range(np.uint64(1), np.uint64(2 * n_pairs * squares)):
                left[statistic, candidate] += sums[statistic, j] * node.unit
