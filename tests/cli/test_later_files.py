"""A model remembers how its columns were read, and reads later files in the same way."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from file_forms import FORMS, as_text

import stumpwise
from stumpwise.tables.conversion import Conversions


@pytest.fixture
def train(fit):
    """Fit on a column x of these cells, whose first half is "low", beside others."""

    def fit_on(cells, *options, others="0", delimiter=","):
        rows = [[c, others, ("low", "high")[2 * n >= len(cells)]] for n, c in enumerate(cells)]
        Path("train").write_text(as_text(["x", "z", "y"], rows, delimiter), encoding="utf-8")
        fit("train", *options)

    return fit_on


def new(*cells, delimiter=","):
    """The arguments for a later file of these cells."""
    text = as_text(["x", "z", "y"], [[cell, 0, "low"] for cell in cells], delimiter)
    Path("new").write_text(text, encoding="utf-8")
    return "model.json", "new"


@pytest.fixture
def predict(run):
    return lambda *cells, **form: run("predict", *new(*cells, **form)).out.split()[1:]


SIZES = np.random.default_rng(0).permutation(30).tolist()
SIZES = [20 + n for n in SIZES] + [60 + n for n in SIZES]  # 20 to 49, and 60 to 89


def test_words_for_no_value(train, predict, run):
    train(SIZES[:30] + SIZES[30:45] + [-999] * 15, "--missing=-999")
    assert predict(-999, "-999.0", "", 25) == ["high", "high", "high", "low"]
    assert run("evaluate", *new(-999, 25), "--json").json["error"] == 0.5
    Path("new").write_bytes(FORMS["parquet"](["x", "z"], [[-999, 0]]))
    assert run("predict", "model.json", "new").out.split()[1:] == ["high"]


def test_the_decimal_mark_where_a_file_leaves_it_open(train, predict):
    train([f"{size / 10:.3f}" for size in SIZES], others="0,5", delimiter="\t")
    assert predict("8.500", "2.500", delimiter="\t") == ["high", "low"]
    assert predict("8.500", "0.5", delimiter="\t") == ["low", "low"]


def test_a_mark_that_would_leave_the_range_is_not_assumed(train, refused):
    train([100 * size for size in SIZES], others="0.5")
    assert "ambiguous" in refused("predict", *new("8.500", delimiter=";"))


def test_the_order_of_dates_and_their_century(train, predict):
    train([f"{date(2024, 1, 1) + timedelta(4 * size - 60):%d/%m/%Y}" for size in SIZES])
    assert predict("03/09/2024") == ["high"]
    assert predict("03/09/2024", "03/19/2024") == ["low", "low"]
    train([f"1/31/{(size + 20) % 100:02}" for size in SIZES])
    assert predict("1/31/50") == ["low"]
    assert predict("1/31/05") == ["high"]


@pytest.mark.parametrize(
    ("before", "now", "words"),
    [
        ("{}%", "10", ["percentages", "20% to 90%", "bare numbers", "10"]),
        ("{} kg", "900 g", ["'kg'", "'900 g' at line 2"]),
        ("{} kg", "65 lb", ["'kg'", "'65 lb'"]),
        ("{} kg", "65000", ["'kg'", "65000"]),
        ("${}", "€65", ["'$'", "'€65'"]),
        ("{}", "65%", ["bare numbers", "'65%'"]),
        ("{}", "65k", ["bare numbers", "'65k'"]),
    ],
)
def test_a_change_of_unit_is_refused(train, refused, before, now, words):
    train([before.format(size) for size in SIZES])
    for command in (["predict"], ["evaluate"], ["report", "-o", "page.html"]):
        message = refused(*command, *new(now))
        assert all(word in message for word in ["Column 'x'", *words]), message


@pytest.mark.parametrize(
    ("before", "now"),
    [("{}%", "0.{}"), ("{} kg", "{}"), ("{}", "{} kg"), ("0.{}", "{}%"), ("${}", "{} USD")],
)
def test_the_same_quantity_in_another_spelling_is_taken(train, predict, before, now):
    train([before.format(size) for size in SIZES])
    assert predict(now.format(25), now.format(85)) == ["low", "high"]


def test_time_zones(train, predict, run, refused):
    moments = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=size) for size in SIZES]
    train([f"{moment + timedelta(hours=2):%Y-%m-%d %H:%M}+02:00" for moment in moments])
    assert predict("2024-01-01T00:25Z", "2023-12-31 20:25-05:00") == ["low", "high"]
    assert "had a time zone" in refused("predict", *new("2024-01-01 02:25"))
    frame = pd.DataFrame({"x": moments, "z": 0})
    frame.to_parquet("zoned")
    expected = ["low"] * 30 + ["high"] * 30
    assert run("predict", "model.json", "zoned").out.split()[1:] == expected
    stumpwise.AdaBoostClassifier().fit(frame, expected).save("model.json")
    assert predict("2024-01-01T02:25+02:00", "2024-01-01T01:25Z") == ["low", "high"]


def test_a_column_that_is_blank_unknown_or_far_out_of_range_is_noted(train, run):
    def notes(*cells):
        return " ".join(run("predict", *new(*cells)).err.splitlines()[1:])

    train(SIZES)
    assert notes(15, 50, 100, "") == ""
    assert "'x' is blank in every row" in notes("", "")
    assert "'x' is far out of its range in training (about 20 to 90) in 2" in notes(25e3, 85e3)
    assert "such as 0.025" in notes(0.025, 0.085)
    assert "in 1 row, with values such as -999" in notes(25, 30, -999)
    train(["a", "b"] * 15 + ["c", "d"] * 15)
    assert "'x' has mostly unknown categories" in notes("a", "e", "f")
    assert "mostly" not in notes("a", "b", "f")


def test_the_file_holds_no_exact_value_and_no_range_that_is_not_needed(train):
    train([f"{size * 1013} kg" for size in SIZES], others="77 cm")
    saved = json.loads(Path("model.json").read_text())["model"]["profile"]
    assert saved["columns"].keys() == {"x"}
    assert saved["columns"]["x"]["span"] == [20_000, 100_000]


def test_there_is_a_row_out_for_each_row_in(train, run):
    train(SIZES)
    Path("new").write_text("x,z\n25,0\n,\n85,0\n,\n")
    outcome = run("predict", "model.json", "new", "--keep", "x")
    assert [row["x"] for row in outcome.rows] == ["25", "", "85"]
    assert "so that no row shifts" in outcome.err


def test_the_base_of_libsvm_indices(run, refused, fit):
    X = np.array([[0, n % 2, 1 - n % 2, 0] for n in range(30)])
    stumpwise.AdaBoostClassifier().fit(X, X[:, 1]).save("model.json")
    Path("zero").write_text("1 1:1\n0 2:1\n" * 15)
    Path("one").write_text("1 2:1\n0 3:1\n" * 15)
    expected = ["1", "0"] * 15
    assert "--index-base" in refused("predict", "model.json", "zero")
    for _ in ("fitted in Python", "fitted on the zero-based file"):
        for base, name in enumerate(("zero", "one")):
            outcome = run("predict", "model.json", name, "--index-base", base)
            assert outcome.out.split()[1:] == expected
        fit("zero", "--index-base", 0)
    assert run("predict", "model.json", "zero").out.split()[1:] == expected


def test_a_file_that_is_in_order_is_not_searched_for_examples(run, shop, monkeypatch):
    """Finding a cell's line takes a pass over the file, and there may be thousands of columns."""
    monkeypatch.delattr(Conversions, "example")
    assert len(run("predict", "model.json", "shop.csv").rows) == 120


