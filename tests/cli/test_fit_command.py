import json
from pathlib import Path

import numpy as np
import pytest
from file_forms import FORMS, as_text, random_table

import stumpwise


def test_every_form_gives_the_clean_files_model_and_predictions(run, fit):
    names, rows = random_table(1)
    results = {}
    for form, write in FORMS.items():
        Path("data").write_bytes(write(names, rows))
        fit("data")
        predicted = run("predict", "model.json", "data", "--proba").out.splitlines()
        if form == "empty rows and columns":
            del predicted[6]  # the blank row's, which keeps the others in line with the file's
        model = json.loads(Path("model.json").read_bytes())["model"]
        columns = model.pop("profile")["columns"]  # which also says how they were spelled
        results[form] = model, {n: c["span"] for n, c in columns.items() if c["span"]}, predicted
    assert [form for form in FORMS if results[form] != results["clean"]] == []


def test_it_says_what_it_read_and_left_out(fit):
    rows = [[n, f"person {n}", n, None, "ab"[n % 2] if n > 2 else None] for n in range(40)]
    Path("data.csv").write_text(as_text(["CustomerId", "name", "age", "blank", "y"], rows, ";"))
    outcome = fit("data.csv", "--json")
    assert outcome.json["columns"] == {"age": "number"}
    assert list(outcome.json["dropped"]) == ["CustomerId", "name", "blank"]
    for words in ("40 rows and 5 columns", "semicolons", "3 rows with no target", "'CustomerId'"):
        assert words in outcome.err
    kept = fit("data.csv", "--use", "customerid", "--drop", "age", "--json").json
    assert kept["columns"] == {"CustomerId": "number"}


def test_the_saved_model_is_the_estimators_on_all_rows(shop):
    table, loaded = stumpwise.read_table("shop.csv"), stumpwise.load("model.json")
    X = table.drop_columns("bought")
    again = stumpwise.AdaBoostClassifier(**loaded.get_params()).fit(X, table["bought"])
    assert loaded.get_params()["max_depth"] == 2
    np.testing.assert_array_equal(loaded.votes(X), again.votes(X))


def test_settings_that_are_not_given_are_chosen(run):
    X = np.random.default_rng(0).normal(size=(300, 2))
    rows = [[u, v, "ab"[int(u * v > 0)]] for u, v in X]
    Path("data.csv").write_text(as_text(["u", "v", "y"], rows))
    result = run("fit", "data.csv", "--rounds", 30, "--json").json
    assert result["settings"]["n_estimators"] == 30
    assert result["settings"]["max_depth"] > 1
    assert result["scores"]["error"] < 0.1


def test_repeated_rows_do_not_flatter_the_score(fit):
    rng = np.random.default_rng(0)
    rows = [[*rng.random(3), rng.choice(["a", "b"])] for _ in range(100)] * 5
    Path("data.csv").write_text(as_text(["u", "v", "w", "y"], rows))
    result = fit("data.csv", "--max-depth", 8, "--json").json
    assert result["scored_on"] == "held-out"
    assert result["scores"]["error"] > 0.25


def test_a_test_file_is_scored_as_evaluate_scores_it(run, fit, shop):
    Path("test.csv").write_text(as_text(*random_table(5), ";"), encoding="utf-8")
    result = fit("shop.csv", "--test", "test.csv", "--json").json
    assert result["scores"] == run("evaluate", "model.json", "test.csv", "--json").json


def test_weights_decide_between_conflicting_rows(run, fit):
    rows = [[n % 2, "ab"[n % 2], 1] for n in range(20)] + [[0, "b", 50], [1, "a", 50], [1, "c", 0]]
    Path("data.csv").write_text(as_text(["x", "y", "w"], rows))
    assert "1 row of weight 0" in fit("data.csv", "--weight", "w").err
    assert run("predict", "model.json", "data.csv").out.split()[1:3] == ["b", "a"]


def test_sparse_files_train_and_predict(run, fit):
    lines = [f"{n % 2} {3 + n % 2}:1 {100 + n}:0.5 1000000:{n % 3}" for n in range(60)]
    Path("train").write_text("\n".join(lines))
    Path("test").write_text("1 4:1\n0 3:1 2000000:1\n")
    assert fit("train", "--test", "test", "--json").json["scores"]["error"] == 0
    outcome = run("predict", "model.json", "test")
    assert outcome.out.split() == ["prediction", "1", "0"]
    assert "Ignored indices above 1,000,000" in outcome.err


