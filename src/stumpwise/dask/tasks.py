"""Plain tasks on a cluster, which leave nothing behind."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from distributed import Client, Future

from stumpwise.dask.partitions import shipped


class Tasks(ExitStack):
    """Submits tasks, and releases them all at the end of its block."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client

    def own(self, future: Future) -> Future:
        self.callback(future.release)
        return future

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        return self.own(self.client.submit(job, *arguments, pure=False))

    def map(self, job: Callable[..., Any], items: Sequence[Any], *arguments: Any) -> list[Future]:
        return [self.submit(job, item, *arguments) for item in items]

    def ship(self, data: Any) -> Future:
        """Data for many tasks, sent once."""
        return self.own(shipped(self.client, data))
