"""What each of calibration's constants buys: the log loss and the time at a quarter of it, and at
four times. The cases are the calibration benchmark's, deep trees, and the suite's tune half.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks import calibration, suite
from benchmarks.calibration import NEW_ROWS, Case
from stumpwise.estimators import fitting
from stumpwise.training.calibration import twins

_CONSTANTS = [
    name for name in vars(twins) if name.startswith(("HARMLESS_", "COMPLEXITY_", "LEAST_"))
]


def _cases(quick: bool) -> Iterator[Case]:
    sizes = [2000] if quick else [2000, 30_000]
    yield from chain(calibration.even_cases(sizes, ["SAMME"]), calibration.rare_cases(sizes))
    if quick:
        return
    for n_rows, depth in product([8000, 30_000], [6, 10]):
        rows = make_classification(n_rows + NEW_ROWS, n_informative=8, flip_y=0.1, random_state=7)
        yield Case(f"depth {depth}", *rows, n_rows, {"max_depth": depth})
    rows = make_classification(100_000 + NEW_ROWS, n_informative=6, flip_y=0.1, random_state=7)
    yield Case("few rounds", *rows, 100_000, {"max_depth": 12, "n_estimators": 10})
    for name in suite.tables("tune").query("task != 'regression'").index:
        trial = suite.trial(name)
        rows = pd.concat([trial.X, trial.X_test]), np.append(trial.y, trial.y_test)
        for depth in (1, 6):
            yield Case(name, *rows, len(trial.y), {"max_depth": depth})


def _try_each(case: Case, changes: list[dict[str, float]]) -> list[tuple[float, float]]:
    """One model, calibrated under each change: the log loss, and the seconds that it took."""
    with patch.object(fitting, "calibrate", wraps=twins.calibrate) as watched:
        fitted = case.fit()
    outcomes = []
    for change in changes:
        with patch.dict(vars(twins), change):
            start = time.process_time()
            history = twins.calibrate(*watched.call_args.args).history
            seconds = time.process_time() - start
        fitted.model_ = replace(fitted.model_, history=history)
        outcomes.append((case.loss(fitted) + 0.01, seconds))
    return outcomes


def run(quick: bool) -> None:
    changes = [{name: getattr(twins, name) * times} for name in _CONSTANTS for times in (0.25, 4)]
    outcomes = np.array([_try_each(case, [{}, *changes]) for case in _cases(quick)])
    ratios = outcomes[:, 1:] / outcomes[:, :1]
    print(f"{len(outcomes)} cases, as ratios to the constants in use. Loss is log loss + 0.01.")
    print(f"{'':20}     value  mean loss  worst loss  calibration's time")
    for change, (losses, times) in zip(changes, ratios.transpose(1, 2, 0), strict=True):
        ((name, value),) = change.items()
        loss, seconds = np.exp(np.log([losses, times]).mean(axis=1))
        print(f"{name:20}  {value:8.4g}  {loss:9.4f}  {losses.max():10.3f}  {seconds:18.2f}")
