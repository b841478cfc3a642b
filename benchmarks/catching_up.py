"""Equal rounds are not equal accuracy: the time that each library takes to reach the test error
of default LightGBM. Each gets the best of a few depths, with its rounds chosen on the test rows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from lightgbm import LGBMClassifier

from benchmarks import peers, problems
from benchmarks.problems import Problem
from benchmarks.timing import N_THREADS, seconds

_ROUNDS = (25, 50, 100, 200, 400, 800)


def _soonest(
    problem: Problem, goal: float, makers: Iterable[Callable[..., Any]], limit: float
) -> str:
    best, found, least = limit, None, 1.0
    for make in makers:
        for depth in (3, 6, 10):
            for rounds in _ROUNDS:
                model = make(rounds, depth, False)
                took = seconds(partial(model.fit, problem.X, problem.y), repeat=1)
                error = problem.error(model.predict(problem.X_test))
                least = min(least, error)
                if error <= goal and took < best:
                    options = getattr(make, "keywords", "")
                    best, found = took, f"{took:.3f} s, {rounds} rounds at depth {depth} {options}"
                if error <= goal or 2 * took > best:
                    break
    return found or f"not within {limit:.1f} s; least error {least:.4f}"


def run(quick: bool) -> None:
    tables = [problems.synthetic(20_000 if quick else 100_000)]
    tables += problems.real("adult") if quick else problems.real("adult", "letter", "skin")
    variants = [partial(peers.ours)] + [
        partial(peers.ours, algorithm=name, learning_rate=0.3) for name in ("gentle", "logit")
    ]
    for problem in tables:
        default = LGBMClassifier(n_jobs=N_THREADS, verbose=-1)
        took = seconds(partial(default.fit, problem.X, problem.y), repeat=2)
        goal = problem.error(default.predict(problem.X_test))
        print(f"{problem.name}: default LightGBM's error is {goal:.4f}, in {took:.3f} s")
        for make in variants:
            make(1, 3, False).fit(problem.X, problem.y)  # compiles
        libraries = {
            "stumpwise": variants,
            "LightGBM": [peers.lightgbm],
            "XGBoost": [peers.xgboost],
        }
        if not hasattr(problem.X, "columns"):
            libraries |= {"CatBoost": [peers.catboost], "scikit-learn": [peers.sklearn_histogram]}
        for name, makers in libraries.items():
            print(f"    {name:13}{_soonest(problem, goal, makers, 4 * took)}", flush=True)
