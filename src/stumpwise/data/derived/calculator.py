"""Derived columns' values. Columns of one form are worked out together, so one row is quick."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.derived.columns import Arithmetic, DerivedColumn, Lookup, Operator, Source
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.threads import row_blocks

_CELLS_AT_ONCE = 2**16  # so that the steps stay in the cache
_OPERATIONS: dict[Operator, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "//": lambda a, b: np.floor(a / b),
    "%": lambda a, b: a - np.floor(a / b) * b,
}


class Calculator:
    def __init__(self, derived: Sequence[DerivedColumn]) -> None:
        self._n_derived = len(derived)
        self._sources = np.unique([j for column in derived for j in column.derivation.sources])
        alike: dict[Any, list[int]] = defaultdict(list)
        for place, column in enumerate(derived):
            by_lookup = isinstance(column, Lookup)
            alike[len(column.derivation.sources) if by_lookup else column.derivation.kind].append(
                place
            )
        self._groups: list[tuple[Integers, _Lookups | _Formulas]] = []
        for places in alike.values():
            columns: list[Any] = [derived[place] for place in places]
            form = _Lookups if isinstance(columns[0], Lookup) else _Formulas
            self._groups.append((np.array(places), form(columns, self._sources)))

    def extend(self, matrix: Matrix) -> Matrix:
        return appended(matrix, self._n_derived, lambda out: self.fill(matrix, out))

    @np.errstate(all="ignore")
    def fill(self, matrix: Matrix, out: Floats) -> None:
        """`out` is [derived columns, rows]."""
        for rows in row_blocks(matrix.shape[0], _CELLS_AT_ONCE // max(self._n_derived, 1) + 1):
            cells = cells_of(matrix[rows], self._sources)
            for places, group in self._groups:
                out[places, rows] = group.compute(cells)


class _Formulas:
    """Of one kind, so that they differ only in their operands."""

    def __init__(self, columns: Sequence[Arithmetic], sources: Integers) -> None:
        starts, all_steps = zip(*(column.formula for column in columns), strict=True)
        self._starts = sources.searchsorted(np.ravel(starts))
        self._steps: list[tuple[Callable[[Any, Any], Any], bool, Any]] = []
        for steps in zip(*all_steps, strict=True):
            operator, operands = steps[0][0], np.ravel([operand for _, operand in steps])
            are_sources = isinstance(steps[0][1], Source)
            operands = sources.searchsorted(operands) if are_sources else operands[:, None] * 1.0
            self._steps.append((_OPERATIONS[operator], are_sources, operands))

    def compute(self, cells: Floats) -> Floats:
        values = cells[self._starts]
        for operation, are_sources, operands in self._steps:
            values = operation(values, cells[operands] if are_sources else operands)
        values[np.isinf(values)] = np.nan
        return values


class _Lookups:
    """With equally many sources. Their tables are joined, each with its own range of keys."""

    def __init__(self, columns: Sequence[Lookup], sources: Integers) -> None:
        self._sources = sources.searchsorted([column.derivation.sources for column in columns]).T
        self._n_codes = np.array([column.n_codes for column in columns]).T[:, :, None]
        spans = [math.prod(size + 1 for size in column.n_codes) for column in columns]
        self._firsts = np.cumsum([0, *spans[:-1]])[:, None]
        self._keys = np.concatenate(
            [c.keys + first for c, first in zip(columns, self._firsts, strict=True)]
        )
        self._values = np.concatenate([column.values for column in columns])

    def compute(self, cells: Floats) -> Floats:
        keys = keys_of(cells[self._sources], self._n_codes) + self._firsts
        places = self._keys.searchsorted(keys)
        listed = self._keys.take(places, mode="clip") == keys
        return np.where(listed, self._values.take(places, mode="clip"), 0.0)


def keys_of(codes: Floats, n_codes: Any) -> Integers:
    """`Lookup`'s keys. The first axis of both arguments runs over the sources."""
    keys, *others = (
        np.fmin(own, size).astype(np.int64) for own, size in zip(codes, n_codes, strict=True)
    )
    return keys * (n_codes[1] + 1) + others[0] if others else keys


def cells_of(matrix: Matrix, positions: Integers | list[int]) -> Floats:
    """Some columns of a matrix, as [columns, rows]."""
    cells = matrix[:, positions].toarray().T if is_sparse(matrix) else matrix.T[positions]
    return cells.astype(np.float64, copy=False)


def appended(matrix: Matrix, n_more: int, fill: Callable[[Floats], None]) -> Matrix:
    """`matrix`, followed by the columns that `fill` writes into [columns, rows]."""
    n_rows, n_given = matrix.shape
    if is_sparse(matrix):
        from scipy import sparse

        fill(more := np.empty((n_more, n_rows)))
        return sparse.hstack([matrix, sparse.csr_matrix(more.T)], format="csr")
    whole = np.empty((n_rows, n_given + n_more), order="F")
    whole[:, :n_given] = matrix
    fill(whole.T[n_given:])
    return whole
