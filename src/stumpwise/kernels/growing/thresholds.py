"""Splitting a node by a threshold between the bins of a numeric column.

Missing values have a column's last cell, and are tried on each side if the node has any.
"""

from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import (
    EMPTY,
    MISSING_ABSENT,
    MISSING_LEFT,
    MISSING_RIGHT,
    NONE,
    Bins,
    HistogramSource,
    RowNumbers,
    SplitRule,
)
from stumpwise.kernels.growing.binning import midpoint
from stumpwise.kernels.growing.columns import bin_at, count_numbers, holds_rows
from stumpwise.kernels.growing.gains import accumulate, improve, start_left
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.runtime.compiler import inlined, subroutine


@subroutine
def _note_cut(
    node: OpenNode, columns: RowNumbers, cell: int, side: int, best: Any, work: Workspace
) -> None:
    """Record the split before a cell, in the loaded column that has it."""
    i = 0
    while work.offsets[i + 1] <= cell:
        i += 1
    start, last, after = work.offsets[i], work.offsets[i + 1] - 1, cell
    while after < last and not holds_rows(node, work.scan.cells, after):
        after += 1
    best.feature, best.n_categories = columns[i], 0
    best.position, best.next_bin = bin_at(work, cell - 1 - start), bin_at(work, after - start)
    best.missing_side = side if i == len(columns) - 1 else MISSING_ABSENT


@inlined
def search_thresholds(
    source: HistogramSource,
    rule: SplitRule,
    node: OpenNode,
    columns: RowNumbers,
    best: Any,
    work: Workspace,
) -> None:
    """Improve on the `best` split with any threshold in the loaded columns.

    A column of few bins is mostly overhead, so several of one direction are searched in one scan.
    Where no value is missing, a column's last cell is free to hold minus the node's sums, which
    starts the next column's running sums afresh.
    """
    cells, left, start = work.scan.cells, work.scan.left, 0
    for i, column in enumerate(columns):
        n_numbers, any_missing = count_numbers(source, node, column, i, work)
        own_start, so_far = work.offsets[i], columns[: i + 1]
        missing_cell, direction = own_start + n_numbers, np.int64(rule.directions[column])
        joins_next = i + 1 < len(columns) and rule.directions[columns[i + 1]] == direction
        if joins_next and not any_missing:
            for channel in range(node.n_channels):
                cells[channel, np.uint64(missing_cell)] -= work.sums[channel]
            continue
        start_left(node, work, NONE)
        accumulate(node.n_channels, cells, start, missing_cell - start, left)
        course = (direction, missing_cell - start)
        position = improve(node, work, missing_cell - start + any_missing, course, best)
        if position != NONE:
            side = MISSING_RIGHT if any_missing else MISSING_ABSENT
            _note_cut(node, so_far, start + position, side, best, work)
        if any_missing:
            start_left(node, work, missing_cell)
            accumulate(node.n_channels, cells, own_start, n_numbers, left)
            position = improve(node, work, n_numbers, (direction, n_numbers), best)
            if position != NONE:
                _note_cut(node, so_far, own_start + position, MISSING_LEFT, best, work)
        start = work.offsets[i + 1]


@subroutine
def place_threshold(bins: Bins, split: Any, threshold: float) -> None:
    """Set a numeric split's threshold, the bins on its left, and its side for missing values."""
    first = low = bins.starts[split.feature]
    high = bins.starts[split.feature + 1] - 2
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if threshold <= bins.edges[middle] else (middle + 1, high)
    split.threshold, split.last_left_bin = threshold, low - first - (bins.values[low] > threshold)
    split.straddles = np.isnan(bins.values[low]) and threshold < bins.edges[low]
    split.missing_left = split.missing_side == MISSING_LEFT
    if split.missing_side == MISSING_ABSENT:
        split.missing_left = split.left_share > 0.5 + EMPTY


@subroutine
def settle_threshold(bins: Bins, split: Any) -> None:
    """Place the threshold of a split that lies between the bins `position` and `next_bin`."""
    first, below, above = bins.starts[split.feature], split.position, split.next_bin
    threshold = bins.edges[first + below]
    if first + above == bins.starts[split.feature + 1] - 1:
        threshold = np.inf
    elif bins.centre_thresholds and above > below + 1:
        threshold = midpoint(bins.values[first + below], bins.values[first + above])
        if np.isnan(threshold):
            threshold = bins.edges[first + (below + above - 1) // 2]
    place_threshold(bins, split, threshold)
    if split.straddles:  # only the exact search may cut through a bin
        place_threshold(bins, split, bins.edges[first + split.last_left_bin])
