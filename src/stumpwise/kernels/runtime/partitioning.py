"""Vector instructions that send eight rows at a time to the two ends of a list."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from stumpwise.kernels.runtime.intrinsics import element_address, intrinsic
from stumpwise.kernels.runtime.lanes import build_vector

ROWS_AT_ONCE = 8
_INT32 = ir.IntType(32)
_ROWS = ir.VectorType(_INT32, ROWS_AT_ONCE)
_PICKS = ir.VectorType(ir.IntType(8), ROWS_AT_ONCE)

# For each mask, the lanes with their bit set, and then the others from last to first.
_ORDERS = bytearray(
    lane
    for mask in range(1 << ROWS_AT_ONCE)
    for lane in sorted(
        range(ROWS_AT_ONCE), key=lambda i: i if mask >> i & 1 else 2 * ROWS_AT_ONCE - i
    )
)


def _code_address(context: Any, builder: Any, kinds: Any, values: Any, lane: int) -> Any:
    """For the arguments `(column, rows, start, ..., step)`: `column[rows[start + lane] * step]`."""
    first_row = element_address(context, builder, kinds[1], *values[1:3])
    row = builder.zext(builder.load(builder.gep(first_row, [_INT32(lane)])), cgutils.intp_t)
    return element_address(context, builder, kinds[0], values[0], builder.mul(row, values[-1]))


def _comparer(consecutive: bool) -> Any:
    @intrinsic
    def compare(
        typing: Any, column: Any, rows: Any, start: Any, limit: Any, special: Any, step: Any
    ) -> Any:
        """For the codes of `rows[start:start + 8]`, a mask of those at most `limit`, and a mask
        of those equal to `special`. A row's code is `column[row * step]`."""

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code_address = partial(_code_address, context, builder, signature.args, values)
            code_type = context.get_value_type(column.dtype)
            vector_type = ir.VectorType(code_type, ROWS_AT_ONCE)
            if consecutive:
                codes = builder.load(
                    builder.bitcast(code_address(0), vector_type.as_pointer()), align=1
                )
            else:
                codes = build_vector(
                    builder,
                    vector_type,
                    [builder.load(code_address(i)) for i in range(ROWS_AT_ONCE)],
                )
            masks = []
            for test, value in (("<=", values[3]), ("==", values[4])):
                operand = build_vector(
                    builder, vector_type, [builder.trunc(value, code_type)] * ROWS_AT_ONCE
                )
                bits = builder.bitcast(
                    builder.icmp_unsigned(test, codes, operand), ir.IntType(ROWS_AT_ONCE)
                )
                masks.append(builder.zext(bits, cgutils.intp_t))
            return context.make_tuple(builder, signature.return_type, masks)

        index = types.intp
        return types.UniTuple(index, 2)(column, rows, index, index, index, index), generate

    return compare


compare_codes, compare_consecutive_codes = _comparer(False), _comparer(True)


@intrinsic
def look_up_codes(typing: Any, column: Any, rows: Any, start: Any, flags: Any, step: Any) -> Any:
    """As `compare_codes`, but one mask, of the codes whose `flags[code]` is 1 and not 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = cgutils.intp_t(0)
        for lane in range(ROWS_AT_ONCE):
            code = builder.load(_code_address(context, builder, signature.args, values, lane))
            flag = element_address(
                context, builder, flags, values[3], builder.zext(code, mask.type)
            )
            bit = builder.shl(builder.zext(builder.load(flag), mask.type), mask.type(lane))
            mask = builder.or_(mask, bit)
        return mask

    return types.intp(column, rows, types.intp, flags, types.intp), generate


@intrinsic
def partition_eight(
    typing: Any, source: Any, start: Any, mask: Any, target: Any, low: Any, high: Any
) -> Any:
    """Write the rows of `source[start:start + 8]` that are in `mask` from `target[low]` upwards,
    and the others from `target[high]` downwards. It overwrites eight cells at each end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def eight_at(array_type: Any, array: Any, offset: Any) -> Any:
            address = element_address(context, builder, array_type, array, offset)
            return builder.bitcast(address, _ROWS.as_pointer())

        rows = builder.load(eight_at(source, *values[:2]), align=4)
        orders = context.insert_unique_const(
            builder.module, "orders", cgutils.make_bytearray(_ORDERS)
        )
        order = builder.gep(builder.bitcast(orders, _PICKS.as_pointer()), [values[2]])
        picks = builder.zext(builder.load(order, align=1), _ROWS)
        lanes = [builder.extract_element(picks, _INT32(lane)) for lane in range(ROWS_AT_ONCE)]
        ordered = build_vector(
            builder, _ROWS, [builder.extract_element(rows, lane) for lane in lanes]
        )
        for offset in (values[4], builder.sub(values[5], values[5].type(ROWS_AT_ONCE - 1))):
            builder.store(ordered, eight_at(target, values[3], offset), align=4)

    index = types.intp
    return types.void(source, index, index, target, index, index), generate
