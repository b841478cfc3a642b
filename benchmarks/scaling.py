"""Time and memory of a binned `fit` as the rows grow, and how much of it runs on one thread."""

import time
import tracemalloc
from contextlib import ExitStack
from functools import partial, update_wrapper
from typing import Any
from unittest.mock import patch

from benchmarks import peers, problems
from benchmarks.problems import Problem
from benchmarks.timing import N_ROUNDS, N_THREADS, seconds, verdict
from stumpwise.kernels.growing import histogram, reweighting
from stumpwise.training import grower
from stumpwise.training.local import bins, coding

_MOST_UNTHREADED = 0.1
# A tree is one kernel call, so the planning between its parallel steps counts as threaded.
_THREADED_STEPS = [
    (bins, "map_on_threads"),
    (coding, "map_on_threads"),
    (grower, "grow_tree_here"),
    (histogram, "run_plan"),
    (reweighting, "scale_cells"),
]


def _peak_bytes(model: Any, problem: Problem) -> int:
    """Kernels allocate nothing, so Python's tracer sees all of it."""
    tracemalloc.start()
    model.fit(problem.X, problem.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _memory(model: Any, problem: Problem) -> str:
    peak = _peak_bytes(model, problem)
    share = verdict(peak / problem.X.nbytes, 1, at_most=True)
    return f"extra memory {peak / 2**20:.0f} MB, of the input's{share}"


def _unthreaded_share(fit: Any) -> float:
    """The share of a fit's time that passes outside the steps that threads share."""
    threaded = []

    def timed(step: Any, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = step(*arguments)
        threaded.append(time.perf_counter() - start)
        return result

    with ExitStack() as stack:
        for module, name in _THREADED_STEPS:
            step = getattr(module, name)
            wrapper = update_wrapper(partial(timed, step), step)
            stack.enter_context(patch.object(module, name, wrapper))
        took = seconds(fit, repeat=1)
    return 1 - sum(threaded) / took


def run(quick: bool) -> None:
    sizes = (100_000, 400_000) if quick else (100_000, 1_000_000, 10_000_000)
    for problem in map(problems.synthetic, sizes):
        n_rows = len(problem.y)
        for depth in (1, 3, 6) if n_rows == sizes[0] else (1, 3) if n_rows == sizes[1] else (1,):
            model = peers.ours(N_ROUNDS, depth, False)
            fit = partial(model.fit, problem.X, problem.y)
            took, memory = seconds(fit, repeat=3), _memory(model, problem)
            print(
                f"{problem.name}, depth {depth}: {took:.2f} s, {took / n_rows * 1e6:.2f} µs a row"
            )
            if n_rows == sizes[0]:
                share = min(_unthreaded_share(fit) for _ in range(3))
                met = "met" if share <= _MOST_UNTHREADED else "MISSED"
                print(
                    f"    {share:.1%} on one thread; target at most {_MOST_UNTHREADED:.0%}: {met}"
                )
            model.set_params(n_jobs=1)
            gain = seconds(fit, repeat=2) / took
            print(f"    {N_THREADS} threads are {gain:.2f}x as fast as one; {memory}", flush=True)
    for n_rows in sizes[:2]:
        labelled, quantities = problems.synthetic(n_rows), problems.synthetic(n_rows, n_classes=0)
        for name, model, problem in (
            ("depth 6", peers.ours(N_ROUNDS, 6, False), labelled),
            ("LogitBoost", peers.ours(N_ROUNDS, 1, False).set_params(algorithm="logit"), labelled),
            ("the regressor", peers.ours(N_ROUNDS, 3, True), quantities),
        ):
            model.fit(problem.X[:20_000], problem.y[:20_000])  # compiles
            print(f"{problem.name}, {name}: {_memory(model, problem)}", flush=True)
    problem = problems.sparse(20_000 if quick else 100_000)
    peak = _peak_bytes(peers.ours(N_ROUNDS, 1, False), problem)
    print(f"{problem.name}: extra memory {peak / 2**20:.0f} MB (target: under 1 GB)")
