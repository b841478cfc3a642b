import io
import re
import struct
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from stumpwise.errors import InputError

WORKBOOKS = Path(__file__).parent / "workbooks"


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def edited(content, pattern, replacement):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return saved.getvalue()


def test_the_first_real_table_is_read_unless_a_sheet_is_named(read):
    content = workbook(Cover=[["Notes"]], A=[["x", "y"], [1, 2], [3, 4]], B=[["z"], [5]])
    assert read(content) == {"x": [1, 3], "y": [2, 4]}
    assert read(content, sheet="b") == read(content, sheet=3) == {"z": [5]}
    with pytest.raises(InputError, match=r"no sheet 'C'.*'Cover', 'A', 'B'"):
        read(content, sheet="C")


def test_stored_values_are_never_ambiguous(read):
    moment = datetime(2024, 2, 1, 8, 30)
    content = workbook(A=[["x", "y", "z"], [1.234, moment, True], ["2,5", None, False]])
    assert read(content) == {"x": [1.234, 2.5], "y": [moment, None], "z": ["TRUE", "FALSE"]}


def test_an_error_cell_is_missing_and_a_word_is_named_by_its_row(read):
    rows = [[], ["x", "y"], [], *([n, n] for n in range(9))]
    assert read(workbook(A=[*rows, ["#DIV/0!", 1]]))["x"][-2:] == [8, None]
    with pytest.raises(InputError, match="'oops' at row 13"):
        read(workbook(A=[*rows, ["oops", 1]]))


def test_times_and_durations_are_seconds(read):
    rows = [["at", "for"], [time(6, 21), timedelta(hours=30)], [time(0, 0, 5), timedelta(0, 90)]]
    assert read(workbook(A=rows)) == {"at": [22860, 5], "for": [108000, 90]}


def test_a_merged_value_is_in_each_of_its_rows(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    rows = [
        ["Sales"],
        [],
        ["area", "n"],
        ["North", 1],
        [None, 2],
        [None, 3],
        ["South", 4],
        [None, 5],
    ]
    for row in rows:
        book.active.append([None, *row])
    for cells in ("B1:C2", "B4:B5", "B7:B8"):
        book.active.merge_cells(cells)
    book.save(saved)
    areas = ["North", "North", None, "South", "South"]
    assert read(saved.getvalue()) == {"area": areas, "n": [1, 2, 3, 4, 5]}


def test_a_stray_cell_far_from_the_table_is_refused(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["CR1000000"] = 1
    book.save(saved)
    far = b"""<table:table-row table:number-rows-repeated="999990"><table:table-cell/>
        </table:table-row><table:table-row><table:table-cell table:number-columns-repeated="90"/>
        <table:table-cell office:value-type="float" office:value="1"/></table:table-row>"""
    ods = (WORKBOOKS / "sales.ods").read_bytes()
    xlsb, dimensions = (WORKBOOKS / "sales.xlsb").read_bytes(), b"\x94\x01\x10"
    for content in (
        saved.getvalue(),
        edited(ods, rb"</table:table>", far + b"</table:table>"),
        edited(
            xlsb, b"(?s)%b.{16}" % dimensions, dimensions + struct.pack("<4I", 0, 999999, 0, 95)
        ),
    ):
        with pytest.raises(InputError, match=r"reaches to row (999|1,000),\d+ .*stray cells"):
            read(content)


def test_a_cell_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match="row 2 is longer than the limit"):
        read(edited(workbook(A=[["x", "y"], ["long", 1]]), rb">long<", b">%b<" % (b"a" * 1000001)))


@pytest.mark.parametrize("form", ["xls", "xlsb", "ods"])
def test_the_other_kinds_of_workbook(read, form):
    """Each has a sheet Cover with one word, and a sheet Sales with this table."""
    content = (WORKBOOKS / f"sales.{form}").read_bytes()
    table = {
        "town": ["Zürich", "北京", "Rome, NY"],
        "price": [1.234, None, 2500.5],
        "count": [3, -4, 5],
        "day": [date(2024, 2, 1), date(2024, 3, 2), None],
    }
    assert read(content) == read(content, sheet="sales") == table
    with pytest.raises(InputError, match="cut off or damaged"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("form", ["xlsx", "xlsb", "ods"])
def test_damage_to_any_part_of_an_archive_is_refused(read, form):
    if form == "xlsx":
        content = workbook(A=[["x", "y"], *([n, n / 8] for n in range(20))])
    else:
        content = (WORKBOOKS / f"sales.{form}").read_bytes()
    for part in zipfile.ZipFile(io.BytesIO(content)).infolist():
        name = part.filename.encode()
        in_the_directory = content.rindex(name) + 1
        in_its_data = content.index(name, part.header_offset) + len(name) + part.compress_size // 2
        for place in (in_the_directory, in_its_data):
            with pytest.raises(InputError, match="cut off or damaged"):
                read(content[:place] + b"~~~" + content[place + 3 :])


def test_a_workbook_without_sheets_is_refused(read):
    with pytest.raises(InputError, match="no sheets"):
        read(edited(workbook(A=[]), rb"<sheet [^>]*>", b""))
