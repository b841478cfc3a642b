"""Carrying out a plan of histogram work on threads.

A plan is a list of jobs. A job adds *pieces* (runs of rows, each with a factor) to one plane and
then *merges* planes (`target += factor * source`). A long job is cut into *fills*, and each fill
after the first goes to a spare plane, which is merged in. Where the cuts fall depends on the rows
alone, so the sums do not depend on the number of threads.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Codes, Histograms, Placement, RowNumbers
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch
from stumpwise.kernels.runtime.lanes import LANES, add_at, load, store
from stumpwise.kernels.runtime.team import Board, parallel

# A piece is `rows[first:end]`; a fill is `pieces[first:end]`; a merge reads the plane `first`;
# and a job is `merges[first:end]`. A fill with factor 0 clears its plane first.
STEP = np.dtype([("first", "i8"), ("end", "i8"), ("plane", "i8"), ("factor", "f8")])
PIECES, FILLS, MERGES, JOBS = range(4)
NEXT_PLANE, NEXT_SPARE = 4, 5
MAX_SPARES = 64

_LOOK_AHEAD = 16


class Plan(Bundle):
    steps: NDArray[np.void]  # [kind of step, step]
    counts: Integers  # steps of each kind; then NEXT_PLANE and NEXT_SPARE
    first_spare: int
    n_spares: int
    rows_per_plane: float  # how many rows hold as many cells as a plane does


@inlined
def _prefetch_row(by_row: Any, statistics: Floats, tile: tuple[int, int], row: int) -> None:
    prefetch(by_row, row * by_row.shape[1] + tile[0])
    prefetch(by_row, row * by_row.shape[1] + tile[1] - 1)
    prefetch(statistics, row * statistics.shape[1])


@subroutine
def _add_weights(
    plane: Floats,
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
            plane[bin_a] += weight_a
            plane[bin_b] += weight_b
            plane[bin_c] += weight_c
            plane[bin_d] += weight_d


@subroutine
def _add_pairs(
    pool: Floats,
    plane: int,
    starts: Integers,
    by_row: Any,
    tile: tuple[int, int],
    rows: RowNumbers,
    statistics: Floats,
    factor: float,
) -> None:
    """As `_add_weights`, for two statistics in a bin."""
    last = len(rows) - 1
    for i in range(0, len(rows), 2):
        for ahead in range(i + _LOOK_AHEAD, i + _LOOK_AHEAD + 2):
            _prefetch_row(by_row, statistics, tile, rows[np.uint64(min(ahead, last))])
        a, b, factor_b = rows[np.uint64(i)], rows[np.uint64(min(i + 1, last))], factor * (i < last)
        pair_a = statistics[a, 0] * factor, statistics[a, 1] * factor
        pair_b = statistics[b, 0] * factor_b, statistics[b, 1] * factor_b
        for column in range(np.uint64(tile[0]), np.uint64(tile[1])):
            bin_a, bin_b = starts[column] + by_row[a, column], starts[column] + by_row[b, column]
            add_at(pool, plane, 2 * bin_a, pair_a)
            add_at(pool, plane, 2 * bin_b, pair_b)


@subroutine
def _add_vectors(
    pool: Floats,
    plane: int,
    width: int,
    starts: Integers,
    by_row: Any,
    tile: tuple[int, int],
    rows: RowNumbers,
    statistics: Floats,
    factor: float,
) -> None:
    """Eight statistics at a time, or all four, held in a register across the columns."""
    columns = range(np.uint64(tile[0]), np.uint64(tile[1]))
    for position, row in enumerate(rows):
        _prefetch_row(by_row, statistics, tile, rows[min(position + _LOOK_AHEAD, len(rows) - 1)])
        for i in range(0, width - LANES + 1, LANES):
            eight = load(statistics, row, i) * factor
            for column in columns:
                cell = width * (starts[column] + by_row[row, column]) + i
                store(pool, plane, cell, load(pool, plane, cell) + eight)
        if width == 4:
            own = statistics[row]
            four = own[0] * factor, own[1] * factor, own[2] * factor, own[3] * factor
            for column in columns:
                add_at(pool, plane, 4 * (starts[column] + by_row[row, column]), four)


@subroutine
def _add_sparse(
    plane: Floats, width: int, codes: Codes, rows: RowNumbers, statistics: Floats, factor: float
) -> None:
    for row in rows:
        bins = codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]
        for i in range(width):
            amount = statistics[row, i] * factor
            for bin_ in bins:
                plane[np.uint64(bin_ * width + i)] += amount


@parallel
def _fill(
    task: int,
    thread: int,
    steps: Any,
    hists: Histograms,
    starts: Integers,
    tiles: Integers,
    codes: Codes,
    all_rows: RowNumbers,
    statistics: Floats,
) -> None:
    fill, i = steps[FILLS, task // (len(tiles) - 1)], task % (len(tiles) - 1)
    tile, pool, width = (tiles[i], tiles[i + 1]), hists.pool, hists.width
    if fill.factor == 0:
        cells = pool[fill.plane, starts[tile[0]] * width : starts[tile[1]] * width]
        for cell in range(len(cells)):
            cells[cell] = 0.0
    for piece in steps[PIECES, fill.first : fill.end]:
        rows, factor = all_rows[piece.first : piece.end], piece.factor
        plane, by_row = fill.plane, codes.by_row
        if len(codes.entry_starts):
            _add_sparse(pool[plane], width, codes, rows, statistics, factor)
        elif width == 1:
            _add_weights(pool[plane], starts, by_row, tile, rows, statistics, factor)
        elif width == 2:
            _add_pairs(pool, plane, starts, by_row, tile, rows, statistics, factor)
        else:
            _add_vectors(pool, plane, width, starts, by_row, tile, rows, statistics, factor)


@parallel
def _merge(task: int, thread: int, steps: Any, pool: Floats, n_parts: int) -> None:
    job, part = steps[JOBS, task // n_parts], task % n_parts
    start, stop = part * pool.shape[1] // n_parts, (part + 1) * pool.shape[1] // n_parts
    for merge in steps[MERGES, job.first : job.end]:
        target, source = pool[merge.plane, start:stop], pool[merge.first, start:stop]
        factor = merge.factor
        for cell in range(len(target)):
            target[cell] += factor * source[cell]


@kernel
def run_plan(
    board: Board,
    plan: Plan,
    hists: Histograms,
    starts: Integers,
    tiles: Integers,
    codes: Codes,
    place: Placement,
) -> None:
    """`tiles` cuts the columns into runs whose bins fit the processor's cache."""
    n_fills, n_jobs = plan.counts[FILLS], plan.counts[JOBS]
    arguments = (plan.steps, hists, starts, tiles, codes, place.rows, place.statistics)
    _fill(board, n_fills * (len(tiles) - 1), arguments)
    n_parts = 1 + hists.pool.shape[1] // (4096 if n_jobs < 8 else 65536)
    _merge(board, n_jobs * n_parts, (plan.steps, hists.pool, n_parts))
