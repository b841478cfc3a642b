"""Time and memory of a binned `fit` as the rows grow, and how much of it runs on one thread."""

import tracemalloc
from functools import partial
from typing import Any

from benchmarks import peers, problems
from benchmarks.problems import Problem
from benchmarks.timing import N_ROUNDS, N_THREADS, seconds, verdict


def _peak_bytes(model: Any, problem: Problem) -> int:
    """Kernels allocate nothing, so Python's tracer sees all of it."""
    tracemalloc.start()
    model.fit(problem.X, problem.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(quick: bool) -> None:
    for n_rows in (100_000, 400_000) if quick else (100_000, 1_000_000, 10_000_000):
        problem = problems.synthetic(n_rows)
        for depth in (1, 3):
            model = peers.ours(N_ROUNDS, depth, False)
            fit = partial(model.fit, problem.X, problem.y)
            took, peak = seconds(fit, repeat=3), _peak_bytes(model, problem)
            model.set_params(n_jobs=1)
            alone = seconds(fit, repeat=3)
            # Amdahl's law. Waiting for memory or for another thread counts as serial too.
            serial = (N_THREADS * took / alone - 1) / (N_THREADS - 1)
            print(
                f"{problem.name}, depth {depth}: {took:.2f} s, {took / n_rows * 1e6:.2f} µs a row; "
                f"{alone:.2f} s on one thread, so {serial:.0%} is serial; extra memory "
                f"{peak / 2**20:.0f} MB, of the input's{verdict(peak / problem.X.nbytes, 1, True)}",
                flush=True,
            )
    problem = problems.sparse(20_000 if quick else 100_000)
    peak = _peak_bytes(peers.ours(N_ROUNDS, 1, False), problem)
    print(f"{problem.name}: extra memory {peak / 2**20:.0f} MB (target: under 1 GB)")
