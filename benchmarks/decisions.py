"""The cost of `with_costs` on imbalanced tables, beside a threshold tuned by cross-validation."""

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks import suite
from stumpwise import AdaBoostClassifier

_IMBALANCED = 0.3  # the rarer class has at most this share of the rows


def _mean_cost(y: np.ndarray, predicted: np.ndarray, costs: np.ndarray) -> float:
    return float(costs[y, predicted].mean())


def _costs_of(trial: suite.Trial, miss: float) -> list[float]:
    """Where a missed row of the rarer class costs `miss`, and a false alarm 1."""
    costs = 1.0 - np.eye(2)
    costs[np.bincount(trial.y).argmin()] *= miss
    plain = AdaBoostClassifier(algorithm="gentle", learning_rate=0.3, n_estimators=100)
    scoring = make_scorer(_mean_cost, greater_is_better=False, costs=costs)
    tuned = TunedThresholdClassifierCV(plain, scoring=scoring).fit(trial.X, trial.y)
    models = tuned.estimator_, tuned.estimator_.with_costs(costs), tuned
    return [_mean_cost(trial.y_test, model.predict(trial.X_test), costs) for model in models]


def run(quick: bool) -> None:
    n_splits, ratios = 1 if quick else 5, []
    print(f"Mean cost of a new row over {n_splits} splits; target: at most 1.05 of the tuned one's")
    print("table              rarer  a miss  predict  with_costs   tuned  ratio  target")
    for name in suite.tables().query("task == 'binary'").index:
        trials = [suite.trial(name, seed) for seed in range(n_splits)]
        rate = np.bincount(trials[0].y).min() / len(trials[0].y)
        for miss in (5, 20) if rate <= _IMBALANCED else ():
            plain, ours, tuned = np.mean([_costs_of(trial, miss) for trial in trials], axis=0)
            ratios.append(ours / tuned)
            print(
                f"{name:17}  {rate:5.1%}  {miss:6}  {plain:7.4f}  {ours:10.4f}  {tuned:6.4f}  "
                f"{ratios[-1]:5.3f}  {'met' if ratios[-1] <= 1.05 else 'MISSED'}"
            )
    if ratios:
        print(f"Geometric mean of the ratios: {np.exp(np.log(ratios).mean()):.3f}")
