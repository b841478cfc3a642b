"""Loading a node's sums by bin, a few columns at a time, from its histograms and its raw rows.

A histogram keeps a bin's statistics together, so that a row is added in one step. The search keeps
a channel's bins together, so that it scores eight at a time. Loading turns one into the other.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import EMPTY, NONE, SQUARES, HistogramSource, RowNumbers
from stumpwise.kernels.growing.histogram import add_rows, add_to_bin
from stumpwise.kernels.growing.nodes import OpenNode, Workspace
from stumpwise.kernels.growing.summing import sum_of_lanes
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch, trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    even_lanes,
    first_lanes,
    load,
    odd_lanes,
    spread,
    store,
)

RUN_BINS = 288  # narrow columns are loaded together, up to this many bins
TILE_CELLS = 4352  # of a histogram of raw rows, which then stays in the first-level cache
_LOOK_AHEAD = 256  # bins: the next column is then in cache when its turn comes


@inlined
def sum_of_cells(cells: Floats, channel: int, start: int, n_cells: int) -> float:
    sums = spread(0.0)
    for i in range(0, n_cells, LANES):
        sums = sums + first_lanes(load(cells, channel, start + i), n_cells - i)
    return sum_of_lanes(sums)


@inlined
def _clear(table: Floats, row: int, n_cells: int) -> None:
    for i in range(0, n_cells, LANES):
        store(table, row, i, spread(0.0))


@inlined
def _store_four(cells: Floats, channel: int, step: int, i: int, factor: float, bins: Any) -> None:
    """Four vectors hold eight bins of four statistics. Store each statistic in its own channel."""
    a, b, c, d = bins
    evens, odds = (even_lanes(a, b), even_lanes(c, d)), (odd_lanes(a, b), odd_lanes(c, d))
    store(cells, channel, i, even_lanes(evens[0], evens[1]) * factor)
    store(cells, channel + step, i, even_lanes(odds[0], odds[1]) * factor)
    store(cells, channel + 2 * step, i, odd_lanes(evens[0], evens[1]) * factor)
    store(cells, channel + 3 * step, i, odd_lanes(odds[0], odds[1]) * factor)


@inlined
def _load_four(pool: Floats, slot: int, cell: int, step: int) -> Any:
    a, b = load(pool, slot, cell), load(pool, slot, cell + step)
    return a, b, load(pool, slot, cell + 2 * step), load(pool, slot, cell + 3 * step)


@subroutine
def _copy_outputs(
    pool: Floats, slot: int, width: int, first_bin: int, span: Any, unit: float, cells: Floats
) -> None:
    """Copy a least-squares histogram, from `first_bin` on, to a `span` of the cells."""
    positions, shift = range(span[0], span[1], LANES), first_bin - span[0]
    if width == 2:
        for i in positions:
            early, late = (
                load(pool, slot, 2 * (shift + i)),
                load(pool, slot, 2 * (shift + i) + LANES),
            )
            store(cells, 0, i, even_lanes(early, late) * unit)
            store(cells, 1, i, odd_lanes(early, late) * unit)
    elif width == 4:
        for i in positions:
            _store_four(cells, 0, 1, i, unit, _load_four(pool, slot, 4 * (shift + i), LANES))
    else:
        for first in range(0, width, LANES):
            for i in positions:
                a, b, c, d = _load_four(pool, slot, width * (shift + i) + first, width)
                e, f, g, h = _load_four(pool, slot, width * (shift + i + 4) + first, width)
                evens = even_lanes(a, b), even_lanes(c, d), even_lanes(e, f), even_lanes(g, h)
                odds = odd_lanes(a, b), odd_lanes(c, d), odd_lanes(e, f), odd_lanes(g, h)
                _store_four(cells, first, 2, i, unit, evens)
                _store_four(cells, first + 1, 2, i, unit, odds)


@subroutine
def _copy_classes(pool: Floats, node: OpenNode, first_bin: int, span: Any, work: Workspace) -> None:
    """As `_copy_outputs`, for each class's histogram. A class without one starts from zero."""
    cells, counts, shift = work.scan.cells, node.count_channel, first_bin - span[0]
    positions = range(span[0], span[1], LANES)
    if counts != NONE:
        for i in positions:
            store(cells, counts, i, spread(0.0))
    for channel in range(node.n_outputs):
        slot, factor = work.slots[channel], work.factors[channel]
        if slot == NONE:
            for i in positions:
                store(cells, channel, i, spread(0.0))
        elif counts == NONE:
            for i in positions:
                prefetch(pool, slot * pool.shape[1] + shift + i + _LOOK_AHEAD)
                store(cells, channel, i, load(pool, slot, shift + i) * factor)
        else:
            for i in positions:
                cell = 2 * (shift + i)
                early, late = load(pool, slot, cell), load(pool, slot, cell + LANES)
                store(cells, channel, i, even_lanes(early, late) * factor)
                store(cells, counts, i, load(cells, counts, i) + odd_lanes(early, late) * node.unit)


