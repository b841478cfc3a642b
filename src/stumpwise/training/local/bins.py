"""Choosing the bins of every column."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix, take_rows
from stumpwise.kernels.growing.arrays import Bins
from stumpwise.kernels.growing.binning import cut_columns
from stumpwise.threads import map_on_threads, row_blocks
from stumpwise.training.dataset import spread_rows

_SAMPLED_ROWS_PER_BIN = 80
_MIN_SAMPLED_ROWS = 20_000
_CELLS_PER_JOB = 150_000
_TAPER, _FEWEST_TAPERED = 1 / 16, 64


class Cuts(NamedTuple):
    """The bins of one column, or of several in a row. See `Bins`."""

    edges: Floats
    values: Floats
    sizes: Integers  # bins in each column

    def from_sample(self) -> "Cuts":
        """A sample cannot show that a bin holds only one value."""
        return self._replace(values=np.full_like(self.values, np.nan))

    def apart(self) -> list["Cuts"]:
        ends = np.cumsum(self.sizes).tolist()
        return [
            Cuts(self.edges[start:end], self.values[start:end], self.sizes[i : i + 1])
            for i, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
        ]


class Binning(NamedTuple):
    """How to cut the numeric columns."""

    max_bins: int
    kind: str = "quantile"
    taper: float = 0.0  # the share of the quantile bins, at each end, that shrink towards it

    @classmethod
    def of(cls, max_bins: int, kind: str, n_classes: int) -> "Binning":
        """A quantity may grow without bound in a column's tail, where a bin would flatten it."""
        return cls(max_bins, kind, _TAPER * (not n_classes and max_bins >= _FEWEST_TAPERED))


def quantile_cuts(
    sorted_values: NDArray[Any], binning: Binning, starts: Integers | None = None
) -> Cuts:
    """Cuts for one column's sorted values; or for several, given their `starts`."""
    starts = np.array([0, len(sorted_values)]) if starts is None else starts
    n_columns, (max_bins, _, taper) = len(starts) - 1, binning
    room = min(len(sorted_values), n_columns * max_bins) + 2 * n_columns
    edges, values, bounds = np.empty(room), np.empty(room), np.zeros(n_columns + 1, np.int64)
    as_doubles = np.asarray(sorted_values, dtype=np.float64)
    cut_columns(as_doubles, starts, max_bins, taper, edges, values, bounds)
    return Cuts(edges[: bounds[-1]], values[: bounds[-1]], np.diff(bounds))


def uniform_cuts(lows: Floats, highs: Floats, max_bins: int) -> Cuts:
    """Thresholds low + j * (high - low) / max_bins, for each column's finite extremes."""
    edges = np.full((len(lows), max_bins + 2), np.inf)
    half_steps = (highs / 2 - lows / 2) / max_bins  # halved, so that nothing overflows
    edges[:, :max_bins] = 2 * (lows[:, None] / 2 + np.arange(max_bins) * half_steps[:, None])
    return Cuts(edges.ravel(), np.full(edges.size, np.nan), np.full(len(lows), max_bins + 2))


def category_cuts(n_codes: int) -> Cuts:
    values = np.append(np.arange(max(n_codes, 1), dtype=np.float64), np.nan)
    return Cuts(np.append(values[:-2] + 0.5, [np.inf, np.inf]), values, np.array([len(values)]))


def join_cuts(cuts: Sequence[Cuts], schema: Schema, kind: str, sparse: bool = False) -> Bins:
    edges, values, sizes = (
        cuts[0] if len(cuts) == 1 else map(np.concatenate, zip(*cuts, strict=True))
    )
    starts = np.concatenate([[0], np.cumsum(sizes)])
    zero_bins = np.add.reduceat(edges < 0, starts[:-1], dtype=np.int64) if sparse else starts[:0]
    return Bins(starts, edges, values, schema.categorical, zero_bins, kind == "quantile")


def without_nan(sorted_values: NDArray[Any]) -> NDArray[Any]:
    return sorted_values[: sorted_values.searchsorted(sorted_values.dtype.type(np.nan))]


def sample_size(n_rows: int, max_bins: int) -> int:
    """How many of the rows to take quantiles from."""
    n_sampled = max(_MIN_SAMPLED_ROWS, _SAMPLED_ROWS_PER_BIN * max_bins)
    return n_sampled if n_rows > 2 * n_sampled else n_rows


