"""Trying one random threshold in each of some numeric columns.

It is drawn evenly from the edges between the node's lowest and highest bin; and, if values are
missing, the split that parts those from the rest. The ith column has candidate 2i + 1, with the
numbers up to the threshold on its left, and candidate 2i + 2, with the missing values as well.
All are scored at once. One that is not offered has no rows on its left, which rules it out.

One threshold needs no histogram. A raw row is compared with a stripe of thresholds in one step, and
then added to the left sides of eight columns in each further step.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import (
    EMPTY,
    MISSING_ABSENT,
    MISSING_LEFT,
    MISSING_RIGHT,
    NONE,
    SQUARES,
    HistogramSource,
    RowNumbers,
    SplitRule,
)
from stumpwise.kernels.growing.columns import bin_at, count_numbers, holds_rows, sum_of_cells
from stumpwise.kernels.growing.gains import ANY_COURSE, improve, reversal
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.growing.sampling import random_below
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
    STRIPE,
    count_flags,
    flag_between,
    higher_codes,
    load_stripe,
    lower_codes,
    store_stripe,
    unflagged_lanes,
    zero_where_equal,
)

# The rows of `Workspace.landmarks`. The top is the highest code, counting that of missing values.
# A candidate's right side has the codes above the last left one, up to the last right one.
MISSING, _LOWEST, _HIGHEST, _TOP, _LAST_LEFT, _LAST_RIGHT, _N_RIGHT, N_LANDMARKS = range(8)
ROWS_AT_ONCE = 128  # a byte can count them, and they stay in cache from pass to pass
_NEAR_CELLS = 2**18  # statistics that the second-level cache is likely to hold


@subroutine
def clear_candidates(node: OpenNode, n_columns: int, work: Workspace) -> None:
    for channel in range(node.n_channels):
        for i in range(0, 2 * n_columns + 1, LANES):
            store(work.scan.left, channel, i, spread(work.prior[channel]))


@inlined
def _draw(bins: Any, any_missing: bool, seed: int, column: int, cut: Any) -> bool:
    """From the lowest bin, the highest and the missing values', note a cut, if there is any."""
    lowest, highest, missing_bin = bins
    n_choices = highest - lowest + any_missing
    cut.position = lowest + random_below(n_choices, seed, -1 - column)
    cut.next_bin = missing_bin if cut.position == highest else cut.position + 1
    cut.any_missing, cut.has_course = any_missing, cut.position < highest
    return n_choices > 0


@subroutine
def take_best_candidate(
    rule: SplitRule, node: OpenNode, columns: RowNumbers, best: Any, work: Workspace
) -> None:
    left = work.scan.left
    for i in range(len(columns)):
        direction = np.int64(rule.directions[columns[i]])
        if direction and work.cuts[i].has_course:
            for own in range(2 * i + 1, 2 * i + 3):
                if reversal(node, work, direction, left[0, own], left[1, own]) > 0:
                    left[0, own] = left[1, own] = 0.0
    position = improve(node, work, 2 * len(columns) + 1, ANY_COURSE, best)
    if position != NONE:
        cut, side = work.cuts[(position - 1) >> 1], MISSING_RIGHT if position & 1 else MISSING_LEFT
        best.feature, best.n_categories = columns[(position - 1) >> 1], 0
        best.position, best.next_bin = cut.position, cut.next_bin
        best.missing_side = side if cut.any_missing else MISSING_ABSENT


@subroutine
def offer_loaded_columns(
    source: HistogramSource, node: OpenNode, columns: RowNumbers, seed: int, work: Workspace
) -> None:
    cells, left, starts = work.scan.cells, work.scan.left, source.bins.starts
    for i in range(len(columns)):
        column, cut = np.int64(columns[i]), work.cuts[i]
        n_numbers, any_missing = count_numbers(source, node, column, i, work)
        start, low, high = work.offsets[i], 0, n_numbers - 1
        while low < high and not holds_rows(node, cells, start + low):
            low += 1
        while low < high and not holds_rows(node, cells, start + high):
            high -= 1
        bins = bin_at(work, low), bin_at(work, high), starts[column + 1] - starts[column] - 1
        if not _draw(bins, any_missing, seed, column, cut):
            continue
        n_left = cut.position + 1 if work.bins[0] == NONE else low
        while n_left <= high and bin_at(work, n_left) <= cut.position:
            n_left += 1
        for channel in range(node.n_channels):
            left[channel, 2 * i + 1] += sum_of_cells(cells, channel, start, n_left)
            if any_missing:
                missing = cells[channel, start + n_numbers]
                left[channel, 2 * i + 2] = left[channel, 2 * i + 1] + missing


