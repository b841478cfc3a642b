"""Trying one random threshold in each of some numeric columns.

It is drawn evenly from the edges between the node's lowest and highest bin; and, if values are
missing, the split that parts those from the rest. The ith column has candidate 2i + 1, with the
numbers up to the threshold on its left, and candidate 2i + 2, with the missing values as well.
All are scored at once. One that is not offered has no rows on its left, which rules it out.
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
from stumpwise.kernels.growing.left_sides import (
    HIGHEST,
    LAST_LEFT,
    LOWEST,
    MISSING,
    TOP,
    sum_left_sides,
)
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.growing.sampling import random_below
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    spread,
    store,
)
from stumpwise.kernels.runtime.stripes import (
    STRIPE,
    higher_codes,
    load_stripe,
    lower_codes,
    store_stripe,
    zero_where_equal,
)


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
    store_stripe(landmarks, LOWEST, first, lowest)
    store_stripe(landmarks, HIGHEST, first, highest)
    store_stripe(landmarks, TOP, first, top)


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
            bins = np.int64(marks[LOWEST, at]), np.int64(marks[HIGHEST, at]), missing_bin
            offered = np.int64(_draw(bins, marks[TOP, at] == missing_bin, seed, first + bit, cut))
            marks[LAST_LEFT, at] = cut.position
            with_cut |= offered << bit
            with_missing |= (offered & cut.any_missing) << bit
        sum_left_sides(source, node, first, with_cut, MISSING_RIGHT, work)
        if with_missing:
            sum_left_sides(source, node, first, with_missing, MISSING_LEFT, work)
