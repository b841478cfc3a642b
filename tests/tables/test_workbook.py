import io
from datetime import datetime

import openpyxl
import pytest

from stumpwise.errors import InputError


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
