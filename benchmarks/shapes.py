"""As `fitting`, on tables of other sizes, shapes and forms."""

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import peers, problems
from benchmarks.fitting import beside_sklearn, beside_the_peer
from benchmarks.peers import compare, faster_peer, time_fit, time_ours
from benchmarks.problems import Problem, synthetic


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
        own, peer = time_ours(converted, 1), faster_peer(converted, 1)
        compare(f"{problem.name}, depth 1, {name}", own, peer, None)


def run(quick: bool) -> None:
    n_rows, shallow = 20_000 if quick else 100_000, dict.fromkeys((1, 3))
    if not quick:
        beside_the_peer(synthetic(1_000_000), dict.fromkeys((1, 3, 6)), "SAMME", "gentle")
    beside_the_peer(synthetic(n_rows // 4, 400), shallow, "SAMME")
    beside_the_peer(synthetic(n_rows * 4, 4), shallow, "SAMME")
    beside_the_peer(synthetic(n_rows // 2, n_classes=10), shallow, "SAMME", "gentle")
    beside_the_peer(problems.categorical(n_rows), shallow, "SAMME")
    for problem in problems.real("adult", *() if quick else ("letter", "skin", "kddcup99")):
        beside_the_peer(problem, shallow, "SAMME")
    _input_forms(synthetic(n_rows))

    beside_sklearn(problems.sparse(n_rows), 1, 10, None)
    quantities = synthetic(n_rows, n_classes=0)
    beside_sklearn(quantities, 3, 5, None)
    peer = time_fit("LightGBM", peers.lightgbm, quantities, 3)
    compare(f"{quantities.name}, depth 3", time_ours(quantities, 3), peer, None)
