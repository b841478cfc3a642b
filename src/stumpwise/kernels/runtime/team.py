"""Threads that share the loops inside a kernel, about a microsecond after being asked.

A round of boosting has several parallel steps of 20 to 200 microseconds, and waking a sleeping
thread costs 35. Numba's own `prange` is quick enough, but it does not survive a fork or two
callers at once. So, for the length of one fit, helper threads watch a small shared array, the
board. A kernel posts a loop there, and every thread, the poster included, claims tasks from it
until none is left. The poster never waits for a helper that has claimed nothing, so a board that
nobody watches simply runs the loop on the calling thread.

Each thread starts on its own share of the tasks, so from step to step it meets much the same rows
and finds them in its own cache.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numpy.typing import NDArray

from stumpwise.kernels.runtime.compiler import kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import (
    atomic_add,
    atomic_load,
    atomic_replace,
    intrinsic,
    yield_core,
)

Board = NDArray[np.int64]

# Places on the board. _CLAIMED, _POSTED and _FINISHED count batches of tasks and only ever grow, so
# a stale claim cannot succeed. The rest are each on a cache line of their own.
_CLAIMED, _POSTED, _N_BATCHES, _N_TASKS, _FUNCTION, _ARGUMENTS, _N_SHARES, _CLOSED = range(8)
_FINISHED, _SHARES, _LINE = 16, 32, 16
_MAX_SHARES = 16
_BATCHES_PER_SHARE = 16
# A look takes about a nanosecond. Yielding any sooner would hand a whole time slice to other
# programs at every step.
_LOOKS_BEFORE_YIELDING = 2**18
_YIELDS_BEFORE_SLEEPING = 8

_INT64 = ir.IntType(64)
_TASK_TYPE = ir.FunctionType(ir.VoidType(), [_INT64, _INT64, _INT64])


def idle_board() -> Board:
    """A board that no helper watches."""
    board = np.zeros(_SHARES + _LINE * _MAX_SHARES, np.int64)
    board[_N_SHARES] = 1
    return board


@contextmanager
def helpers(board: Board, n_threads: int) -> Iterator[None]:
    """Have `n_threads - 1` threads watch the board until the block ends."""
    closed = threading.Event()

    def watch(thread: int) -> None:
        while not closed.is_set():
            serve(board, thread)
            last_seen = board[_POSTED]
            while board[_POSTED] == last_seen and not closed.wait(0.001):
                pass

    threads = [threading.Thread(target=watch, args=(i,), daemon=True) for i in range(1, n_threads)]
    board[_CLOSED], board[_N_SHARES] = 0, min(n_threads, _MAX_SHARES)
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        closed.set()
        board[_CLOSED] = 1
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def parallel(function: Callable[..., None]) -> Any:
    """Turn `function(task, thread, *arguments)` into a loop over tasks, for kernels to call.

    The loop is called as `function(board, n_tasks, (arguments...))`. `thread` picks scratch
    space; a task's result must never depend on it.
    """
    compiled = subroutine(function)

    @intrinsic
    def loop(typing_context: Any, board: Any, n_tasks: Any, arguments: Any) -> Any:
        task_type, run_type = types.Dispatcher(compiled), types.Dispatcher(_run)
        task_signature: Any = task_type.get_call_type(
            typing_context, (types.int64, types.int64, *arguments), {}
        )
        run_signature = run_type.get_call_type(typing_context, (board, *[types.int64] * 3), {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            packed = cgutils.alloca_once_value(builder, values[2])
            # An entry point with one fixed signature, which unpacks the arguments.
            entry = ir.Function(builder.module, _TASK_TYPE, builder.module.get_unique_name("task"))
            entry.linkage = "internal"
            inner = ir.IRBuilder(entry.append_basic_block())
            task, thread, address = entry.args
            unpacked = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, packed.type)))
            result = compiled.overloads[task_signature.args]
            status, _ = context.call_internal_no_propagate(
                inner, result.fndesc, task_signature, [task, thread, *unpacked]
            )
            if config.BOUNDSCHECK:  # type: ignore[attr-defined]
                with cgutils.if_unlikely(inner, status.is_error):  # a task has no way to raise
                    cgutils.printf(inner, f"An index is out of bounds in {function.__name__}.\n")
                    _call_c(inner, "fflush", cgutils.voidptr_t(None))
                    _call_c(inner, "abort")
            context.add_linking_libs([result.library])
            inner.ret_void()
            addresses = [builder.ptrtoint(pointer, _INT64) for pointer in (entry, packed)]
            context.get_function(run_type, run_signature)(builder, [*values[:2], *addresses])

        return types.void(board, types.int64, arguments), generate

    return loop


def _call_c(builder: Any, name: str, *arguments: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def _call_task(typing_context: Any, function: Any, task: Any, thread: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(builder.inttoptr(values[0], _TASK_TYPE.as_pointer()), values[1:])

    return types.void(*[types.int64] * 4), generate


@subroutine
def _next_batch(board: Board, thread: int) -> int:
    """After a claim, at least one batch is left: in this thread's share, or else in another's."""
    n_batches, n_shares, share = board[_N_BATCHES], board[_N_SHARES], thread
    while True:
        share %= n_shares
        batch = share * n_batches // n_shares + atomic_add(board, _SHARES + _LINE * share, 1)
        share += 1
        if batch < share * n_batches // n_shares:
            return batch


@subroutine
def _work(board: Board, thread: int) -> bool:
    """Claim and run tasks while there are any, and say whether there were."""
    worked = False
    while True:
        ticket = atomic_load(board, _CLAIMED)
        if ticket >= atomic_load(board, _POSTED):
            return worked
        if atomic_replace(board, _CLAIMED, ticket, ticket + 1):
            n_tasks, n_batches = board[_N_TASKS], board[_N_BATCHES]
            function, arguments, batch = (
                board[_FUNCTION],
                board[_ARGUMENTS],
                _next_batch(board, thread),
            )
            for task in range(batch * n_tasks // n_batches, (batch + 1) * n_tasks // n_batches):
                _call_task(function, task, thread, arguments)
            atomic_add(board, _FINISHED, 1)
            worked = True


@subroutine
def _run(board: Board, n_tasks: int, function: int, arguments: int) -> None:
    caller, n_shares = np.int64(0), board[_N_SHARES]
    if n_tasks == 1 or n_shares == 1:
        for task in range(n_tasks):
            _call_task(function, task, caller, arguments)
        return
    n_batches = min(n_tasks, _BATCHES_PER_SHARE * n_shares)
    for share in range(n_shares):
        board[_SHARES + _LINE * share] = 0
    board[_N_BATCHES], board[_N_TASKS] = n_batches, n_tasks
    board[_FUNCTION], board[_ARGUMENTS] = function, arguments
    end = atomic_add(board, _POSTED, n_batches) + n_batches
    _work(board, caller)
    looks = 0
    while atomic_load(board, _FINISHED) < end:
        looks += 1
        if looks % _LOOKS_BEFORE_YIELDING == 0:
            yield_core()


@kernel
def serve(board: Board, thread: int) -> None:
    """Help until the board closes, or has been empty for about a millisecond."""
    looks = 0
    while looks < _LOOKS_BEFORE_YIELDING * _YIELDS_BEFORE_SLEEPING:
        looks = 0 if _work(board, thread) else looks + 1
        if atomic_load(board, _CLOSED):
            return
        if (looks + 1) % _LOOKS_BEFORE_YIELDING == 0:
            yield_core()