@inlined
def _is_listed(source: HistogramSource, node: OpenNode, n_rows: int, n_bins: int) -> bool:
    """Whether so few bins hold rows that listing those is quicker than scanning them all."""
    cost = 1 if node.n_channels > 4 else 5
    return node.n_histograms == 0 and cost * n_rows < n_bins and n_bins > 3 * LANES


@inlined
def _count_bins(starts: Integers, column: int) -> int:
    return starts[np.uint64(column + 1)] - starts[np.uint64(column)]


@subroutine
def _build_histogram(
    source: HistogramSource, node: OpenNode, columns: RowNumbers, work: Workspace
) -> None:
    """Add up a least-squares node's raw rows, in as many of the columns as the cache holds."""
    width, n_columns, end = source.hists.width, 0, 0
    for column in columns:
        n_bins = _count_bins(source.bins.starts, column)
        full = (end + n_bins) * width > TILE_CELLS
        if n_columns and (full or _is_listed(source, node, node.n_raw, n_bins)):
            break
        work.histogram_starts[column], n_columns, end = end, n_columns + 1, end + n_bins
    _clear(work.histogram, 0, end * width)
    target, built = (work.histogram, 0, work.histogram_starts, 1.0), columns[:n_columns]
    add_rows(source, target, built, built, work.raw_rows[: node.n_raw])
    work.n_columns_built[0] = n_columns


@subroutine
def _load_run(source: HistogramSource, node: OpenNode, columns: RowNumbers, work: Workspace) -> int:
    """Load every bin of a dense column, and of the numeric ones after it while they fit."""
    bins, hists, offsets, cells = source.bins, source.hists, work.offsets, work.scan.cells
    squares = node.criterion == SQUARES
    pool, slot, starts = hists.pool, work.slots[0], bins.starts
    if squares and slot == NONE:
        if work.n_columns_built[0] == 0:
            _build_histogram(source, node, columns, work)
        pool, slot, starts = work.histogram, 0, work.histogram_starts
        columns = columns[: work.n_columns_built[0]]

    n_loaded = end = 0
    for column in columns:
        n_bins = _count_bins(bins.starts, column)
        alone = bins.categorical[column] or _is_listed(source, node, node.n_raw, n_bins)
        if n_loaded and (alone or end + n_bins > RUN_BINS):
            break
        n_loaded, end = n_loaded + 1, end + n_bins
        offsets[np.uint64(n_loaded)] = end
        if alone:
            break
    work.n_columns_built[0] = max(work.n_columns_built[0] - n_loaded, 0)
    work.bins[0], columns, first = NONE, columns[:n_loaded], 0

    for after in range(1, n_loaded + 1):  # columns that lie side by side are copied as one
        first_bin, span = starts[columns[first]], (offsets[first], offsets[after])
        if after < n_loaded and starts[columns[after]] - first_bin == span[1] - span[0]:
            continue
        if squares:
            _copy_outputs(pool, slot, hists.width, first_bin, span, node.unit, cells)
        else:
            _copy_classes(pool, node, first_bin, span, work)
        first = after
    if not squares:
        _add_class_weights(source.codes.by_row, node, columns, work)
    return n_loaded


@inlined
def _add_class_weights(by_row: Any, node: OpenNode, columns: RowNumbers, work: Workspace) -> None:
    cells, offsets, counts = work.scan.cells, work.offsets, np.uint64(node.count_channel)
    for i in range(node.n_raw):
        row, channel, weight = work.raw_rows[i], work.raw_channels[i], work.raw_weights[i]
        if node.count_channel == NONE:
            for j in range(len(columns)):
                cells[channel, np.uint64(offsets[j]) + by_row[row, columns[j]]] += weight
        else:
            for j in range(len(columns)):
                cell = np.uint64(offsets[j]) + by_row[row, columns[j]]
                cells[channel, cell] += weight
                cells[counts, cell] += node.unit


@inlined
def _list_bins(codes: RowNumbers, n_bins: int, work: Workspace) -> int:
    """Give a cell to each bin that is `occupied` or among `codes`, which become those cells."""
    occupied, n_cells = work.occupied, 0
    for code in codes:
        occupied[np.uint64(code >> 6)] |= 1 << (code & 63)
    for word in range((n_bins + 63) >> 6):
        bits, occupied[word] = occupied[word], 0
        while bits:
            bin_ = np.uint64(64 * word + trailing_zeros(bits))
            work.bins[np.uint64(n_cells)], work.cell_of_bin[bin_] = bin_, n_cells
            n_cells += 1
            bits &= bits - 1
    for i in range(len(codes)):
        codes[i] = work.cell_of_bin[codes[i]]
    return n_cells


