"""A data set in the form that trees grow on: grouped by class, with each cell as its bin.

It is made once and never changed, so several fits can share it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.kernels.growing.arrays import NONE, Bins, Codes, RowNumbers
from stumpwise.kernels.growing.binning import code_dense, code_sparse, list_uncommon
from stumpwise.kernels.growing.exact import NEW_VALUE, SortedColumns
from stumpwise.kernels.growing.grouping import order_by_class
from stumpwise.kernels.runtime.lanes import aligned_zeros
from stumpwise.kernels.runtime.ranking import RANKED
from stumpwise.kernels.runtime.stripes import STRIPE
from stumpwise.threads import map_on_threads, row_blocks
from stumpwise.training.dataset import Dataset, spread_rows
from stumpwise.training.local import bins as cutting
from stumpwise.training.local import jumps
from stumpwise.training.settings import Settings

_CELLS_PER_JOB = 400_000
_CELLS_PER_THREAD = 80_000
_TILE_ROWS, _TILE_COLUMNS = 128, 32
_MOST_JOBS = 64
_FEWEST_SKIPPED = 20  # common cells that a row must skip, for listing its others to be quicker
_MOST_BINS = 2**16 - 2


@dataclass(frozen=True, eq=False)
class CodedRows:
    data: Dataset
    order: RowNumbers  # where each of our rows is in `data`
    bins: Bins
    codes: Codes
    sorted_columns: SortedColumns | None  # for exact splits

    @property
    def cells_per_row(self) -> float:
        return self.codes.by_row.shape[1] or max(
            len(self.codes.entries) / max(len(self.order), 1), 1
        )


def useful_threads(matrix: Matrix, n_threads: int, passes: int = 1) -> int:
    """For work that goes over the cells so many times."""
    return min(n_threads, 1 + matrix.size * passes // _CELLS_PER_THREAD)


def code_rows(data: Dataset, settings: Settings, bins: Bins | None = None) -> CodedRows:
    """Bin the rows as `settings` ask, or into `bins` chosen elsewhere."""
    matrix, n_threads, sorted_columns = (
        data.matrix,
        useful_threads(data.matrix, settings.n_threads),
        None,
    )
    order = (
        order_by_class(data.targets, data.class_sizes())
        if data.n_classes
        else np.arange(len(data), dtype=np.uint32)
    )
    if is_sparse(matrix):
        by_column = matrix[order].tocsc()
        most = settings.max_bins or len(data) + 1  # a bin for every value makes the splits exact
        binning = cutting.Binning.of(most, settings.binning, data.n_classes)
        bins = bins or cutting.sparse_bins(by_column, data.schema, binning)
        return CodedRows(data, order, bins, _code_sparse(by_column, bins, n_threads), None)
    max_bins = settings.max_bins
    if max_bins is None and settings.tree.splitter == "random":
        max_bins = min(len(data), _MOST_BINS)  # a threshold is drawn from the bins' edges
    follows_target = bins is None and max_bins is not None and settings.binning == "quantile"
    if bins is None and max_bins is not None:
        binning = cutting.Binning.of(max_bins, settings.binning, data.n_classes)
        bins = cutting.dense_bins(matrix, data.schema, binning, n_threads)
    elif bins is None:
        bins, sorted_columns = _sort_columns(data, order, n_threads)
    codes = code_matrix(matrix, order, bins, settings.codes_by_column, n_threads)
    if follows_target and len(jumps.movable_edges(bins)):
        step = len(order) // cutting.sample_size(len(order), max_bins or 0)
        bins = _move_edges(data, order, bins, codes, step)
    if settings.tree.most_leaves > 2:  # stumps read too few rows to repay the listing
        codes = _with_entries(codes, bins.starts)
    return CodedRows(data, order, bins, codes, sorted_columns)


def _move_edges(data: Dataset, order: RowNumbers, bins: Bins, codes: Codes, step: int) -> Bins:
    """Move edges to the jumps that every `step`th row shows, and mend the codes beside them."""
    standardise, sample = jumps.Standardiser.of(data), np.ascontiguousarray(codes.by_row[::step])
    sums = jumps.tally(sample, data.targets[order[::step]], bins, standardise)
    moved = jumps.moved_to_jumps(bins, data, sums, standardise)
    for edge in np.flatnonzero(moved.edges != bins.edges):
        column = bins.starts.searchsorted(edge, side="right") - 1
        first, end = bins.starts[column : column + 2].tolist()
        own = codes.by_column[column * codes.column_step :: codes.row_step][: len(order)]
        code = int(edge) - first
        rows = np.flatnonzero((own == code) | (own == code + 1))
        values = data.matrix[order[rows], column]
        own[rows] = codes.by_row[rows, column] = moved.edges[first : end - 1].searchsorted(values)
    return moved


def _with_entries(codes: Codes, starts: Integers) -> Codes:
    """Where most cells fall into their column's commonest bin, list the others for histograms."""
    by_row, n_columns = codes.by_row, codes.by_row.shape[1]
    if n_columns < _FEWEST_SKIPPED or not len(by_row):
        return codes
    sample = by_row[spread_rows(len(by_row), min(len(by_row), 256))]
    counts = np.bincount((sample + starts[:-1]).ravel(), minlength=starts[-1])
    most = np.maximum.reduceat(counts, starts[:-1])
    if most.sum() < len(sample) * max(_FEWEST_SKIPPED, n_columns / 2):
        return codes
    candidates = np.flatnonzero(counts == np.repeat(most, np.diff(starts)))
    common = np.append(NONE, candidates[candidates.searchsorted(starts[1:-1])])
    entry_starts = np.zeros(len(by_row) + 1, np.int64)
    list_uncommon(by_row, starts, common, entry_starts, np.empty(1, np.uint32))
    entries = np.empty(entry_starts[-1] + 1, np.uint32)
    list_uncommon(by_row, starts, common, entry_starts, entries)
    return codes.replace(entry_starts=entry_starts, entries=entries[:-1], common_bins=common)


