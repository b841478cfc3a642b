"""Hundreds of deep trees on thousands of rows, beside the faster of LightGBM and XGBoost.

All have the same rounds, depth and rate. Leaves have 20 rows or more; XGBoost can say that only for
least squares, and otherwise keeps its least hessian of 1. Our times are without calibration, and
our losses from the same fit with it.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from benchmarks import peers, suite
from benchmarks.problems import synthetic
from benchmarks.suite import Trial, geometric_mean
from benchmarks.timing import N_ROUNDS, seconds, verdict

_RATE, _LEAF = 0.1, 20
_QUICK_TABLES = ("credit_g", "magic", "segment", "abalone", "power_plant")
_LARGE_TARGETS = {1: 4, 3: 3, 6: 3}


class Outcome(NamedTuple):
    name: str
    seconds: float
    loss: float

    def __str__(self) -> str:
        return f"{self.name} {self.seconds:.3f} s, loss {self.loss:.4g}"


def run(quick: bool) -> None:
    _suite(quick)
    for n_rows in (20_000,) if quick else (100_000, 1_000_000):
        for variant in ("logit", "least_squares"):
            trial = _synthetic_trial(n_rows, variant)
            for depth, target in _LARGE_TARGETS.items():
                job = f"{variant}, {n_rows:,} x 30, depth {depth}"
                peer = _faster_peer(trial, N_ROUNDS, depth)
                _compare(job, _ours(trial, variant, N_ROUNDS, depth), peer, target)
    _side_by_side()


def _suite(quick: bool) -> None:
    rounds, ratios = 150 if quick else 500, {}
    print(f"{rounds} rounds of depth 6 at rate {_RATE}, on at most {suite.USUAL_ROWS:,} rows")
    for name in suite.tables().index:
        if quick and name not in _QUICK_TABLES:
            continue
        trial = suite.trial(name)
        peer = _faster_peer(trial, rounds, 6)
        for variant in ("least_squares",) if trial.regression else ("logit", "real"):
            own = _ours(trial, variant, rounds, 6)
            _compare(f"{variant}, {name}", own, peer, 1.5)
            ratios.setdefault(variant, []).append(
                (peer.seconds / own.seconds, own.loss / peer.loss)
            )
    for variant, pairs in ratios.items():
        speed, loss = map(geometric_mean, zip(*pairs, strict=True))
        print(f"{f'{variant}, geometric mean: speed':46}{verdict(speed, 2.5)}")
        most = None if variant == "real" else 1.02
        print(f"{f'{variant}, geometric mean: loss':46}{verdict(loss, most, at_most=True)}")


def _side_by_side() -> None:
    for variant in ("logit", "least_squares"):
        trial = _synthetic_trial(5000, variant)

        def fit(_: int, trial: Trial = trial, variant: str = variant) -> None:
            _estimator(trial, variant, 500, 6).set_params(n_jobs=1).fit(trial.X, trial.y)

        with ThreadPoolExecutor(2) as pool:
            in_turn = seconds(lambda: list(map(fit, range(2))))
            at_once = seconds(lambda pool=pool: list(pool.map(fit, range(2))))
        print(f"{f'{variant}, two fits in two Python threads':46}{verdict(in_turn / at_once, 1.8)}")


def _synthetic_trial(n_rows: int, variant: str) -> Trial:
    problem = synthetic(n_rows, n_classes=2 if variant == "logit" else 0)
    task = "regression" if problem.regression else "binary"
    return Trial(problem.name, task, 0, problem.X, problem.y, problem.X_test, problem.y_test)


def _estimator(trial: Trial, variant: str, rounds: int, depth: int) -> Any:
    own = (
        {"loss": variant} if trial.regression else {"algorithm": variant, "probability": "sklearn"}
    )
    shared = {"learning_rate": _RATE, "min_samples_leaf": _LEAF, "early_stopping": False}
    return peers.ours(rounds, depth, trial.regression, **own, **shared)


def _ours(trial: Trial, variant: str, rounds: int, depth: int) -> Outcome:
    estimator = _estimator(trial, variant, rounds, depth)
    took = seconds(partial(estimator.fit, trial.X, trial.y), repeat=3)
    took *= rounds / estimator.model_.n_rounds
    if not trial.regression:
        estimator.set_params(probability="calibrated").fit(trial.X, trial.y)
    return Outcome("stumpwise", took, trial.loss(estimator))


def _faster_peer(trial: Trial, rounds: int, depth: int) -> Outcome:
    leaves = {
        "LightGBM": (peers.lightgbm, {"min_child_samples": _LEAF}),
        "XGBoost": (peers.xgboost, {"min_child_weight": _LEAF if trial.regression else 1}),
    }
    outcomes = []
    for name, (make, leaf) in leaves.items():
        peer = make(rounds, depth, trial.regression).set_params(learning_rate=_RATE, **leaf)
        took = seconds(partial(peer.fit, trial.X, trial.y), repeat=2)
        outcomes.append(Outcome(name, took, trial.loss(peer)))
    return min(outcomes, key=lambda outcome: outcome.seconds)


def _compare(job: str, own: Outcome, peer: Outcome, target: float) -> None:
    print(f"{job:46}{verdict(peer.seconds / own.seconds, target)}\n    {own}; {peer}", flush=True)