@subroutine
def _load_entries(source: HistogramSource, node: OpenNode, column: int, work: Workspace) -> None:
    """Load a sparse column, or a dense one that few rows have reached."""
    bins, hists, cells = source.bins, source.hists, work.scan.cells
    first_bin, n_cells = bins.starts[column], _count_bins(bins.starts, column)
    sparse, first, end = len(bins.zero_bins) > 0, 0, node.n_raw
    if sparse:
        first, end = work.entry_ends[column], work.entry_ends[column + 1]
    owners, codes = work.entry_rows[first:end], work.entry_codes[first:end]
    if not sparse:
        for i in range(len(codes)):
            codes[i] = source.codes.by_row[work.raw_rows[i], np.uint64(column)]
    zero, work.bins[0] = bins.zero_bins[column] if sparse else 0, NONE
    if _is_listed(source, node, len(codes), n_cells):
        work.occupied[zero >> 6] = np.int64(sparse) << (zero & 63)
        n_cells = _list_bins(codes, n_cells, work)
        zero = work.cell_of_bin[zero]
    work.offsets[1] = n_cells

    if node.criterion == SQUARES:
        pool, slot = hists.pool, work.slots[0]
        if slot == NONE:
            pool, slot, first_bin = work.histogram, 0, 0
            _clear(pool, slot, n_cells * hists.width)
        for statistic in range(0, hists.width, LANES):
            for i in range(len(codes)):
                row = work.raw_rows[np.uint64(owners[i]) if sparse else np.uint64(i)]
                own, cell = load(source.place.statistics, row, statistic), np.int64(codes[i])
                add_to_bin(work.histogram, 0, statistic, cell, own, hists.width)
        _copy_outputs(pool, slot, hists.width, first_bin, (0, n_cells), node.unit, cells)
    else:
        _copy_classes(hists.pool, node, first_bin, (0, n_cells), work)
        for i in range(len(codes)):
            owner = np.uint64(owners[i]) if sparse else np.uint64(i)
            cells[work.raw_channels[owner], codes[i]] += work.raw_weights[owner]
            if node.count_channel != NONE:
                cells[np.uint64(node.count_channel), codes[i]] += node.unit
    if sparse:  # the zeros are what is left over
        for channel in range(node.n_channels):
            others = sum_of_cells(cells, channel, 0, n_cells)
            cells[channel, np.uint64(zero)] += work.sums[channel] - others


@inlined
def load_columns(
    source: HistogramSource, node: OpenNode, columns: RowNumbers, work: Workspace
) -> int:
    """Load the first few of the columns, and say how many. A later call must go on from there.

    The ith has the cells `offsets[i]:offsets[i + 1]`, which may leave out bins that hold no rows.
    """
    column = columns[0]
    if len(source.bins.zero_bins):
        if node.n_histograms == 0 and work.entry_ends[column] == work.entry_ends[column + 1]:
            work.offsets[1] = 0
            return 1
    elif not _is_listed(source, node, node.n_raw, _count_bins(source.bins.starts, column)):
        return _load_run(source, node, columns, work)
    _load_entries(source, node, column, work)
    return 1


@inlined
def bin_at(work: Workspace, position: int) -> int:
    """The bin at a position in a loaded column."""
    return position if work.bins[0] == NONE else work.bins[np.uint64(position)]


@inlined
def weight_at(node: OpenNode, cells: Floats, position: int) -> float:
    first = node.n_outputs if node.criterion == SQUARES else 0
    weight = 0.0
    for channel in range(first, first + node.n_outputs):
        weight += cells[np.uint64(channel), np.uint64(position)]
    return weight


@inlined
def holds_rows(node: OpenNode, cells: Floats, position: int) -> bool:
    """Rows too light to show in a sum are overlooked, unless a leaf's rows must be counted."""
    if node.count_channel != NONE:
        return cells[np.uint64(node.count_channel), np.uint64(position)] > 0.5 * node.unit
    return weight_at(node, cells, position) > EMPTY


@inlined
def count_numbers(
    source: HistogramSource, node: OpenNode, column: int, i: int, work: Workspace
) -> tuple[int, bool]:
    """For the ith loaded column: its cells that hold numbers, and whether any row is missing.

    Missing values have the cell after those.
    """
    n_cells = work.offsets[np.uint64(i + 1)] - work.offsets[np.uint64(i)]
    if bin_at(work, n_cells - 1) != _count_bins(source.bins.starts, column) - 1:
        return n_cells, False
    return n_cells - 1, holds_rows(node, work.scan.cells, work.offsets[np.uint64(i + 1)] - 1)
