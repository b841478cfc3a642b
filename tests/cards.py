"""Rows for scorecards, and a reader of an exported card that shares no code with the library."""

import csv
import json

import numpy as np
import pandas as pd


def applicants(n_rows=400, seed=0):
    """Numbers, categories and dates, with gaps; and a score in which two columns interact."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": generator.lognormal(10, 0.5, n_rows),
            "age": generator.integers(18, 70, n_rows),
            "region": generator.choice(["north", "south", "=east", 'w,"est', "isles"], n_rows),
            "since": pd.Timestamp("2020")
            + pd.to_timedelta(generator.integers(0, 900, n_rows), "D"),
        }
    )
    score = np.log(X.income) * 2 - 20 + (X.region == "south") - (X.since > "2021-03-01") * 1.0
    score += 3 * (X.age > 40) * X.region.isin(["north", "isles"]) - 0.5
    X.loc[::9, "income"], X.loc[::11, "region"] = np.nan, None
    return X, (score + generator.normal(0, 0.3, n_rows)).to_numpy()


def sums_from_csv(path, X, points="points"):
    with open(path, encoding="utf-8", newline="") as file:
        steps = list(csv.DictReader(file))

    def holds(step, row, n):
        if not step["column" + n]:
            return True
        value, column = row[step["column" + n]], (step["term"], step["column" + n])
        value = value.timestamp() if isinstance(value, pd.Timestamp) else value
        if value in json.loads(step["as_missing" + n] or "[]"):
            value = None
        if pd.isna(value) or (isinstance(value, str) and value not in listed.get(column, ())):
            return step["missing" + n] == "true"
        if isinstance(value, str):
            return value in json.loads(step["categories" + n] or "[]")
        above, up_to = float(step["above" + n] or "-inf"), float(step["up_to" + n] or "inf")
        return step["present" + n] == "true" and above < value <= up_to

    listed = {}
    for step in steps:
        for n in ("", "_2"):
            labels = json.loads(step["categories" + n] or "[]")
            listed.setdefault((step["term"], step["column" + n]), set()).update(labels)
    return [
        sum(float(s[points]) for s in steps if holds(s, row, "") and holds(s, row, "_2"))
        for row in X.to_dict("records")
    ]
