"""One adapter for each library: `make(rounds, depth, regression)` gives something with `fit`
and `predict`. Settings other than those are each library's defaults."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import stumpwise
from benchmarks.problems import Problem
from benchmarks.timing import N_ROUNDS, N_THREADS, seconds, verdict


class Timing(NamedTuple):
    name: str
    seconds: float  # for all the rounds asked for, scaled up if fewer were run
    error: float
    rounds: int  # that were run

    def __str__(self) -> str:
        return f"{self.name} {self.seconds:.3f} s, error {self.error:.4f} at {self.rounds} rounds"


def ours(rounds: int, depth: int, regression: bool, **parameters: Any) -> Any:
    kind = stumpwise.AdaBoostRegressor if regression else stumpwise.AdaBoostClassifier
    return kind(
        n_estimators=rounds, max_depth=depth, n_jobs=N_THREADS, random_state=0, **parameters
    )


def lightgbm(rounds: int, depth: int, regression: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if regression else LGBMClassifier)(
        n_estimators=rounds, max_depth=depth, num_leaves=2**depth, n_jobs=N_THREADS, verbose=-1
    )


def xgboost(rounds: int, depth: int, regression: bool) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBRegressor if regression else XGBClassifier)(
        n_estimators=rounds, max_depth=depth, n_jobs=N_THREADS, enable_categorical=True
    )


def catboost(rounds: int, depth: int, regression: bool) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    return (CatBoostRegressor if regression else CatBoostClassifier)(
        iterations=rounds,
        depth=depth,
        thread_count=N_THREADS,
        verbose=False,
        allow_writing_files=False,
    )


def sklearn_histogram(rounds: int, depth: int, regression: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier)(
        max_iter=rounds, max_depth=depth, max_leaf_nodes=None, early_stopping=False
    )


def sklearn_adaboost(rounds: int, depth: int, regression: bool, **tree: Any) -> Any:
    from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    learner = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(
        max_depth=depth, **tree
    )
    kind = AdaBoostRegressor if regression else AdaBoostClassifier
    return kind(learner, n_estimators=rounds, random_state=0)


class OpenCV:
    """Discrete AdaBoost for two classes."""

    def __init__(self, rounds: int, depth: int, regression: bool) -> None:
        import cv2

        cv2.setNumThreads(N_THREADS)
        self._model, self._layout = cv2.ml.Boost_create(), cv2.ml.ROW_SAMPLE
        self._model.setBoostType(cv2.ml.BOOST_DISCRETE)
        self._model.setWeakCount(rounds)
        self._model.setMaxDepth(depth)

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._model.train(X, self._layout, y.astype(np.int32))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._model.predict(X)[1]


class Mlpack:
    """Stumps only."""

    def __init__(self, rounds: int, depth: int, regression: bool) -> None:
        import mlpack

        self._model = mlpack.Adaboost(
            iterations=rounds, tolerance=1e-300, weak_learner="decision_stump"
        )

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._model.fit(training=X.astype(np.float64), labels=y.copy())

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._model.predict(X.astype(np.float64))


def time_fit(
    name: str,
    make: Callable[..., Any],
    problem: Problem,
    depth: int,
    rounds: int = N_ROUNDS,
    repeat: int = 3,
    **parameters: Any,
) -> Timing:
    """Time `fit`. Fewer `rounds`, or a run that stops early, is scaled to N_ROUNDS."""
    fitted = []

    def fit() -> None:
        fitted[:] = [make(rounds, depth, problem.regression, **parameters)]
        fitted[0].fit(problem.X, problem.y)

    took = seconds(fit, repeat)
    n_run = len(getattr(fitted[0], "estimators_", range(rounds)))
    return Timing(
        name, took * N_ROUNDS / n_run, problem.error(fitted[0].predict(problem.X_test)), n_run
    )


def time_ours(problem: Problem, depth: int, **parameters: Any) -> Timing:
    """Compiling is left out: the best of several fits is taken, after one of a single round."""
    ours(1, depth, problem.regression, **parameters).fit(problem.X, problem.y)
    return time_fit("stumpwise", ours, problem, depth, repeat=7, **parameters)


def faster_peer(problem: Problem, depth: int) -> Timing:
    timings = (
        time_fit("LightGBM", lightgbm, problem, depth),
        time_fit("XGBoost", xgboost, problem, depth),
    )
    return min(timings, key=lambda timing: timing.seconds)


def compare(job: str, own: Timing, peer: Timing, target: float | None) -> None:
    print(f"{job:52}{verdict(peer.seconds / own.seconds, target)}\n    {own}; {peer}", flush=True)
