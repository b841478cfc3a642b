"""The additive losses, from the command line to the report."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_pinball_score, mean_pinball_loss, r2_score

import stumpwise

QUICK = ("--rounds", 30, "--max-depth", 2, "--learning-rate", 0.2, "--min-samples-leaf", 20)
QUICK += ("--subsample", 1, "--max-features", 1, "-o", "model.json")


@pytest.fixture
def rows(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(1500).round(2), "z": rng.random(1500).round(2)})
    table["y"] = (4 * table["x"] * rng.exponential(size=1500)).round(3)
    table.to_csv("data.csv", index=False)
    return table


def test_a_quantile_is_scored_as_one(run, rows):
    pytest.importorskip("matplotlib")
    said = run("fit", "data.csv", *QUICK, "--quantile", 0.9, "--report", "report.html").out
    assert "It beats the baseline" in said
    assert "pinball loss at 0.9" in Path("report.html").read_text(encoding="utf-8")
    pair = rows["y"], stumpwise.load("model.json").predict(rows)
    scores = run("evaluate", "model.json", "data.csv", "--json").json
    assert scores["covered"] == pytest.approx(0.9, abs=0.02)
    assert scores["pinball"] == pytest.approx(mean_pinball_loss(*pair, alpha=0.9))
    assert scores["d2"] == pytest.approx(d2_pinball_score(*pair, alpha=0.9), abs=1e-4)
    assert scores["r2"] == pytest.approx(r2_score(*pair))
    assert scores["r2"] < 0


def test_poisson_keeps_the_total_and_refuses_a_negative_count(run, rows):
    run("fit", "data.csv", *QUICK, "--loss", "Poisson")
    total = stumpwise.load("model.json").predict(rows).sum()
    assert total == pytest.approx(rows["y"].sum(), rel=0.02)
    rows.assign(y=rows["y"] - 1).to_csv("data.csv", index=False)
    assert "a target is -" in run("fit", "data.csv", *QUICK, "--loss", "poisson", status=2).err


def test_mistakes_name_the_choices(run, refused, rows):
    assert "least_squares" in refused("fit", "data.csv", "--loss", "l2")
    both = run("fit", "data.csv", "--loss", "huber", "--quantile", 0.9, status=2)
    assert "--quantile does not apply to --loss huber" in both.err


def test_a_loss_for_numbers_makes_small_counts_a_quantity(run):
    Path("counts.csv").write_text(
        "x,claims\n" + "".join(f"{n % 7},{n % 7 // 2}\n" for n in range(60))
    )
    assert run("fit", "counts.csv", "--rounds", 5, "--json").json["task"] == "classification"
    poisson = run("fit", "counts.csv", "--rounds", 5, "--loss", "poisson", "--json").json
    assert poisson["task"] == "regression"
