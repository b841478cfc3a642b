"""The search's recipes and constants beside their rivals, on the suite's "tune" half.

Each line changes one thing, and gives the loss and the processor time of one thread, as geometric
means of ratios to default CatBoost's.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

from benchmarks import default_peers, suite
from benchmarks.accuracy import load_kernels, tuned
from stumpwise.estimators.tuned import folds, recipes, search
from stumpwise.training.tuning import members, proposals

Change = AbstractContextManager[Any]


def effort(name: str, **changes: Any) -> Change:
    return patch.dict(recipes.EFFORTS, {name: recipes.EFFORTS[name]._replace(**changes)})


def recipe(name: str, **changes: Any) -> Change:
    return patch.dict(recipes.RECIPES, {name: recipes.RECIPES[name] | changes})


def rivals(name: str) -> Iterator[tuple[str, Change]]:
    chosen = recipes.EFFORTS[name]
    yield "as it is", nullcontext()
    usual = ("thresholds", "smooth", "own columns", "deep", "small")
    lineups = {"for_classes": (*usual, "real"), "for_numbers": usual}
    for lineup, others in lineups.items():
        own = getattr(chosen, lineup)
        for other in others:
            toggled = tuple(n for n in (*own, other) if (n in own) != (n == other))
            yield (
                f"{lineup} {'-' if other in own else '+'}{other}",
                effort(name, **{lineup: toggled}),
            )
    for field in ("scout_rounds", "wanted_rounds", "most_rounds"):
        for value in (getattr(chosen, field) // 2, getattr(chosen, field) * 2):
            yield f"{field} {value}", effort(name, **{field: value})
    yield "smooth, all columns", recipe("smooth", max_features=None)
    yield "smooth, best splits", recipe("smooth", splitter="best")
    yield "real, depth 10", recipe("real", max_depth=10)
    yield "real, no L2", recipe("real", l2_regularization=None, min_samples_leaf=1)
    yield "real, half the rate", recipe("real", learning_rate=0.5)
    yield "no derived columns", patch.object(proposals, "MOST_KEPT", 0)
    yield "patience 1.5", patch.object(members, "PATIENCE", 1.5)
    yield "three folds", patch.object(folds, "N_FOLDS", 3)
    yield "two pilot folds", patch.object(search, "PILOT_ROWS", 2000)
    yield "no second fit", patch.object(recipes, "HURRIED_RATE", 1.0)
    yield "pilots always choose", patch.object(search, "CHOOSING_NATS", 0)
    yield "three survivors", patch.object(search, "MOST_SURVIVORS", 3)


def show(label: str, name: str, trials: list[suite.Trial]) -> None:
    losses, times = [], []
    for trial in trials:
        reference = default_peers.cached(default_peers.catboost, trial, 1)
        start = time.process_time()
        fitted = tuned(trial.regression, effort=name, n_jobs=1).fit(trial.X, trial.y)
        times.append((time.process_time() - start) / reference.seconds)
        losses.append(trial.loss(fitted) / reference.loss)
    loss, cost = suite.geometric_mean(losses), suite.geometric_mean(times)
    print(
        f"{name:<6} {label:<26} loss {loss:.3f}  worst {max(losses):.3f}  time {cost:.3f}",
        flush=True,
    )


def run(quick: bool) -> None:
    trials = [suite.trial(name) for name in suite.tables("tune").index]
    if not trials:
        return
    load_kernels()
    for name in recipes.EFFORTS:
        for label, change in list(rivals(name))[: 1 if quick else None]:
            with change:
                show(label, name, trials)
