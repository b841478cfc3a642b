"""Stumps beside every peer. Set STUMPWISE_CHART to a PNG file's name to draw the README's chart."""

import os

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
    if path := os.environ.get("STUMPWISE_CHART"):
        _draw(title, sorted(timings, key=lambda timing: -timing.seconds), path)


def _draw(title: str, timings: list[peers.Timing], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    colours = ["#0072b2" if "stumpwise" in timing.name else "#bbbbbb" for timing in timings]
    times = [timing.seconds for timing in timings]
    bars = axes.barh([timing.name for timing in timings], times, color=colours, log=True)
    axes.bar_label(
        bars, [f"{took:.0f} s" if took > 10 else f"{took:.2g} s" for took in times], padding=3
    )
    axes.set(title=title, xlabel="seconds, on a log scale", xlim=(min(times) / 3, max(times) * 3))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
