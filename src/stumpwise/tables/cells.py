"""What a run of one column's cells holds, and its values as numbers, dates or labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.tables.dates import TIMESTAMP, iso_dates, parse_dates
from stumpwise.tables.labels import (
    ALWAYS_MISSING,
    MISSING_AMONG_NUMBERS,
    KnownLabels,
    map_cells,
    merge_spellings,
    plain,
    tidy,
)
from stumpwise.tables.numbers import parse_numbers, plain_numbers
from stumpwise.tables.readings import Mask, Readings, as_numpy

Kind = Literal["number", "date", "category"]

FEW_VALUES = 10


class Sighting(NamedTuple):
    """The first cell of some sort, and how many there are."""

    row: int
    cell: str
    n_cells: int


@dataclass
class Findings:
    """What was seen in a column. Those of successive batches add up."""

    numbers: dict[str, Sighting] = field(default_factory=dict)  # by unit
    others: dict[str, Sighting] = field(default_factory=dict)  # "date" and "word"
    proofs: dict[str, Sighting] = field(default_factory=dict)  # by decimal mark or date order
    doubts: dict[str, Sighting] = field(default_factory=dict)  # by kind
    some_values: set[object] = field(default_factory=set)  # these two stop soon after FEW_VALUES
    some_words: set[str] = field(default_factory=set)

    def add(self, later: "Findings", first_row: int) -> None:
        for name in ("numbers", "others", "proofs", "doubts"):
            ours = getattr(self, name)
            for key, seen in getattr(later, name).items():
                first = ours.get(key) or Sighting(first_row + seen.row, seen.cell, 0)
                ours[key] = first._replace(n_cells=first.n_cells + seen.n_cells)
        if len(self.some_values) <= FEW_VALUES:
            self.some_values |= later.some_values
        if len(self.some_words) <= FEW_VALUES:
            self.some_words |= later.some_words


class Cells:
    """Plain numbers and ISO dates are cast directly; of other cells, each spelling is read once."""

    def __init__(self, text: pa.ChunkedArray, missing: Sequence[str] = ()) -> None:
        self._text = text
        self._missing = missing

    def findings(self) -> Findings:
        found = Findings()
        if self._cast is not None:
            values, mark = self._cast
            if values.null_count < len(values):
                row = pc.index(values.is_valid(), True).as_py() if values.null_count else 0
                seen = Sighting(row, self._text[row].as_py(), len(values) - values.null_count)
                if values.type == TIMESTAMP:
                    found.others["date"] = seen
                else:
                    found.numbers[""] = seen
                found.proofs = {mark: seen} if mark else {}
                found.some_values.update(as_numpy(values[row : row + 200].drop_null()).tolist())
            return found

        if not pc.any(pc.match_substring_regex(self._spellings, r"\d|∞|(?i:inf)")).as_py():
            self._sight(found.others, "word", as_numpy(self._spellings.is_valid()))
            found.some_words.update(self._spellings.drop_null()[: FEW_VALUES + 1].to_pylist())
            return found

        numbers, dates = self._readings["number"], self._readings["date"]
        words = as_numpy(self._spellings.is_valid()) & ~numbers.valid & ~dates.valid
        assert numbers.units is not None
        for unit in numbers.units.filter(numbers.valid).unique().to_pylist():
            self._sight(
                found.numbers, unit, numbers.valid & as_numpy(pc.equal(numbers.units, unit))
            )
        self._sight(found.others, "date", dates.valid)
        self._sight(found.others, "word", words)
        for kind, readings in self._readings.items():
            self._sight(found.doubts, kind, readings.doubtful)
            for convention, proves in readings.proves.items():
                self._sight(found.proofs, convention, proves)
        for some, mask in ((found.some_words, words), (found.some_values, ~words)):
            some.update(self._spellings.filter(mask).drop_null()[: FEW_VALUES + 1].to_pylist())
        return found

    def is_plain(self) -> bool:
        """Whether these are numbers that need no decision, and that a float64 holds exactly."""
        values, mark = self._cast or (None, None)
        if values is None or values.type == TIMESTAMP or mark == "," or self._missing:
            return False
        largest = pc.max(pc.abs(values)).as_py()
        return largest is not None and largest < 2**53

    def values(self, kind: Kind, convention: str) -> pa.ChunkedArray:
        """Numbers or dates, with null in the cells that are neither."""
        if self._cast is not None:
            values = self._cast[0]
            if values.null_count == len(values):
                return pa.chunked_array([pa.nulls(len(values), _TYPES[kind])])
            return values
        readings = self._readings[kind]
        return self._spread(pa.array(readings.values[convention], mask=~readings.valid))

    def labels(self, known: KnownLabels | None = None) -> pa.ChunkedArray:
        labels = _without(map_cells(tidy, self._distinct[0]), (*ALWAYS_MISSING, *self._missing))
        return self._spread(
            known.respell(labels) if known else merge_spellings(labels, self._counts)
        )

    @cached_property
    def _cast(self) -> tuple[pa.ChunkedArray, str | None] | None:
        """The values and the decimal mark that they prove, if Arrow can read every cell."""
        start = pa.chunked_array([self._text[:50].to_pylist()], pa.string())
        for clean in (True,) if self._missing else (False, True):
            for mark in (".", ",", None):
                # A cast that fails is slow, so each way is tried on a few cells first.
                if self._try_cast(start, clean, mark) and (
                    cast := self._try_cast(self._text, clean, mark)
                ):
                    return cast
        return None

    def _try_cast(
        self, text: pa.ChunkedArray, clean: bool, mark: str | None
    ) -> tuple[pa.ChunkedArray, str | None] | None:
        if clean:
            text = _without(pc.ascii_trim_whitespace(text), self._no_value)
        if mark is None:
            dates = iso_dates(text)
            return None if dates is None else (dates, None)
        read = plain_numbers(text, mark)
        if read is None:
            return None
        numbers, proved = read
        if pc.any(is_nan := pc.is_nan(numbers)).as_py():
            numbers = pc.if_else(is_nan, None, numbers)
        return numbers, mark if proved else None

    @property
    def _no_value(self) -> tuple[str, ...]:
        return (*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS, *self._missing)

    @cached_property
    def _distinct(self) -> tuple[pa.Array, np.ndarray]:
        """The distinct cells in order of appearance, and each row's position among them."""
        encoded = pc.fill_null(self._text, "").dictionary_encode()
        if not encoded.num_chunks:
            return pa.array([], pa.string()), np.zeros(0, dtype=np.int32)
        positions = np.concatenate([as_numpy(chunk.indices) for chunk in encoded.chunks])
        return encoded.chunks[-1].dictionary, positions

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self._distinct[1], minlength=len(self._distinct[0]))

    @cached_property
    def _spellings(self) -> pa.Array:
        return _without(map_cells(plain, self._distinct[0]), self._no_value)

    @cached_property
    def _readings(self) -> dict[str, Readings]:
        return {"number": parse_numbers(self._spellings), "date": parse_dates(self._spellings)}

    def _sight(self, sightings: dict[str, Sighting], key: str, mask: Mask) -> None:
        if mask.any():
            first = int(mask.argmax())
            row = int((self._distinct[1] == first).argmax())
            cell = tidy(self._distinct[0][first].as_py())
            sightings[key] = Sighting(row, cell, int(self._counts[mask].sum()))

    def _spread(self, values: pa.Array) -> pa.ChunkedArray:
        return pa.chunked_array([values.take(self._distinct[1])])


_TYPES = {"number": pa.float64(), "date": TIMESTAMP}


def _without(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    unwanted = pc.is_in(cells, pa.array(words, pa.string()))
    return pc.if_else(unwanted, None, cells) if pc.any(unwanted).as_py() else cells
