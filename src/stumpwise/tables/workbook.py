"""Excel and OpenDocument workbooks: one sheet, with its cells as text."""

import zipfile
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from stumpwise.errors import InputError
from stumpwise.tables.compression import ARCHIVE_ERRORS
from stumpwise.tables.grid import Grid, batches_of, stored_as_text
from stumpwise.tables.layout import SAMPLE_ROWS, find_layout, is_empty
from stumpwise.tables.limits import check_cells
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.sheet_size import check_extent, check_sheets
from stumpwise.tables.trimming import trimmed_grid


def open_workbook(
    file: IO[bytes], options: ReadOptions, names: Collection[str], keep_gaps: bool
) -> Grid:
    try:
        if zipfile.is_zipfile(file):
            _check_archive(file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        name, notes = _choose_sheet(workbook, options)
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
        top, left = sheet.start or (0, 0)
        rows = list(_rows(sheet, top))
    except (CalamineError, *ARCHIVE_ERRORS) as error:
        raise InputError(
            f"It cannot be opened as a workbook ({error}). If it is cut off or damaged, copy it "
            "again; if it has a password, save it without."
        ) from None
    for (first, column), (last, _) in merged:
        _fill_down(rows[max(first - top, 0) : max(last + 1 - top, 0)], column - left)
    skip = max(0, options.skip - top)
    rows = rows[skip:]
    filled = [position for position, row in enumerate(rows) if not is_empty(row)]
    layout = find_layout(rows[: filled[:SAMPLE_ROWS][-1] + 1] if filled else [], options, names)
    grid = trimmed_grid(
        f"sheet {name!r} of a workbook",
        layout,
        lambda: batches_of(rows[layout.first_row :], layout.width),
        lambda row: f"row {top + skip + layout.first_row + row + 1}",
        keep_gaps,
    )
    grid.notes += notes
    return grid


def _rows(sheet: CalamineSheet, top: int) -> Iterator[list[str]]:
    values: list[list[Any]] = sheet.to_python(preserve_errors=True)
    check_extent(sheet.height, sheet.width, sum(len(row) - row.count("") for row in values))
    for number, row in enumerate(values, top + 1):
        yield check_cells([_as_text(value) for value in row], f"row {number}")


def _fill_down(rows: list[list[str]], column: int) -> None:
    """A merged cell's value is stored in its first row alone. A title stays in one row."""
    for row in rows[1:]:
        if 0 <= column < len(row) and not row[column] and not is_empty(row):
            row[column] = rows[0][column]


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions) -> tuple[str, list[str]]:
    names, wanted, option = workbook.sheet_names, options.sheet, options.spell("sheet")
    if not names:
        raise InputError("It is a workbook with no sheets. Copy or export it again.")
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        choices = numbered | {name.casefold(): name for name in names}
        if str(wanted).casefold() not in choices:
            raise InputError(f"It has no sheet {wanted!r}. Pass {option} with one of {names}.")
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
    return chosen, [f"Did not read the sheet(s) {others}; {option} chooses one."] if others else []


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return stored_as_text(getattr(value, "value", value))  # an error, such as #DIV/0!, has one


def _check_archive(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        check_sheets(archive)
        # calamine goes on without a part that it cannot find, such as the one that marks dates.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"its part {damaged!r} is unreadable")
