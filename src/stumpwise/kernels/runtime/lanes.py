"""Eight float64 values that kernels add, multiply and compare as one.

Split search runs many short loops, of 2 to 256 steps. Left to LLVM, the short ones stay scalar
and every one is compiled several times over. LLVM maps a vector of eight to whatever registers
the processor has. Loads and stores do not check bounds: scratch arrays carry LANES spare cells.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from stumpwise.kernels.runtime.intrinsics import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ALIGNMENT = ir.IntType(32)(8)


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector in it lies across two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


LANES_TYPE = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(picks))


def build_vector(builder: Any, vector_type: Any, elements: list[Any]) -> Any:
    vector = vector_type(None)
    for lane, element in enumerate(elements):
        vector = builder.insert_element(vector, element, ir.IntType(32)(lane))
    return vector


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return _shuffle(builder, single, single, [0] * LANES)


def _binary(function: Any, emit: Callable[[Any, Any, Any], Any], result: Any = LANES_TYPE) -> None:
    """Define `function` on two vectors, or on a vector and a number."""
    operands = [(LANES_TYPE, LANES_TYPE), (LANES_TYPE, types.float64), (types.float64, LANES_TYPE)]

    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda first, second: result if (first, second) in operands else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    for pair in operands:
        lower_builtin(function, *pair)(lower)


def larger(first: Any, second: Any) -> Any:
    """The larger value in each lane; or the larger of two numbers."""


def above(first: Any, second: Any) -> Any:
    """An integer whose bit i says whether `first` is the greater in lane i."""


def even_lanes(first: Any, second: Any) -> Any:
    """Lanes 0, 2, 4 and 6 of each vector."""


def odd_lanes(first: Any, second: Any) -> Any:
    """Lanes 1, 3, 5 and 7 of each vector."""


def _emit_larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _emit_above(builder: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


_binary(operator.add, ir.IRBuilder.fadd)
_binary(operator.sub, ir.IRBuilder.fsub)
_binary(operator.mul, ir.IRBuilder.fmul)
_binary(operator.truediv, ir.IRBuilder.fdiv)
_binary(even_lanes, lambda builder, a, b: _shuffle(builder, a, b, [*range(0, 2 * LANES, 2)]))
_binary(odd_lanes, lambda builder, a, b: _shuffle(builder, a, b, [*range(1, 2 * LANES, 2)]))
_binary(larger, _emit_larger)
type_callable(larger)(lambda _: lambda a, b: a if a == b == types.float64 else None)
lower_builtin(larger, types.float64, types.float64)(
    lambda context, builder, signature, values: _emit_larger(builder, *values)
)
_binary(above, _emit_above, types.int64)


def cell_pointer(context: Any, builder: Any, table_type: Any, values: Any, pointee: Any) -> Any:
    """The address of `table[row, column]` or `line[i]`, from the array and its indices."""
    table = context.make_array(table_type)(context, builder, values[0])
    indices = list(values[1 : 1 + table_type.ndim])
    cell = cgutils.get_item_pointer(context, builder, table_type, table, indices)
    return builder.bitcast(cell, pointee.as_pointer())


@intrinsic
def spread(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0])

    return LANES_TYPE(types.float64), generate


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(cell_pointer(context, builder, signature.args[0], values, _VECTOR), align=8)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    pointer = cell_pointer(context, builder, signature.args[0], values, _VECTOR)
    builder.store(values[-1], pointer, align=8)


@intrinsic
def load(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    return LANES_TYPE(table, types.intp, types.intp), _emit_load


@intrinsic
def load_four(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    """Four cells and four zeros. A short row then seldom draws the next cache line in."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        four = ir.VectorType(ir.DoubleType(), 4)
        cells = builder.load(cell_pointer(context, builder, table, values, four), align=8)
        return _shuffle(builder, cells, four(None), [*range(LANES)])

    return LANES_TYPE(table, types.intp, types.intp), generate


