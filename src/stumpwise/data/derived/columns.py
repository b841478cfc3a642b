"""The two forms of a learned derived column. Every export needs to write only these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.table import Matrix, is_sparse

Operator = Literal["+", "*", "/", "//", "%"]

_OPERATIONS: dict[Operator, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "//": lambda a, b: np.floor(a / b),
    "%": lambda a, b: a - np.floor(a / b) * b,
}


class Derivation(NamedTuple):
    """What a derived column is. Equal derivations are on one scale, whatever rows they learn on."""

    kind: str
    sources: tuple[int, ...]  # the positions of the given columns that it comes from
    factor: float | None = None  # of a sum's or a difference's second column
    class_index: int | None = None  # of the class whose rate a mean is; None in regression


class Source(NamedTuple):
    """A given column, as an operand."""

    position: int


Step = tuple[Operator, float | Source]

_WEEKDAY: list[Step] = [("//", 86_400), ("+", 3), ("%", 7)]  # 1970 began on a Thursday
_HOUR: list[Step] = [("//", 3600), ("%", 24)]
# Neri and Schneider, "Euclidean affine functions and their application to calendar algorithms".
_MONTH: list[Step] = [
    *(("//", 86_400), ("+", 719_468)),  # days since 1 March of the year 0
    *(("*", 4), ("+", 3), ("%", 146_097), ("//", 4)),  # the day of the century
    *(("*", 4), ("+", 3), ("%", 1461), ("//", 4)),  # the day of a year that starts in March
    *(("*", 5), ("+", 308), ("//", 153), ("%", 12), ("+", 1)),
]
DATE_PARTS = {"weekday": _WEEKDAY, "month": _MONTH, "hour": _HOUR}


@dataclass(frozen=True)
class Arithmetic:
    """A given column, taken through steps in float64. A result that is not finite is missing.

    `a // b` is `floor(a / b)`, and `a % b` is `a - floor(a / b) * b`.
    """

    derivation: Derivation

    @property
    def formula(self) -> tuple[Source, Sequence[Step]]:
        """Where to start, and the steps."""
        kind, sources, factor, _ = self.derivation
        first, last = Source(sources[0]), Source(sources[-1])
        if kind in DATE_PARTS:
            return first, DATE_PARTS[kind]
        if factor is None:
            return first, [("/", last)]
        return last, [("*", factor if kind == "sum" else -factor), ("+", first)]

    def compute(self, matrix: Matrix) -> Floats:
        start, steps = self.formula
        values = column_of(matrix, start.position)
        with np.errstate(all="ignore"):
            for operator, operand in steps:
                right = column_of(matrix, *operand) if isinstance(operand, Source) else operand
                values = _OPERATIONS[operator](values, right)
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True, eq=False)
class Lookup:
    """The value at a row's key (see `keys_of`), or 0 where the key is not listed."""

    derivation: Derivation
    n_codes: tuple[int, ...]  # of each source
    keys: Integers  # ascending, and at least one
    values: Floats

    def compute(self, matrix: Matrix) -> Floats:
        keys = keys_of(matrix, self.derivation.sources, self.n_codes)
        places = self.keys.searchsorted(keys)
        listed = self.keys.take(places, mode="clip") == keys
        return np.where(listed, self.values.take(places, mode="clip"), 0.0)


DerivedColumn = Arithmetic | Lookup


def keys_of(matrix: Matrix, sources: Sequence[int], n_codes: Sequence[int]) -> Integers:
    """A category's code, or for a pair `first * (n_codes[1] + 1) + second`.

    A missing or unknown category has the code `n_codes` here.
    """
    keys: Any = 0
    for source, size in zip(sources, n_codes, strict=True):
        keys = keys * (size + 1) + np.fmin(matrix[:, source], size).astype(np.int64)
    return keys


def column_of(matrix: Matrix, position: int) -> Floats:
    values = matrix[:, [position]].toarray()[:, 0] if is_sparse(matrix) else matrix[:, position]
    return values.astype(np.float64, copy=False)


def appended(matrix: Matrix, n_more: int, make: Callable[[int], Floats]) -> Matrix:
    """`matrix`, followed by the columns `make(0)`, `make(1)`, ..."""
    if not n_more:
        return matrix
    if is_sparse(matrix):
        from scipy import sparse

        more = sparse.csr_matrix(np.column_stack([make(j) for j in range(n_more)]))
        return sparse.hstack([matrix, more], format="csr")
    n_rows, n_given = matrix.shape
    whole = np.empty((n_rows, n_given + n_more), order="F")
    whole[:, :n_given] = matrix
    for j in range(n_more):
        whole[:, n_given + j] = make(j)
    return whole
