"""Adding rows to histograms, and carrying out a plan of such work on threads.

A plan is a list of *jobs*. A job adds *chunks* (runs of rows, each with a factor) to one histogram
and then *merges* histograms (`target += factor * source`). A long job is cut into *tasks*, and each
task after the first goes to a spare slot, which is merged in. Where the cuts fall depends on the
rows alone, so the sums do not depend on the number of threads.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Codes, HistogramSource, RowNumbers, ShardState
from stumpwise.kernels.runtime.compiler import inlined, kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch
from stumpwise.kernels.runtime.lanes import LANES, add_at, load, store
from stumpwise.kernels.runtime.team import parallel

# A chunk is `rows[first:end]`; a task is `chunks[first:end]`; a merge reads the slot `first`;
# and a job is `merges[first:end]`. A task with factor 0 clears its histogram first.
STEP = np.dtype([("first", "i8"), ("end", "i8"), ("slot", "i8"), ("factor", "f8")])
CHUNKS, TASKS, MERGES, JOBS = range(4)
MAX_SPARES = 64

_LOOK_AHEAD = 16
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
def _pair(statistics: Floats, row: int, factor: float) -> tuple[float, float]:
    return statistics[row, 0] * factor, statistics[row, 1] * factor


@inlined
def _four(statistics: Floats, row: int, factor: float) -> tuple[float, float, float, float]:
    first, second = _pair(statistics, row, factor)
    return first, second, statistics[row, 2] * factor, statistics[row, 3] * factor


@inlined
def _add_four_rows(
    pool: Floats, slot: int, starts: Integers, by_row: Any, columns: Any, rows: Any, amounts: Any
) -> None:
    (a, b, c, d), width = rows, len(amounts[0])
    for column in columns:
        start = starts[column]
        bin_a, bin_b = start + by_row[a, column], start + by_row[b, column]
        bin_c, bin_d = start + by_row[c, column], start + by_row[d, column]
        add_at(pool, slot, width * bin_a, amounts[0])
        add_at(pool, slot, width * bin_b, amounts[1])
        add_at(pool, slot, width * bin_c, amounts[2])
        add_at(pool, slot, width * bin_d, amounts[3])


@subroutine
def add_rows(
    source: HistogramSource,
    pool: Floats,
    slot: int,
    starts: Integers,
    columns: RowNumbers,
    rows: RowNumbers,
    factor: float,
) -> None:
    """As `_add_weights`, for two or more statistics in a bin, and any list of dense columns."""
    by_row, table, width = source.codes.by_row, source.place.statistics, source.hists.width
    last, ends = len(rows) - 1, (np.int64(columns[0]), np.int64(columns[-1]) + 1)
    for i in range(0, len(rows), 4):
        if by_row.size > _CACHED_CELLS and i + _LOOK_AHEAD + 3 <= last:
            for ahead in range(i + _LOOK_AHEAD, i + _LOOK_AHEAD + 4):
                _prefetch_row(by_row, table, ends, rows[np.uint64(ahead)])
        if width > 4:
            for row in rows[i : i + 4]:
                for first in range(0, width, LANES):
                    eight = load(table, row, first) * factor
                    for column in columns:
                        cell = width * (starts[column] + by_row[row, column]) + first
                        store(pool, slot, cell, load(pool, slot, cell) + eight)
            continue
        a, b = rows[np.uint64(i)], rows[np.uint64(min(i + 1, last))]
        c, d = rows[np.uint64(min(i + 2, last))], rows[np.uint64(min(i + 3, last))]
        f, g, h = factor * (i < last), factor * (i + 1 < last), factor * (i + 2 < last)
        if width == 2:
            pairs = (
                _pair(table, a, factor),
                _pair(table, b, f),
                _pair(table, c, g),
                _pair(table, d, h),
            )
            _add_four_rows(pool, slot, starts, by_row, columns, (a, b, c, d), pairs)
        else:
            fours = (
                _four(table, a, factor),
                _four(table, b, f),
                _four(table, c, g),
                _four(table, d, h),
            )
            _add_four_rows(pool, slot, starts, by_row, columns, (a, b, c, d), fours)


@subroutine
def _add_sparse(
    histogram: Floats, width: int, codes: Codes, rows: RowNumbers, statistics: Floats, factor: float
) -> None:
    for row in rows:
        bins = codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]
        for i in range(width):
            amount = statistics[row, i] * factor
            for bin_ in bins:
                histogram[np.uint64(bin_ * width + i)] += amount


@parallel
def _add_chunks(index: int, thread: int, state: ShardState) -> None:
    source, tiles, steps = state.source, state.tiles, state.plan.steps
    codes, starts, statistics = source.codes, source.bins.starts, source.place.statistics
    task, i = steps[TASKS, index // (len(tiles) - 1)], index % (len(tiles) - 1)
    tile, pool, width = (tiles[i], tiles[i + 1]), source.hists.pool, source.hists.width
    if task.factor == 0:
        cells = pool[task.slot, starts[tile[0]] * width : starts[tile[1]] * width]
        for cell in range(len(cells)):
            cells[cell] = 0.0
    for chunk in steps[CHUNKS, task.first : task.end]:
        rows, factor = source.place.rows[chunk.first : chunk.end], chunk.factor
        if len(codes.entry_starts):
            _add_sparse(pool[task.slot], width, codes, rows, statistics, factor)
        elif width == 1:
            _add_weights(pool[task.slot], starts, codes.by_row, tile, rows, statistics, factor)
        else:
            columns = state.columns[tile[0] : tile[1]]
            add_rows(source, pool, task.slot, starts, columns, rows, factor)


@parallel
def _merge(task: int, thread: int, steps: Any, pool: Floats, n_parts: int) -> None:
    job, part = steps[JOBS, task // n_parts], task % n_parts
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
    _add_chunks(state.board, n_tasks * (len(state.tiles) - 1), (state,))
    n_parts = 1 + pool.shape[1] // (4096 if n_jobs < 8 else 65536)
    _merge(state.board, n_jobs * n_parts, (plan.steps, pool, n_parts))
