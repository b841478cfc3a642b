"""Carrying out a plan of histogram work on threads.

A plan is a list of jobs. A job adds *pieces* (runs of rows, each with a factor) to one plane and
then *merges* planes (`target += factor * source`). A long job is cut into *fills*, and each fill
after the first goes to a spare plane, which is merged in. Where the cuts fall depends on the rows
alone, so the sums do not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.compiler import inlined, kernel, subroutine
from stumpwise.kernels.intrinsics import prefetch
from stumpwise.kernels.lanes import add_four, add_two
from stumpwise.kernels.layout import Codes, Floats, Histograms, Integers, Placement, RowNumbers
from stumpwise.kernels.team import Board, parallel

# A piece is `rows[first:end]`; a fill is `pieces[first:end]`; a merge reads the plane `first`;
# and a job is `merges[first:end]`. A fill with factor 0 clears its plane first.
STEP = np.dtype([("first", "i8"), ("end", "i8"), ("plane", "i8"), ("factor", "f8")])
PIECES, FILLS, MERGES, JOBS = range(4)
NEXT_PLANE, NEXT_SPARE = 4, 5
MAX_SPARES = 64

_LOOK_AHEAD = 16


class Plan(NamedTuple):
    steps: NDArray[np.void]  # [kind of step, step]
    counts: Integers  # steps of each kind; then NEXT_PLANE and NEXT_SPARE
    first_spare: int
    n_spares: int
    rows_per_plane: float  # how many rows hold as many cells as a plane does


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
    last, n_columns = len(rows) - 1, by_row.shape[1]
    for i in range(0, len(rows), 4):
        if i + _LOOK_AHEAD + 3 <= last:
            for ahead in range(i + _LOOK_AHEAD, i + _LOOK_AHEAD + 4):
                coming = np.int64(rows[np.uint64(ahead)])
                prefetch(by_row, coming * n_columns + tile[0])
                prefetch(by_row, coming * n_columns + tile[1] - 1)
                prefetch(weights, coming)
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


@inlined
def _add_to_bin(
    pool: Floats, plane: int, bin_: int, statistics: Floats, row: int, width: int, factor: float
) -> None:
    if width == 1:
        pool[plane, bin_] += factor * statistics[row, 0]
    elif width == 2:
        add_two(pool, plane, 2 * bin_, statistics, row, 0, factor)
    else:
        for i in range(0, width, 4):
            add_four(pool, plane, width * bin_ + i, statistics, row, i, factor)


@subroutine
def _add_statistics(
    pool: Floats,
    plane: int,
    width: int,
    starts: Integers,
    codes: Codes,
    tile: tuple[int, int],
    rows: RowNumbers,
    statistics: Floats,
    factor: float,
) -> None:
    by_row, sparse = codes.by_row, len(codes.entry_starts) > 0
    for i in range(len(rows)):
        row, coming = np.int64(rows[i]), np.int64(rows[min(i + _LOOK_AHEAD, len(rows) - 1)])
        if sparse:
            for bin_ in codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]:
                _add_to_bin(pool, plane, np.int64(bin_), statistics, row, width, factor)
            continue
        prefetch(by_row, coming * by_row.shape[1] + tile[0])
        prefetch(statistics, coming * statistics.shape[1])
        columns = range(np.uint64(tile[0]), np.uint64(tile[1]))
        if width == 2:  # a constant width spares the tests in `_add_to_bin`
            for column in columns:
                cell = 2 * (starts[column] + by_row[row, column])
                add_two(pool, plane, cell, statistics, row, 0, factor)
        else:
            for column in columns:
                own_bin = starts[column] + by_row[row, column]
                _add_to_bin(pool, plane, own_bin, statistics, row, width, factor)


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
        if width == 1 and len(codes.entry_starts) == 0:
            _add_weights(pool[fill.plane], starts, codes.by_row, tile, rows, statistics, factor)
        else:
            _add_statistics(pool, fill.plane, width, starts, codes, tile, rows, statistics, factor)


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
