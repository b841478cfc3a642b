"""What `monotonic_cst` gains where the true effects are monotone, and what constraints cost."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone, is_classifier

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostClassifierCV,
    AdaBoostRegressor,
    AdaBoostRegressorCV,
)
from stumpwise.data.task import Task
from stumpwise.training.variants import VARIANTS

_DIRECTIONS = [1, -1, 1, 1, -1, 0, 0, 0, 0, 0]
_N_NEW = 10_000
_SHAPES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "depth 3": {"max_depth": 3, "n_estimators": 200, "learning_rate": 0.1},
    "depth 6": {"max_depth": 6, "n_estimators": 100, "learning_rate": 0.1},
}


def _table(n_rows: int, seed: int, classifying: bool) -> tuple[np.ndarray, ...]:
    """Five monotone columns, two of them a pair; a wavy one; and four of noise."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows + _N_NEW, 10))
    signal = X[:, 0] - np.tanh(2 * X[:, 1]) + 4 * expit(X[:, 2]) * expit(X[:, 3]) - (X[:, 4] > 0.5)
    signal += 0.7 * np.sin(2 * X[:, 5]) - 0.7
    if classifying:
        return X, generator.random(len(X)) < expit(signal), expit(signal)
    signal += 10  # Poisson takes no negative target
    return X, signal + generator.normal(size=len(X)), signal


def _measure(
    unfitted: Any, constraint: dict[str, Any], n_rows: int, seed: int
) -> tuple[float, float]:
    """The log loss or squared error to expect on new rows, and the processor time of the fit."""
    X, y, truth = _table(n_rows, seed, is_classifier(unfitted))
    given = {"fixed": constraint} if hasattr(unfitted, "fixed") else constraint
    model = clone(unfitted).set_params(random_state=seed, n_jobs=1, **given)
    start = time.process_time()
    model.fit(X[:n_rows], y[:n_rows])
    seconds, truth = time.process_time() - start, truth[n_rows:]
    if not is_classifier(model):
        return 1 + np.mean((model.predict(X[n_rows:]) - truth) ** 2), seconds
    chances = model.predict_proba(X[n_rows:])
    return -np.mean(truth * np.log(chances[:, 1]) + (1 - truth) * np.log(chances[:, 0])), seconds


def _models() -> Iterator[tuple[str, Any]]:
    yield "AdaBoostClassifierCV", AdaBoostClassifierCV()
    yield "AdaBoostRegressorCV", AdaBoostRegressorCV()
    for name, variant in VARIANTS.items():
        for title, shape in _SHAPES.items():
            if variant.task is Task.CLASSIFICATION:
                yield f"{name}, {title}", AdaBoostClassifier(algorithm=name, **shape)
            else:
                yield f"{name}, {title}", AdaBoostRegressor(loss=name, **shape)


def run(quick: bool) -> None:
    print("Monotone / free, on one thread. Targets: at most 1.00 for loss, and 1.3 for time.")
    print(f"{'':<25} {'rows':>7} {'loss':>6} {'time':>6} {'pairwise: time':>15}")
    constraints = [{}, {"monotonic_cst": _DIRECTIONS}, {"interaction_cst": "pairwise"}]
    for n_rows in [2000] if quick else [2000, 20_000]:
        for name, model in _models():
            _measure(model, constraints[1], n_rows, 0)  # loads the kernels
            runs = np.array(
                [[_measure(model, each, n_rows, seed) for each in constraints] for seed in range(3)]
            )
            losses, times = runs.mean(axis=0).T  # a search's length differs from seed to seed
            losses, times = losses / losses[0], times / times[0]
            shown = f"{losses[1]:6.3f} {times[1]:6.2f} {times[2]:15.2f}"
            print(f"{name:<25} {n_rows:7,} {shown}", flush=True)
