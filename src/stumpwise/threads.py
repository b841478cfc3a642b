"""How many threads to use, and coarse jobs spread over them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. joblib limits its workers through OMP_NUM_THREADS, so both are met."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def map_on_threads(
    job: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Run `job` on each item. The pool lives for this call only, so a fork never inherits it."""
    if n_threads == 1 or len(items) < 2:
        return [job(item) for item in items]
    pool = ThreadPoolExecutor(min(n_threads, len(items)))
    try:
        return list(pool.map(job, items))
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C waits only for the running items


def row_blocks(n_rows: int, block_size: int) -> list[slice]:
    return [slice(start, min(start + block_size, n_rows)) for start in range(0, n_rows, block_size)]
