"""The codes of 64 neighbouring columns in one row, which kernels compare as one.

Loads do not check bounds: a table of codes carries STRIPE spare cells.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from stumpwise.kernels.runtime.intrinsics import intrinsic
from stumpwise.kernels.runtime.lanes import LANES, LANES_TYPE, build_vector, cell_pointer

STRIPE = 64
_FLAGS = ir.IntType(STRIPE)


class _StripeType(types.Type):
    def __init__(self, code: Any) -> None:
        self.vector = ir.VectorType(ir.IntType(code.bitwidth), STRIPE)
        super().__init__(f"stripe_{code}")


@register_model(_StripeType)
class _StripeModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


@intrinsic
def load_stripe(typing_context: Any, table: Any, row: Any, column: Any) -> Any:
    stripe = _StripeType(table.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(cell_pointer(context, builder, table, values, stripe.vector), align=1)

    return stripe(table, types.intp, types.intp), generate


@intrinsic
def store_stripe(typing_context: Any, table: Any, row: Any, column: Any, stripe: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], cell_pointer(context, builder, table, values, stripe.vector), 1)

    return types.void(table, types.intp, types.intp, stripe), generate


def _chooser(test: str, or_zero: bool = False) -> Any:
    @intrinsic
    def choose(typing_context: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            other = first.vector(None) if or_zero else values[1]
            return builder.select(builder.icmp_unsigned(test, *values), values[0], other)

        return first(first, second), generate

    return choose


lower_codes, higher_codes, zero_where_equal = _chooser("<"), _chooser(">"), _chooser("!=", True)


@intrinsic
def flag_between(typing_context: Any, codes: Any, low: Any, high: Any) -> Any:
    """An integer whose bit i says whether `low < code <= high` in column i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        past_low, span = (builder.sub(each, values[1]) for each in (values[0], values[2]))
        ones = codes.vector([1] * STRIPE)
        within = builder.icmp_unsigned("<", builder.sub(past_low, ones), span)
        return builder.bitcast(within, _FLAGS)

    return types.int64(codes, low, high), generate


@intrinsic
def count_flags(typing_context: Any, counts: Any, flags: Any) -> Any:
    """Add 1 in each column whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[1], ir.VectorType(ir.IntType(1), STRIPE))
        return builder.add(values[0], builder.zext(bits, counts.vector))

    return counts(counts, types.int64), generate


@intrinsic
def unflagged_lanes(typing_context: Any, flags: Any, bits: Any, start: Any) -> Any:
    """1 in each lane i where `flags` lacks the bit `bits[start + i]`, and 0 in the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, floats = ir.VectorType(_FLAGS, LANES), context.get_value_type(LANES_TYPE)
        wanted = builder.load(cell_pointer(context, builder, bits, values[1:], words), align=8)
        found = builder.and_(wanted, build_vector(builder, words, [values[0]] * LANES))
        is_clear = builder.icmp_unsigned("==", found, words(None))
        return builder.select(is_clear, floats([1.0] * LANES), floats(None))

    return LANES_TYPE(types.int64, bits, types.intp), generate
