"""Several runs at once, a thread or a few for each."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

from stumpwise.threads import Item, Result
from stumpwise.training.boosting import Booster

_FEWEST_CELLS_FOR_STUMPS = 40_000  # below it a stump is mostly Python, and threads only queue


class SideBySide:
    def __init__(self, n_threads: int) -> None:
        self._n_threads, self._abandoned = n_threads, threading.Event()

    def for_stumps(self, n_cells: int) -> "SideBySide":
        """The threads that pay for runs of stumps, on a table of this size."""
        return self if n_cells >= _FEWEST_CELLS_FOR_STUMPS else SideBySide(1)

    def map(self, run: Callable[[Item, int], Result], jobs: Sequence[Item]) -> list[Result]:
        """`run(job, n_threads)` for each job. Each should have `check_wanted` as a watcher."""
        if len(jobs) < 2 or self._n_threads == 1:
            return [run(job, self._n_threads) for job in jobs]
        threads_each = max(1, self._n_threads // len(jobs))
        with ThreadPoolExecutor(self._n_threads) as pool:
            try:
                return list(pool.map(lambda job: run(job, threads_each), jobs))
            except BaseException:  # Ctrl-C, for one, should not wait for the running fits
                self._abandoned.set()
                pool.shutdown(cancel_futures=True)
                raise

    def check_wanted(self, booster: Booster) -> None:
        if self._abandoned.is_set():
            raise CancelledError
