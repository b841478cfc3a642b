import csv
import io

import pyarrow as pa

from stumpwise.tables.writing import write_csv


def written(**columns):
    file = io.BytesIO()
    write_csv([pa.table(columns)], file)
    return list(csv.reader(io.StringIO(file.getvalue().decode())))


def test_formulas_become_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "--A1"]
    others = ["-1", "+2.5", "-", "<=50K", 'a,"b"', "two\nlines", "收入"]
    expected = ["'" + formula for formula in formulas] + others
    assert written(**{"=x": formulas + others}) == [["'=x"], *([cell] for cell in expected)]
    assert written(x=[-0.1, None], y=[-3, 4])[1:] == [["-0.1", "-3"], ["", "4"]]


def test_control_characters_are_spelled_out():
    assert written(x=["\x1b[31ma\rb\x9b"])[1] == [r"\x1b[31ma\rb\x9b"]
