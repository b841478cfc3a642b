"""Where the table is among a file's first rows: below its titles, with a header or without."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from stumpwise.data.typed_labels import plain, tidy
from stumpwise.errors import InputError
from stumpwise.tables.dates import is_date
from stumpwise.tables.labels import ALWAYS_MISSING, MISSING_AMONG_NUMBERS, name_key
from stumpwise.tables.limits import check_columns
from stumpwise.tables.numbers import is_number
from stumpwise.tables.options import ReadOptions

SAMPLE_ROWS = 200
_COLUMNS_JUDGED = 200
_DIGIT = re.compile(r"\d")
_NO_VALUE = {*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS}

Row = Sequence[str]


class Layout(NamedTuple):
    width: int
    header: list[str] | None  # tidied; a name may be empty
    first_row: int  # the position of the first row of data
    n_titles: int  # rows above the table that are not empty


def is_value(cell: str) -> bool:
    """Whether a cell, spelled `plain`, is a number or a date."""
    return is_number(cell) or (_DIGIT.search(cell) is not None and is_date(cell))


def is_empty(row: Row) -> bool:
    return not any(map(str.strip, row))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest length of the later rows, since titles come first."""
    widths = Counter(len(row) for row in reversed(rows[len(rows) // 3 :]))
    everywhere = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], everywhere[width]))


def find_layout(rows: Sequence[Row], options: ReadOptions, names: Collection[str] = ()) -> Layout:
    """`names` are column names that the header is expected to hold, if there is one."""
    filled = [position for position, row in enumerate(rows) if not is_empty(row)]
    if not filled:
        raise InputError("It is empty. Check that the export that wrote it has finished.")
    after_gaps = {i for i in range(1, len(filled)) if filled[i] > filled[i - 1] + 1}
    sample = _TopRows([rows[position] for position in filled], after_gaps, options.missing)
    header = None
    if options.header is not False:
        header = sample.row_naming(names)
        header = sample.header() if header is None else header
    if header is None:
        top = sample.top()
        if not options.header:
            return Layout(sample.width, None, filled[top], top)
        header = top
    cells = [tidy(cell) for cell in sample.rows[header]]
    return Layout(sample.width, cells, filled[header] + 1, header)


