"""Tables as CSV in which text stays text, in a spreadsheet and in a terminal."""

import re
from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.tables.numbers import is_number

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_FORMULA = r"\s*(?:[=@]|[-+][-+]*[^-+])"  # a bare + or - is a common label, and harmless
_SPECIAL = rf'^{_FORMULA}|{_CONTROLS}|[",;\t\n]'


def write_csv(batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    """UTF-8, with the header taken from the first batch."""
    for number, batch in enumerate(batches):
        if number == 0:
            file.write((",".join(map(_as_field, batch.column_names)) + "\n").encode())
        fields = [_as_fields(column.combine_chunks()) for column in batch.columns]
        lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace")
        file.write(("\n".join(lines.to_pylist()) + "\n").encode())
    file.flush()


def _as_fields(cells: pa.Array) -> pa.Array:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])
    cells = cells.cast(pa.string())
    special = pc.fill_null(pc.match_substring_regex(cells, _SPECIAL), False)
    fields = [_as_field(cell) for cell in cells.filter(special).to_pylist()]
    return pc.replace_with_mask(cells, special, pa.array(fields)) if fields else cells


def _as_field(cell: str) -> str:
    if re.match(_FORMULA, cell) and not is_number(cell.strip()):
        cell = "'" + cell
    cell = re.sub(_CONTROLS, lambda control: ascii(control[0])[1:-1], cell.replace("\r\n", "\n"))
    # Some spreadsheets cut at semicolons and tabs, which would bare what follows them.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\n]', cell) else cell
