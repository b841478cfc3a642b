"""What every format gives the reader: columns of cells, in batches, not yet interpreted."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.errors import InputError
from stumpwise.tables.cells import Cells
from stumpwise.tables.labels import plain
from stumpwise.tables.layout import Layout, Row
from stumpwise.tables.numbers import is_number
from stumpwise.tables.wording import counted

BATCH_CELLS = 500_000
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计):?")


class NotPlainNumbers(Exception):
    """The columns that were asked for as numbers must be read as text after all."""


@dataclass
class Grid:
    form: str  # in words, for the user
    header: list[str] | None
    width: int
    batches: Callable[..., Iterator[pa.Table]]  # may be called again; columns go by position
    place: Callable[[int], str]  # where a row of data is in the file, such as "line 7"
    text_columns: frozenset[int] = frozenset()  # declared to be text, whatever they look like
    favours_comma: bool = False
    casts_numbers: bool = False  # whether `batches` takes the columns to give as numbers
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_layout(
        cls,
        form: str,
        layout: Layout,
        batches: Callable[..., Iterator[pa.Table]],
        place: Callable[[int], str],
    ) -> "Grid":
        """A table that a person laid out, so that it may have titles above and totals below."""
        notes = []
        if layout.n_titles:
            notes.append(f"Skipped {layout.n_titles} line(s) of titles above the table.")
        return cls(
            form,
            layout.header,
            layout.width,
            lambda *numbers: _without_totals(batches(*numbers), notes),
            place,
            notes=notes,
        )


def batch_rows(width: int) -> int:
    return max(200, BATCH_CELLS // max(width, 1))


def positions(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def batches_of(rows: Iterable[Row], width: int) -> Iterator[pa.Table]:
    rows = iter(rows)
    while batch := list(islice(rows, batch_rows(width))):
        columns = [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]
        yield pa.table(columns, names=positions(width))


def ragged(place: str, n_cells: int, width: int) -> InputError:
    return InputError(
        f"The row at {place} has {counted(n_cells, 'cell')}, but the other rows have "
        f"{width}. Give it a cell for each column, put quotation marks around a cell that holds "
        "the separator, or delete the line."
    )


def unclosed_quote(line: int) -> InputError:
    return InputError(f"A quotation mark at line {line} is not closed. Close it, or delete it.")


def is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.type != pa.string():
        return cells.is_null()
    return pc.fill_null(
        pc.invert(pc.binary_length(pc.ascii_ltrim_whitespace(cells)).cast(pa.bool_())), True
    )


def without_empty_rows(batch: pa.Table) -> pa.Table:
    empty = None
    for column in sorted(batch.columns, key=lambda cells: cells.type == pa.string()):
        empty = is_blank(column) if empty is None else pc.and_(empty, is_blank(column))
        if not pc.any(empty).as_py():
            return batch
    return batch.filter(pc.invert(empty))


def _without_totals(batches: Iterator[pa.Table], notes: list[str]) -> Iterator[pa.Table]:
    last = None
    for batch in filter(len, batches):
        if last is not None:
            yield last
        last = batch
    if last is None:
        return
    if _ends_in_totals(last.columns):
        notes[:] = dict.fromkeys([*notes, "Left out the row of totals below the table."])
        last = last.slice(0, len(last) - 1)
    yield last


def _ends_in_totals(columns: Sequence[pa.ChunkedArray]) -> bool:
    cells = ((plain(str(column[-1].as_py() or "")), column) for column in columns)
    filled = [(cell, column) for cell, column in cells if cell]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0][0]):
        return False
    (_, words), *others = filled
    if pc.sum(pc.equal(words, words[-1])).as_py() > 1:
        return False
    return all(is_number(cell) for cell, _ in others) and any(_ends_in_sum(c) for _, c in others)


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    """The total may be larger, since it also covers the earlier batches."""
    if column.type == pa.string():
        column = Cells(column).values("number", ".")
    total, sum_above = column[-1].as_py(), pc.sum(column[:-1]).as_py()
    return bool(total and sum_above) and total / sum_above > 0.999
