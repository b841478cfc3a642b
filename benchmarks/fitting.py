"""`fit` with default settings, beside the faster of LightGBM and XGBoost, or scikit-learn."""

from benchmarks import peers, problems
from benchmarks.peers import compare, faster_peer, time_fit, time_ours
from benchmarks.problems import Problem, synthetic


def beside_the_peer(problem: Problem, targets: dict[int, float | None], *algorithms: str) -> None:
    """`targets` are by depth. Depth 6 is without calibration."""
    for depth, target in targets.items():
        peer, options = (
            faster_peer(problem, depth),
            {"probability": "sklearn"} if depth == 6 else {},
        )
        for algorithm in algorithms:
            own = time_ours(problem, depth, algorithm=algorithm, **options)
            compare(f"{problem.name}, depth {depth}, {algorithm}", own, peer, target)


def beside_sklearn(
    problem: Problem, depth: int, rounds: int, target: float | None, **tree: int
) -> None:
    peer = time_fit("scikit-learn", peers.sklearn_adaboost, problem, depth, rounds, **tree)
    compare(f"{problem.name}, depth {depth}", time_ours(problem, depth, **tree), peer, target)


def run(quick: bool) -> None:
    n_rows = 20_000 if quick else 100_000
    beside_the_peer(synthetic(n_rows), {1: 10, 3: 5, 6: 4}, "SAMME", "real", "gentle")
    friedman = problems.friedman(n_rows)
    peer = time_fit("LightGBM", peers.lightgbm, friedman, 3)
    compare(f"{friedman.name}, depth 3, R2", time_ours(friedman, 3), peer, 1)
    beside_sklearn(synthetic(400, 20), 1, 200, 8)
    for letter in problems.real("letter"):
        beside_sklearn(letter, 20, 20 if quick else 200, 15, min_samples_leaf=2)
