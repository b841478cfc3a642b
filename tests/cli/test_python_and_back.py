"""A model from the command line in Python, and one from Python on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cards import applicants, sums_from_csv
from sklearn.datasets import dump_svmlight_file

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor, AdaBoostRegressorCV, ScorecardRegressor

X, SCORE = applicants(200)


def predicted(run, path):
    return [float(row["prediction"]) for row in run("predict", "model.json", path).rows]


@pytest.mark.parametrize("form", ["english", "german", "parquet"])
def test_missing_words_hold_in_python_and_on_the_card(run, form):
    coded, gaps = X.fillna({"income": -99.9, "region": "none"}), X.index % 7 == 0
    coded.loc[gaps, "since"] = pd.Timestamp("1900-12-31")
    table, words = coded.assign(y=SCORE + 3 * gaps + 3 * X.income.isna()), ["-99.9", "1900-12-31"]
    if form == "german":
        table.to_csv("data", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        words = ["-99,9", "31.12.1900"]
    else:
        (table.to_csv if form == "english" else table.to_parquet)("data", index=False)
    options = [f"--missing={word}" for word in (*words, "none")]
    run("fit", "data", "--max-steps", 4, "-o", "model.json", *options)
    model, expected = stumpwise.load("model.json"), predicted(run, "data")
    np.testing.assert_allclose(model.predict(X.assign(since=X.since.mask(gaps))), expected)
    np.testing.assert_allclose(model.predict(coded), expected)
    np.testing.assert_allclose(model.predict(coded[:2]), expected[:2])
    np.testing.assert_allclose(
        model.predict(coded.assign(income=X.income.astype(object).fillna("none"))), expected
    )
    run("export", "model.json", "-o", "card.csv")
    np.testing.assert_allclose(sums_from_csv("card.csv", coded), expected)
    assert "missing, -99.9" in str(model.scorecard())


def test_a_missing_number_holds_in_sparse_rows_and_after_a_warm_start(run, fit):
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 9, (200, 2)).astype(float)
    gaps = np.where(rows == 8, np.nan, rows)
    dump_svmlight_file(rows, np.where(rows[:, 0] == 8, 0, rows[:, 0]) + rng.random(200), "data")
    fit("data", "--missing", 8, regression=True)
    model = stumpwise.load("model.json")
    np.testing.assert_allclose(model.predict(gaps), predicted(run, "data"))
    model.set_params(warm_start=True, n_estimators=12).fit(rows, rows[:, 1]).save("more.json")
    for each in (model, stumpwise.load("more.json")):
        np.testing.assert_array_equal(each.predict(rows), each.predict(gaps))


@pytest.mark.parametrize(
    ("estimator", "weights"),
    [
        (AdaBoostRegressorCV(cv=2), None),
        (ScorecardRegressor(cv=2, pairs=0), None),
        (AdaBoostRegressor(), None),
        (AdaBoostRegressor(subsample=0.5, loss="huber"), None),
        (AdaBoostRegressor(derived=[["mean", "region"]]), None),
        (AdaBoostClassifier(early_stopping=True), None),
        (AdaBoostClassifier(class_weight="balanced"), None),
        (AdaBoostClassifier(undersample=True), None),
        (AdaBoostClassifier(), np.arange(200) % 3 + 1),
    ],
    ids=repr,
)
def test_the_training_file_of_a_model_from_python_is_known(run, estimator, weights):
    for seed, path in enumerate(["training.csv", "other.csv"]):
        rows, y = applicants(200, seed)
        is_classifier = isinstance(estimator, AdaBoostClassifier)
        rows.assign(y=np.where(y > 1, "yes", "no") if is_classifier else y).to_csv(
            path, index=False
        )
    table = pd.read_csv("training.csv", parse_dates=["since"]).sample(frac=1, random_state=0)
    estimator.set_params(random_state=0).fit(table.drop(columns="y"), table.y, weights)
    estimator.truncate(min(2, len(estimator))).save("short.json")
    estimator.save("model.json")
    assert "was trained on" not in run("evaluate", "model.json", "other.csv").err
    for path in Path().glob("*.json"):
        assert "was trained on" in run("evaluate", path, "training.csv").err


def test_a_loaded_model_knows_the_labels_as_its_file_spells_them(run, fit):
    typed = X.region.where(X.index % 5 > 0, X.region.str.upper())
    X.assign(region=" " + typed, y=SCORE).to_csv("data", index=False)
    fit("data", regression=True)
    model, rows, expected = (
        stumpwise.load("model.json"),
        pd.read_csv("data"),
        predicted(run, "data"),
    )
    assert rows.region.nunique() > 8
    np.testing.assert_allclose(model.predict(rows), expected)
    np.testing.assert_allclose(model.predict(rows[:8]), expected[:8])
    assert not np.allclose(model.predict(rows.assign(region=None)), expected)
