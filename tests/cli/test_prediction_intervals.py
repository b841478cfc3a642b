"""`fit --interval`, and what the other commands then add."""

import numpy as np
import pandas as pd
import pytest

import stumpwise


@pytest.fixture
def rows(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(1500).round(3), "z": rng.random(1500).round(3)})
    table["y"] = (4 * table["x"] + table["z"] * rng.normal(size=1500)).round(3)
    table.to_csv("data.csv", index=False)
    return table


def test_the_bounds_are_written_and_scored(run, rows):
    said = run("fit", "data.csv", "--interval", 0.8, "--effort", "quick", "-o", "model.json").out
    assert "rows inside the 80% range" in said
    run("predict", "model.json", "data.csv", "-o", "out.csv")
    written = pd.read_csv("out.csv")
    assert list(written) == ["prediction", "lower", "upper"]
    bounds = stumpwise.load("model.json").predict_interval(rows)
    assert written[["lower", "upper"]].to_numpy() == pytest.approx(bounds)
    scores = run("evaluate", "model.json", "data.csv", "--json").json
    assert scores["coverage"] == pytest.approx(rows["y"].between(*bounds.T).mean())
    assert scores["width"] == pytest.approx(np.ptp(bounds, axis=1).mean())


def test_it_needs_a_share_and_numbers(run, refused, rows):
    assert "between 0 and 1" in refused("fit", "data.csv", "--interval", 90)
    rows.assign(y=np.where(rows["y"] > 2, "high", "low")).to_csv("data.csv", index=False)
    said = run("fit", "data.csv", "--interval", 0.9, status=2).err
    assert "--interval does not apply to classification" in said
