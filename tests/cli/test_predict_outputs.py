import csv
import uuid
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from file_forms import as_text

import stumpwise

NEW = """code,n,price,day,prediction,x
007,1,2.5,2024-01-31,=1+1,3
12,,3,,#N/A,30
"""


@pytest.fixture
def numbered(run, fit):
    """A model of the classes 0 and 1, and new.csv for it."""
    Path("data.csv").write_text(as_text(["x", "y"], [[n % 37, n % 37 // 20] for n in range(74)]))
    Path("new.csv").write_text(NEW)
    fit("data.csv")
    return "predict", "model.json", "new.csv", "--keep-all"


def test_parquet_and_excel_have_types_where_nothing_is_lost(run, numbered):
    names = ["code", "n", "price", "day", "input_prediction", "x", "prediction"]
    rows = [["007", 1, 2.5, date(2024, 1, 31), "=1+1", 3, 0], ["12", None, 3, None, "#N/A", 30, 1]]
    run(*numbered, "-o", "out.parquet")
    table = pyarrow.parquet.read_table("out.parquet")
    assert table.to_pylist() == [dict(zip(names, row, strict=True)) for row in rows]

    run(*numbered, "-o", "out.XLSX")
    with open("out.XLSX", "rb") as file:
        cells = list(openpyxl.load_workbook(file).active.iter_rows())
    assert cells[1][3].value.date() == rows[0][3]
    cells[1][3].value = rows[0][3]
    assert [[cell.value for cell in row] for row in cells] == [names, *rows]
    assert {row[4].data_type for row in cells} == {"s"}


def test_text_keeps_each_cell_as_it_was(run, numbered):
    run(*numbered, "-o", "out.tsv")
    with open("out.tsv") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    assert rows[1] == ["007", "1", "2.5", "2024-01-31", "'=1+1", "3", "0"]
    assert list(run(*numbered[:3], "--keep", "x,code").rows[0]) == ["x", "code", "prediction"]


def test_a_name_that_says_another_format_is_refused(refused, numbered):
    for name in ("out.json", "out.xls", "out.csv.gz"):
        assert "End the name in .csv" in refused(*numbered, "-o", name)
    assert ".onnx" in refused("export", "model.json", "-o", "model.pmml")
    assert not list(Path().glob("out*"))


def test_what_a_sheet_cannot_hold_is_refused(refused, numbered, monkeypatch):
    Path("new.csv").write_text(f"x,text\n1,{'a' * 40_000}\n2,b\n")
    assert "32,767 characters" in refused(*numbered, "-o", "out.xlsx")
    monkeypatch.setattr("stumpwise.tables.writing._SHEET_ROWS", 2)
    assert "at most 2 rows" in refused(*numbered, "-o", "out.xlsx")
    assert not Path("out.xlsx").exists()


def test_a_column_of_any_type_can_be_kept(run, numbered):
    key = uuid.UUID(int=7)
    columns = {"key": pa.array([key.bytes], pa.uuid()), "tags": [[1, 2]], "long": [2**60], "x": [3]}
    pyarrow.parquet.write_table(pa.table(columns), "new.csv")
    expected = [str(key), "[1, 2]", str(2**60)]
    assert list(run(*numbered).rows[0].values())[:3] == expected
    run(*numbered, "-o", "out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]][:3] == expected
    run(*numbered, "-o", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet")["key"].to_pylist() == [key]


@pytest.mark.parametrize("n_classes", [2, 3, 0])
def test_reasons_are_the_largest_pushes_towards_the_rows_prediction(run, fit, n_classes):
    X = np.random.default_rng(0).normal(size=(200, 3)).round(2)
    y = X @ [3, 2, 1]
    y = np.digitize(y, [0, 3][: n_classes - 1]) if n_classes else y
    names = ["=a", "b", "c"]
    rows = [[*row, answer] for row, answer in zip(X.tolist(), y.tolist(), strict=True)]
    for row in rows[::9]:
        row[0] = None
    Path("data.csv").write_text(as_text([*names, "y"], rows))
    fit("data.csv", regression=not n_classes)
    model, table = stumpwise.load("model.json"), stumpwise.read_table("data.csv")
    explained, predicted = model.explain(table), model.predict(table)
    if n_classes == 3:
        pushes = explained.values[np.arange(200), :, predicted]
    else:
        above = predicted == 1 if n_classes else predicted >= explained.base_values
        pushes = explained.values * np.where(above, 1, -1)[:, None]

    found = run("predict", "model.json", "data.csv", "--reasons", 4).rows
    for row, push, written in zip(rows, pushes, found, strict=True):
        said = [
            "'" * (j == 0) + names[j] + (" is missing" if row[j] is None else f" = {row[j]}")
            for j in np.argsort(-push).tolist()
            if push[j] > 1e-12
        ]
        assert [written[f"reason_{n}"] for n in range(1, 5)] == (said + [""] * 4)[:4]


def test_reasons_in_a_sparse_file_are_its_indices(run, fit):
    Path("data").write_text("1 7:2.5 900:1\n0 900:1\n" * 20)
    fit("data")
    rows = run("predict", "model.json", "data", "--reasons", 1).rows
    assert [row["reason_1"] for row in rows[:2]] == ["index 7 = 2.5", "index 7 = 0"]


def test_a_rare_label_is_named_as_one_and_is_no_cause_for_a_note(run, fit):
    shops = [f"shop {n}" if n % 2 else "Leeds" for n in range(200)]
    lines = [f"{shop},{'yes' if shop == 'Leeds' else 'no'}\n" for shop in shops]
    Path("data.csv").write_text("".join(["shop,bought\n", *lines]))
    fit("data.csv", "--no-derived")
    outcome = run("predict", "model.json", "data.csv", "--reasons", 1)
    reasons = [row["reason_1"] for row in outcome.rows[:2]]
    assert reasons == ["shop = Leeds", "shop = shop 1 (new or rare)"]
    assert "saw" not in outcome.err
    Path("later.csv").write_text("".join(["shop,bought\n", *lines[1::2]]))
    assert "never or seldom saw" in run("predict", "model.json", "later.csv").err
