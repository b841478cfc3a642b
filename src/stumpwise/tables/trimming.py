"""The rows of a table laid out by a person that are not data: empty ones, totals and footnotes."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.array_types import Mask
from stumpwise.data.typed_labels import plain
from stumpwise.tables.arrow import as_numpy, is_blank
from stumpwise.tables.cells import Cells
from stumpwise.tables.grid import Grid, NotPlainNumbers
from stumpwise.tables.layout import Layout, is_value
from stumpwise.tables.numbers import is_number

MOST_FOOTNOTES = 20
_FOOTNOTE = re.compile(r"[*†©]|\(\d+ rows?\b|(?i:sources?|notes?|quelle|fuente|注|来源) ?:")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计):?")
_SUBTOTAL = r"(?i)\b(sub)?totals?\b|(summe|ergebnis|gesamt)\b|[小合总][计計]|汇总"
_LABEL_COLUMNS = 4  # where the word Total is looked for
_SUMMED_COLUMNS = 30
_TOTALS_CHECKED = 200


class _Stretch(NamedTuple):
    """Rows, and their positions among all the rows below the header."""

    batch: pa.Table
    positions: NDArray[np.intp]

    def without(self, unwanted: Mask) -> "_Stretch":
        if not unwanted.any():
            return self
        return _Stretch(self.batch.filter(~unwanted), self.positions[~unwanted])

    def first(self, n_rows: int) -> "_Stretch":
        return _Stretch(self.batch.slice(0, n_rows), self.positions[:n_rows])


def trimmed_grid(
    form: str,
    layout: Layout,
    batches: Callable[..., Iterator[pa.Table]],
    place: Callable[[int], str],
    keep_gaps: bool,
) -> Grid:
    """`batches` and `place` are of every row below the header. With `keep_gaps`, a row that is
    left out between rows of data is given as an empty one, so that the others keep their places.
    """
    notes = []
    if layout.n_titles:
        notes.append(f"Skipped {layout.n_titles} line(s) of titles above the table.")

    def note(sentence: str) -> None:
        notes[:] = dict.fromkeys([*notes, sentence])

    def stretches(*numbers: object) -> Iterator[_Stretch]:
        filled = _without_empty_rows(batches(*numbers), bool(numbers))
        data = _without_footer(_without_subtotals(filled, note), note)
        return _with_gaps(data, note) if keep_gaps else data

    def place_of(row: int) -> str:
        for stretch in stretches():
            if row < len(stretch.positions):
                break
            row -= len(stretch.positions)
        return place(int(stretch.positions[row]))

    return Grid(
        form,
        layout.header,
        layout.width,
        lambda *numbers: (stretch.batch for stretch in stretches(*numbers)),
        place_of,
        notes=notes,
    )


def is_footnote(cell: str, set_apart: bool) -> bool:
    """Of the only cell in a row at the foot of the table."""
    cell = plain(cell)
    return not is_value(cell) and bool(_FOOTNOTE.match(cell) or (set_apart and " " in cell))


def _without_empty_rows(batches: Iterator[pa.Table], cast: bool) -> Iterator[_Stretch]:
    start = 0
    for batch in batches:
        empty = np.ones(len(batch), np.bool_)
        for column in sorted(batch.columns, key=lambda cells: cells.type == pa.string()):
            empty &= as_numpy(is_blank(column))
            if not empty.any():
                break
        if cast and empty.any():  # or it may have been a row of ?, which is data
            raise NotPlainNumbers
        if not empty.all():
            yield _Stretch(batch, np.arange(start, start + len(batch))).without(empty)
        start += len(batch)


def _with_gaps(stretches: Iterator[_Stretch], note: Callable[[str], None]) -> Iterator[_Stretch]:
    start = 0
    for stretch in stretches:
        every = np.arange(start, stretch.positions[-1] + 1)
        if len(every) > len(stretch.positions):
            note("Rows that hold no data count as missing throughout, so that no row shifts.")
            rows = pa.array(
                np.searchsorted(stretch.positions, every), mask=~np.isin(every, stretch.positions)
            )
            stretch = _Stretch(stretch.batch.take(rows), every)
        start += len(every)
        yield stretch


def _without_subtotals(
    stretches: Iterator[_Stretch], note: Callable[[str], None]
) -> Iterator[_Stretch]:
    """If the first rows that are called totals add up, all that are so called are totals."""
    for number, stretch in enumerate(stretches):
        called = _called_totals(stretch.batch)
        if number == 0 and not _add_up(stretch.batch, np.flatnonzero(called)[:_TOTALS_CHECKED]):
            yield stretch
            yield from stretches
            return
        note("Left out the rows of subtotals and totals.")
        if not called.all():
            yield stretch.without(called)


def _called_totals(batch: pa.Table) -> Mask:
    called = np.zeros(len(batch), np.bool_)
    for column in batch.columns[:_LABEL_COLUMNS]:
        if column.type == pa.string():
            called |= as_numpy(pc.fill_null(pc.match_substring_regex(column, _SUBTOTAL), False))
    return called


def _add_up(batch: pa.Table, rows: NDArray[np.intp]) -> bool:
    """Whether, in half of their numbers or more, these rows sum the rows since an earlier one."""
    verdicts: list[bool] = []
    for column in batch.columns[:_SUMMED_COLUMNS] if len(rows) > 1 else ():
        values = np.nan_to_num(_numbers(column[: rows[-1] + 1]), posinf=0, neginf=0)
        totals, values[rows] = values[rows], 0
        if totals.any():
            running = np.append(0, values.cumsum()[rows])
            sums = np.tril(running[1:, None] - running[None, :-1])
            right = np.isclose(sums, totals[:, None], rtol=1e-3, atol=0).any(axis=1) & (totals != 0)
            several = np.count_nonzero(values) > len(rows)
            verdicts.append(bool(several and right.sum() >= 0.8 * np.count_nonzero(totals) > 1))
    return any(verdicts) and sum(verdicts) >= len(verdicts) / 2


def _without_footer(
    stretches: Iterator[_Stretch], note: Callable[[str], None]
) -> Iterator[_Stretch]:
    last = next(stretches, None)
    if last is None:
        return
    for stretch in stretches:
        if len(stretch.batch) > MOST_FOOTNOTES + 1:
            yield last
            last = stretch
        else:
            joined = pa.concat_tables([last.batch, stretch.batch])
            last = _Stretch(joined, np.append(last.positions, stretch.positions))
    if n_footnotes := _count_footnotes(last):
        note(f"Skipped {n_footnotes} line(s) of footnotes below the table.")
        last = last.first(len(last.batch) - n_footnotes)
    if _ends_in_totals(last.batch.columns):
        note("Left out the row of totals below the table.")
        last = last.first(len(last.batch) - 1)
    yield last


def _count_footnotes(stretch: _Stretch) -> int:
    """Rows of one cell each, below a row of several."""
    n_footnotes = 0
    for n_rows in range(1, min(len(stretch.batch), MOST_FOOTNOTES + 2)):
        cells = _filled_cells(stretch.batch.columns, -n_rows)
        if len(cells) > 1:
            return n_footnotes
        set_apart = stretch.positions[-n_rows] > stretch.positions[-n_rows - 1] + 1
        if cells and is_footnote(cells[0][0], set_apart):
            n_footnotes = n_rows
    return n_footnotes if len(_filled_cells(stretch.batch.columns, -n_footnotes - 1)) > 1 else 0


def _filled_cells(
    columns: Sequence[pa.ChunkedArray], row: int
) -> list[tuple[str, pa.ChunkedArray]]:
    cells = ((column[row].as_py(), column) for column in columns)
    return [
        (text, column) for cell, column in cells if cell is not None and (text := plain(str(cell)))
    ]


def _ends_in_totals(columns: Sequence[pa.ChunkedArray]) -> bool:
    filled = _filled_cells(columns, -1)
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0][0]):
        return False
    (_, words), *others = filled
    if pc.sum(pc.equal(words, words[-1])).as_py() > 1:
        return False
    return all(is_number(cell) for cell, _ in others) and any(_ends_in_sum(c) for _, c in others)


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    """The total may be larger, since it also covers the earlier batches."""
    values = _numbers(column)
    total, sum_above = float(values[-1]), float(np.nansum(values[:-1]))
    return bool(total and sum_above) and total / sum_above > 0.999


def _numbers(column: pa.ChunkedArray) -> NDArray[np.float64]:
    if column.type == pa.string():
        column = Cells(column, expected="number").values("number", ".")
    return as_numpy(column) if column.type == pa.float64() else np.full(len(column), np.nan)
