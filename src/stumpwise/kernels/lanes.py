"""Eight float64 values that kernels add, multiply and compare as one.

Split search runs many short loops, of 2 to 256 steps. Left to LLVM, the short ones stay scalar
and every one is compiled several times over. LLVM maps a vector of eight to whatever registers
the processor has. Loads and stores do not check bounds: scratch arrays carry LANES spare cells.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(picks))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return _shuffle(builder, single, single, [0] * LANES)


def _binary(function: Any, emit: Callable[[Any, Any, Any], Any], result: Any = _lanes) -> None:
    """Define `function` on two vectors, or on a vector and a number."""
    operands = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]

    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda first, second: result if (first, second) in operands else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    for pair in operands:
        lower_builtin(function, *pair)(lower)


def larger(first: Any, second: Any) -> Any:
    """The larger value in each lane."""


def above(first: Any, second: Any) -> Any:
    """An integer whose bit i says whether `first` is the greater in lane i."""


def _emit_larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _emit_above(builder: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


_binary(operator.add, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(larger, _emit_larger)
_binary(above, _emit_above, types.int64)


def _pointer(context: Any, builder: Any, table_type: Any, values: Any, pointee: Any) -> Any:
    """The address of `table[row, column]`, from those three values."""
    table = context.make_array(table_type)(context, builder, values[0])
    cell = cgutils.get_item_pointer(context, builder, table_type, table, list(values[1:3]))
    return builder.bitcast(cell, pointee.as_pointer())


@intrinsic
def spread(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0])

    return _lanes(types.float64), generate


@intrinsic
def load(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, table, values, _VECTOR), align=8)

    return _lanes(table, types.intp, types.intp), generate


@intrinsic
def store(typing_context: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _pointer(context, builder, table, values, _VECTOR), align=8)

    return types.void(table, types.intp, types.intp, _lanes), generate


@intrinsic
def root(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), values
        )

    return _lanes(_lanes), generate


@intrinsic
def running_sum(typing_context: Any, vector: Any) -> Any:
    """Lane i of the result is the sum of lanes 0 to i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for shift in (1, 2, 4):
            picks = [lane - shift if lane >= shift else LANES for lane in range(LANES)]
            sums = builder.fadd(sums, _shuffle(builder, sums, _VECTOR(None), picks))
        return sums

    return _lanes(_lanes), generate


@intrinsic
def last_lane(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(values[0], ir.IntType(32)(LANES - 1))

    return types.float64(_lanes), generate


def _adder(width: int) -> Any:
    """Make `add(target, row, column, source, row, column, factor)` for `width` adjacent cells."""
    vector = ir.VectorType(ir.DoubleType(), width)

    @intrinsic
    def add(typing: Any, target: Any, i: Any, j: Any, source: Any, k: Any, m: Any, by: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            cells = _pointer(context, builder, target, values[:3], vector)
            amounts = builder.load(_pointer(context, builder, source, values[3:], vector), align=8)
            factors = vector(None)
            for lane in range(width):
                factors = builder.insert_element(factors, values[6], ir.IntType(32)(lane))
            sums = builder.fadd(builder.load(cells, align=8), builder.fmul(amounts, factors))
            builder.store(sums, cells, align=8)

        index = types.intp
        return types.void(target, index, index, source, index, index, types.float64), generate

    return add


add_two, add_four = _adder(2), _adder(4)
