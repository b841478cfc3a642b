"""What every format gives the reader: columns of cells, in batches, not yet interpreted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from stumpwise.errors import InputError
from stumpwise.tables.layout import Row
from stumpwise.wording import counted

BATCH_CELLS = 500_000


class NotPlainNumbers(Exception):
    """The columns that were asked for as numbers must be read as text after all."""


@dataclass
class Grid:
    form: str  # in words, for the user
    header: list[str] | None
    width: int
    batches: Callable[..., Iterator[pa.Table]]  # may be called again; columns go by position
    place: Callable[[int], str]  # where a row of data is in the file, such as "line 7"
    notes: list[str] = field(default_factory=list)

    # What the format declares.
    text_columns: frozenset[int] = frozenset()  # whatever they look like
    nominal: bool = False  # whether that holds even where they look like dates
    index_columns: frozenset[int] = frozenset()
    weight_column: int | None = None
    decimal: str | None = None

    # Of delimited text.
    favours_comma: bool = False
    casts_numbers: bool = False  # whether `batches` takes the columns to give as numbers
    is_quoted: Callable[[str], bool] = lambda cell: False  # anywhere in the file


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


def stored_as_text(value: object) -> str:
    """A value that the file holds with its type, spelled so that it has only one reading."""
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps a stored 1.234 from being taken for a typed 1234.
    return text + "0" if text[-4:-3] == "." and 1 <= abs(value) < 1000 else text
