"""What `monotonic_cst` and `interaction_cst` gain and cost, where the true effects obey them."""

import time
from typing import Any

import numpy as np
from scipy.special import expit

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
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
    return X, signal + generator.normal(size=len(X)), signal


def _measure(variant: str, n_rows: int, seed: int, **parameters: Any) -> tuple[float, float]:
    """The log loss or squared error to expect on new rows, and the processor time of the fit."""
    classifying = VARIANTS[variant].task is Task.CLASSIFICATION
    X, y, truth = _table(n_rows, seed, classifying)
    shift = 10 * (variant == "poisson")
    model: Any = (
        AdaBoostClassifier(algorithm=variant) if classifying else AdaBoostRegressor(loss=variant)
    )
    model.set_params(random_state=seed, n_jobs=1, **parameters)
    start = time.process_time()
    model.fit(X[:n_rows], y[:n_rows] + shift)
    seconds, truth = time.process_time() - start, truth[n_rows:]
    if not classifying:
        return 1 + np.mean((model.predict(X[n_rows:]) - shift - truth) ** 2), seconds
    chances = model.predict_proba(X[n_rows:])
    return -np.mean(truth * np.log(chances[:, 1]) + (1 - truth) * np.log(chances[:, 0])), seconds


def run(quick: bool) -> None:
    print("Constrained / free, on one thread. Targets: at most 1.00 for loss, and 1.3 for time.")
    print(
        f"{'':<25} {'rows':>7} {'monotone loss':>14} {'time':>6} {'pairwise loss':>14} {'time':>6}"
    )
    kinds = [{}, {"monotonic_cst": _DIRECTIONS}, {"interaction_cst": "pairwise"}]
    variants = ["samme", "real", "logit", "linear", "least_squares"] if quick else list(VARIANTS)
    for variant in variants:
        for name, shape in _SHAPES.items():
            for n_rows in [2000] if quick else [2000, 20_000]:
                runs = np.array(
                    [
                        [_measure(variant, n_rows, seed, **shape, **kind) for kind in kinds]
                        for seed in range(3)
                    ]
                )
                losses, times = runs[:, :, 0].mean(axis=0), runs[:, :, 1].min(axis=0)
                shown = (
                    f"{losses[k] / losses[0]:14.3f} {times[k] / times[0]:6.2f}" for k in (1, 2)
                )
                print(f"{variant:<15} {name:<9} {n_rows:7,}", *shown, flush=True)
