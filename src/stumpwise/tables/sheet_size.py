"""How far a workbook's sheets reach, found before they are loaded.

A sheet is held as a full rectangle, so one stray cell in a far corner would use up the memory.
"""

import re
import struct
import zipfile
from collections.abc import Iterator

from stumpwise.errors import InputError
from stumpwise.tables.limits import (
    MAX_EMPTY_SHEET_CELLS,
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_EXPANSION,
    MOST_EMPTY_FOR_EACH_FILLED,
)

_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^>]* )??r=["']([A-Z]{1,3})(\d+)[^>]*(?<!/)>""")
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)([ />][^<]*)")
_ODS_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,18})"')
_XLSB_DIMENSIONS = re.compile(rb"(?s)\x94\x01\x10(.{16})")  # the record BrtWsDim
_XLSB_CELL_BYTES = 10  # at least
_SMALL_BYTES = 2**27


def check_sheets(archive: zipfile.ZipFile) -> None:
    for part in archive.infolist():
        if part.file_size > max(_SMALL_BYTES, MAX_WORKBOOK_EXPANSION * part.compress_size):
            raise InputError(
                f"A part of it unpacks to {part.file_size >> 20:,} MB, past the limit of "
                f"{MAX_WORKBOOK_EXPANSION} times its size. Save the table as CSV."
            )
        if re.fullmatch(r"xl/worksheets/[^/]*\.xml", part.filename):
            _check_xlsx(_whole_tags(archive, part))
        elif re.fullmatch(r"xl/worksheets/[^/]*\.bin", part.filename):
            with archive.open(part) as records:
                _check_xlsb(records.read(512), part.file_size)
        elif part.filename == "content.xml":
            _check_ods(_whole_tags(archive, part))


def check_extent(n_rows: int, n_columns: int, n_filled: int) -> None:
    most = min(MAX_SHEET_CELLS, MAX_EMPTY_SHEET_CELLS + MOST_EMPTY_FOR_EACH_FILLED * n_filled)
    if n_rows * n_columns > most:
        raise InputError(
            f"A sheet reaches to row {n_rows:,} and column {n_columns:,}, past the limit of "
            f"{most:,} cells for one with {n_filled:,} filled. Delete the stray cells far from "
            "the table, or save it as CSV."
        )


def _whole_tags(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    rest = b""
    with archive.open(part) as xml:
        while chunk := xml.read(2**22):
            whole, end, rest = (rest + chunk).rpartition(b">")
            yield whole + end


def _check_xlsx(chunks: Iterator[bytes]) -> None:
    last_column, n_rows, n_filled = b"A", 0, 0
    for cells in filter(None, map(_XLSX_CELL.findall, chunks)):
        columns, rows = map(set, zip(*cells, strict=True))
        last_column = max(last_column, *columns, key=lambda letters: (len(letters), letters))
        n_rows, n_filled = max(n_rows, *(int(row[:18]) for row in rows)), n_filled + len(cells)
    n_columns = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last_column)))
    check_extent(n_rows, n_columns, n_filled)


def _check_xlsb(start: bytes, n_bytes: int) -> None:
    if declared := _XLSB_DIMENSIONS.search(start):
        _, last_row, _, last_column = struct.unpack("<4I", declared[1])
        check_extent(last_row + 1, last_column + 1, n_bytes // _XLSB_CELL_BYTES)


def _check_ods(chunks: Iterator[bytes]) -> None:
    """A run of equal rows or cells is stored once, and counts as one filled."""
    row = column = n_rows = n_columns = n_filled = 0
    for level, attributes in (tag for chunk in chunks for tag in _ODS_TAG.findall(chunk)):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
        if not level:
            row = 0
        elif level == b"-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type=" in attributes:
                n_rows, n_columns, n_filled = max(n_rows, row), max(n_columns, column), n_filled + 1
    check_extent(n_rows, n_columns, n_filled)
