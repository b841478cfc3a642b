"""How each wanted column's cells become its values."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.data.cells import read_cells
from stumpwise.data.column import blanked
from stumpwise.data.spellings import missing_values
from stumpwise.errors import InputError
from stumpwise.model.file_profile import ColumnProfile
from stumpwise.tables.arrow import as_numpy, as_text, is_dated, is_numeric, is_opaque, matches
from stumpwise.tables.cells import Cells, ColumnFindings, Kind
from stumpwise.tables.dates import TIMESTAMP, compact_dates, parse_dates
from stumpwise.tables.grid import Grid
from stumpwise.tables.kinds import Interpreter, first_year, is_mostly_numbers, unit_of
from stumpwise.tables.labels import KnownLabels
from stumpwise.tables.numbers import parse_numbers
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.units import UTC
from stumpwise.wording import listed

Converter = Callable[[pa.ChunkedArray, Any], pa.ChunkedArray]  # of a column, and its `Cells`

_WHOLE = r"-?(0|[1-9]\d{0,14})"
_DAY = r"\d{4}-\d\d-\d\d"
_PLAIN_SPELLINGS = {
    pa.int64(): _WHOLE,
    pa.float64(): rf"{_WHOLE}(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)?",
    pa.date32(): _DAY,
    TIMESTAMP: rf"{_DAY}([T ][\d:.]+)?",
}


class Wanted(NamedTuple):
    """A column to read. Without a `kind`, its cells decide."""

    position: int
    name: str
    kind: Kind | None = None
    labels: KnownLabels | None = None
    trained: ColumnProfile | None = None
    verbatim: bool = False  # the cells as they are, to be carried through
    typed: bool = False  # of those: as numbers or dates, where nothing is lost by it


class KeptTypes:
    """The types that hold every cell so far of each typed verbatim column, narrowest first."""

    def __init__(self, wanted: Sequence[Wanted], grid: Grid) -> None:
        labels = {column.position for column in wanted if column.kind == "category"}
        positions = {column.position for column in wanted if column.typed}
        self.left = {j: list(_PLAIN_SPELLINGS) for j in positions - labels - grid.text_columns}

    def narrow(self, batch: pa.Table) -> None:
        for position, types in self.left.items():
            cells = batch.column(position)
            types[:] = (t for t in types if cells.type == pa.string() and _holds(t, cells))


class Conversions:
    """Decides from `findings`. `cells` are whole columns, and may be left out if every wanted
    column has its kind."""

    def __init__(
        self,
        grid: Grid,
        options: ReadOptions,
        findings: dict[int, ColumnFindings],
        cells: dict[int, Cells] | None = None,
        kept_types: KeptTypes | None = None,
    ) -> None:
        self._grid, self._options, self._findings = grid, options, findings
        self._cells, self._kept_types = cells or {}, kept_types.left if kept_types else {}
        self._interpreter = Interpreter(
            [*findings.values()], options, grid.place, grid.favours_comma
        )
        self.missing = _with_plain_spellings(tuple(options.missing))
        self._missing_words: dict[str, list[str]] = {}
        self._mostly_numbers: list[str] = []
        self.profiles: dict[str, ColumnProfile] = {}  # without spans
        self.in_words: dict[str, None] = {}  # the conventions that a user would want to hear of

    def decide(self, wanted: Sequence[Wanted], schema: pa.Schema) -> list[Converter]:
        converters = [self._converter(c, schema.field(c.position).type) for c in wanted]
        self._grid.notes += [note for note in self._notes() if note not in self._grid.notes]
        return converters

    def example(self, position: int, unit: str) -> str | None:
        """The first number or date with this unit, and its place."""
        found = self._findings.get(position, ColumnFindings())
        seen = found.numbers.get(unit) or found.clues.get(unit) or found.others.get("date")
        return self._interpreter.show(seen) if seen else None

    def _converter(self, column: Wanted, dtype: pa.DataType) -> Converter:
        self.profiles.setdefault(column.name, ColumnProfile())
        if column.verbatim:
            return self._carried(column)
        found = self._findings.get(column.position)
        if dtype != pa.string() and found is None:
            return self._of_declared(column, dtype)
        found, kind, cells = (
            found or ColumnFindings(),
            column.kind,
            self._cells.get(column.position),
        )
        if kind is None and column.position in self._grid.text_columns:
            only_dates = list(found.others) == ["date"] and not found.numbers
            # Text of eight digits is a code.
            is_dates = only_dates and not found.others["date"].cell.isdigit()
            is_dates = is_dates and self._interpreter.kind(column.name, found, None) == "date"
            kind = "date" if is_dates and not self._grid.nominal else "category"
        if kind == "category":
            return lambda _, cells: cells.labels(column.labels)
        kind = self._interpreter.kind(column.name, found, kind)
        may_be_codes = column.kind is None and list(found.numbers) == [""] and not found.proofs
        if kind == "category" or (may_be_codes and cells and cells.are_codes()):
            missing = cells.missing_words(self._grid.is_quoted) if cells else []
            if missing:
                self._missing_words[column.name] = missing
            if is_mostly_numbers(found):
                self._mostly_numbers.append(column.name)
            return lambda _, cells: cells.labels(column.labels, missing)
        return self._of_values(column, found, kind)

    def _of_values(self, column: Wanted, found: ColumnFindings, kind: Kind) -> Converter:
        shown = self._interpreter.convention(column.name, found, kind, column.trained)
        self.profiles[column.name] = ColumnProfile(shown, unit_of(found))
        if shown not in (None, ".") and (shown in found.proofs or kind in found.doubts):
            self.in_words["decimal commas" if kind == "number" else f"{shown} dates"] = None
        if kind == "date":
            order = shown or "day-first"
            first = first_year(found, order, column.trained)
            return lambda _, cells: self._without_missing(cells.values(kind, order, first))
        return lambda raw, cells: self._without_missing(
            cells.values(kind, shown or ".") if cells else raw
        )

    def _of_declared(self, column: Wanted, dtype: pa.DataType) -> Converter:
        """A column that the file holds with its type."""
        if getattr(dtype, "tz", None):
            self.profiles[column.name] = ColumnProfile(unit=UTC)
        if is_opaque(dtype) or (column.labels is not None and not pa.types.is_nested(dtype)):
            missing = self._options.missing
            return lambda raw, _: Cells(as_text(raw), missing).labels(column.labels)
        if column.kind == "date" and pa.types.is_integer(dtype):
            return lambda raw, _: compact_dates(as_text(self._without_missing(raw))) or raw
        return lambda raw, _: self._without_missing(raw)

    def _carried(self, column: Wanted) -> Converter:
        types = self._kept_types.get(column.position, []) if column.typed else []
        if types[:1] == [pa.float64()]:
            with suppress(InputError):
                found = self._findings[column.position]
                if self._interpreter.convention(column.name, found, "number", None) != ",":
                    return lambda raw, _: _cast(raw, pa.float64())
        elif types:
            return lambda raw, _: _cast(raw, types[0])
        return lambda raw, _: raw

    def _without_missing(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """-999 or 1900-01-01 is missing however it is spelled or stored."""
        if not self.missing or not (is_numeric(values) or is_dated(values)):
            return values
        cells = read_cells(values)
        gaps = np.isnan(blanked(cells.values, missing_values(self.missing, cells.kind)))
        return pc.if_else(gaps, None, values)

    def _notes(self) -> list[str]:
        notes, spell = [], self._options.spell
        if self._missing_words:
            words = {word: None for words in self._missing_words.values() for word in words}
            notes.append(
                f"Took {listed(list(words))} for missing among the labels of "
                f"{listed(list(self._missing_words))}; {spell('text')} COL keeps a column as it is."
            )
        if self._mostly_numbers:
            notes.append(
                f"Read {listed(self._mostly_numbers, 20)} as text, though most cells are numbers. "
                "If they are quantities, write all alike, and give words for no value to "
                f"{spell('missing')}."
            )
        return notes


def narrowed(values: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers as integers, and dates without a time as dates."""
    if pa.types.is_timestamp(values.type):
        days = values.cast(pa.date32())
        return days if days.cast(values.type).equals(values) else values
    if values.type != pa.float64() or values.null_count == len(values):
        return values
    if not all(number.is_integer() for number in values[:20].drop_null().to_pylist()):
        return values
    numbers = as_numpy(pc.fill_null(values, 0) if values.null_count else values)
    if max(-numbers.min(), numbers.max()) >= 2**53:  # a float64 would round long identifiers
        with suppress(pa.ArrowInvalid):
            return pc.if_else(values.is_valid(), text, None).cast(pa.int64())
    elif ((whole := numbers.astype(np.int64)) == numbers).all():
        gaps = as_numpy(values.is_null()) if values.null_count else None
        return pa.chunked_array([pa.array(whole, mask=gaps)])
    return values


def _with_plain_spellings(words: tuple[str, ...]) -> tuple[str, ...]:
    """A word such as -99,9 or 31/12/9999 is followed by the spelling that needs no convention."""
    if not words:
        return ()
    cells = pa.array(words, pa.string())
    numbers, dates = parse_numbers(cells), parse_dates(cells)
    assert numbers.units is not None
    bare = numbers.valid & ~numbers.doubtful & matches(numbers.units, "") & matches(cells, ".*,.*")
    moments = dates.values["day-first"][dates.valid & ~dates.doubtful & ~numbers.valid]
    spelled = [*map(str, numbers.values["."][bare]), *np.datetime_as_string(moments, "auto")]
    return tuple(dict.fromkeys([*words, *map(str, spelled)]))


def _cast(cells: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells).cast(dtype)


def _holds(dtype: pa.DataType, cells: pa.ChunkedArray) -> bool:
    plain = pc.match_substring_regex(cells, f"^({_PLAIN_SPELLINGS[dtype]})?$")
    with suppress(pa.ArrowInvalid):
        return pc.all(plain, min_count=0).as_py() and _cast(cells, dtype) is not None
    return False
