"""Each job's processor time and peak memory at ten times the rows, columns, classes or categories.

A job may grow tenfold, and a little more where it sorts or its model grows too. Memory is what
Python's tracer sees in a second run, which leaves out Arrow's. The commands run in this process.
"""

import io
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import stumpwise
from benchmarks.problems import synthetic
from benchmarks.timing import seconds
from stumpwise.cli import main

USUAL = {"rows": 10_000, "columns": 10, "classes": 3, "categories": 100}
_MOST_GROWTH = 15
_BRIEF = ("--rounds", 30, "--max-depth", 3, "--learning-rate", 0.3, "--algorithm", "real")


def _table(rows: int, columns: int, classes: int, categories: int) -> tuple[pd.DataFrame, Any]:
    problem, generator = synthetic(rows, columns, classes), np.random.default_rng(0)
    X = pd.DataFrame(problem.X).add_prefix("x")
    for name in ("x0", "x2"):
        levels = generator.permutation(categories)[pd.qcut(X[name], categories, labels=False)]
        X[name] = [f"level {level}" for level in levels]
    return X, problem.y


def command(*words: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as notes:
        if main([str(word) for word in words]):
            raise RuntimeError(notes.getvalue())


def _jobs(shape: dict[str, int]) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The searches get a tenth of the rows. The other jobs' models have a fixed number of trees."""
    (X, y), numbers = _table(**shape), _table(**shape | {"classes": 0})[1]
    alone, few = {"n_jobs": 1, "random_state": 0}, slice(len(X) // 10)
    yield "self-tuning fit", partial(stumpwise.AdaBoostClassifierCV(**alone).fit, X[few], y[few])
    yield "scorecard fit", partial(stumpwise.ScorecardClassifier(**alone).fit, X[few], y[few])
    ranged = stumpwise.AdaBoostRegressorCV(effort="quick", interval=0.9, **alone)
    yield "interval fit", partial(ranged.fit, X[few], numbers[few])
    yield "predict_interval", partial(ranged.predict_interval, X)
    ruled = stumpwise.AdaBoostRegressor(monotonic_cst={"x3": -1}, interaction_cst="pairwise")
    yield "constrained fit", partial(ruled.set_params(loss="huber", **alone).fit, X, numbers)
    yield "scorecard()", lambda: ruled.scorecard().to_table()

    model = stumpwise.AdaBoostClassifier(algorithm="real", max_depth=3, **alone).fit(X, y)
    yield "predict_proba", partial(model.predict_proba, X)
    yield "explain", partial(model.explain, X)
    yield "save", partial(model.save, "model.json")
    yield "load", partial(stumpwise.load, "model.json")
    yield "to_c", model.to_c
    yield "to_sql", partial(model.to_sql, "rows")
    yield "to_onnx", model.to_onnx

    days = pd.Timestamp("2020") + pd.to_timedelta(np.arange(len(X)), "h")
    X.assign(day=days, customer=np.arange(len(X)) // 5, y=y).to_csv("data.csv", index=False)
    run = partial(partial, command)
    fit = ("fit", "data.csv", "--task", "classification", *_BRIEF, "--threads", 1)
    yield "fit --group", run(*fit, "--group", "customer")
    yield "fit --time", run(*fit, "--time", "day")
    on_file = ("model.json", "data.csv", "--threads", 1)
    yield "evaluate", run("evaluate", *on_file, "--target", "y")
    yield "predict --reasons", run("predict", *on_file, "--proba", "--reasons", 3, "-o", "out.csv")


def _measured(shape: dict[str, int]) -> dict[str, tuple[float, int]]:
    found = {}
    for name, job in _jobs(shape):
        tracemalloc.start()
        job()  # which also loads the kernels
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        found[name] = seconds(job, 1 if "fit" in name else 3, clock=time.process_time), peak
    return found


def run(quick: bool) -> None:
    varied = list(USUAL)[: 2 if quick else None]
    with TemporaryDirectory() as folder, chdir(folder):
        for _, job in _jobs(USUAL | {"rows": 1000}):  # imports and compiles
            job()
        usual = _measured(USUAL)
        larger = [_measured(USUAL | {name: 10 * USUAL[name]}) for name in varied]
    print(", ".join(f"{size:,} {name}" for name, size in USUAL.items()), "on one thread.")
    print(f"Growth of time and memory with ten times as many; target: at most {_MOST_GROWTH}x")
    print(f"{'':18}{'ms':>8}{'MB':>6}", *(f"{name:>13}" for name in varied))
    for name, (took, peak) in usual.items():
        ratios = np.array([each[name] for each in larger]) / (took, peak)
        shown = (f"{longer:6.1f}x{more:5.1f}x" for longer, more in ratios)
        met = "met" if ratios.max() <= _MOST_GROWTH else "MISSED"
        print(f"{name:18}{took * 1e3:8.1f}{peak / 2**20:6.1f}", *shown, met)
