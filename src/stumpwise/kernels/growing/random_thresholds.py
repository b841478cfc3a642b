"""Trying one random threshold in a numeric column.

It is drawn evenly from the edges between the node's lowest and highest bin; and, if values are
missing, the split that parts those from the rest. Candidate 1 has the numbers up to the threshold
on its left, and candidate 2 the missing values as well.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import (
    MISSING_ABSENT,
    MISSING_LEFT,
    MISSING_RIGHT,
    NONE,
    SQUARES,
    HistogramSource,
    RowNumbers,
    SplitRule,
)
from stumpwise.kernels.growing.columns import bin_at, count_numbers, holds_rows
from stumpwise.kernels.growing.gains import improve, start_left, take_cells
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.growing.sampling import random_below
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.lanes import (
    LANES,
    lane_at,
    load,
    spread,
)


@inlined
def reads_raw_rows(source: HistogramSource, node: OpenNode) -> bool:
    """Whether to use `try_raw_column`. With one output, a histogram is as quick."""
    many = node.criterion == SQUARES and node.n_outputs > 1
    return many and node.n_histograms == 0 and len(source.bins.zero_bins) == 0


@inlined
def _draw(lowest: int, highest: int, any_missing: bool, seed: int, column: int) -> int:
    """The last bin on the left, or NONE if the column cannot be split."""
    n_choices = highest - lowest + any_missing
    return lowest + random_below(n_choices, seed, -1 - column) if n_choices > 0 else NONE


@subroutine
def _try_candidates(
    node: OpenNode,
    column: int,
    bins: tuple[int, int],
    any_missing: bool,
    direction: int,
    best: Any,
    work: Workspace,
) -> None:
    """`bins` are the last on the left, and the first on the right."""
    position = improve(node, work, 2 + any_missing, (direction, 2 + any_missing), best)
    if position != NONE:
        best.feature, best.n_categories, (best.position, best.next_bin) = column, 0, bins
        side = MISSING_RIGHT if position == 1 else MISSING_LEFT
        best.missing_side = side if any_missing else MISSING_ABSENT


@subroutine
def try_loaded_columns(
    source: HistogramSource,
    rule: SplitRule,
    node: OpenNode,
    columns: RowNumbers,
    seed: int,
    best: Any,
    work: Workspace,
) -> None:
    cells, left, starts = work.scan.cells, work.scan.left, source.bins.starts
    for i in range(len(columns)):
        column = np.int64(columns[i])
        n_numbers, any_missing = count_numbers(source, node, column, i, work)
        start, low, high = work.offsets[i], 0, n_numbers - 1
        while low < high and not holds_rows(node, cells, start + low):
            low += 1
        while low < high and not holds_rows(node, cells, start + high):
            high -= 1
        last_left = _draw(bin_at(work, low), bin_at(work, high), any_missing, seed, column)
        if last_left == NONE:
            continue
        n_left = last_left + 1 if work.bins[0] == NONE else low
        while n_left <= high and bin_at(work, n_left) <= last_left:
            n_left += 1
        take_cells(node, work, cells, start, n_left)
        if any_missing:
            for channel in range(node.n_channels):
                left[channel, 2] = left[channel, 1] + cells[channel, start + n_numbers]
        missing_bin = starts[column + 1] - starts[column] - 1
        next_bin = missing_bin if n_left > high else last_left + 1
        direction = 0 if n_left > high else np.int64(rule.directions[column])
        _try_candidates(node, column, (last_left, next_bin), any_missing, direction, best, work)


@subroutine
def _take_rows(
    source: HistogramSource, node: OpenNode, low: int, high: int, candidate: int, work: Workspace
) -> None:
    """Make a candidate of the one before it and the raw rows whose codes are in `low:high`."""
    left, taken, n_taken = work.scan.left, work.entry_rows, 0
    for i in range(node.n_raw):
        taken[np.uint64(n_taken)] = work.raw_rows[i]
        n_taken += int(np.uint64(work.entry_codes[i] - low) < np.uint64(high - low))
    for first in range(0, node.n_channels, LANES):
        sums = spread(0.0)
        for row in taken[:n_taken]:
            sums = sums + load(source.place.statistics, row, first)
        for channel in range(first, min(first + LANES, node.n_channels)):
            amount = lane_at(sums, channel - first) * node.unit
            left[channel, candidate] = left[channel, candidate - 1] + amount


@subroutine
def try_raw_column(
    source: HistogramSource, node: OpenNode, column: int, seed: int, best: Any, work: Workspace
) -> None:
    """Add up only the rows on the threshold's left, and build no histogram."""
    by_row, starts, codes = source.codes.by_row, source.bins.starts, work.entry_codes[: node.n_raw]
    missing_bin = lowest = starts[column + 1] - starts[column] - 1
    highest: Any = NONE
    for i in range(len(codes)):
        code = codes[i] = np.int64(by_row[work.raw_rows[i], np.uint64(column)])
        lowest, highest = min(lowest, code), max(highest, code)
    any_missing = highest == missing_bin
    if any_missing:
        highest = NONE
        for own in codes:
            highest = max(highest, NONE if own == missing_bin else np.int64(own))
    last_left = _draw(lowest, highest, any_missing, seed, column)
    if last_left == NONE:
        return
    start_left(node, work, NONE)
    _take_rows(source, node, 0, last_left + 1, 1, work)
    if any_missing:
        _take_rows(source, node, missing_bin, missing_bin + 1, 2, work)
    next_bin = missing_bin if last_left == highest else last_left + 1
    _try_candidates(node, column, (last_left, next_bin), any_missing, 0, best, work)
