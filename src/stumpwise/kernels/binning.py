"""Choosing each column's bins, and finding each cell's bin."""

from typing import Any

import numpy as np

from stumpwise.kernels.compiler import inlined, kernel, subroutine
from stumpwise.kernels.layout import Bins, Floats, Integers, RowNumbers


@subroutine
def midpoint(below: float, above: float) -> float:
    """A threshold between two values: at least the lower, and under the higher."""
    middle = below / 2 + above / 2
    if np.isinf(below) and np.isinf(above):
        return 0.0
    return below if middle >= above else middle


@kernel
def cut_columns(
    sorted_values: Floats,
    starts: Integers,
    max_bins: int,
    fine_tails: bool,
    edges: Floats,
    values: Floats,
    bin_starts: Integers,
) -> None:
    """Cut each column, `sorted_values[starts[c]:starts[c + 1]]`, into bins of about equal count.

    A frequent value gets a bin to itself, and the other values share the other bins. With
    `fine_tails`, bins shrink towards both ends, where the exact search's bounds are loosest.
    """
    n_bins = 0
    for column in range(len(starts) - 1):
        own = sorted_values[starts[column] : starts[column + 1]]
        n, first_bin = len(own), n_bins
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
                share = next_cut / n_even
                share = share * share * (3 - 2 * share) if fine_tails else share
                next_count = share * (n - frequent_rows)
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
def _search(edges: Floats, n_bins: int, a: float, b: float, c: float, d: float) -> Any:
    """Four binary searches at once, with no branch, so that their loads overlap."""
    i = j = k = m = np.uint64(0)
    size, one = np.uint64(n_bins), np.uint64(1)
    while size > one:
        half = size >> one
        i += half * np.uint64(edges[i + half - one] < a)
        j += half * np.uint64(edges[j + half - one] < b)
        k += half * np.uint64(edges[k + half - one] < c)
        m += half * np.uint64(edges[m + half - one] < d)
        size -= half
    missing = np.uint64(n_bins)
    return (
        missing if np.isnan(a) else i,
        missing if np.isnan(b) else j,
        missing if np.isnan(c) else k,
        missing if np.isnan(d) else m,
    )


@kernel
def code_dense(
    bins: Bins,
    cells: Floats,
    strides: tuple[int, int],
    rows: RowNumbers,
    first_row: int,
    by_row: Any,
    by_column: Any,
) -> None:
    """Code some `rows` of a flattened matrix, as the rows from `first_row` on."""
    last, first, step = len(rows) - 1, np.uint64(first_row), np.uint64(strides[0])
    for tile in range(0, len(rows), 128):  # small enough to stay in cache across the columns
        for column in range(by_row.shape[1]):
            edges = bins.edges[bins.starts[column] : bins.starts[column + 1] - 1]
            own = cells[column * strides[1] :]
            for i in range(tile, min(tile + 128, len(rows)), 4):
                a, b = np.uint64(i), np.uint64(min(i + 1, last))
                c, d = np.uint64(min(i + 2, last)), np.uint64(min(i + 3, last))
                found = _search(
                    edges,
                    len(edges),
                    np.float64(own[rows[a] * step]),
                    np.float64(own[rows[b] * step]),
                    np.float64(own[rows[c] * step]),
                    np.float64(own[rows[d] * step]),
                )
                by_row[first + a, column] = by_column[column, first + a] = found[0]
                by_row[first + b, column] = by_column[column, first + b] = found[1]
                by_row[first + c, column] = by_column[column, first + c] = found[2]
                by_row[first + d, column] = by_column[column, first + d] = found[3]


@kernel
def code_sparse(bins: Bins, columns: Any, values: Floats, entries: RowNumbers) -> None:
    """Give each stored cell its bin, numbered across all the columns."""
    for i in range(len(values)):
        first, value = bins.starts[columns[i]], values[i]
        edges = bins.edges[first : bins.starts[columns[i] + 1] - 1]
        entries[i] = first + np.int64(_search(edges, len(edges), value, value, value, value)[0])
