"""Adding rows to histograms, and carrying out a plan of such work on threads.

A plan is a list of *jobs*. A job adds *chunks* (runs of rows, each with a factor) to one histogram
and then *merges* histograms (`target += factor * source`). A long job is cut into *tasks*, and each
task after the first goes to a spare slot, which is merged in. Where the cuts fall depends on the
rows alone, so the sums do not depend on the number of threads.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import HistogramSource, RowNumbers, ShardState
from stumpwise.kernels.runtime.compiler import inlined, kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch
from stumpwise.kernels.runtime.lanes import (
    LANES,
    add_eight,
    add_four,
    add_two,
    first_lanes,
    lane_at,
    load,
    slide_four,
    slide_one,
    slide_two,
    spread,
)
from stumpwise.kernels.runtime.team import parallel

# A chunk is `rows[first:end]`; a task is `chunks[first:end]`; a merge reads the slot `first`;
# and a job is `merges[first:end]`. A task with factor 0 clears its histogram first.
STEP = np.dtype([("first", "i8"), ("end", "i8"), ("slot", "i8"), ("factor", "f8")])
CHUNKS, TASKS, MERGES, JOBS = range(4)
MAX_SPARES = 64

# A pool, a slot in it, each column's first bin there, and a factor for the rows.
Target = tuple[Floats, int, Integers, float]

_LOOK_AHEAD = 40
_CACHED_CELLS = 2**19  # a table with no more is near at hand, and prefetching only costs time


@inlined
def _prefetch_row(by_row: Any, statistics: Floats, tile: tuple[int, int], row: int) -> None:
    prefetch(by_row, row * by_row.shape[1] + tile[0])
    prefetch(by_row, row * by_row.shape[1] + tile[1] - 1)
    prefetch(statistics, row * statistics.shape[1])


@subroutine
def _add_weights(
    histogram: Floats,
    starts: Integers,
    by_row: Any,
    tile: tuple[int, int],
    rows: RowNumbers,
    weights: Floats,
    factor: float,
) -> None:
    """The hottest loop. Four rows at a time share the look-up of each column's first bin."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):
        if i + _LOOK_AHEAD + 3 <= last:
            for ahead in range(i + _LOOK_AHEAD, i + _LOOK_AHEAD + 4):
                _prefetch_row(by_row, weights, tile, rows[np.uint64(ahead)])
        # Past the end, the last row stands in with no weight.
        a, b = rows[np.uint64(i)], rows[np.uint64(min(i + 1, last))]
        c, d = rows[np.uint64(min(i + 2, last))], rows[np.uint64(min(i + 3, last))]
        weight_a = weights[a, 0] * factor
        weight_b = weights[b, 0] * factor if i + 1 <= last else 0.0
        weight_c = weights[c, 0] * factor if i + 2 <= last else 0.0
        weight_d = weights[d, 0] * factor if i + 3 <= last else 0.0
        for column in range(np.uint64(tile[0]), np.uint64(tile[1])):
            start = np.uint64(starts[column])
            bin_a, bin_b = start + by_row[a, column], start + by_row[b, column]
            bin_c, bin_d = start + by_row[c, column], start + by_row[d, column]
            histogram[bin_a] += weight_a
            histogram[bin_b] += weight_b
            histogram[bin_c] += weight_c
            histogram[bin_d] += weight_d


@inlined
def add_to_bin(pool: Floats, slot: int, start: int, bin_: int, statistics: Any, width: int) -> None:
    """Bins are counted from the cell `start`."""
    if width == 2:
        add_two(pool, slot, start, 2 * bin_, statistics)
    elif width == 4:
        add_four(pool, slot, start, 4 * bin_, statistics)
    else:
        add_eight(pool, slot, start, width * bin_, statistics)


