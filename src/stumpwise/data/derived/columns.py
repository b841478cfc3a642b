"""The two forms of a learned derived column. Every export needs to write only these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stumpwise.array_types import Floats, Integers

Operator = Literal["+", "*", "/", "//", "%"]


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


@dataclass(frozen=True, eq=False)
class Lookup:
    """The value at a row's key, or 0 where the key is not listed.

    A key is a category's code, or for a pair `first * (n_codes[1] + 1) + second`. A missing or
    unknown category has the code `n_codes` here.
    """

    derivation: Derivation
    n_codes: tuple[int, ...]  # of each source
    keys: Integers  # ascending, and at least one
    values: Floats


DerivedColumn = Arithmetic | Lookup
