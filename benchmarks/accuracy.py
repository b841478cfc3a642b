"""The self-tuning estimators beside default CatBoost, ChimeraBoost and LightGBM.

Each figure is a geometric mean of ratios to CatBoost's, on the suite's "report" half. A quick run
takes one split and not two, and leaves out the largest tables and the standard splits.
Set STUMPWISE_CHART to a PNG file's name to draw the README's chart.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import stumpwise
from benchmarks import default_peers, problems, suite
from benchmarks.default_peers import Measured, cached, measure
from benchmarks.suite import Trial, geometric_mean
from benchmarks.timing import N_THREADS, seconds

STANDARD_TARGETS = {"letter": 0.025, "satimage": 0.088, "adult": 0.13}
_CHART_LABELS = {
    "stumpwise": "stumpwise",
    "quick": "stumpwise, quick",
    "chimeraboost": "ChimeraBoost",
    "lightgbm": "LightGBM",
    "sklearn": "scikit-learn's AdaBoost",
}
_CHART_TOP = 1.4  # a higher loss is drawn here, and named
_N_LARGEST = 6
_ROWS_TIMED = 2000


def tuned(regression: bool, **options: Any) -> Any:
    kind = stumpwise.AdaBoostRegressorCV if regression else stumpwise.AdaBoostClassifierCV
    return kind(**{"random_state": 0, "n_jobs": N_THREADS} | options)


def by_hand(regression: bool) -> Any:
    """The manual's good start."""
    trees = {"max_depth": 6, "splitter": "random", "max_features": 0.5, "min_samples_leaf": 3}
    run = {"learning_rate": 0.1, "n_estimators": 1000, "early_stopping": True, "random_state": 0}
    return _additive(regression).set_params(l2_regularization=3, **trees, **run)


def _additive(regression: bool) -> Any:
    if regression:
        return stumpwise.AdaBoostRegressor(loss="least_squares", n_jobs=N_THREADS)
    return stumpwise.AdaBoostClassifier(algorithm="logit", n_jobs=N_THREADS)


def load_kernels() -> None:
    for n_classes in (0, 2, 3):
        problem = problems.synthetic(3000, 8, n_classes)
        X = pd.DataFrame(problem.X).astype({3: "category"})
        for effort in ("full", "quick"):
            tuned(problem.regression, effort=effort).fit(X, problem.y + 99 * (problem.y > 4))
        by_hand(problem.regression).fit(X, problem.y)


def compare(
    trials: Sequence[Trial], peers: Sequence[Callable[[Trial, int], Measured]]
) -> pd.DataFrame:
    rows = []
    for trial in trials:
        reference, default = (
            cached(default_peers.catboost, trial, N_THREADS),
            tuned(trial.regression),
        )
        results = {
            "stumpwise": measure(default, trial),
            "quick": measure(tuned(trial.regression, effort="quick"), trial),
            **({"by hand": measure(by_hand(trial.regression), trial)} if peers else {}),
            **{peer.__name__: cached(peer, trial, N_THREADS) for peer in peers},
        }
        ratios = {name: np.divide(result, reference) for name, result in results.items()}
        rows += [(name, trial.name, trial.task, *each) for name, each in ratios.items()]
        shown = "".join(f"  {name} {loss:.3f} {time:5.2f}" for name, (loss, time) in ratios.items())
        size = f"{len(default):>5} trees {_megabytes(default):4.1f} MB"
        print(f"{trial.name:<17} CatBoost {reference.seconds:6.1f} s{shown} {size}", flush=True)
    table = pd.DataFrame(rows, columns=["library", "table", "task", "loss", "time"])
    summary = table.groupby("library", sort=False)[["loss", "time"]].agg(geometric_mean)
    by_task = table.pivot_table("loss", "library", "task", geometric_mean)
    worst = table.pivot_table("loss", "library", "table", geometric_mean).max(axis=1)
    print(summary.join(by_task).assign(worst=worst).round(3))
    return summary


