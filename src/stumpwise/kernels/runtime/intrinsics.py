"""Processor instructions that Numba has no name for, as portable LLVM."""

import os
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its functions are called without their first argument

_INT32 = ir.IntType(32)


def element_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """The address of the element at a flat offset into a contiguous array."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


@intrinsic
def flattened(typing_context: Any, table: Any) -> Any:
    """A contiguous array in one dimension. Numba's `ravel` takes long to compile."""
    line = table.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(table)(context, builder, arguments[0])
        view, size = context.make_array(line)(context, builder), given.itemsize
        layout = {"shape": [given.nitems], "strides": [size], "itemsize": size}
        context.populate_array(view, data=given.data, meminfo=None, **layout)
        return view._getvalue()

    return line(table), generate


@intrinsic
def copy_into(typing_context: Any, target: Any, start: Any, source: Any) -> Any:
    """`target[start:start + len(source)] = source`, for contiguous arrays of one dtype."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = context.make_array(source)(context, builder, arguments[2])
        address = element_address(context, builder, target, *arguments[:2])
        cgutils.raw_memcpy(builder, address, given.data, given.nitems, given.itemsize)

    return types.void(target, types.intp, source), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    """Start loading the element at a flat offset. An offset out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            element_address(context, builder, array, *arguments), cgutils.voidptr_t
        )
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.void(array, types.intp), generate


@intrinsic
def trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_ones(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def add_in_any_order(typing_context: Any, total: Any, amount: Any) -> Any:
    """An addition that does not keep a loop from being vectorised. Rounding varies by processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


@intrinsic
def atomic_load(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, array, *arguments)
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(array, types.intp), generate


@intrinsic
def atomic_add(typing_context: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an element, and give its value before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, array, *arguments[:2])
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), generate


@intrinsic
def atomic_replace(typing_context: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Replace an element if it still holds `expected`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, array, *arguments[:2])
        outcome = builder.cmpxchg(address, arguments[2], arguments[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.intp, types.int64, types.int64), generate


@intrinsic
def yield_core(typing_context: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        function_type = ir.FunctionType(_INT32, [])
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), [])

    return types.void(), generate
