"""What a run of one column's cells holds, and its values as numbers, dates or labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.array_types import Mask
from stumpwise.data.typed_labels import plain, tidy
from stumpwise.tables.arrow import as_numpy, matches
from stumpwise.tables.dates import (
    POSIX_FIRST_YEAR,
    TIMESTAMP,
    compact_dates,
    iso_dates,
    parse_dates,
)
from stumpwise.tables.labels import (
    ALWAYS_MISSING,
    MISSING_AMONG_NUMBERS,
    KnownLabels,
    map_cells,
    merge_spellings,
    missing_words,
)
from stumpwise.tables.numbers import parse_numbers, plain_numbers
from stumpwise.tables.readings import Readings
from stumpwise.tables.units import is_familiar
from stumpwise.threads import cached_property

Kind = Literal["number", "date", "category"]

FEW_VALUES = 10


class Sighting(NamedTuple):
    """The first cell of some sort, and how many there are."""

    row: int
    cell: str
    n_cells: int


@dataclass
class ColumnFindings:
    """What was seen in a column. Those of successive batches add up."""

    numbers: dict[str, Sighting] = field(default_factory=dict)  # by unit
    others: dict[str, Sighting] = field(default_factory=dict)  # "date" and "word"
    proofs: dict[str, Sighting] = field(default_factory=dict)  # by decimal mark or date order
    doubts: dict[str, Sighting] = field(default_factory=dict)  # by kind
    clues: dict[str, Sighting] = field(default_factory=dict)  # as the parsers name them
    short_years: dict[str, set[int]] = field(default_factory=dict)  # by date order
    some_values: set[object] = field(default_factory=set)  # these two stop soon after FEW_VALUES
    some_words: set[str] = field(default_factory=set)

    def add(self, later: "ColumnFindings", first_row: int) -> None:
        for name in ("numbers", "others", "proofs", "doubts", "clues"):
            ours = getattr(self, name)
            for key, seen in getattr(later, name).items():
                first = ours.get(key) or Sighting(first_row + seen.row, seen.cell, 0)
                ours[key] = first._replace(n_cells=first.n_cells + seen.n_cells)
        for order, years in later.short_years.items():
            self.short_years.setdefault(order, set()).update(years)
        if len(self.some_values) <= FEW_VALUES:
            self.some_values |= later.some_values
        if len(self.some_words) <= FEW_VALUES:
            self.some_words |= later.some_words


class Cells:
    """Plain numbers and ISO dates are cast directly; of other cells, each spelling is read once."""

    def __init__(
        self, text: pa.ChunkedArray, missing: Sequence[str] = (), expected: Kind | None = None
    ) -> None:
        self._text = text
        self._missing = missing
        self._expected = expected

    def findings(self) -> ColumnFindings:
        found = ColumnFindings()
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
        wordy = words.copy()
        for unit in numbers.units.filter(numbers.valid).unique().to_pylist():
            having = numbers.valid & matches(numbers.units, rf"\Q{unit}\E")
            self._sight(found.numbers, unit, having)
            wordy |= having & (not is_familiar(unit))
        found.short_years = dates.short_years or {}
        self._sight(found.others, "date", dates.valid)
        self._sight(found.others, "word", words)
        for kind, readings in self._readings.items():
            self._sight(found.doubts, kind, readings.doubtful)
            for convention, proves in readings.proves.items():
                self._sight(found.proofs, convention, proves)
            for clue, shows in readings.clues.items():
                self._sight(found.clues, clue, shows)
        for some, mask in ((found.some_words, wordy), (found.some_values, ~words)):
            some.update(self._spellings.filter(mask).drop_null()[: FEW_VALUES + 1].to_pylist())
        return found

    def is_plain(self) -> bool:
        """Whether these are numbers with a decimal point, which need no decision. Whole numbers
        may yet turn out to be codes, or too long for a float64."""
        return self._cast is not None and self._cast[1] == "." and not self._missing

    def are_codes(self) -> bool:
        """Whether zeros stand before some whole numbers, but not so as to make them all as long."""
        if not any(map(_may_be_padded, self._text.chunks)):
            return False
        digits = self._spellings.filter(matches(self._spellings, r"\d+"))
        lengths, padded = as_numpy(pc.binary_length(digits)), matches(digits, "0.+")
        return bool(padded.any() and lengths.min() < lengths[padded].max())

    def missing_words(self, is_quoted: Callable[[str], bool]) -> list[str]:
        return missing_words(self._labels, is_quoted)

    def values(
        self, kind: Kind, convention: str, first_year: int = POSIX_FIRST_YEAR
    ) -> pa.ChunkedArray:
        """Numbers or dates, with null in the cells that are neither."""
        if self._cast is not None:
            values = self._cast[0]
            if values.null_count == len(values):
                return pa.chunked_array([pa.nulls(len(values), _TYPES[kind])])
            return values
        readings = self._readings[kind]
        if kind == "date" and first_year != POSIX_FIRST_YEAR and self._has_short_years:
            readings = parse_dates(self._spellings, first_year)
        return self._spread(pa.array(readings.values[convention], mask=~readings.valid))

    def labels(
        self, known: KnownLabels | None = None, missing: Sequence[str] = ()
    ) -> pa.ChunkedArray:
        labels = _without(self._labels, missing)
        return self._spread(
            known.respell(labels) if known else merge_spellings(labels, self._counts)
        )

    @property
    def _has_short_years(self) -> bool:
        return any((self._readings["date"].short_years or {}).values())

    @cached_property
    def _labels(self) -> pa.Array:
        return _without(map_cells(tidy, self._distinct[0]), (*ALWAYS_MISSING, *self._missing))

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
        may_be_days = mark == "." and self._expected != "number" and text.null_count < len(text)
        if may_be_days and (dates := compact_dates(text)) is not None:
            return dates, None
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
        numbers = parse_numbers(self._spellings)
        others = pc.if_else(numbers.valid, None, self._spellings)
        return {"number": numbers, "date": parse_dates(others)}

    def _sight(self, sightings: dict[str, Sighting], key: str, mask: Mask) -> None:
        if mask.any():
            first = int(mask.argmax())
            row = int((self._distinct[1] == first).argmax())
            cell = tidy(self._distinct[0][first].as_py())
            sightings[key] = Sighting(row, cell, int(self._counts[mask].sum()))

    def _spread(self, values: pa.Array) -> pa.ChunkedArray:
        return pa.chunked_array([values.take(self._distinct[1])])


_TYPES = {"number": pa.float64(), "date": TIMESTAMP}


def _may_be_padded(cells: pa.Array) -> bool:
    """Whether a cell of several characters begins with 0 or a space. Quicker than any kernel."""
    _, offsets, data = cells.buffers()
    if data is None or not data.size:
        return False
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    firsts = np.frombuffer(data, np.uint8).take(starts[:-1], mode="clip")
    return bool((((firsts == ord("0")) | (firsts == ord(" "))) & (np.diff(starts) > 1)).any())


def _without(cells: pa.Array, words: Sequence[str]) -> pa.Array:
    unwanted = pc.is_in(cells, pa.array(words, pa.string()))
    return pc.if_else(unwanted, None, cells) if pc.any(unwanted).as_py() else cells
