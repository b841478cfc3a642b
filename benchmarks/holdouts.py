"""Whether the score that `stumpwise fit` prints, and its interval, hold on new rows."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from stumpwise.analysis.parts import LocalRows
from stumpwise.analysis.request import Request
from stumpwise.analysis.roles import Roles
from stumpwise.analysis.training_data import read_training_data
from stumpwise.analysis.workflow import Outcome, fit_and_score
from stumpwise.tables import ReadOptions

_N_FILES, _N_DRIFTING_FILES, _N_RESAMPLES, _NEW_ROWS = 40, 10, 500, 30_000
_SETTINGS = {
    "n_estimators": 30,
    "max_depth": 3,
    "learning_rate": 0.5,
    "min_samples_leaf": 5,
    "subsample": 1.0,
    "max_features": 1.0,
}


def _table(rng: np.random.Generator, n_rows: int, visits: int, classes: bool) -> pd.DataFrame:
    """Each customer has about `visits` rows, two traits, and a leaning that no column shows."""
    n_customers = n_rows // visits
    who = np.arange(n_rows) if visits == 1 else rng.integers(n_customers, size=n_rows)
    age, income, leaning = rng.normal(size=(3, n_customers))[:, who]
    basket = rng.normal(size=n_rows)
    y = age + np.abs(income) + basket / 2 + leaning + rng.normal(size=n_rows) / 3
    columns = {"customer_id": who, "age": age, "income": income, "basket": basket}
    return pd.DataFrame(columns | {"y": 1 * (y > 1) if classes else y})


def _drifting(rng: np.random.Generator, n_rows: int, drift: str, classes: bool) -> pd.DataFrame:
    """The target turns from one column to the other, or its level rises, or wanders."""
    u, v, noise, steps = rng.normal(size=(4, n_rows))
    angle = np.linspace(0, 2, n_rows) * (drift == "turns")
    levels = {"turns": 0, "rises": np.linspace(0, 6, n_rows), "wanders": steps.cumsum() / 4}
    y = np.cos(angle) * u + np.sin(angle) * v + levels[drift] + noise / 3
    days = pd.date_range("2020-01-01", periods=n_rows)
    return pd.DataFrame(
        {"day": days, "u": u, "v": v, "y": 1 * (y > np.median(y)) if classes else y}
    )


def _fit(table: pd.DataFrame, at_random: bool = False, brief: bool = True) -> Outcome[LocalRows]:
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "data.csv"), index=False)
        rows = read_training_data(str(path), ReadOptions(), Roles(at_random=at_random))
    variant = {"algorithm": "gentle"} if rows.task == "classification" else {"loss": "linear"}
    request = Request(_SETTINGS | variant if brief else {}).checked(rows.task, rows.class_sizes())
    return fit_and_score(LocalRows(rows), None, request, rows.remembered())


def _main_score(y: Any, predicted: Any) -> float:
    """The error, or R²."""
    if y.dtype.kind != "f":
        return float(np.mean(y != predicted))
    return float(1 - np.mean((y - predicted) ** 2) / y.var())


def _true_score(fit: Outcome[LocalRows], new: pd.DataFrame) -> float:
    return _main_score(new["y"].to_numpy(), fit.model.predict(new))


def _bootstrap_width(fit: Outcome[LocalRows], rng: np.random.Generator) -> float:
    """Over the held-out groups, or rows."""
    rows = fit.scored_rows.rows
    predicted, keys = fit.scored_model.predict(rows.X), rows.group_keys()
    members = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    scores = []
    for drawn in rng.integers(len(members), size=(_N_RESAMPLES, len(members))):
        picks = np.concatenate([members[unit] for unit in drawn])
        scores.append(_main_score(rows.y[picks], predicted[picks]))
    return float(np.ptp(np.quantile(scores, [0.025, 0.975])))


def _coverage(n_rows: int, visits: int, classes: bool) -> str:
    n_held, widths = 0, []
    for seed in range(_N_FILES):
        rng = np.random.default_rng(seed)
        fit = _fit(_table(rng, n_rows, visits, classes))
        low, high = fit.scores.interval
        n_held += low <= _true_score(fit, _table(rng, _NEW_ROWS, visits, classes)) <= high
        widths.append((high - low) / _bootstrap_width(fit, rng))
    verdict = "met" if n_held >= 34 and np.mean(widths) <= 1.5 else "MISSED"
    return f"{n_held:5}  {np.mean(widths):10.2f}  {max(widths):6.2f}  {verdict}"


def _drift(drift: str, classes: bool) -> str:
    misses = []
    for seed in range(_N_DRIFTING_FILES):
        table = _drifting(np.random.default_rng(seed), 5000, drift, classes)
        fits = [_fit(table[:4000], at_random, brief=False) for at_random in (False, True)]
        misses.append([abs(f.scores.scores[0].model - _true_score(f, table[4000:])) for f in fits])
    n_nearer, (ours, theirs) = sum(a < b for a, b in misses), np.median(misses, axis=0)
    return f"{n_nearer:6}  {ours:11.3f}  {theirs:9.3f}  {'met' if n_nearer >= 8 else 'MISSED'}"


def run(quick: bool) -> None:
    print(f"Of {_N_FILES} files, how many 95% intervals hold the score on {_NEW_ROWS:,} new rows,")
    print("and their width over a bootstrap's; target: 34 or more, and 1.5 or less")
    print(" rows  customers  score   held  mean width  widest  target")
    for n_rows, visits in [(1000, 1), (1000, 5)] + [(200, 1), (400, 8)] * (not quick):
        for classes in (True, False):
            name = "error" if classes else "R²"
            print(
                f"{n_rows:5}  {n_rows // visits:9}  {name:5}  {_coverage(n_rows, visits, classes)}"
            )
    print(f"Of {_N_DRIFTING_FILES} files that drift, in how many the printed score is nearer to")
    print("the later rows' than a random split's is; target: 8 or more")
    print("drift    score  nearer  median miss  at random  target")
    # Classes cut from a level that moves on would end as one class.
    for drift, classes in [("turns", True), ("turns", False), ("rises", False), ("wanders", False)]:
        print(f"{drift:7}  {'error' if classes else 'R²':5}  {_drift(drift, classes)}")
