"""Other libraries with their default settings on the suite, and a cache of their results."""

import json
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.suite import Trial

CACHE = Path(".benchmarks")


class Measured(NamedTuple):
    loss: float
    seconds: float


def measure(estimator: Any, trial: Trial, **fit_options: Any) -> Measured:
    start = time.perf_counter()
    estimator.fit(trial.X, trial.y, **fit_options)
    seconds = time.perf_counter() - start
    return Measured(trial.loss(estimator), seconds)


def catboost(trial: Trial, n_threads: int) -> Measured:
    from catboost import CatBoostClassifier, CatBoostRegressor

    peer = CatBoostRegressor if trial.regression else CatBoostClassifier
    estimator = peer(thread_count=n_threads, random_seed=0, verbose=0, allow_writing_files=False)
    return measure(estimator, _with_text(trial), cat_features=trial.categories)


def chimeraboost(trial: Trial, n_threads: int) -> Measured:
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor

    peer = ChimeraBoostRegressor if trial.regression else ChimeraBoostClassifier
    trial = _with_text(trial)
    categories = [trial.X.columns.get_loc(name) for name in trial.X.select_dtypes(object)]
    _compile(peer, trial.task, bool(categories))
    estimator = peer(thread_count=n_threads, random_state=0)
    return measure(estimator, trial, cat_features=categories or None)


def lightgbm(trial: Trial, n_threads: int) -> Measured:
    from lightgbm import LGBMClassifier, LGBMRegressor

    peer = LGBMRegressor if trial.regression else LGBMClassifier
    return measure(peer(n_jobs=n_threads, random_state=0, verbose=-1), trial)


def sklearn(trial: Trial, n_threads: int) -> Measured:
    """Its AdaBoost takes categories one-hot, and no missing value."""
    from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor

    numbers = pd.get_dummies(pd.concat([trial.X, trial.X_test]), dtype=float)
    numbers = numbers.fillna(numbers[: len(trial.X)].median()).fillna(0)
    trial = trial._replace(X=numbers[: len(trial.X)], X_test=numbers[len(trial.X) :])
    peer = AdaBoostRegressor if trial.regression else AdaBoostClassifier
    return measure(peer(random_state=0), trial)


def cached(
    peer: Callable[[Trial, int], Measured], trial: Trial, n_threads: int, module: str = ""
) -> Measured:
    """Delete the folder CACHE to time the peers again, as on another machine."""
    library = f"{peer.__name__}-{import_module(module or peer.__name__).__version__}"
    path = CACHE / library / f"{trial.name}-{len(trial.y)}-{trial.seed}-{n_threads}.json"
    if not path.exists():
        result = peer(trial, n_threads)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return Measured(*json.loads(path.read_text()))


@cache
def _compile(peer: Any, task: str, with_categories: bool) -> None:
    from benchmarks.problems import synthetic

    problem = synthetic(3000, 8, {"regression": 0, "binary": 2, "multiclass": 3}[task])
    X = pd.DataFrame(problem.X).astype({7: str} if with_categories else {})
    peer(n_estimators=150).fit(X, problem.y, cat_features=[7] if with_categories else None)


def _with_text(trial: Trial) -> Trial:
    """These peers take no missing value in a category."""

    def spelled(X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(
            **{c: X[c].astype(object).map(str).astype(object) for c in trial.categories}
        )

    return trial._replace(X=spelled(trial.X), X_test=spelled(trial.X_test))
