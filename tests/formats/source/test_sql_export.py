from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exported import LABELS, SHOP, SUMS, assert_same_answers, case, drawn
from forests import random_model, tree_from_nodes

from stumpwise.data.schema import Column, Schema
from stumpwise.errors import InputError
from stumpwise.formats.source import sql_export
from stumpwise.formats.source.sql_export import to_sql


def assert_sql_agrees(model, rows, database, stored=None):
    database.load(rows if stored is None else stored)
    found = database.select(to_sql(model, "rows", database.dialect, keep=[]))
    assert_same_answers(model, rows, found["prediction"], found.iloc[:, 1:])


def with_columns(model, *columns):
    return replace(model, schema=Schema(columns, named=True))


@pytest.mark.parametrize("name", SUMS)
def test_sql_gives_our_answers(name, database):
    assert_sql_agrees(*case(name), database)


def test_the_kept_columns_come_first(database):
    model, rows = case("samme, 3 classes")
    table, answers = (
        'a.b"; --',
        ["prediction", *(f"probability_{label}" for label in sorted(LABELS))],
    )
    database.load(rows, table)
    found = database.select(to_sql(model, table, database.dialect))
    assert list(found) == [*rows, *answers]
    assert found["b"].tolist() == rows["b"].tolist()

    database.load(rows.assign(prediction=7))
    schema = "public" if database.dialect == "postgresql" else "main"
    found = database.select(to_sql(model, (schema, "rows"), database.dialect, ["prediction", SHOP]))
    assert list(found) == ["input_prediction", SHOP, *answers]
    assert set(found["input_prediction"]) == {7}


@pytest.mark.parametrize("classes", [[False, True], [-1, 2**62], [-0.5, 2.0]])
def test_labels_keep_their_value(classes, database):
    model, rows = case("drawn trees")
    assert_sql_agrees(replace(model, classes=np.array(classes)), rows, database)


def test_labels_match_in_the_type_that_the_database_guessed(database):
    flags, grades = (
        Column("f", "category", ("FALSE", "TRUE")),
        Column("g", "category", ("1", "2", "3+")),
    )
    model = with_columns(random_model(n_codes=(2, 3)), flags, grades)
    assert_sql_agrees(model, pd.DataFrame({"f": [True, False] * 2, "g": [1.0, 1, 2, 2]}), database)


def test_text_for_no_number_is_missing(database):
    model = random_model(n_codes=(0,))
    stored = pd.DataFrame({"x0": ["" if database.dialect == "sqlite" else "NaN", "0.25", "-1"]})
    assert_sql_agrees(model, pd.DataFrame({"x0": [np.nan, 0.25, -1]}), database, stored)


def test_more_trees_and_levels_than_an_expression_may_nest(database):
    assert_sql_agrees(*drawn("number_sum", n_trees=1100, depth=2, n_codes=(0, 0)), database)
    nodes = [{"feature": 0, "threshold": 200, "left": 1}]
    for level in range(1, 200):
        nodes += [
            {"feature": 0, "threshold": 200 - level, "left": 2 * level + 1},
            {"value": [level]},
        ]
    forest = tree_from_nodes([*nodes, {"value": [0]}, {"value": [-1]}])
    model = replace(random_model(0, "number_sum", n_trees=1, n_codes=(0,)), forest=forest)
    assert_sql_agrees(model, pd.DataFrame({"x0": np.arange(205.0)}), database)


def test_an_absent_column_is_an_error(database):
    model, rows = case("drawn trees")
    with pytest.raises(Exception, match="x0"):
        assert_sql_agrees(model, rows, database, rows.drop(columns="x0"))


def test_what_sql_cannot_hold_is_refused(monkeypatch):
    model = random_model(n_codes=(0, 0))
    for arguments, remedy in [
        ((random_model(0, "median"), "t"), "least_squares"),
        ((model, "t", "oracle"), "sqlite, duckdb or postgresql"),
        ((model, ""), "needs a name"),
        ((with_columns(model, Column("age"), Column("Age")), "t"), "Rename one"),
        ((random_model(0, "plurality", 600, n_trees=1), "t"), "too many columns or classes"),
    ]:
        with pytest.raises(InputError, match=remedy):
            to_sql(*arguments)
    monkeypatch.setattr(sql_export, "MOST_BRANCHES", 10)
    with pytest.raises(InputError, match="export it to C"):
        to_sql(model, "t")
