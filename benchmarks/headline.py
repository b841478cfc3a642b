"""Stumps beside every peer."""

from benchmarks import peers
from benchmarks.problems import synthetic
from benchmarks.timing import N_ROUNDS, N_THREADS


def run(quick: bool) -> None:
    problem = synthetic(20_000 if quick else 100_000)
    few = {"rounds": 10, "repeat": 1}  # the slow ones are scaled from these
    timings = [
        peers.time_ours(problem, 1),
        peers.time_ours(problem, 1, max_bins=None)._replace(name="stumpwise, exact splits"),
        peers.time_fit("LightGBM", peers.lightgbm, problem, 1),
        peers.time_fit("XGBoost", peers.xgboost, problem, 1),
        peers.time_fit("CatBoost", peers.catboost, problem, 1),
        peers.time_fit("scikit-learn histogram booster", peers.sklearn_histogram, problem, 1),
        peers.time_fit("OpenCV AdaBoost", peers.OpenCV, problem, 1, **few),
        peers.time_fit("mlpack AdaBoost", peers.Mlpack, problem, 1, **few),
        peers.time_fit("scikit-learn AdaBoost", peers.sklearn_adaboost, problem, 1, **few),
    ]
    title = f"Fitting {N_ROUNDS} stumps on {problem.name}, {N_THREADS} threads"
    print(title)
    for timing in timings:
        print(f"{timing.seconds / timings[0].seconds:7.1f}x  {timing}")
