"""Excel and OpenDocument workbooks: one sheet, with its cells as text."""

import re
import zipfile
import zlib
from collections.abc import Collection
from datetime import timedelta
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batches_of
from stumpwise.tables.layout import SAMPLE_ROWS, find_layout, is_empty
from stumpwise.tables.limits import MAX_SHEET_CELLS
from stumpwise.tables.options import ReadOptions

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
# zipfile raises RuntimeError for a part that is encrypted, or packed in a way that it lacks.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def open_workbook(file: IO[bytes], options: ReadOptions, names: Collection[str]) -> Grid:
    try:
        if zipfile.is_zipfile(file):
            _check_archive(file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        name, notes = _choose_sheet(workbook, options.sheet)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        values = sheet.to_python(preserve_errors=True)
    except (CalamineError, *_ARCHIVE_ERRORS) as error:
        raise InputError(
            f"It cannot be opened as a workbook ({error}). If it is cut off or damaged, copy it "
            "again; if it has a password, save it without; if it is a zip archive, unpack it."
        ) from None
    top = sheet.start[0] + 1 if sheet.start else 1
    skip = max(0, options.skip + 1 - top)
    rows = [[_as_text(value) for value in row] for row in values[skip:]]
    filled = [position for position, row in enumerate(rows) if not is_empty(row)]
    layout = find_layout(rows[: filled[:SAMPLE_ROWS][-1] + 1] if filled else [], options, names)
    body = [position for position in filled if position >= layout.first_row]
    grid = Grid.of_layout(
        f"sheet {name!r} of a workbook",
        layout,
        lambda: batches_of((rows[position] for position in body), layout.width),
        lambda row: f"row {top + skip + body[row]}",
    )
    grid.notes += notes
    return grid


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None) -> tuple[str, list[str]]:
    names = workbook.sheet_names
    if not names:
        raise InputError("It is a workbook with no sheets. Copy or export it again.")
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        choices = numbered | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in choices:
            raise InputError(f"It has no sheet {wanted!r}. Pass --sheet with one of {names}.")
        return choices[str(wanted).casefold()], []
    shown = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ] or names
    if len(shown) == 1:
        return shown[0], []
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
    sizes = {sheet.name: sheet.height * sheet.width for sheet in sheets}
    # The first real table: a cover or a page of notes is far smaller than the data.
    chosen = next(name for name in shown if sizes[name] >= max(sizes.values()) / 4)
    others = [name for name in shown if name != chosen and sizes[name]]
    return chosen, [f"Did not read the sheet(s) {others}; --sheet chooses one."] if others else []


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A fourth decimal keeps a stored 1.234 from being taken for a typed 1234.
        return text + "0" if text[-4:-3] == "." and 1 <= abs(value) < 1000 else text
    return str(getattr(value, "value", value))  # an error such as #DIV/0!, a date or a time


def _check_archive(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        # calamine goes on without a part that it cannot find, such as the one that marks dates.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"its part {damaged!r} is unreadable")
        _check_size(archive)


def _check_size(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one cell in a far corner would use up the memory."""
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]*\.xml", name):
            continue
        last_column, last_row = b"A", 0
        with archive.open(name) as sheet:
            while chunk := sheet.read(2**22):
                if cells := _FILLED_CELL.findall(chunk):
                    columns = {last_column, *(column for column, _ in cells)}
                    last_column = max(columns, key=lambda letters: (len(letters), letters))
                    last_row = max(last_row, int(cells[-1][1]))
        width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last_column)))
        if width * last_row > MAX_SHEET_CELLS:
            raise InputError(
                f"A sheet reaches to {last_column.decode()}{last_row}, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete the stray cells, or save it as CSV."
            )
