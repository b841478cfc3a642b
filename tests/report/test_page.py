import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.cli import main
from stumpwise.data.task import Task
from stumpwise.report import evidence_from_rows, write_report


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words_of(path):
    text = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", path.read_text(encoding="utf-8"))
    return " ".join(html.unescape(text).split())


def report(folder, data, *options):
    assert main(["report", "model.json", data, "-o", "report.html", *options]) == 0
    return words_of(folder / "report.html")


def test_fit_reports_the_scores_that_it_printed(table, fit, tmp_path, capsys):
    fit(tmp_path, table("two"), "--report", "report.html", "--json")
    scores, words = (
        json.loads(capsys.readouterr().out)["scores"],
        words_of(tmp_path / "report.html"),
    )
    assert f"It gets {1 - scores['error']:.1%} of {scores['rows']} held-out rows right." in words
    assert f"gets {1 - scores['baseline']['error']:.1%}." in words
    assert "Read 600 rows and 4 columns from 'data.csv'" in words
    assert "--" not in words
    assert tmp_path.name not in words


@pytest.mark.parametrize("weight", [[], ["--weight", "w"]])
def test_training_rows_are_recognised_and_never_scored(table, fit, tmp_path, weight):
    frame = table("two").assign(**{"<u>y</u>": np.random.default_rng(0).choice(["a", "b"], 600)})
    frame.insert(0, "w", np.arange(600) % 3 + 1)
    fit(tmp_path, frame, "--max-depth", 12, *weight)
    frame[::-1].to_csv("reversed.csv", index=False)
    words = report(tmp_path, "reversed.csv", *weight)
    assert float(re.search(r"It gets ([\d.]+)% of \d+ held-out rows", words)[1]) < 65
    assert "It overfits" in words


def test_other_rows_are_all_scored_and_unknown_labels_count_as_mistakes(
    table, fit, tmp_path, capsys
):
    fit(tmp_path, table("many"))
    other = table("many", seed=1)
    other.iloc[:30, -1] = "new"
    other.to_csv("other.csv", index=False)
    capsys.readouterr()
    main(["evaluate", "model.json", "other.csv", "--allow-new-labels", "--json"])
    error = json.loads(capsys.readouterr().out)["error"]
    words = report(tmp_path, "other.csv", "--allow-new-labels")
    assert f"It gets {1 - error:.1%} of 600 rows right." in words


def test_a_folder_with_an_apostrophe_stays_off_the_page(table, fit, tmp_path):
    (folder := tmp_path / "next year's layoffs").mkdir()
    fit(folder, table("number")[:9], "--report", "report.html")
    words = words_of(tmp_path / "report.html")
    assert 'from "data.csv": utf-8' in words
    assert "layoffs" not in words


def test_a_test_file_is_named(table, fit, tmp_path):
    table("number", seed=1)[:50].to_csv("later.csv", index=False)
    fit(tmp_path, table("number"), "--test", "later.csv", "--report", "report.html")
    words = words_of(tmp_path / "report.html")
    assert "50 rows of the test file" in words
    assert "from 'later.csv'" in words


@pytest.mark.parametrize("kind", ["two", "number"])
def test_a_few_rows_and_then_one(table, fit, tmp_path, kind):
    fit(tmp_path, table(kind)[:9], "--report", "report.html")
    assert "too few rows to tell whether it overfits" in words_of(tmp_path / "report.html")
    table(kind)[20:21].to_csv("one.csv", index=False)
    assert "too few rows to tell whether it overfits" in report(tmp_path, "one.csv")


def test_a_model_without_splits(tmp_path):
    frame = pd.DataFrame({"x": np.ones(50), "y": np.arange(50) % 4 == 0})
    AdaBoostClassifier().fit(frame[["x"]], frame["y"]).save("model.json")
    frame.to_csv("data.csv", index=False)
    assert "gives every row the same answer" in report(tmp_path, "data.csv")


def test_sparse_rows_of_many_classes(tmp_path):
    X = np.random.default_rng(0).integers(3, size=(400, 30))
    y = X[:, 4] * 4 + X[:, 9] + X[:, 2] % 2 + (np.arange(400) % 9 == 0)
    dump_svmlight_file(X, y, "data.libsvm")
    AdaBoostClassifier(max_depth=4, n_estimators=5).fit(X, y).save("model.json")
    words = report(tmp_path, "data.libsvm")
    assert "What drives it x4 (" in words
    assert "The commonest mistakes" in words


def test_the_same_input_gives_the_same_page(table, fit, tmp_path):
    pages = []
    for threads in ("1", "2"):
        fit(tmp_path, table("number"), "--report", "report.html", "--threads", threads)
        pages.append((tmp_path / "report.html").read_bytes())
    assert pages[0] == pages[1]


def test_no_input_is_overwritten(table, fit, tmp_path, capsys):
    fit(tmp_path, table("two"))
    before = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    for words in (
        ["report", "model.json", "data.csv", "-o", "model.json"],
        ["fit", "data.csv", "--report", "data.csv"],
        ["fit", "data.csv", "-o", "model.json", "--report", "./model.json"],
    ):
        assert main(words) == 2
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == before


@pytest.mark.parametrize("task", [Task.CLASSIFICATION, Task.REGRESSION])
def test_a_million_rows_make_a_small_page(task, tmp_path):
    rng = np.random.default_rng(0)
    X = pa.table({name: rng.normal(size=10**6) for name in "abcde"})
    y = sum(column.to_numpy() for column in X.columns) + 2 * rng.normal(size=10**6)
    y = np.digitize(y, [-2, 0, 2]) if task == Task.CLASSIFICATION else y
    booster = AdaBoostClassifier if task == Task.CLASSIFICATION else AdaBoostRegressor
    model = booster(n_estimators=20, max_depth=3, random_state=0).fit(X[:2000], y[:2000]).model_
    data = LabelledRows(X, y, None, np.arange(10**6), "y", task)
    write_report(evidence_from_rows(model, data, 0, 2), tmp_path / "report.html")
    assert "all 1,000,000 rows" in words_of(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 3_000_000


def test_control_characters_are_spelled_out_on_the_page(table, fit, tmp_path):
    frame = table("two").replace("<b>x</b>", "a\x1b[2J").rename(columns={"收入": "pay\x07"})
    fit(tmp_path, frame, "--report", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not {"\x1b", "\x07"} & set(page)
    assert r"pay\x07" in page
    for svg in re.findall(r"(?s)<svg.*?</svg>", page):
        ElementTree.fromstring(svg)


def test_labels_that_the_model_does_not_keep_are_not_missing(table, fit, tmp_path):
    frame = table("two")
    frame.insert(0, "unused", [None] + ["a", "b"] * 299 + ["a"])
    fit(tmp_path, frame, "--rounds", 1, "--max-depth", 1, "--no-derived")
    assert "unusedcategory 0.2%" in report(tmp_path, "data.csv")


def test_a_quantile_is_held_against_its_own_baseline(table, fit, tmp_path):
    table("number").to_csv("data.csv", index=False)
    options = ["--quantile", "0.9", "--rounds", "3", "--max-depth", "1", "--report", "page.html"]
    assert main(["fit", "data.csv", *options]) == 0
    assert re.search(r"always answers \d", words_of(tmp_path / "page.html"))
