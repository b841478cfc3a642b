import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import stumpwise


def test_c_is_what_the_estimator_writes(run, shop):
    run("export", "model.json", "-o", "model.c")
    assert Path("model.c").read_text(encoding="utf-8") == stumpwise.load("model.json").to_c()


def test_sql_selects_what_predict_writes(run, shop):
    names, _ = shop
    options = ("--table", "new rows", "--schema", "main", "--keep", names[0])
    run("export", "model.json", "-o", "model.sql", *options)
    expected = run("predict", "model.json", "shop.csv", "--proba", "--keep", names[0]).rows
    with closing(sqlite3.connect(":memory:")) as database:
        frame = stumpwise.read_table("shop.csv").to_pandas()
        frame.to_sql("new rows", database, index=False)
        cursor = database.execute(Path("model.sql").read_text(encoding="utf-8"))
        assert [each[0] for each in cursor.description] == list(expected[0])
        for (_, label, *shares), row in zip(cursor, expected, strict=True):
            _, wanted_label, *wanted_shares = row.values()
            assert str(label) == wanted_label
            assert shares == pytest.approx(list(map(float, wanted_shares)), abs=1e-9)


def test_a_mistake_writes_nothing(refused, shop):
    export = ("export", "model.json", "-o")
    assert "--table" in refused(*export, "out.sql")
    assert "duckdb" in refused(*export, "out.sql", "--table", "t", "--dialect", "oracle")
    assert ".sql" in refused(*export, "out.c", "--keep", "id")
    assert not list(Path().glob("*out*"))


def test_columns_that_an_export_would_not_read_as_typed_are_named(run, fit):
    rows = [
        f"{n % 7}0%,{n % 5}.5,{13 + n % 3}/01/2024,{n % 7 + n % 5 + n % 3 * 3}" for n in range(200)
    ]
    Path("data.csv").write_text("\n".join(["rate,plain,local,y", *rows]))
    fit("data.csv", "--no-derived", "--max-depth", 5, "--task", "regression", regression=True)
    assert "Convert 'rate', 'local' first" in run("export", "model.json", "-o", "model.c").err
