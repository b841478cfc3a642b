"""Counting, in one step, how many of sixteen numbers lie below another."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from stumpwise.kernels.runtime.intrinsics import intrinsic
from stumpwise.kernels.runtime.lanes import build_vector, cell_pointer

RANKED = 16


@intrinsic
def count_below(typing_context: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """Of the cells from `table[row, column]` on, in either precision. None is below a NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(values[3].type, RANKED)
        cells = builder.load(cell_pointer(context, builder, table, values, vector), align=4)
        below = builder.fcmp_ordered("<", cells, build_vector(builder, vector, values[3:] * RANKED))
        bits = builder.zext(builder.bitcast(below, ir.IntType(RANKED)), cgutils.intp_t)
        return builder.ctpop(bits)

    return types.intp(table, types.intp, types.intp, table.dtype), generate
