"""Send a block of rows through a small tree at once, a byte for each row.

First each value becomes its rank among the forest's thresholds for its column. A split is then one
comparison of bytes, with which every row picks the leaf that the left child found for it, or the
right child's. Children come before parents, so the root's pick is the row's leaf. All of it happens
in one table of bytes, with a column for each row of the block:

    line n                  n throughout: what the leaf that is node n of its tree "picks"
    line PICKS + n          what split n has picked
    line SIDES              1 where the categorical split at hand sends the row right
    line RANKS + 2s, + 1    ranks on scale s; a missing value is 255 in the first, 0 in the second
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import subroutine
from stumpwise.kernels.runtime.intrinsics import element_address, intrinsic, trailing_zeros
from stumpwise.kernels.runtime.lanes import LANES, above, load

BLOCK_ROWS = 128
COUNTED_ROWS = 64  # at a time: a block that sweeps has room for a multiple of this
MOST_NODES = PICKS = 256
SIDES = PICKS + MOST_NODES
RANKS = SIDES + 2

SCALE_SIZE = 255  # the most thresholds on a scale; a column with more has several
BUCKET = 2 * LANES
MOST_TO_COUNT = 24  # of a scale's thresholds; beyond that, searching is quicker

SCALE = np.dtype([("slot", np.int64), ("first_bucket", np.int64), ("size", np.int64)])

# A split, as lines of the table. A row goes right if its byte in `line` is above `rank`.
TEST = np.dtype(
    [
        ("line", np.uint32),
        ("rank", np.uint16),
        ("own", np.uint16),
        ("left", np.uint16),
        ("right", np.uint16),
    ]
)


class Sweeps(Bundle):
    tests: NDArray[Any]  # tree by tree, children first
    scales: NDArray[Any]
    buckets: Floats  # [buckets, BUCKET] of each scale's ascending thresholds, ending in infinity
    pivots: Floats  # [1, buckets + BUCKET]: the last of each bucket


@subroutine
def number_leaves(table: NDArray[np.uint8]) -> None:
    for node in range(MOST_NODES):
        for row in range(BLOCK_ROWS):
            table[node, row] = node


@subroutine
def rank_block(
    sweeps: Sweeps, block: Floats, size: int, any_missing: bool, table: NDArray[np.uint8]
) -> None:
    buckets, pivots = sweeps.buckets, sweeps.pivots
    thresholds = buckets.reshape(buckets.size)
    for index in range(len(sweeps.scales)):
        scale, line = sweeps.scales[index], RANKS + 2 * index
        values, ranks, first = block[scale.slot], table[line], scale.first_bucket
        if scale.size <= MOST_TO_COUNT:
            for row in range(BLOCK_ROWS):
                ranks[row] = 0
            for position in range(first * BUCKET, first * BUCKET + scale.size):
                for row in range(0, size, COUNTED_ROWS):
                    _count_above(ranks, values, row, thresholds[position])
        else:
            low, high = load(pivots, 0, first), load(pivots, 0, first + LANES)
            for row in range(size):
                bucket = _n_below(values[row], low, high)
                own = load(buckets, first + bucket, 0), load(buckets, first + bucket, LANES)
                ranks[row] = bucket * BUCKET + _n_below(values[row], own[0], own[1])
        if any_missing:
            second = table[line + 1]
            for row in range(size):
                second[row] = ranks[row]
                ranks[row] = ranks[row] if values[row] == values[row] else SCALE_SIZE


@subroutine
def _n_below(value: float, low: Any, high: Any) -> Any:
    """How many thresholds come before the first that `value` is not above. For NaN, none."""
    return trailing_zeros(~(above(value, low) | above(value, high) << LANES))


def _vector_at(context: Any, builder: Any, array: Any, value: Any, offset: Any, kind: Any) -> Any:
    address = element_address(context, builder, array, value, offset)
    return builder.bitcast(address, kind.as_pointer())


def _repeated(builder: Any, value: Any, count: int) -> Any:
    empty, index = ir.VectorType(value.type, count)(None), ir.IntType(32)
    single = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(single, empty, ir.VectorType(index, count)(None))


@intrinsic
def _count_above(typing_context: Any, counts: Any, values: Any, row: Any, threshold: Any) -> Any:
    """Add 1 to `counts` where `values` is above `threshold`, for COUNTED_ROWS rows from `row`."""
    doubles = ir.VectorType(ir.DoubleType(), COUNTED_ROWS)
    small = ir.VectorType(ir.IntType(8), COUNTED_ROWS)

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        so_far = _vector_at(context, builder, counts, given[0], given[2], small)
        own = _vector_at(context, builder, values, given[1], given[2], doubles)
        limit = _repeated(builder, given[3], COUNTED_ROWS)
        ones = builder.zext(builder.fcmp_ordered(">", builder.load(own, align=8), limit), small)
        builder.store(builder.add(builder.load(so_far, align=1), ones), so_far, align=1)

    return types.void(counts, values, types.intp, types.float64), generate


@intrinsic
def pick(
    typing_context: Any, table: Any, own: Any, line: Any, rank: Any, left: Any, right: Any
) -> Any:
    """`table[own] = where(table[line] > rank, table[right], table[left])`"""
    whole = ir.VectorType(ir.IntType(8), BLOCK_ROWS)

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        target, *sources = (
            _vector_at(context, builder, table, given[0], builder.mul(n, n.type(BLOCK_ROWS)), whole)
            for n in (given[1], given[2], given[4], given[5])
        )
        ranks, on_left, on_right = (builder.load(source, align=1) for source in sources)
        goes_right = builder.icmp_unsigned(">", ranks, _repeated(builder, given[3], BLOCK_ROWS))
        builder.store(builder.select(goes_right, on_right, on_left), target, align=1)

    return types.void(table, types.intp, types.intp, types.uint8, types.intp, types.intp), generate