def time_prediction(trials: Sequence[Trial]) -> None:
    ratios = {}
    for trial in (each for each in trials if each.task != "multiclass"):
        plain = _additive(trial.regression).set_params(max_depth=6, max_bins=255)
        plain.set_params(n_estimators=4000, learning_rate=0.02, early_stopping=False)
        X = trial.X_test[:_ROWS_TIMED]
        fitted = (each.fit(trial.X, trial.y) for each in (tuned(trial.regression), plain))
        ours, limit = (seconds(lambda each=each, X=X: each.predict(X), 3) for each in fitted)
        ratios[trial.name] = ours / limit
    slowest = max(ratios, key=ratios.get)
    print(f"Prediction against 4,000 depth-6 trees: at most {ratios[slowest]:.2f}x, on {slowest}")


def standard_splits() -> None:
    for problem in problems.real(*STANDARD_TARGETS):
        models = (tuned(False, random_state=seed).fit(problem.X, problem.y) for seed in range(3))
        error = np.mean([problem.error(model.predict(problem.X_test)) for model in models])
        print(f"{problem.name:<10} error {error:.2%}  target: {STANDARD_TARGETS[problem.name]:.1%}")


def rare_counts() -> None:
    generator = np.random.default_rng(0)
    X = generator.standard_normal((200_000, 8))
    rates = np.exp(0.6 * X[:, 0] - 0.4 * np.abs(X[:, 1]))
    y = generator.poisson(0.1 * rates / rates.mean())
    total = tuned(True).fit(X[:100_000], y[:100_000]).predict(X[100_000:]).sum()
    print(f"Counts with a mean of 0.1: {total / y[100_000:].sum():.3f} of the new rows' total")


def _megabytes(fitted: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(path := Path(folder, "model.json"))
        return path.stat().st_size / 1e6


def _draw(summary: pd.DataFrame, n_tables: int, path: str) -> None:
    from matplotlib.figure import Figure

    points = {label: summary.loc[name] for name, label in _CHART_LABELS.items()}
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, (loss, time) in (points | {"CatBoost": (1, 1)}).items():
        colour = "#0072b2" if "stumpwise" in label else "#666666"
        if loss > _CHART_TOP:
            label, loss, marker = f"{label}: {loss:.1f}", _CHART_TOP, "^"
        else:
            marker = "o"
        axes.plot(time, loss, marker, color=colour)
        place = (0, -13) if "stumpwise" in label else (0, 6)
        axes.annotate(label, (time, loss), place, textcoords="offset points", ha="center", c=colour)
    axes.axhline(1, color="#dddddd", zorder=0)
    axes.set(xscale="log", title=f"Defaults on {n_tables} real tables, two threads")
    axes.set(xlabel="time to fit, against CatBoost's", ylabel="loss, against CatBoost's")
    axes.margins(0.12)
    axes.set_xticks([0.03, 0.1, 0.3, 1], ["0.03", "0.1", "0.3", "1"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def run(quick: bool) -> None:
    names = list(suite.tables("report").index)
    if not names:
        return
    load_kernels()
    print("Loss and time. Targets: 0.97 and 0.5, no task over 0.99 and no table over 1.08;")
    print("quick 1.01 and 0.15; no file over 25 MB.")
    trials = [suite.trial(name, seed) for seed in range(1 if quick else 2) for name in names]
    peers = [default_peers.chimeraboost, default_peers.lightgbm, default_peers.sklearn]
    summary = compare(trials, peers)
    if path := os.environ.get("STUMPWISE_CHART"):
        _draw(summary, len(names), path)
    if quick:
        return
    time_prediction(trials[: len(names)])
    rare_counts()
    standard_splits()
    print("The largest tables, whole. Targets: 0.99 and 0.5.")
    largest = suite.tables()["rows"].nlargest(_N_LARGEST).index
    compare([suite.trial(name, most_rows=None) for name in largest], [])
