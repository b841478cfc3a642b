"""Bins for all the partitions, from summaries of their columns whose size is bounded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stumpwise.array_types import Floats, Integers
from stumpwise.dask.dataset import ClusterDataset
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.kernels.growing.arrays import Bins
from stumpwise.kernels.growing.grouping import CLASS_INDEX
from stumpwise.training.dataset import Dataset
from stumpwise.training.local import bins as cutting
from stumpwise.training.local import jumps
from stumpwise.training.local.coding import code_matrix
from stumpwise.training.settings import Settings

_MAX_SUMMARY_ROWS = 1_000_000
_SAMPLED_SPARSE_CELLS = 4_000_000


def merged_bins(data: ClusterDataset, settings: Settings) -> Bins:
    """As locally: quantiles of a sample, but a bin for every value where there are few."""
    max_bins, schema = settings.max_bins, data.schema
    assert max_bins is not None
    binning = cutting.Binning.of(max_bins, settings.binning, data.n_classes)
    n_stored = data.parts.ask(_count_stored)
    if n_stored[0] is not None:
        return _sparse_bins(data, binning, sum(n_stored))
    if settings.binning == "uniform":
        return cutting.dense_bins(data.map_rows(_extremes), schema, binning, 1)

    n_sampled = cutting.sample_size(len(data), max_bins)
    sampled = data.sample(n_sampled)
    sample = sampled.map_rows(_sorted_columns)
    cuts, doubtful = {}, []
    for column in range(sample.shape[1]):
        values = cutting.without_nan(np.sort(sample[:, column]))
        if schema.categorical[column]:
            cuts[column] = cutting.category_cuts(schema.n_codes[column])
        elif n_sampled == len(data):
            cuts[column] = cutting.quantile_cuts(values, binning)
        elif cutting.has_many_values(values, max_bins):
            cuts[column] = cutting.quantile_cuts(values, binning).from_sample()
        else:
            doubtful.append(column)
    tallies = data.parts.ask(_tally_columns, doubtful, max_bins) if doubtful else []
    for column, own in zip(doubtful, zip(*tallies, strict=True), strict=True):
        cuts[column] = _cuts_from_tallies(own, binning)
    bins = cutting.join_cuts([cuts[column] for column in sorted(cuts)], schema, "quantile")
    if not len(jumps.movable_edges(bins)):
        return bins
    standardise = jumps.Standardiser.of(sampled)
    sums = np.sum(sampled.parts.ask(_tally_targets, bins, standardise), axis=0)
    return jumps.moved_to_jumps(bins, data, sums, standardise)


def no_rows(data: ClusterDataset, bins: Bins) -> Dataset:
    shape = (0, len(bins.categorical))
    matrix = sparse.csr_array(shape) if len(bins.zero_bins) else np.empty(shape)
    targets = np.empty(0, CLASS_INDEX if data.n_classes else np.float64)
    return Dataset(matrix, data.schema, targets, data.n_classes, np.empty(0), None)


def _count_stored(data: Dataset) -> int | None:
    return data.matrix.nnz if is_sparse(data.matrix) else None


def _tally_targets(data: Dataset, bins: Bins, standardise: jumps.Standardiser) -> Floats:
    codes = code_matrix(data.matrix, np.arange(len(data), dtype=np.uint32), bins, False, 1)
    return jumps.tally(codes.by_row, data.targets, bins, standardise)


def _sorted_columns(data: Dataset) -> Matrix:
    return np.sort(data.matrix, axis=0)


def _extremes(data: Dataset) -> Matrix:
    """Two rows: each column's least and greatest finite value, or an infinity if it has none."""
    matrix, finite = data.matrix, np.isfinite(data.matrix)
    return np.array(
        [matrix.min(0, initial=np.inf, where=finite), matrix.max(0, initial=-np.inf, where=finite)]
    )


def _tally_columns(
    data: Dataset, columns: list[int], max_bins: int
) -> list[tuple[NDArray[Any], Integers]]:
    """Each column's values and their counts. Of too many, enough to show that they are too many."""
    tallies = []
    for column in columns:
        present = cutting.without_nan(np.sort(data.matrix[:, column]))
        ends = np.flatnonzero(np.append(present[1:] != present[:-1], len(present) > 0))
        if len(ends) > max_bins + 1:
            by_value = ends[np.linspace(0, len(ends) - 1, max_bins + 1).round().astype(np.intp)]
            by_count = ends.searchsorted(np.linspace(0, ends[-1], max_bins).astype(np.intp))
            ends = np.union1d(by_value, ends[by_count])
        tallies.append((present[ends], np.diff(ends, prepend=-1)))
    return tallies


def _cuts_from_tallies(
    tallies: tuple[tuple[Floats, Integers], ...], binning: cutting.Binning
) -> cutting.Cuts:
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    distinct, positions = np.unique(values, return_inverse=True)
    if len(distinct) <= binning.max_bins:
        return cutting.quantile_cuts(distinct, binning)
    totals = np.bincount(positions, counts)
    copies = np.ceil(totals * min(_MAX_SUMMARY_ROWS / totals.sum(), 1)).astype(np.intp)
    return cutting.quantile_cuts(np.repeat(distinct, copies), binning).from_sample()


def _sparse_bins(data: ClusterDataset, binning: cutting.Binning, n_stored: int) -> Bins:
    n_rows, uniform = len(data), binning.kind == "uniform"
    n_wanted = max(_SAMPLED_SPARSE_CELLS * n_rows // max(n_stored, 1), 1)
    sample = data if uniform else data.sample(min(n_wanted, _MAX_SUMMARY_ROWS))
    matrix = sparse.vstack(sample.parts.ask(_sparse_summary, uniform), format="csr")
    bins = cutting.sparse_bins(matrix, data.schema, binning)
    if len(sample) < n_rows:
        bins.values[:] = np.nan  # a sample cannot show that a bin holds only one value
    return bins


def _sparse_summary(data: Dataset, uniform: bool) -> Matrix:
    """The columns' extremes or, for quantiles, their cells with no trace of the rows."""
    by_column = sparse.csc_matrix(data.matrix, copy=True)
    if uniform:
        by_column.data[~np.isfinite(by_column.data)] = 0
        return sparse.vstack([by_column.min(axis=0), by_column.max(axis=0)])
    starts = np.repeat(by_column.indptr[:-1], np.diff(by_column.indptr))
    by_column.indices[:] = np.arange(by_column.nnz) - starts
    return by_column