def code_matrix(
    matrix: Matrix, order: RowNumbers, bins: Bins, twice: bool, n_threads: int
) -> Codes:
    code_type = np.min_scalar_type(np.diff(bins.starts).max() - 1)
    by_row = np.empty(matrix.size + STRIPE, code_type)[: matrix.size].reshape(matrix.shape)
    by_column = np.empty((matrix.shape[1] * twice, len(order)), code_type)
    matrix = matrix if matrix.flags.forc else matrix.copy()
    strides = (matrix.shape[1], 1) if matrix.flags.c_contiguous else (1, matrix.shape[0])
    cells = matrix.ravel("K")[:]
    cells.flags.writeable = False  # one compiled kernel then serves read-only input too
    edges = _rounded_down(bins.edges, matrix.dtype)

    def code(rows: slice) -> None:
        scratch = (
            _lookups(bins, min(matrix.shape[1], _TILE_COLUMNS), matrix.dtype.type),
            np.empty(_TILE_ROWS, matrix.dtype),
            np.empty(_TILE_ROWS, np.int64),
        )
        source = bins.starts, edges, cells, strides, order[rows]
        code_dense(*source, rows.start, by_row, by_column, *scratch)

    job_cells = min(max(matrix.size // _MOST_JOBS, _CELLS_PER_JOB), 16 * _CELLS_PER_JOB)
    map_on_threads(code, row_blocks(len(order), job_cells // matrix.shape[1] + 1024), n_threads)
    no_starts = np.empty(0, np.int64)
    flat, row_step, column_step = (
        (by_column, 1, len(order)) if twice else (by_row, by_row.shape[1], 1)
    )
    no_rows = order[:0]
    return Codes(
        by_row,
        flat.ravel(),
        row_step,
        column_step,
        no_starts,
        no_rows,
        no_rows,
        no_starts,
        no_rows,
        no_starts,
    )


def _code_sparse(by_column: Matrix, bins: Bins, n_threads: int) -> Codes:
    """Cells are coded a column at a time, while its edges are in cache, and then put by row."""
    n_columns, entries = by_column.shape[1], np.empty(by_column.nnz, np.uint32)
    starts, values = by_column.indptr.astype(np.int64), by_column.data.astype(np.float64)

    def code(columns: slice) -> None:
        code_sparse(
            bins, columns.start, columns.stop, starts, values, entries, _lookups(bins, 1)[0]
        )

    map_on_threads(code, row_blocks(n_columns, n_columns // 16 + 1), n_threads)
    by_row = type(by_column)(
        (entries, by_column.indices, by_column.indptr), by_column.shape
    ).tocsr()
    column_of_bin = np.repeat(np.arange(n_columns, dtype=np.uint32), np.diff(bins.starts))
    dense = np.empty((1, 0), np.uint8)
    row_starts, rows = by_row.indptr.astype(np.int64), by_column.indices.astype(np.uint32)
    return Codes(
        dense, dense[0], 0, 0, row_starts, by_row.data, column_of_bin, starts, rows, starts[:0]
    )


def _rounded_down(edges: Floats, precision: np.dtype[Any]) -> NDArray[Any]:
    """A number of this precision is above an edge just when it is above the rounded edge."""
    with np.errstate(over="ignore"):
        nearest = edges.astype(precision)
        return np.where(nearest > edges, np.nextafter(nearest, -np.inf), nearest)


def _lookups(bins: Bins, count: int, precision: type = np.float64) -> NDArray[Any]:
    most_bins = int(np.diff(bins.starts).max())
    shape = count, most_bins.bit_length() // 4 + 1, (most_bins // RANKED + 1) * RANKED
    return aligned_zeros(shape, precision)


def _exact_binning(n_rows: int) -> cutting.Binning:
    """More bins make the exact search's bounds tighter, and every histogram dearer.

    The bounds are loosest in the tails.
    """
    n_bins = 1023 if n_rows > 400_000 else min(max(2 * math.isqrt(n_rows), 32), 255)
    return cutting.Binning(n_bins, taper=1 / 3)


def _sort_columns(
    data: Dataset, order: RowNumbers, n_threads: int
) -> tuple[Bins, SortedColumns | None]:
    """The bins for exact splits and, unless each holds one value, the columns in order."""
    matrix, schema = data.matrix, data.schema
    values, ranked = np.empty(matrix.shape[::-1]), np.empty(matrix.shape[::-1], np.uint32)

    def transpose(rows: slice) -> None:
        values[:, rows] = matrix[order[rows]].T

    def sort(column: int) -> tuple[cutting.Cuts, Integers, Integers]:
        if schema.categorical[column]:
            cuts, in_order = cutting.category_cuts(schema.n_codes[column]), values[column, :0]
        else:
            rows = _argsort_present(values[column])
            in_order = values[column, rows]
            cuts = cutting.quantile_cuts(in_order, _exact_binning(len(order)))
            ranked[column, : len(rows)] = rows
            ranked[column, 1 : len(rows)] |= (in_order[1:] > in_order[:-1]) * np.uint32(NEW_VALUE)
        ends = in_order.searchsorted(cuts.edges, side="right")
        mixed = len(in_order) and np.isnan(cuts.values[:-1]).any()
        return cuts, np.append(0 if mixed else NONE, ends[:-1]), ends

    map_on_threads(transpose, row_blocks(len(order), 32_768 // matrix.shape[1] + 64), n_threads)
    cuts, firsts, ends = zip(*map_on_threads(sort, range(matrix.shape[1]), n_threads), strict=True)
    bins = cutting.join_cuts(cuts, schema, "quantile")
    if all(first[0] == NONE for first in firsts):
        return bins, None
    ranks = np.concatenate(firsts), np.concatenate(ends)
    return bins, SortedColumns(values, ranked, *ranks, stamps=order[:0])


def _argsort_present(values: NDArray[Any]) -> NDArray[np.intp]:
    missing = np.isnan(values)
    if not missing.any():
        return np.argsort(values)
    present = np.flatnonzero(~missing)  # a NaN would also put NumPy on its slow path
    return present[np.argsort(values[present])]