def has_many_values(sorted_values: NDArray[Any], max_bins: int) -> bool:
    return int(np.count_nonzero(sorted_values[1:] != sorted_values[:-1])) >= max_bins


def dense_bins(matrix: Matrix, schema: Schema, binning: Binning, n_threads: int) -> Bins:
    numeric = np.flatnonzero(~schema.categorical)
    if binning.kind == "uniform":
        columns = [matrix[:, column] for column in numeric]
        own = map_on_threads(partial(_uniform_column, binning.max_bins), columns, n_threads)
    else:
        own = _quantile_columns(matrix, numeric, binning, n_threads)
    of_numbers = iter(own)
    cuts = [
        category_cuts(n_codes) if categorical else next(of_numbers)
        for categorical, n_codes in zip(schema.categorical, schema.n_codes, strict=True)
    ]
    return join_cuts(cuts, schema, binning.kind)


def _uniform_column(max_bins: int, values: NDArray[Any]) -> Cuts:
    finite = values[np.isfinite(values)].astype(np.float64)
    finite = finite if len(finite) else np.zeros(1)
    return uniform_cuts(finite.min(keepdims=True), finite.max(keepdims=True), max_bins)


def _quantile_columns(
    matrix: Matrix, columns: Integers, binning: Binning, n_threads: int
) -> list[Cuts]:
    """Quantiles come from a sample, but a column with few values gets a bin for every one."""
    n_sampled = sample_size(len(matrix), binning.max_bins)
    sampled = n_sampled < len(matrix)
    sample = take_rows(matrix, spread_rows(len(matrix), n_sampled)) if sampled else matrix

    def cut(block: slice) -> list[Cuts]:
        """Many columns in each call, as threads would queue for the GIL between short ones."""
        table = np.ascontiguousarray(sample.T[columns[block]])
        table.sort()
        joined = quantile_cuts(table.ravel(), binning, np.arange(len(table) + 1) * n_sampled)
        return [
            _beyond_sample(own, seen, matrix[:, column], binning) if sampled else own
            for own, seen, column in zip(joined.apart(), table, columns[block], strict=True)
        ]

    blocks = row_blocks(len(columns), _CELLS_PER_JOB // max(n_sampled, 1) + 1)
    return [own for block in map_on_threads(cut, blocks, n_threads) for own in block]


def _beyond_sample(cuts: Cuts, seen: NDArray[Any], column: NDArray[Any], binning: Binning) -> Cuts:
    """The sorted values that were `seen` cannot show that a column has few."""
    if has_many_values(without_nan(seen), binning.max_bins):
        return cuts.from_sample()
    values = without_nan(np.sort(column))
    distinct = np.append(values[:1], values[1:][values[1:] != values[:-1]])
    return quantile_cuts(distinct if len(distinct) <= binning.max_bins else values, binning)


def sparse_bins(matrix: Matrix, schema: Schema, binning: Binning) -> Bins:
    (max_bins, kind, _), by_column = binning, matrix.tocsc(copy=True)
    n_zeros = matrix.shape[0] - np.diff(by_column.indptr)
    by_column.data[
        ~np.isfinite(by_column.data) if kind == "uniform" else np.isnan(by_column.data)
    ] = 0
    by_column.eliminate_zeros()
    if kind == "uniform":
        ends = (by_column.min(axis=0), by_column.max(axis=0))
        lows, highs = (end.toarray().ravel().astype(np.float64) for end in ends)
        return join_cuts([uniform_cuts(lows, highs, max_bins)], schema, kind, sparse=True)

    # Enough of each column's zeros are written out for them to earn a bin of their own.
    counts = np.diff(by_column.indptr).astype(np.int64)
    copies = np.minimum(n_zeros, np.where(counts < max_bins, 1, 6 * counts // max_bins + 2))
    values = np.insert(by_column.data, np.repeat(by_column.indptr[1:], copies), 0)
    starts = np.concatenate([[0], np.cumsum(counts + copies)])
    for start, stop in zip(
        starts[:-1][counts > 0].tolist(), starts[1:][counts > 0].tolist(), strict=True
    ):
        values[start:stop].sort()
    return join_cuts([quantile_cuts(values, binning, starts)], schema, "quantile", sparse=True)
