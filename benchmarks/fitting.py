"""`fit` with default settings, beside the faster of LightGBM and XGBoost, or scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import peers, problems
from benchmarks.peers import compare, faster_peer, time_fit, time_ours
from benchmarks.problems import Problem, synthetic


def _main_table(sizes: tuple[int, ...]) -> None:
    for problem in map(synthetic, sizes):
        for depth, target in ((1, 8), (3, 4), (6, 2.5)):
            peer, options = (
                faster_peer(problem, depth),
                {"probability": "sklearn"} if depth == 6 else {},
            )
            for algorithm in ("SAMME", "gentle"):
                own = time_ours(problem, depth, algorithm=algorithm, **options)
                compare(f"{problem.name}, depth {depth}, {algorithm}", own, peer, target)


def _twice_the_peer(problem: Problem, *algorithms: str) -> None:
    for depth in (1, 3):
        peer = faster_peer(problem, depth)
        for algorithm in algorithms or ("SAMME",):
            own = time_ours(problem, depth, algorithm=algorithm)
            compare(f"{problem.name}, depth {depth}, {algorithm}", own, peer, 2)


def _input_forms(problem: Problem) -> None:
    forms = {
        "float32, F order": np.asfortranarray,
        "float64, C order": lambda X: X.astype(np.float64),
        "float64, F order": lambda X: X.astype(np.float64, order="F"),
        "pandas": pd.DataFrame,
        "polars": pl.DataFrame,
    }
    for name, convert in forms.items():
        converted = problem._replace(X=convert(problem.X), X_test=convert(problem.X_test))
        compare(
            f"{problem.name}, depth 1, {name}",
            time_ours(converted, 1),
            faster_peer(converted, 1),
            None,
        )


def _beside_sklearn(problem: Problem, depth: int, rounds: int, target: float, **tree: int) -> None:
    peer = time_fit("scikit-learn", peers.sklearn_adaboost, problem, depth, rounds, **tree)
    compare(f"{problem.name}, depth {depth}", time_ours(problem, depth, **tree), peer, target)


def run(quick: bool) -> None:
    n_rows = 20_000 if quick else 100_000
    _main_table((n_rows,) if quick else (n_rows, 1_000_000))
    _twice_the_peer(synthetic(n_rows), "real", "logit")
    _twice_the_peer(synthetic(n_rows // 4, 400))
    _twice_the_peer(synthetic(n_rows * 4, 4))
    _twice_the_peer(synthetic(n_rows // 2, n_classes=10), "SAMME", "gentle")
    _twice_the_peer(problems.categorical(n_rows))
    for problem in (
        problems.real("adult") if quick else problems.real("adult", "letter", "skin", "kddcup99")
    ):
        _twice_the_peer(problem)
    _input_forms(synthetic(n_rows))

    for letter in problems.real("letter"):
        _beside_sklearn(letter, 20, 20 if quick else 200, 20, min_samples_leaf=2)
    _beside_sklearn(synthetic(400, 20), 1, 200, 5)
    _beside_sklearn(problems.sparse(n_rows), 1, 10, 50)
    quantities = synthetic(n_rows, n_classes=0)
    _beside_sklearn(quantities, 3, 5, 150)
    peer = time_fit("LightGBM", peers.lightgbm, quantities, 3)
    compare(f"{quantities.name}, depth 3", time_ours(quantities, 3), peer, 1)
