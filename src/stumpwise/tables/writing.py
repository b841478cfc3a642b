"""Tables as CSV, Parquet or Excel, in which text stays text: in a spreadsheet and in a terminal."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.errors import InputError
from stumpwise.tables.arrow import as_text
from stumpwise.tables.numbers import is_number
from stumpwise.wording import listed

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]"
_FORMULA = r"\s*(?:[=@]|[-+][-+]*[^-+])"  # a bare + or - is a common label, and harmless
_SPECIAL = rf'^{_FORMULA}|{_CONTROLS}|[",;\t\n]'
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_CHARACTERS, _SHEET_DIGITS = 2**20, 2**14, 32_767, 15


def write_csv(batches: Iterable[pa.Table], file: IO[bytes], separator: str = ",") -> None:
    """UTF-8, with the header taken from the first batch."""
    for number, batch in enumerate(_with_the_first_ones_columns(batches)):
        if number == 0:
            file.write((separator.join(map(_as_field, batch.column_names)) + "\n").encode())
        fields = map(_as_fields, batch.columns)
        lines = pc.binary_join_element_wise(*fields, separator, null_handling="replace")
        file.write(("\n".join(lines.to_pylist()) + "\n").encode())
    file.flush()


def write_parquet(batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet

    batches = _with_the_first_ones_columns(batches)
    first = next(batches)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            try:
                alike = batch.cast(first.schema)
            except pa.ArrowException as error:
                raise InputError(
                    f"A kept column's type differs between the files ({error}). Write CSV instead."
                ) from None
            writer.write_table(alike)


def write_workbook(batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, n_rows = Workbook(write_only=True), 1
    sheet = book.create_sheet("Predictions")

    def cell(value: Any) -> Any:
        if _fits_a_sheet(value):
            return value
        text = _spelled_out(str(value))
        if len(text) > _SHEET_CELL_CHARACTERS:
            raise _past_excel(f"{_SHEET_CELL_CHARACTERS:,} characters in a cell")
        if not re.match(f"#|{_FORMULA}", text):
            return text
        quoted = WriteOnlyCell(sheet, text)
        quoted.data_type, quoted.quotePrefix = "s", True  # or it would be a formula, or an error
        return quoted

    try:
        for batch in _with_the_first_ones_columns(batches):
            if n_rows == 1:
                sheet.append(list(map(cell, batch.column_names)))
            n_rows += len(batch)
            check_fits_workbook(n_rows, batch.num_columns)
            for row in zip(*map(_as_values, batch.columns), strict=True):
                sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()  # or it complains when it is collected
        raise
    book.save(file)


def check_fits_workbook(n_rows: int, n_columns: int = 1) -> None:
    if n_rows > _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
        raise _past_excel(f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")


class TableFormat(NamedTuple):
    write: Callable[[Iterable[pa.Table], IO[bytes]], None]
    typed: bool  # whether it tells numbers from text


TABLE_FORMATS = {
    ".csv": TableFormat(write_csv, typed=False),
    ".tsv": TableFormat(partial(write_csv, separator="\t"), typed=False),
    ".txt": TableFormat(write_csv, typed=False),
    ".parquet": TableFormat(write_parquet, typed=True),
    ".xlsx": TableFormat(write_workbook, typed=True),
}


def _with_the_first_ones_columns(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Batches from several files may have them in another order, or have others."""
    names = None
    for batch in batches:
        names = names or batch.column_names
        if odd := set(names) ^ set(batch.column_names):
            raise InputError(
                f"Only some of the files have the columns {listed(sorted(odd))}. Give every file "
                "the same header, or keep only the columns that all have."
            )
        yield batch.select(names)


def _as_fields(column: pa.ChunkedArray) -> pa.Array:
    cells = as_text(column).combine_chunks()
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return cells
    special = pc.fill_null(pc.match_substring_regex(cells, _SPECIAL), False)
    fields = [_as_field(cell) for cell in cells.filter(special).to_pylist()]
    return pc.replace_with_mask(cells, special, pa.array(fields)) if fields else cells


def _as_field(cell: str) -> str:
    if re.match(_FORMULA, cell) and not is_number(cell.strip()):
        cell = "'" + cell
    cell = _spelled_out(cell)
    # Some spreadsheets cut at semicolons and tabs, which would bare what follows them.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\n]', cell) else cell


def _spelled_out(text: str) -> str:
    return re.sub(_CONTROLS, lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def _as_values(column: pa.ChunkedArray) -> list[Any]:
    types, dtype = pa.types, column.type
    if types.is_timestamp(dtype) and dtype.tz is None:
        return column.cast(pa.timestamp("us"), safe=False).to_pylist()
    if types.is_floating(dtype) or types.is_decimal(dtype):
        numbers = as_text(column).cast(pa.float64())  # through text, a float32's 0.1 stays 0.1
        return pc.if_else(pc.is_nan(numbers), None, numbers).to_pylist()
    plain = types.is_integer(dtype) or types.is_boolean(dtype) or types.is_date(dtype)
    return (column if plain else as_text(column)).to_pylist()


def _fits_a_sheet(value: Any) -> bool:
    """Whether Excel holds it as it is. Anything else is written as text."""
    if isinstance(value, int):
        return abs(value) < 10**_SHEET_DIGITS
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, date) and value.year >= 1900)


def _past_excel(limit: str) -> InputError:
    return InputError(f"An Excel sheet holds at most {limit}. Write .csv or .parquet instead.")
