"""Calls to the partitions of one fit, wherever they are, which outlive a lost worker.

Every call that changes a partition is logged. When a worker is lost, Dask computes its partitions
again on the others, and replaying the log there brings them back to the very same state.
"""

import asyncio
import itertools
import logging
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import dask
from dask.typing import Key
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, Status, get_worker, secede, wait
from distributed.client import FuturesCancelledError

from stumpwise import __version__
from stumpwise.dask.host import GIVEN, Call, Host, Reply

_logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_REACH_A_WORKER = 2.0


class ClusterError(RuntimeError):
    """The cluster lost what a fit needs, beyond recovery."""


@dataclass(frozen=True, eq=False)
class _Actor:
    future: Future
    address: str
    partitions: list[int]


class Remote:
    """One object in each of some partitions. Answers come in the partitions' order."""

    def __init__(self, cluster: "Cluster", name: int) -> None:
        self.cluster, self.name = cluster, name

    def ask(self, question: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Give `question(object, *arguments)` from each partition."""
        return self.cluster.exchange(Call(self.name, question, arguments))[0]

    def tell(self, order: Callable[..., Any], *arguments: Any) -> None:
        """As `ask`, but with no answer, so the call waits to travel with the next."""
        self.cluster.defer(Call(self.name, order, arguments))

    def make(self, maker: Callable[..., Any], *arguments: Any) -> "Remote":
        """Keep the result in each partition where it is not None."""
        made = Remote(self.cluster, self.cluster.new_name())
        self.cluster.defer(Call(self.name, maker, arguments, made.name))
        return made

    def drop(self) -> None:
        """Free the objects, from which nothing that is still in use may have been made."""
        self.cluster.forget(self.name)
        self.cluster.defer(Call(self.name, _nothing, (), self.name))


def _nothing(_: Any) -> None:
    return None


class Cluster:
    """A context, on leaving which the workers keep nothing of the fit.

    `partitions[i]` is what partition i starts with: a tuple whose futures are resolved on the
    worker that has the first of them.
    """

    def __init__(
        self, client: Client, partitions: Sequence[tuple[Any, ...]], max_threads: int | None = None
    ) -> None:
        self.given = Remote(self, GIVEN)
        self.n_partitions = len(partitions)
        self._client, self._partitions, self._max_threads = client, partitions, max_threads
        self.new_name = itertools.count(GIVEN + 1).__next__
        self._actors: list[_Actor] = []
        self._keepers: dict[_Actor, Future] = {}
        self._log: list[tuple[set[int | None], bytes]] = []  # with the names that each call uses
        self._n_sent = 0
        self._direct: dict[str, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release(self._actors)

    @property
    def n_hosts(self) -> int:
        return len(self._actors)

    def defer(self, call: Call) -> None:
        self._log.append(({call.target, call.kept_as}, pickle.dumps(call)))

    def forget(self, name: int) -> None:
        self._n_sent -= sum(name in names for names, _ in self._log[: self._n_sent])
        self._log = [entry for entry in self._log if name not in entry[0]]

    def exchange(self, *calls: Call, brief: bool = False) -> list[list[Any]]:
        """Make the deferred calls and these in one round trip, and give the answers to each.

        Joint calls come last, and change nothing. `brief` says that all this will take a moment.
        """
        for call in calls:
            if not call.joint:
                self.defer(call)
        joint = [pickle.dumps(call) for call in calls if call.joint]
        answers: list[dict[int, Any]] = [{} for _ in calls]
        actors, first = self._actors or self._start(range(self.n_partitions), True), self._n_sent
        for _ in range(1 + dask.config.get("distributed.scheduler.allowed-failures")):
            message = pickle.dumps([pickled for _, pickled in self._log[first:]] + joint)
            request = {"function": "run_briefly" if brief else "run", "args": [message, len(calls)]}
            outcomes = self._client.sync(self._send_to_all, actors, request)
            lost = []
            for actor, outcome in zip(actors, outcomes, strict=True):
                if isinstance(outcome, BaseException):
                    lost.append(actor)
                    cause = outcome
                elif outcome.error is not None:
                    raise outcome.error
                else:
                    for merged, own in zip(answers, outcome.answers, strict=True):
                        merged.update(own)
            if not lost:
                self._n_sent = len(self._log)
                return [[merged[number] for number in sorted(merged)] for merged in answers]
            actors, first, brief = self._replace(lost), 0, False
        raise ClusterError(
            "Workers were lost again and again at the same step of the fit. If their logs show "
            "that they ran out of memory, give them more, or add workers."
        ) from cause

    async def _send_to_all(self, actors: list[_Actor], request: dict[str, Any]) -> list[Any]:
        """The reply from each actor, or why there was none."""
        tasks = [asyncio.create_task(self._send(actor, request)) for actor in actors]
        while (await asyncio.wait(tasks, timeout=_SECONDS_BETWEEN_LOOKS))[1]:
            for actor, task in zip(actors, tasks, strict=True):
                if actor.future.status != "finished":  # a silent worker, once Dask gives it up
                    task.cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    async def _send(self, actor: _Actor, request: dict[str, Any]) -> Reply:
        """The request that Dask's `Actor` makes, which unlike its own can be cancelled."""
        request = {"actor": actor.future.key, **request}
        if await self._reaches(actor.address):
            response = await self._client.rpc(actor.address).actor_execute(**request)
        else:
            request["op"] = "actor_execute"
            response = await self._client.scheduler.proxy(worker=actor.address, msg=request)
        if response["status"] != "OK":
            raise response["exception"]
        return response["result"]

    async def _reaches(self, address: str) -> bool:
        """Whether to call a worker directly, which is quicker than through the scheduler."""
        if self._client.direct_to_workers is not None:
            return self._client.direct_to_workers
        if address not in self._direct:
            self._direct[address] = False
            with suppress(OSError):
                async with asyncio.timeout(_SECONDS_TO_REACH_A_WORKER):
                    await self._client.rpc(address).identity()
                self._direct[address] = True
        return self._direct[address]

    def _replace(self, lost: list[_Actor]) -> list[_Actor]:
        self._release(lost)
        numbers = sorted(number for actor in lost for number in actor.partitions)
        addresses = ", ".join(sorted({actor.address for actor in lost}))
        _logger.warning("Lost %s. Rebuilding %d partitions, to go on.", addresses, len(numbers))
        return self._start(numbers, patient=False)

    def _start(self, numbers: Iterable[int], patient: bool) -> list[_Actor]:
        """Start an actor on each worker that has some of these partitions."""
        started: list[_Actor] = []
        homeless = list(numbers)
        while homeless:
            actors = [self._submit(*place) for place in self._locate(homeless, patient).items()]
            for actor in actors:
                while not _settled([actor.future]) and actor.address in self._client.nthreads():
                    pass
                if actor.future.status == "finished":
                    started.append(actor)
                    self._keepers[actor] = self._client.submit(
                        partial(_keep_worker, actor.future.key), pure=False, workers=[actor.address]
                    )
                    continue
                if actor.future.status == "error" and actor.address in self._client.nthreads():
                    with suppress(KilledWorker):
                        actor.future.result()
                self._release([actor])
            housed = {number for actor in started for number in actor.partitions}
            homeless = [number for number in homeless if number not in housed]
        return started

    def _locate(self, numbers: list[int], patient: bool) -> dict[str, list[int]]:
        """Wait until the partitions are computed, and say which worker has which."""
        needed = [part for n in numbers for part in self._partitions[n] if isinstance(part, Future)]
        await_rows(self._client, needed, patient)
        firsts = [self._partitions[number][0] for number in numbers]
        holders = self._client.who_has(firsts)
        places: dict[str, list[int]] = defaultdict(list)
        for number, future in zip(numbers, firsts, strict=True):
            if addresses := holders.get(future.key):  # or it has just been lost
                places[min(addresses, key=lambda at: len(places.get(at, ())))].append(number)
        return places

    def _submit(self, address: str, numbers: list[int]) -> _Actor:
        given = [self._partitions[number] for number in numbers]
        arguments = (__version__, self._max_threads, numbers, *given)
        future = self._client.submit(Host, *arguments, actor=True, pure=False, workers=[address])
        self._actors = [*self._actors, _Actor(future, address, numbers)]
        return self._actors[-1]

    def _release(self, actors: list[_Actor]) -> None:
        for actor in actors:
            actor.future.release()
            if keeper := self._keepers.pop(actor, None):
                keeper.release()
        self._actors = [actor for actor in self._actors if actor not in actors]


def _keep_worker(actor: Key) -> None:
    """Run for as long as the worker has the actor, without taking one of its threads.

    An adaptive cluster retires a worker that has only actors, but not one with such a task.
    """
    secede()
    worker = get_worker()
    while worker.status not in (Status.closing, Status.closed) and actor in worker.state.actors:
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def await_rows(client: Client, futures: list[Future], patient: bool = True) -> None:
    """Wait until the futures are computed. A `patient` caller also waits for a first worker."""
    limit = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    last_seen = time.monotonic()
    while not _settled(futures):
        if patient or client.nthreads():
            last_seen = time.monotonic()
        elif time.monotonic() > last_seen + limit:
            raise ClusterError(
                f"Every worker was lost, and none has joined in {limit:g} seconds. "
                "Start workers, and fit again."
            )
    for future in futures:
        if future.status == "error":
            raise future.exception()
        if future.status == "cancelled":
            raise ClusterError(
                f"The rows of {future.key} are gone for good: they were cancelled, or scattered to "
                "a worker that has been lost, so Dask cannot compute them again. Load the data "
                "again, best from files, which a fit can read a second time."
            )


def _settled(futures: list[Future]) -> bool:
    """Wait a moment. Say whether all are computed, or one never will be."""
    with suppress(TimeoutError, FuturesCancelledError):
        wait(futures, timeout=_SECONDS_BETWEEN_LOOKS)
    statuses = {future.status for future in futures}
    return statuses <= {"finished"} or not statuses.isdisjoint({"error", "cancelled"})
