"""The actor on a worker: it keeps objects for each of its partitions, and runs calls on them."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from distributed import get_worker

from stumpwise import __version__
from stumpwise.errors import InputError
from stumpwise.kernels.runtime.team import Board, helpers, idle_board
from stumpwise.threads import map_on_threads, thread_count

GIVEN = 0  # the name of the object that a partition starts with


class Call(NamedTuple):
    """`function(target, *arguments)`, in each partition that has the target."""

    target: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    kept_as: int | None = None  # a name for the result, which then stays here
    joint: bool = False  # one call, on a list of all this host's targets


class Each(NamedTuple):
    """An argument that differs between partitions."""

    by_partition: Any


@dataclass(eq=False)
class Partition:
    """As an argument, this class stands for the partition that the call runs in."""

    number: int
    n_threads: int
    objects: dict[int, Any]
    board: Board = field(default_factory=idle_board)

    def threads(self) -> AbstractContextManager[None]:
        return helpers(self.board, self.n_threads) if self.n_threads > 1 else nullcontext()

    def run(self, call: Call) -> Any:
        arguments = [self._resolve(argument) for argument in call.arguments]
        result = call.function(self.objects[call.target], *arguments)
        if call.kept_as is None:
            return result
        self.objects.pop(call.kept_as, None)
        if result is not None:
            self.objects[call.kept_as] = result
        return None

    def _resolve(self, argument: Any) -> Any:
        if isinstance(argument, Each):
            return argument.by_partition[self.number]
        return self if argument is Partition else argument


class Reply(NamedTuple):
    """Not a plain list, which Dask would serialise item by item."""

    answers: list[dict[int, Any]]  # for each call that was asked about, by partition
    error: Exception | None = None  # ours: any that Dask raises means that the worker is going


class Host:
    def __init__(
        self, version: str, max_threads: int | None, numbers: Sequence[int], *given: Any
    ) -> None:
        if version != __version__:
            raise InputError(
                f"The client has stumpwise {version}, but a worker has {__version__}. "
                "Install the same version on both."
            )
        own_threads = 1 if max_threads == 1 else thread_count(get_worker().state.nthreads)
        self._n_threads = min(own_threads, max_threads or own_threads)
        n_threads = max(self._n_threads // len(numbers), 1)
        self._partitions = [
            Partition(number, n_threads, {GIVEN: rows})
            for number, rows in zip(numbers, given, strict=True)
        ]

    def run(self, pickled_calls: bytes, n_answers: int) -> Reply:
        """Make the calls in order, and give the answers to the last `n_answers`."""
        try:
            answers = self._answers(list(map(pickle.loads, pickle.loads(pickled_calls))), n_answers)
        except Exception as error:
            return Reply([], error)
        return Reply(answers)

    async def run_briefly(self, pickled_calls: bytes, n_answers: int) -> Reply:
        """Dask runs this on the worker's event loop, which spares two hand-overs to a thread."""
        return self.run(pickled_calls, n_answers)

    def _answers(self, calls: list[Call], n_answers: int) -> list[dict[int, Any]]:
        """Each partition makes all its calls in one go, while its rows are in cache."""
        first = len(calls) - n_answers
        answers: list[dict[int, Any]] = [{} for _ in range(n_answers)]

        def run(partition: Partition) -> None:
            with partition.threads():
                for position, call in enumerate(calls):
                    if not call.joint and call.target in partition.objects:
                        answer = partition.run(call)
                        if position >= first:
                            answers[position - first][partition.number] = answer

        map_on_threads(run, self._partitions, self._n_threads)
        for call, answer in zip(calls[first:], answers, strict=True):
            holders = [each for each in self._partitions if call.target in each.objects]
            if call.joint and holders:
                targets = [holder.objects[call.target] for holder in holders]
                answer[holders[0].number] = call.function(targets, *call.arguments)
        return answers
