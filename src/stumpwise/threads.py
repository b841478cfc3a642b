"""How many threads to use, and coarse jobs spread over them."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class cached_property(functools.cached_property[Result]):
    """Threads that ask at once all get the first result, and none takes a lock.

    Python 3.11's lock is shared by all instances, and a forked child may find it held for ever.
    Later versions keep the last result, and so free the first while it is in use.
    """

    if not TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def make_forks_wait_for(lock: Any) -> None:
    """A child would otherwise inherit a lock that nobody is left to release."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


_USED: set[object] = set()
_FIRST_USE = threading.RLock()
make_forks_wait_for(_FIRST_USE)


@contextmanager
def unforked_at_first(kind: object) -> Iterator[None]:
    """A fork waits for the first block of each kind.

    Arrow sets itself up on first use, and a child forked halfway would wait for that for ever.
    """
    if kind in _USED:
        yield
        return
    with _FIRST_USE:
        yield
        _USED.add(kind)


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`, to at most the usable cores: waiting threads spin, so more would only cost.

    joblib limits its workers through OMP_NUM_THREADS, so by default both are met.
    """
    if n_jobs == 1:
        return 1
    cores = usable_cores()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        n_jobs = (int(limit) if limit.isdecimal() else 0) or cores
    return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def usable_cores() -> int:
    """joblib's count, which heeds a container's CPU quota."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return _count_cores(affinity, os.environ.get("LOKY_MAX_CPU_COUNT"))


@functools.cache
def _count_cores(*limits: object) -> int:
    """Reading the quota takes longer than predicting a row, so it is done once for these limits."""
    from joblib import cpu_count

    return cpu_count()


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
