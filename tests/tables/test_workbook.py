import io
import re
import zipfile
from datetime import date, datetime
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


def test_an_error_cell_is_named_by_its_row(read):
    rows = [[], ["x", "y"], *([n, n] for n in range(9)), ["#DIV/0!", 1]]
    with pytest.raises(InputError, match="'#DIV/0!' at row 12"):
        read(workbook(A=rows))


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
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(A=[]))) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<sheet [^>]*>", b"", old.read(name)))
    with pytest.raises(InputError, match="no sheets"):
        read(saved.getvalue())