@inlined
def _add_four_rows(
    source: HistogramSource, target: Target, columns: Any, rows: RowNumbers, i: int, width: int
) -> None:
    """Add `rows[i:i + 4]`, whose statistics fit a short vector."""
    (pool, slot, starts, factor), last = target, len(rows) - 1
    by_row, table = source.codes.by_row, source.place.statistics
    a, b = rows[np.uint64(i)], rows[np.uint64(min(i + 1, last))]
    c, d = rows[np.uint64(min(i + 2, last))], rows[np.uint64(min(i + 3, last))]
    own_a, own_b = load(table, a, 0) * factor, load(table, b, 0) * (factor * (last > i))
    own_c = load(table, c, 0) * (factor * (last > i + 1))
    own_d = load(table, d, 0) * (factor * (last > i + 2))
    for column in columns:
        start = width * starts[column]
        bin_a, bin_b = np.int64(by_row[a, column]), np.int64(by_row[b, column])
        bin_c, bin_d = np.int64(by_row[c, column]), np.int64(by_row[d, column])
        add_to_bin(pool, slot, start, bin_a, own_a, width)
        add_to_bin(pool, slot, start, bin_b, own_b, width)
        add_to_bin(pool, slot, start, bin_c, own_c, width)
        add_to_bin(pool, slot, start, bin_d, own_d, width)


@inlined
def _first_cell(source: HistogramSource, starts: Integers, row: int, column: int) -> int:
    return source.hists.width * (starts[column] + source.codes.by_row[row, column])


@inlined
def _add_wide_row(source: HistogramSource, target: Target, columns: RowNumbers, row: int) -> None:
    """Four columns at a time share the load of each vector of statistics."""
    (pool, slot, starts, factor), table = target, source.place.statistics
    vectors = range(0, source.hists.width, LANES)
    for i in range(len(columns) >> 2):
        a = _first_cell(source, starts, row, columns[4 * i])
        b = _first_cell(source, starts, row, columns[4 * i + 1])
        c = _first_cell(source, starts, row, columns[4 * i + 2])
        d = _first_cell(source, starts, row, columns[4 * i + 3])
        for first in vectors:
            own = load(table, row, first) * factor
            add_eight(pool, slot, first, a, own)
            add_eight(pool, slot, first, b, own)
            add_eight(pool, slot, first, c, own)
            add_eight(pool, slot, first, d, own)
    for column in columns[len(columns) & -4 :]:
        cell = _first_cell(source, starts, row, column)
        for first in vectors:
            add_eight(pool, slot, first, cell, load(table, row, first) * factor)


@subroutine
def add_rows(
    source: HistogramSource, target: Target, columns: RowNumbers, each_column: Any, rows: RowNumbers
) -> None:
    """As `_add_weights`, for two or more statistics in a bin, and any list of dense columns.

    `each_column` goes over the same columns: as a range, if they are one.
    """
    by_row, table, width = source.codes.by_row, source.place.statistics, source.hists.width
    ends = np.int64(columns[0]), np.int64(columns[-1]) + 1
    for i in range(0, len(rows), 4):
        if by_row.size > _CACHED_CELLS and i + _LOOK_AHEAD + 4 <= len(rows):
            for ahead in range(i + _LOOK_AHEAD, i + _LOOK_AHEAD + 4):
                _prefetch_row(by_row, table, ends, rows[np.uint64(ahead)])
        if width == 2:  # a constant width gives each case a loop of its own
            _add_four_rows(source, target, each_column, rows, i, 2)
        elif width == 4:
            _add_four_rows(source, target, each_column, rows, i, 4)
        else:
            for row in rows[i : i + 4]:
                _add_wide_row(source, target, columns, row)


@subroutine
def _add_entries(source: HistogramSource, slot: int, rows: RowNumbers, factor: float) -> None:
    codes, pool, width = source.codes, source.hists.pool, source.hists.width
    for row in rows:
        bins = codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]
        for first in range(0, width, LANES):
            own = load(source.place.statistics, row, first) * factor
            if width == 1:
                for bin_ in bins:
                    pool[np.uint64(slot), bin_] += lane_at(own, 0)
            elif width == 2:
                for bin_ in bins:
                    add_to_bin(pool, slot, 0, np.int64(bin_), own, 2)
            else:
                for bin_ in bins:
                    add_to_bin(pool, slot, first, np.int64(bin_), own, max(width, 4))


