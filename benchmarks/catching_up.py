"""Equal rounds are not equal accuracy: the time that each library takes to reach the held-out log
loss of default LightGBM, at its quickest setting.

Each starts from one depth and rate, and stops at the first round that reaches the goal. Another
rate, other depths and its own shortcuts are then tried in turn, and kept if they help. Our times
include calibration.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss

from benchmarks import peers, problems, suite
from benchmarks.problems import Problem
from benchmarks.timing import N_THREADS, seconds, verdict

_MOST_ROUNDS = {3: 45, 4: 36, 6: 20, 8: 12}  # by depth
_START = {"depth": 4, "learning_rate": 0.5}
_CHANGES = ({"learning_rate": 0.8}, {"depth": 3}, {"depth": 6}, {"depth": 8})
_REAL_TABLE = "nyc_flights_late"


class Library(NamedTuple):
    make: Callable[[int, int], Any]  # from rounds and depth
    losses: Callable[[Any, Problem], Any]  # fits, and gives the held-out loss after each round
    shortcuts: tuple[dict[str, Any], ...]


class Arrival(NamedTuple):
    seconds: float = math.inf
    loss: float = math.nan
    rounds: int = 0
    setting: dict[str, Any] = _START

    def __str__(self) -> str:
        if not self.rounds:
            return "did not get there"
        return f"{self.seconds:.3f} s, loss {self.loss:.4f}: {self.rounds} rounds, {self.setting}"


def _our_losses(model: Any, problem: Problem) -> list[float]:
    stages = model.fit(problem.X, problem.y).staged_predict_proba(problem.X_test)
    return [-np.log(np.choose(problem.y_test, stage.T)).mean() for stage in stages]


def _lightgbm_losses(model: Any, problem: Problem) -> list[float]:
    model.fit(problem.X, problem.y, eval_set=[(problem.X_test, problem.y_test)])
    return model.evals_result_["valid_0"]["binary_logloss"]


def _xgboost_losses(model: Any, problem: Problem) -> list[float]:
    model.fit(problem.X, problem.y, eval_set=[(problem.X_test, problem.y_test)], verbose=False)
    return model.evals_result()["validation_0"]["logloss"]


def _lightgbm(rounds: int, depth: int) -> Any:
    """It does best with as many leaves, at any depth."""
    return peers.lightgbm(rounds, depth, False).set_params(max_depth=-1)


_LIBRARIES = {
    "stumpwise": Library(
        partial(peers.ours, regression=False, algorithm="real", early_stopping=False),
        _our_losses,
        ({"algorithm": "logit"}, {"max_bins": 63}, {"subsample": 0.3}),
    ),
    "LightGBM": Library(
        _lightgbm,
        _lightgbm_losses,
        (
            {"force_col_wise": True},
            {"max_bin": 63},
            {"subsample_for_bin": 20_000},
            {"data_sample_strategy": "goss"},
        ),
    ),
    "XGBoost": Library(
        partial(peers.xgboost, regression=False),
        _xgboost_losses,
        ({"max_bin": 63}, {"subsample": 0.3}),
    ),
}


def _arrive(library: Library, problem: Problem, goal: float, setting: dict[str, Any]) -> Arrival:
    given = dict(setting)
    depth = given.pop("depth")
    model = library.make(_MOST_ROUNDS[depth], depth).set_params(**given)
    for rounds in 1 + np.flatnonzero(np.array(library.losses(model, problem)) <= goal):
        model = library.make(int(rounds), depth).set_params(**given)
        took = seconds(partial(model.fit, problem.X, problem.y), repeat=1)
        if took < 0.5:
            took = min(took, seconds(partial(model.fit, problem.X, problem.y), repeat=2))
        loss = log_loss(problem.y_test, model.predict_proba(problem.X_test))
        if loss <= goal:
            return Arrival(took, loss, int(rounds), setting)
    return Arrival()


def _soonest(library: Library, problem: Problem, goal: float) -> Arrival:
    best = _arrive(library, problem, goal, _START)
    for change in (*_CHANGES, *library.shortcuts):
        other = _arrive(library, problem, goal, best.setting | change)
        best = other if other.seconds < best.seconds else best
    return best


def _tables(quick: bool) -> Iterator[Problem]:
    yield problems.synthetic(50_000 if quick else 1_000_000)
    if _REAL_TABLE in suite.tables().index:
        trial = suite.trial(_REAL_TABLE, most_rows=50_000 if quick else None)
        yield Problem(trial.name, trial.X, trial.y, trial.X_test, trial.y_test)


def run(quick: bool) -> None:
    for problem in _tables(quick):
        default = LGBMClassifier(n_jobs=N_THREADS, verbose=-1)
        took = seconds(partial(default.fit, problem.X, problem.y), repeat=2)
        goal = log_loss(problem.y_test, default.predict_proba(problem.X_test))
        print(f"{problem.name}: default LightGBM's log loss is {goal:.4f}, in {took:.3f} s")
        times = {}
        for name, library in _LIBRARIES.items():
            best = _soonest(library, problem, goal)
            times[name] = best.seconds
            print(f"    {name:11}{best}", flush=True)
        own = times.pop("stumpwise")
        print(f"    {'beside default LightGBM':32}{verdict(took / own, 10)}")
        print(f"    {'beside the quickest peer':32}{verdict(min(times.values()) / own, 4)}")