@inlined
def _list_weighty_rows(source: HistogramSource, node: OpenNode, work: Workspace) -> int:
    """Those that a histogram would show: see `holds_rows`. Give their number."""
    n_kept = 0
    for i, row in enumerate(work.raw_rows[: node.n_raw]):
        weight = work.raw_weights[i]
        if node.criterion == SQUARES:
            weight = 0.0
            for k in range(node.n_outputs, 2 * node.n_outputs):
                weight += source.place.statistics[row, np.uint64(k)] * node.unit
        work.entry_rows[np.uint64(n_kept)] = row
        n_kept += weight > EMPTY
    return n_kept


@inlined
def _note_ranges(by_row: Any, rows: RowNumbers, first: int, landmarks: Any) -> None:
    lowest = missing = load_stripe(landmarks, MISSING, first)
    highest = top = zero_where_equal(missing, missing)
    for i in range((len(rows) + 1) >> 1):  # in pairs, as each step waits for the last
        a, b = rows[i], rows[np.uint64(len(rows) - 1 - i)]
        one, other = load_stripe(by_row, a, first), load_stripe(by_row, b, first)
        lowest = lower_codes(lowest, lower_codes(one, other))
        top = higher_codes(top, higher_codes(one, other))
        numbers = zero_where_equal(one, missing), zero_where_equal(other, missing)
        highest = higher_codes(highest, higher_codes(numbers[0], numbers[1]))
    store_stripe(landmarks, _LOWEST, first, lowest)
    store_stripe(landmarks, _HIGHEST, first, highest)
    store_stripe(landmarks, _TOP, first, top)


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
    low, high = load_stripe(marks, _LAST_LEFT, first), load_stripe(marks, _LAST_RIGHT, first)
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
def _sum_left_sides(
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


@subroutine
def offer_raw_columns(
    source: HistogramSource, node: OpenNode, columns: RowNumbers, seed: int, work: Workspace
) -> None:
    """For a node of dense rows that has no histograms."""
    marks, weighty = work.landmarks, work.raw_rows[: node.n_raw]
    if node.count_channel == NONE:
        weighty = work.entry_rows[: _list_weighty_rows(source, node, work)]
    for i, own in enumerate(columns):
        work.turns[own] = i
        work.stripe_columns[own // STRIPE] |= 1 << np.int64(own % STRIPE)
    for first in range(0, source.codes.by_row.shape[1], STRIPE):
        asked, with_cut, with_missing = work.stripe_columns[first // STRIPE], 0, 0
        if not asked:
            continue
        work.stripe_columns[first // STRIPE] = 0
        _note_ranges(source.codes.by_row, weighty, first, marks)
        while asked:
            bit, asked = trailing_zeros(asked), asked & asked - 1
            at = np.uint64(first + bit)
            cut, missing_bin = work.cuts[np.uint64(work.turns[at])], np.int64(marks[MISSING, at])
            bins = np.int64(marks[_LOWEST, at]), np.int64(marks[_HIGHEST, at]), missing_bin
            offered = np.int64(_draw(bins, marks[_TOP, at] == missing_bin, seed, first + bit, cut))
            marks[_LAST_LEFT, at] = cut.position
            with_cut |= offered << bit
            with_missing |= (offered & cut.any_missing) << bit
        _sum_left_sides(source, node, first, with_cut, MISSING_RIGHT, work)
        if with_missing:
            _sum_left_sides(source, node, first, with_missing, MISSING_LEFT, work)
