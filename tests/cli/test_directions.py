"""`fit --increasing` and `--decreasing`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stumpwise


@pytest.fixture
def loans(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)).round(2), columns=["Debt", "income"])
    table = table.assign(town=rng.choice(["Lund", "Oslo", "Turku"], 400), id=np.arange(400))
    table["risk"] = table["Debt"] - table["income"] + np.sin(4 * table["Debt"])
    table["risk"] += rng.normal(size=400)
    table["outcome"] = np.where(table["risk"] > 1, "bad", "good")
    table.to_csv("loans.csv", index=False)
    return table


def steps(answer, table, column):
    grid = np.linspace(-3, 3, 40)
    rows = table.iloc[np.arange(30).repeat(len(grid))].assign(**{column: np.tile(grid, 30)})
    return np.diff(answer(rows).reshape(30, -1))


@pytest.mark.parametrize(
    ("words", "positive"),
    [
        (("--increasing", "debt", "--decreasing", 2), "bad"),
        (("--positive", "good", "--decreasing", "debt", "--increasing", "income"), "good"),
    ],
)
def test_directions_are_towards_the_positive_class(fit, loans, words, positive):
    said = fit("loans.csv", "--drop", "risk", *words).err
    assert f"The probability of {positive!r} never falls as" in said
    model = stumpwise.load("model.json")
    for column, sign in (("Debt", 1), ("income", -1)):
        risks = sign * steps(lambda rows: model.predict_proba(rows)[:, 0], loans, column)
        assert risks.min() > -1e-12
        assert risks.max() > 0.01


def test_a_tuned_regression_keeps_to_a_list_of_columns(run, loans):
    pytest.importorskip("matplotlib")
    words = ("--target", "risk", "--drop", "outcome", "--increasing", "Debt,income")
    run("fit", "loans.csv", *words, "-o", "model.json", "--report", "report.html")
    model = stumpwise.load("model.json")
    assert min(steps(model.predict, loans, name).min() for name in ("Debt", "income")) > -1e-12
    assert "monotonic_cst" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--increasing", "town"), "--increasing 'town': that column holds categories"),
        (("--decreasing", "incme"), "Did you mean 'income'?"),
        (("--increasing", "id"), "--use keeps it"),
        (("--increasing", "outcome"), "does not learn from that column"),
        (("--increasing", "debt", "--decreasing", "Debt"), "given to both"),
        (("--target", "town", "--decreasing", "debt"), "--decreasing needs a target of numbers"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(refused, loans, words, message):
    assert message in refused("fit", "loans.csv", *words)


def test_libsvm_has_no_columns_to_name(refused):
    Path("rows.libsvm").write_text("1 1:2 2:1\n0 1:1\n" * 10, encoding="utf-8")
    assert "have no names" in refused("fit", "rows.libsvm", "--increasing", 1)