@pytest.mark.parametrize(
    ("content", "words", "cause"),
    [
        (None, [], "no such file"),
        ("", [], "empty"),
        ("x,y\n1,a\n2,b\n", ["--target", "z"], "--target 'z': there is no such column"),
        ("x,w,y\n1,1,a\n2,-1,b\n", ["--weight", "w"], "line 3 of 'data.csv' is negative"),
        ("x,w,y\n1,1,a\n2,,b\n", ["--weight", "w"], "missing"),
        ("x,y\n1,a\n2,b\n", ["--rounds", "0"], "--rounds"),
        ("x,y\n1,a\n2,b\n", ["--learning-rate", "nan"], "--learning-rate"),
        ("x,y\n1,a\n2,b\n", ["--algorithm", "best"], "--algorithm"),
        ("x,y\n1,a\n2,b\n", ["--loss", "square"], "--loss does not apply to classification"),
        ("x,y\n1,a\n2,b\n", ["--criterion", "squared_error"], "criterion"),
        ("x,y\n1,a\n2,b\n", ["--max-bins", "1000000"], "max_bins"),
        ("x,y\n1,a\n2,b\n", ["--task", "regression"], "must hold numbers"),
        ("x,y\n1,a\n2,b\n", ["--target", "y", "--drop", "y"], "two roles"),
        ("x,y\n1,a\n2,b\n", ["--drop", "x"], "no column to learn from"),
        ("x,y\n1,a\n2,b\n", ["-o", "data.csv"], "overwrite the input"),
        ("x,y\n1,a\n2,b\n", ["-o", "absent/model.json"], "folder does not exist"),
        ("x,y\n1,2024-01-01\n2,2024-01-02\n", [], "holds dates"),
        ("x,y\n1,a\n2,a\n", [], "only one class"),
        ("x,y\n1,\n2,\n", [], "empty in every row"),
        ("x,y\n1,1.5\n2,2\n3,inf\n", [], "infinite at line 4"),
    ],
)
def test_a_mistake_is_one_message_and_changes_no_file(refused, content, words, cause):
    files = {"model.json": "earlier"} | ({} if content is None else {"data.csv": content})
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in refused("fit", "data.csv", "-o", "model.json", *words)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_titanic_as_it_is(run, data_dir):
    result = run("fit", data_dir / "titanic_train.csv", "--target", "Survived", "--json").json
    assert list(result["dropped"]) == ["PassengerId", "Name"]
    assert result["scores"]["error"] <= 0.22


@pytest.mark.parametrize(
    ("name", "target", "n_rows"),
    [
        ("horseColicTraining2.txt", None, 299),
        ("letter.csv.gz", None, 20_000),
        ("satimage.csv.gz", None, 6_435),
        ("adult_train.csv.gz", None, 32_561),
        ("spambase.csv.gz", None, 4_601),
        ("california.csv.gz", "median_house_value", 20_640),
        ("winequality-red.csv", None, 1_599),
        ("agaricus.txt.train", None, 6_513),
        ("skin.csv.gz", None, 245_057),
    ],
)
def test_real_files_go_through_every_command(run, fit, data_dir, name, target, n_rows):
    path = data_dir / name
    fit(path, *(["--target", target] if target else []), regression=bool(target))
    assert run("predict", "model.json", path).out.count("\n") == 1 + n_rows
    scores = run("evaluate", "model.json", path, "--json").json
    assert scores["rows"] == n_rows
    assert scores["r2"] > 0.2 if target else scores["error"] < scores["baseline"]["error"]


@pytest.mark.parametrize(
    ("words", "suffix"),
    [
        (("fit", "shop.csv", "-o", "other.csv"), ".json"),
        (("fit", "shop.csv", "-o", "other.onnx"), ".json"),
        (("fit", "shop.csv", "--report", "other.pdf"), ".html"),
        (("report", "model.json", "shop.csv", "-o", "other.json"), ".html"),
        (("demo", "--report", "other.xlsx"), ".html"),
    ],
)
def test_a_file_of_another_format_is_not_replaced(shop, refused, words, suffix):
    Path(words[-1]).write_text("precious")
    assert f"End the name in {suffix}." in refused(*words)
    assert Path(words[-1]).read_text() == "precious"


@pytest.mark.parametrize(("cell", "fault"), [("-inf", "infinite"), ("1e200", "too large to score")])
def test_a_target_whose_square_overflows_is_refused(refused, cell, fault):
    Path("data.csv").write_text(f"x,y\n1,0.5\n2,1.5\n3,{cell}\n")
    message = refused("fit", "data.csv")
    assert fault in message
    assert "at line 4" in message


@pytest.mark.filterwarnings("default")
def test_a_warning_is_given_once(shop, fit):
    assert fit("shop.csv", "--sampling", "weighted").err.count("has no effect") == 1
