"""Choosing each column's bins, and finding each cell's bin."""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Bins, RowNumbers
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch
from stumpwise.kernels.runtime.lanes import LANES
from stumpwise.kernels.runtime.ranking import RANKED, count_below


@subroutine
def midpoint(low: float, high: float) -> float:
    """A threshold between two values: at least the lower, and under the higher."""
    middle = low / 2 + high / 2
    if np.isinf(low) and np.isinf(high):
        return 0.0
    return low if middle >= high else middle


@inlined
def _share_of_rows(share: float, taper: float) -> float:
    """In the first `share` of the bins, when the tapered ones shrink evenly to nothing."""
    if not taper:
        return share
    low, high = max(taper - share, 0.0), max(share - (1 - taper), 0.0)
    return (share - taper / 2 + (low * low - high * high) / (2 * taper)) / (1 - taper)


@short_loop_kernel
def cut_columns(
    sorted_values: Floats,
    starts: Integers,
    max_bins: int,
    taper: float,
    edges: Floats,
    values: Floats,
    bin_starts: Integers,
) -> None:
    """Cut each column, `sorted_values[starts[c]:starts[c + 1]]`, into bins of about equal count.

    A frequent value gets a bin to itself, and the other values share the other bins. The
    share `taper` of those, at each end, shrink towards it.
    """
    n_bins = 0
    for column in range(len(starts) - 1):
        own = sorted_values[starts[column] : starts[column + 1]]
        n, first_bin = len(own), n_bins
        while n and np.isnan(own[n - 1]):
            n -= 1
        n_distinct, n_frequent, frequent_rows, run = 0, 0, 0, 0
        for i in range(n):
            run += 1
            if i + 1 == n or own[i] < own[np.uint64(i + 1)]:
                n_distinct += 1
                if run > 1 and run * max_bins >= 2 * n:
                    n_frequent, frequent_rows = n_frequent + 1, frequent_rows + run
                run = 0
        n_even = max(max_bins - 2 * n_frequent, 1)  # a frequent value may cut a bin short, too
        first_row, passed, next_cut, next_count = 0, 0, 0, 0.0
        for i in range(n):
            run += 1
            if i + 1 < n and own[i] == own[np.uint64(i + 1)]:
                continue
            cut = n_distinct <= max_bins or (run > 1 and run * max_bins >= 2 * n)
            passed += 0 if cut else run
            while passed >= next_count and next_cut < n_even:
                cut, next_cut = cut or next_cut > 0, next_cut + 1
                next_count = _share_of_rows(next_cut / n_even, taper) * (n - frequent_rows)
            if n_frequent and not cut:
                ahead = i + max(2, (2 * n + max_bins - 1) // max_bins)
                cut = ahead < n and own[ahead] == own[i + 1]
            run = 0
            if i + 1 == n or (cut and n_bins - first_bin < max_bins - 1):
                edges[n_bins] = midpoint(own[i], own[i + 1]) if i + 1 < n else np.inf
                values[n_bins] = own[i] if own[first_row] == own[i] else np.nan
                n_bins, first_row = n_bins + 1, i + 1
        for _ in range(1 if n else 2):  # for missing values; and every column has one other
            edges[n_bins], values[n_bins] = np.inf, np.nan
            n_bins += 1
        bin_starts[column + 1] = n_bins


@inlined
def _count_levels(n_edges: int) -> int:
    n_levels, reach = 1, RANKED
    while reach < n_edges:
        n_levels, reach = n_levels + 1, reach * RANKED
    return n_levels


@subroutine
def _build_lookup(edges: Floats, lookup: Floats) -> None:
    """Copy edges into the levels of a sixteen-way search tree, the finest first.

    A level's cell holds the last of sixteen cells in the level before it.
    """
    step = 1
    for level in range(_count_levels(len(edges))):
        for i in range(((len(edges) - 1) // (step * RANKED) + 1) * RANKED):
            lookup[level, i] = edges[min((i + 1) * step, len(edges)) - 1]
        step *= RANKED


@inlined
def _step_down(lookup: Floats, level: int, position: int, value: float) -> int:
    return RANKED * position + count_below(lookup, level, RANKED * position, value)


@short_loop_kernel
def code_dense(
    starts: Integers,
    edges: Floats,
    cells: Floats,
    strides: tuple[int, int],
    rows: RowNumbers,
    first_row: int,
    by_row: Any,
    by_column: Any,
    lookups: Floats,
    values: Floats,
    found: Integers,
) -> None:
    """Code some `rows` of a flattened matrix, as the rows from `first_row` on.

    As many columns as there are `lookups`, in as many rows as there are `values`, stay in the
    first-level cache. Those rows go down a lookup together, so that their loads overlap. The bins'
    `edges`, and all the other floats, have the precision of the cells.
    """
    step, n_columns = np.uint64(strides[0]), by_row.shape[1]
    for tile in range(0, n_columns, len(lookups)):
        columns = range(tile, min(tile + len(lookups), n_columns))
        for column in columns:
            _build_lookup(edges[starts[column] : starts[column + 1] - 1], lookups[column - tile])
        for start in range(0, len(rows), len(values)):
            run, first = rows[start : start + len(values)], np.uint64(first_row + start)
            later = rows[start + len(values) : start + 2 * len(values)]
            for column in columns:
                own, lookup = cells[column * strides[1] :], lookups[column - tile]
                for row in later[column - tile :: len(columns)]:  # each column fetches its share
                    for other in range(tile, columns.stop + LANES - 1, LANES):
                        prefetch(
                            cells, row * strides[0] + min(other, columns.stop - 1) * strides[1]
                        )
                missing = starts[column + 1] - starts[column] - 1
                top = _count_levels(missing) - 1
                for i in range(len(run)):
                    value = values[i] = own[run[i] * step]
                    found[i] = _step_down(lookup, top, 0, value)
                for level in range(top - 1, -1, -1):
                    for i in range(len(run)):
                        found[i] = _step_down(lookup, level, found[i], values[i])
                for i in range(len(run)):
                    code = found[i] + missing * np.isnan(values[i])
                    by_row[first + np.uint64(i), column] = code
                    if len(by_column):
                        by_column[column, first + np.uint64(i)] = code


@short_loop_kernel
def tally_bins(
    by_row: Any, starts: Integers, outputs: Integers, amounts: Floats, sums: Floats
) -> None:
    """Count each bin's rows in `sums[bin, 0]`, and add their amounts to `sums[bin, 1 + output]`."""
    for row in range(len(by_row)):
        output, amount = np.uint64(1 + outputs[row]), amounts[row]
        for column in range(by_row.shape[1]):
            bin_ = np.uint64(starts[column] + by_row[row, column])
            sums[bin_, 0] += 1
            sums[bin_, output] += amount


@short_loop_kernel
def list_uncommon(
    by_row: Any, starts: Integers, common: Integers, entry_starts: Integers, entries: RowNumbers
) -> None:
    """List the cells outside each column's `common` bin. With room for one entry, only count."""
    n_entries, last = 0, len(entries) - 1
    for row in range(len(by_row)):
        for column in range(by_row.shape[1]):
            bin_ = entries[np.uint64(min(n_entries, last))] = starts[column] + by_row[row, column]
            n_entries += bin_ != common[column]
        entry_starts[row + 1] = n_entries


@short_loop_kernel
def code_sparse(
    bins: Bins,
    first: int,
    end: int,
    starts: Integers,
    values: Floats,
    entries: RowNumbers,
    lookup: Floats,
) -> None:
    """Give each stored cell in the CSC columns `first:end` its bin, numbered across all columns."""
    for column in range(first, end):
        edges = bins.edges[bins.starts[column] : bins.starts[column + 1] - 1]
        n_levels = _count_levels(len(edges))
        _build_lookup(edges, lookup)
        for i in range(starts[column], starts[column + 1]):
            found = 0
            for level in range(n_levels - 1, -1, -1):
                found = _step_down(lookup, level, found, values[i])
            entries[i] = bins.starts[column] + (len(edges) if np.isnan(values[i]) else found)
