"""Compiled kernels that another kernel calls by their address.

A kernel that called them by name would be compiled as one program with them all. By address, each
is compiled once, only if it is needed, and perhaps in another process. And the caller's source can
also run as plain Python, where a stage may be any function, such as a call to a cluster.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from stumpwise.kernels.runtime.bundle import Bundle

Stage = Callable[[int, int, int], None]


class KernelStage:
    """Kernels to call in turn, each as `kernel(bundle, first, end, option)`."""

    def __init__(self, *calls: tuple[Any, Bundle]) -> None:
        self._calls = calls

    def __call__(self, first: int, end: int, option: int) -> None:
        for kernel, bundle in self._calls:
            kernel(bundle, first, end, int(option))

    def addresses(self) -> NDArray[np.int64]:
        """The stage as `run_stage` takes it in a kernel. It is valid while this object lives."""
        return np.array([(_address(*call), call[1]._address) for call in self._calls], np.int64)


@global_compiler_lock  # a fork waits for this one, and would else inherit LLVM's, held
def _address(kernel: Any, bundle: Bundle) -> int:
    arguments = (bundle._numba_type_, *[types.int64] * 3)
    if arguments not in kernel.overloads:
        kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def run_stage(stage: Any, first: int, end: int, option: int) -> None:
    """Call a `Stage` from Python, or a `KernelStage`'s addresses from a kernel."""
    stage(first, end, option)


@type_callable(run_stage)
def _type_stage(context: Any) -> Any:
    return lambda stage, first, end, option: types.void(stage, *[types.int64] * 3)


@lower_builtin(run_stage, types.Array, *[types.int64] * 3)
def _call_addresses(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, word = context.make_array(signature.args[0])(context, builder, values[0]), cgutils.intp_t
    arguments = [types.voidptr, *signature.args[1:]]
    kernel_type = context.call_conv.get_function_type(types.void, arguments)
    with cgutils.for_range_slice(builder, word(0), table.nitems, word(2)) as (i, _):
        kernel, bundle = (
            builder.inttoptr(builder.load(builder.gep(table.data, [builder.add(i, word(j))])), kind)
            for j, kind in enumerate((kernel_type.as_pointer(), cgutils.voidptr_t))
        )
        status, _ = context.call_conv.call_function(
            builder, kernel, types.void, arguments, [bundle, *values[1:]]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
    return context.get_dummy_value()