class _TopRows:
    """Rows that are not empty. The later ones show what data looks like."""

    def __init__(self, rows: Sequence[Row], after_gaps: set[int], missing: Sequence[str]) -> None:
        self.rows, self._after_gaps = rows, after_gaps
        self.width = usual_width(rows)
        check_columns(self.width)
        self._no_value = _NO_VALUE | set(missing)
        self._is_value = cache(is_value)
        self._body = [row for row in rows[len(rows) // 2 :] if len(row) == self.width] or [
            row for row in rows if len(row) == self.width
        ]
        used = [j for j in range(self.width) if any(row[j].strip() for row in self._body)]
        half = _COLUMNS_JUDGED // 2
        self._used = used[:half] + used[half:][-half:]
        self._typed = [j for j in self._used if self._holds_values(j)]

    def row_naming(self, names: Collection[str]) -> int | None:
        keys = {name_key(name) for name in names}
        for position, row in enumerate(self.rows[:50] if keys else ()):
            if self._is_wide(position) and len(keys & set(map(name_key, row))) > len(keys) / 2:
                return position
        return None

    def header(self) -> int | None:
        every = filter(self._is_wide, range(len(self.rows)))
        if self._typed:
            data = next((p for p in every if not self._is_wordy(self.rows[p])), len(self.rows))
            if data < len(self.rows) and self._counts_columns(data):
                return data
            above = list(filter(self._is_wide, range(data)))
        else:
            wide = list(islice(every, 20))
            first_full = next((p for p in wide if self._is_full(self.rows[p])), -1)
            above = [p for p in wide[:1] if p != first_full] + [first_full] * (first_full >= 0)
            above = list(filter(self._stands_out, above))
        full = [position for position in above if self._is_full(self.rows[position])]
        # Of several, the first: the others may be units, or data with a stray word.
        later = [p for p in full[1:] if p in self._after_gaps or self._surely_names(p)]
        return next(iter(later[-1:] or full or above[-1:]), None)

    def top(self) -> int:
        """The first row of the table. A short row of numbers is a ragged row, not a title."""
        for position, row in enumerate(self.rows):
            n_values = sum(self._is_value(plain(cell)) for cell in row[: self.width])
            fits = len(row) == self.width and n_values and not self._is_wordy(row)
            if self._is_wide(position) or fits or n_values > max(1, len(row) / 2):
                return position
        return 0

    def _cells(self, row: Row, columns: Sequence[int]) -> list[str]:
        cells = (plain(row[j]) for j in columns if j < len(row))
        return [cell for cell in cells if cell not in self._no_value]

    def _holds_values(self, column: int) -> bool:
        cells = [c for row in self._body if (c := plain(row[column])) not in self._no_value]
        n_words = sum(not self._is_value(cell) for cell in cells)
        return bool(cells) and n_words <= min(max(1, len(cells) / 10), len(cells) / 2)

    def _n_filled(self, row: Row) -> int:
        return sum(bool(row[j].strip()) for j in self._used if j < len(row))

    def _is_wide(self, position: int) -> bool:
        """Unlike a title, which fills a cell or two, or is cut anyhow and set apart."""
        row = self.rows[position]
        apart = row[0].startswith(("#", "sep=")) or position + 1 in self._after_gaps
        if apart and len(row) != self.width and not self._is_full(row):
            return False
        unnamed_index = len(row) == self.width == 2 and not row[0].strip()
        return self._n_filled(row) > len(self._used) / 2 or unnamed_index

    def _surely_names(self, position: int) -> bool:
        cells = self._cells(self.rows[position], self._used)
        if len(self._typed) < 2 or len(set(cells)) < len(self._used):
            return False
        unit_or_value = any(self._is_value(c) or is_number(f"1 {c.strip('()[]')}") for c in cells)
        return not unit_or_value and self._stands_out(position)

    def _is_full(self, row: Row) -> bool:
        """pandas leaves the name of its index, the first column, empty."""
        fits = len(row) >= self.width and is_empty(row[self.width :])
        return fits and all(row[j].strip() for j in self._used[1:])

    def _is_wordy(self, row: Row) -> bool:
        cells = self._cells(row, self._typed)
        return bool(cells) and sum(not self._is_value(cell) for cell in cells) >= len(cells) / 2

    def _stands_out(self, position: int) -> bool:
        """Among words, a header is the row whose cells do not come again below it."""
        row, below = self.rows[position], self.rows[position + 1 :]
        columns = [j for j in self._used if j < len(row)]
        n_again = sum(
            any(j < len(other) and other[j].strip() == row[j].strip() for other in below)
            for j in columns
        )
        return n_again < len(columns) / 2

    def _counts_columns(self, position: int) -> bool:
        """Whether a row of numbers is a header all the same: 0, 1, 2, or 2019, 2020, 2021."""

        def counts(row: Row) -> bool:
            whole = [int(c) for c in self._cells(row, self._used) if re.fullmatch(r"\d{1,4}", c)]
            steps = {after - before for before, after in pairwise(whole)}
            evenly = len(steps) == 1 and min(steps) > 0
            return evenly and len(whole) >= max(2 if whole[0] > 1900 else 3, len(self._typed) - 2)

        row, below = self.rows[position], self.rows[position + 1 :]
        if not below or not self._is_full(row) or not counts(row) or any(map(counts, below)):
            return False
        if any(self._is_full(above) for above in self.rows[:position]):
            return False
        cells = [cell for other in below for cell in self._cells(other, self._typed)]
        n_fractions = sum(not cell.isdigit() for cell in cells)
        return len(self._typed) > 4 or n_fractions > 0.8 * len(cells)
