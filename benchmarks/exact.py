"""`fit` with exact splits, beside scikit-learn's AdaBoost, which is timed on a few rounds and
scaled."""

from benchmarks.peers import compare, sklearn_adaboost, time_fit, time_ours
from benchmarks.problems import synthetic


def run(quick: bool) -> None:
    for n_rows, rounds, target in (
        [(20_000, 5, None)] if quick else [(100_000, 5, 400), (1_000_000, 2, 300)]
    ):
        problem = synthetic(n_rows)
        for depth in (1, 3, 6):
            own = time_ours(
                problem, depth, max_bins=None, probability="sklearn", early_stopping=False
            )
            peer = time_fit("scikit-learn", sklearn_adaboost, problem, depth, rounds, repeat=1)
            compare(f"{problem.name}, depth {depth}, exact", own, peer, target)