@intrinsic
def store(typing_context: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    return types.void(table, types.intp, types.intp, LANES_TYPE), _emit_store


@intrinsic
def load_at(typing_context: Any, line: Any, index: Any) -> Any:
    """As `load`, for an array of one dimension."""
    return LANES_TYPE(line, types.intp), _emit_load


@intrinsic
def store_at(typing_context: Any, line: Any, index: Any, vector: Any) -> Any:
    return types.void(line, types.intp, LANES_TYPE), _emit_store


@intrinsic
def root(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), values
        )

    return LANES_TYPE(LANES_TYPE), generate


def _slider(n_lanes: int) -> Any:
    @intrinsic
    def slide(typing_context: Any, earlier: Any, vector: Any) -> Any:
        """`vector` moved on by some lanes, with the end of `earlier` moved in before it."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _shuffle(
                builder, values[0], values[1], [*range(LANES - n_lanes, 2 * LANES - n_lanes)]
            )

        return LANES_TYPE(LANES_TYPE, LANES_TYPE), generate

    return slide


slide_one, slide_two, slide_four = map(_slider, (1, 2, 4))


@intrinsic
def where_above(typing_context: Any, first: Any, second: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `first` is the greater, and `other` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [_spread(builder, value) for value in values]
        return builder.select(builder.fcmp_ordered(">", *vectors[:2]), *vectors[2:])

    return LANES_TYPE(first, second, chosen, other), generate


def _lanes_before(builder: Any, count: Any) -> Any:
    positions = ir.VectorType(count.type, LANES)(list(range(LANES)))
    return builder.icmp_signed(
        "<", positions, build_vector(builder, positions.type, [count] * LANES)
    )


@intrinsic
def first_lanes(typing_context: Any, vector: Any, count: Any) -> Any:
    """The first `count` lanes, and 0 in any others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(_lanes_before(builder, values[1]), values[0], _VECTOR(None))

    return LANES_TYPE(LANES_TYPE, types.intp), generate


def _call_masked(builder: Any, action: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.masked.{action}.v{LANES}f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def load_first(typing_context: Any, table: Any, row: Any, column: Any, count: Any) -> Any:
    """As `first_lanes` of a `load`, but no other cell is read."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, mask = cell_pointer(context, builder, table, values, _VECTOR), values[3]
        rest = _ALIGNMENT, _lanes_before(builder, mask), _VECTOR(None)
        return _call_masked(builder, "load", _VECTOR, cells, *rest)

    return LANES_TYPE(table, types.intp, types.intp, types.intp), generate


@intrinsic
def store_first(
    typing_context: Any, table: Any, row: Any, column: Any, count: Any, vector: Any
) -> Any:
    """Store the first `count` lanes, and leave any other cells as they are."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cells = cell_pointer(context, builder, table, values, _VECTOR)
        rest = _ALIGNMENT, _lanes_before(builder, values[3])
        _call_masked(builder, "store", ir.VoidType(), values[4], cells, *rest)

    return types.void(table, types.intp, types.intp, types.intp, LANES_TYPE), generate


@intrinsic
def lane_at(typing_context: Any, vector: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(LANES_TYPE, types.intp), generate


def _adder(n_lanes: int) -> Any:
    short = ir.VectorType(ir.DoubleType(), n_lanes)

    @intrinsic
    def add(typing: Any, table: Any, row: Any, column: Any, further: Any, vector: Any) -> Any:
        """Add the vector's first lanes to adjacent cells, from `column + further` on.

        Given apart, the two let several additions share the address of the first.
        """

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            start = cell_pointer(context, builder, table, values, ir.DoubleType())
            cells = builder.bitcast(builder.gep(start, [values[3]]), short.as_pointer())
            picks = ir.VectorType(ir.IntType(32), n_lanes)(list(range(n_lanes)))
            amounts = builder.shuffle_vector(values[4], values[4], picks)
            builder.store(builder.fadd(builder.load(cells, align=8), amounts), cells, align=8)

        return types.void(table, types.intp, types.intp, types.intp, LANES_TYPE), generate

    return add


add_two, add_four, add_eight = map(_adder, (2, 4, 8))