@inlined
def _sum_bins(pool: Floats, slot: int, width: int, first: int, start: int, end: int) -> Any:
    """The sums over the bins `start:end` of up to eight statistics, from the `first` on."""
    sums = spread(0.0)
    for cell in range(start * width + first, end * width, max(width, LANES)):
        sums = sums + first_lanes(load(pool, slot, cell), end * width - cell)
    sums = sums + slide_four(sums, sums) if width <= 4 else sums
    sums = sums + slide_two(sums, sums) if width <= 2 else sums
    return first_lanes(sums + slide_one(sums, sums) if width == 1 else sums, width)


@subroutine
def _fill_common_bins(source: HistogramSource, slot: int) -> None:
    """Give each column's commonest bin what it lacks of the first column's sums."""
    pool, width, starts = source.hists.pool, source.hists.width, source.bins.starts
    for first in range(0, width, LANES):
        total = _sum_bins(pool, slot, width, first, starts[0], starts[1])
        for column in range(len(starts) - 2, 0, -1):
            lacking = total - _sum_bins(
                pool, slot, width, first, starts[column], starts[column + 1]
            )
            add_eight(pool, slot, first, source.codes.common_bins[column] * width, lacking)


@inlined
def _task_and_part(state: ShardState, index: int, n_tasks: int, n_parts: int) -> tuple[int, int]:
    """A thread keeps to the same rows from step to step; with no spares, to the same columns."""
    if state.plan.n_spares:
        return index // n_parts, index % n_parts
    return index % n_tasks, index // n_tasks


@parallel
def _run_task(index: int, thread: int, state: ShardState) -> None:
    source, tiles, steps = state.source, state.tiles, state.plan.steps
    codes, starts, statistics = source.codes, source.bins.starts, source.place.statistics
    number, i = _task_and_part(state, index, state.plan.counts[TASKS], len(tiles) - 1)
    task = steps[TASKS, number]
    tile, pool, width = (tiles[i], tiles[i + 1]), source.hists.pool, source.hists.width
    if task.factor == 0:
        cells = pool[task.slot, starts[tile[0]] * width : starts[tile[1]] * width]
        for cell in range(len(cells)):
            cells[cell] = 0.0
    for chunk in steps[CHUNKS, task.first : task.end]:
        rows, factor = source.place.rows[chunk.first : chunk.end], chunk.factor
        if len(codes.entry_starts):
            _add_entries(source, task.slot, rows, factor)
        elif width == 1:
            _add_weights(pool[task.slot], starts, codes.by_row, tile, rows, statistics, factor)
        else:
            columns = range(np.uint64(tile[0]), np.uint64(tile[1]))
            target = pool, task.slot, starts, factor
            add_rows(source, target, state.columns[tile[0] : tile[1]], columns, rows)
    if len(codes.common_bins):
        _fill_common_bins(source, task.slot)


@parallel
def _merge(index: int, thread: int, state: ShardState, n_parts: int) -> None:
    steps, pool = state.plan.steps, state.source.hists.pool
    number, part = _task_and_part(state, index, state.plan.counts[JOBS], n_parts)
    job = steps[JOBS, number]
    start, stop = part * pool.shape[1] // n_parts, (part + 1) * pool.shape[1] // n_parts
    for merge in steps[MERGES, job.first : job.end]:
        target, source = pool[merge.slot, start:stop], pool[merge.first, start:stop]
        factor = merge.factor
        for cell in range(len(target)):
            target[cell] += factor * source[cell]


@kernel
def run_plan(state: ShardState, first: int, end: int, unused: int) -> None:
    plan, pool = state.plan, state.source.hists.pool
    n_tasks, n_jobs = plan.counts[TASKS], plan.counts[JOBS]
    if n_tasks == 0:
        return
    _run_task(state.board, n_tasks * (len(state.tiles) - 1), (state,))
    n_parts = max(1 + pool.shape[1] // (4096 if n_jobs < 8 else 65536), len(state.tiles) - 1)
    _merge(state.board, n_jobs * n_parts, (state, n_parts))
