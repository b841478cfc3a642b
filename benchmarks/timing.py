"""Timing a job, and printing a ratio beside its target."""

import time
from collections.abc import Callable
from typing import Any

N_THREADS = 2
N_ROUNDS = 200


def seconds(
    job: Callable[[], Any],
    repeat: int = 5,
    number: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The best of `repeat` timings of `number` calls. Long jobs are repeated less."""
    times: list[float] = []
    while len(times) < repeat and sum(times) < 8:
        start = clock()
        for _ in range(number):
            job()
        times.append(clock() - start)
    return min(times) / number


def verdict(ratio: float, target: float | None, at_most: bool = False) -> str:
    if target is None:
        return f"{ratio:7.1f}x"
    met = ratio <= target if at_most else ratio >= target
    return f"{ratio:7.2f}x  target {'at most ' * at_most}{target:g}x: {'met' if met else 'MISSED'}"
