"""The scores that `fit` prints hold on new rows, and it says what would make them mislead."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stumpwise

DEEP = ("--max-depth", 8, "--json")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def save(name="data.csv", **columns):
    pd.DataFrame(columns).to_csv(name, index=False)
    return name


def customers(rng):
    """A hundred with six rows each, whose label is a toss of a coin."""
    who = np.arange(600) % 100
    columns = {"customer_id": [f"C{n}" for n in who], "income": rng.normal(size=100)[who]}
    return save(**columns, basket=rng.random(600), y=rng.choice(["no", "yes"], 100)[who])


def test_repeated_customers_score_about_chance(fit, run, rng):
    outcome = fit(customers(rng), "--drop", "basket", *DEEP)  # so a customer's rows err together
    result, (low, high) = outcome.json, outcome.json["scores"]["interval"]
    assert (result["split"], list(result["columns"])) == ("group", ["income"])
    assert low < 0.5 < high
    assert high - low > 0.3
    assert not result["scores"]["beats_baseline"]
    assert "split by group, 'customer_id'" in outcome.err
    low, high = run("evaluate", "model.json", customers(rng), "--json").json["interval"]
    assert high - low > 0.15
    assert fit("data.csv", "--split", "random", *DEEP).json["scores"]["error"] < 0.05


def test_the_report_holds_out_the_same_groups(fit, run, rng):
    fit(customers(rng), *DEEP)
    run("report", "model.json", "data.csv", "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert float(re.search(r"It gets <strong>([\d.]+)%", page)[1]) < 75
    assert "a fifth of the values of" in page


@pytest.mark.parametrize(
    ("heading", "others", "split"),
    [("household", {}, "random"), ("customer_id", {"week": np.arange(600) // 50}, "time")],
)
def test_the_score_on_unseen_levels_is_given_too(fit, rng, heading, others, split):
    who = np.arange(600) % 40
    columns = {heading: [f"C{n}" for n in who], **others, "x": rng.random(600)}
    save(**columns, y=rng.permutation(np.arange(40) % 2)[who])
    result = fit("data.csv", "--json").json
    assert result["split"] == split
    assert result["scores"]["error"] < 0.05 < 0.25 < result["unseen"][heading]["error"]
    outcome = fit("data.csv")
    assert f"On values of {heading!r} that it never saw" in outcome.out
    assert "Warning" not in outcome.err


def test_a_random_walk_is_not_said_to_be_predicted(fit, rng):
    days = pd.date_range("2023-01-01", periods=300)
    save(day=days, noise=rng.normal(size=300), price=rng.normal(size=300).cumsum())
    result = fit("data.csv", *DEEP, regression=True).json
    assert (result["split"], result["scores"]["rows"]) == ("time", 60)
    assert result["scores"]["r2"] < 0.1
    assert "does not clearly beat the baseline" in fit("data.csv", regression=True).out


def test_a_very_common_row_is_scored_in_proportion(fit, rng):
    active = rng.random(1000) < 0.5
    spend = rng.random(1000) * active
    y = np.where(active, spend > 0.5, rng.random(1000) < 0.5)
    result = fit(save(visits=rng.integers(1, 50, 1000) * active, spend=spend, y=y), "--json").json
    assert result["scores"]["error"] == pytest.approx(0.25, abs=0.07)
    assert not result["leaks"]


def test_a_counter_in_a_file_sorted_by_class_teaches_nothing(fit, rng):
    save(REF=np.arange(1001, 1201), x=rng.random(200), y=np.repeat(["bad", "good"], 100))
    outcome = fit("data.csv", "--json")
    assert outcome.json["scores"]["error"] > 0.3
    assert "'REF' (a row counter)" in outcome.err


def test_a_leak_is_named_in_the_terminal_and_the_report(fit, rng):
    left = rng.random(200) < 0.3
    save(age=rng.random(200), reason=np.where(left, rng.choice(["a", "b"], 200), None), y=left)
    outcome = fit("data.csv", "--report", "page.html")
    assert "Column 'reason' alone gives the answer away" in outcome.err
    assert "The columns that matter most: 'reason'" in outcome.out
    assert "alone gives the answer away" in Path("page.html").read_text(encoding="utf-8")


@pytest.fixture
def rare(rng):
    """About 3% of the rows are of the class that sorts first."""
    a, b = rng.normal(size=(2, 5000))
    return save(a=a, b=b, y=np.where(a + rng.logistic(size=5000) > 4, "fraud", "honest"))


def test_a_rare_class_is_judged_by_ranking(fit, rare):
    outcome = fit(rare, "--max-depth", 1, "--report", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    for words in ("precision for 'fraud'", "recall of 'fraud'", "false alarms"):
        assert words in outcome.out
    assert "The positive class is 'fraud', the rarer" in outcome.err
    assert "never predicts the class 'fraud'" in outcome.err
    assert "not clearly beat" not in outcome.out + page
    assert "Log loss by round" in page
    assert "Probability of fraud" in page
    table = stumpwise.read_table(rare)
    first = stumpwise.load("model.json").suspects(table, table["y"])[:100]
    assert 1 <= table["y"].take(first).to_pylist().count("fraud") <= 10


def test_a_threshold_is_saved_and_scored(fit, run, rare):
    offered = fit(rare, "--json").json["scores"]["thresholds"][1]
    scores = fit(rare, "--threshold", offered["threshold"], "--json").json["scores"]
    assert (scores["recall"], scores["precision"]) == (offered["recall"], offered["precision"])
    rows = run("predict", "model.json", rare, "--proba").rows
    flagged = [float(row["probability_fraud"]) >= offered["threshold"] for row in rows]
    assert [row["prediction"] == "fraud" for row in rows] == flagged
    confusion = run("evaluate", "model.json", rare, "--json").json["confusion"]
    assert confusion[0][0] + confusion[1][0] == sum(flagged) > 0


def test_the_positive_class_can_be_named(fit, run, refused, rare):
    fit(rare, "--positive", "Honest")
    assert run("evaluate", "model.json", rare, "--json").json["positive"] == "honest"
    assert "Choose from 'fraud', 'honest'" in refused("fit", rare, "--positive", "yes")
    assert "needs a target of two" in refused("fit", rare, "--target", "a", "--threshold", 0.2)


def test_few_rows_a_small_class_and_the_training_file_get_a_word(fit, run, rng):
    save(x=rng.random(21), unused="same", y=["a", "b"] * 10 + ["c"])
    outcome = fit("data.csv")
    assert "Scores on 4 held-out rows" in outcome.out
    assert "a 95% interval" in outcome.out
    assert re.search(r"Too few rows of the classes .*'c'", outcome.err)
    pd.read_csv("data.csv", dtype=str)[::-1].to_csv("reversed.csv", index=False)
    assert "was trained on" in run("evaluate", "model.json", "reversed.csv").err
    assert "was trained on" in fit("data.csv", "--test", "reversed.csv").err
    other = save("other.csv", x=rng.random(21), unused="same", y=["a", "b"] * 10 + ["c"])
    assert "was trained on" not in run("evaluate", "model.json", other).err


def test_many_later_rows_without_a_mistake_give_a_narrow_interval(fit, rng):
    x = rng.integers(2, size=5000)
    save(day=pd.date_range("2000-01-01", periods=5000), x=x, y=x)
    assert fit("data.csv", "--json").json["scores"]["interval"][1] < 0.005


def test_the_full_effort_keeps_groups_whole_and_its_training_file_is_known(run, rng):
    full = run("fit", customers(rng), "-o", "model.json", "--json").json
    assert "Averaged" in full["stop_reason"]
    assert full["scores"]["log_loss"] < 0.8
    assert "was trained on" in run("report", "model.json", "data.csv", "-o", "page.html").err
    assert "An average of" in Path("page.html").read_text(encoding="utf-8")
    assert (
        "Averaged" not in run("fit", "data.csv", "--effort", "quick", "--json").json["stop_reason"]
    )


def test_the_parts_of_a_date_teach_the_later_rows(run, rng):
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(8000, size=400)), "h")
    result = run("fit", save(when=when, weekend=when.day_of_week >= 5), "--json").json
    assert (result["split"], result["scores"]["error"]) == ("time", 0)