@pytest.mark.parametrize("dtype", [pa.binary(), pa.large_binary(), pa.binary(16), pa.uuid()])
def test_bytes_and_uuids_are_labels_as_columns_groups_and_targets(run, fit, dtype):
    def column(numbers):
        return pa.array([bytes([255 - n] * 16) for n in numbers], dtype)

    two = [n % 2 for n in range(80)]
    columns = {"user_id": column(n // 4 for n in range(80)), "x": column(two), "y": column(two)}
    pyarrow.parquet.write_table(pa.table(columns), "data")
    assert fit("data", "--json").json["group"] == "user_id"
    assert run("evaluate", "model.json", "data", "--json").json["error"] == 0
    assert "unknown" not in run("predict", "model.json", "data").err


def test_times_with_an_offset_follow_a_parquet_column_with_a_zone(run, fit, refused):
    hours = pa.array([n * 3600 * 10**9 + 1 for n in range(24)], pa.timestamp("ns", "Asia/Tokyo"))
    pyarrow.parquet.write_table(pa.table({"at": hours, "y": ["a"] * 12 + ["b"] * 12}), "data")
    fit("data", "--split", "random", "--no-derived")
    assert run("evaluate", "model.json", "data", "--json").json["error"] == 0
    Path("new.csv").write_text("at\n1970-01-01 19:00+09:00\n1970-01-01 23:00+09:00\n")
    assert run("predict", "model.json", "new.csv").out.split() == ["prediction", "a", "b"]
    Path("new.csv").write_text("at\n1970-01-01 19:00\n")
    assert "had a time zone" in refused("predict", "model.json", "new.csv")
