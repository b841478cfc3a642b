from pathlib import Path

import numpy as np
import pytest
from cards import applicants, sums_from_csv
from scipy import special

import stumpwise


@pytest.fixture
def loans(run):
    X, score = applicants(500)
    rows = X.rename(columns={"region": "<i>region"})
    rows.assign(repaid=np.where(score > -1, "yes", "no")).to_csv("loans.csv", index=False)
    return rows


def test_the_card_is_printed_reported_and_exported_for_the_positive_class(run, loans):
    words = "--max-steps", 4, "--decreasing", "income", "--report", "card.html"
    said = run("fit", "loans.csv", "--scorecard", "-o", "model.json", *words).out
    assert "The sum is the log odds of repaid = no." in said
    run("export", "model.json", "-o", "card.csv")
    chances = [
        float(row["probability_no"])
        for row in run("predict", "model.json", "loans.csv", "--proba").rows
    ]
    assert special.expit(sums_from_csv("card.csv", loans[:40])) == pytest.approx(chances[:40], 1e-4)
    page = Path("card.html").read_text(encoding="utf-8")
    assert "The scorecard</h2>" in page
    assert "&lt;i&gt;region" in page
    assert "<i>" not in page


@pytest.mark.parametrize("words", [("--rounds", 5), ("--effort", "quick")])
def test_settings_that_a_card_has_no_use_for_are_refused(refused, loans, words):
    assert f"{words[0]} does not apply to --scorecard" in refused(
        "fit", "loans.csv", "--max-steps", 4, *words
    )


def test_pairs_can_be_left_out_and_deep_trees_have_no_card(run, refused, loans):
    for n_pairs in (0, 1):
        run("fit", "loans.csv", "--pairs", n_pairs, "-o", "model.json")
        terms = stumpwise.load("model.json").scorecard().terms
        assert sum(len(names) == 2 for names in terms) == n_pairs
    run("fit", "loans.csv", "--rounds", 5, "--max-depth", 6, "-o", "model.json")
    assert "more. Fit with --scorecard" in refused("export", "model.json", "-o", "card.csv")
