"""Exact Shapley values of trees whose leaves add up."""

from functools import cache

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.table import Matrix
from stumpwise.explain.shapley_layout import ShapleyLayout
from stumpwise.kernels.predicting.shapley import (
    ROWS_AT_ONCE,
    Path,
    Payouts,
    add_shapley_values,
)
from stumpwise.kernels.runtime.lanes import aligned_zeros

_ROWS_PER_BLOCK = 256


def summed_shapley(
    layout: ShapleyLayout,
    amounts: Floats,
    outputs: Integers,
    n_outputs: int,
    matrix: Matrix,
    n_threads: int,
) -> tuple[Floats, Floats]:
    """The values, [rows, used features, outputs], and the base value of each output.

    Leaf `node` adds `amounts[node, i]` to output `outputs[node, i]`.
    """
    paying = layout.forest.is_leaf[:, None] & (amounts != 0)
    payouts = Payouts(np.append(0, paying.sum(axis=1).cumsum()), outputs[paying], amounts[paying])
    base = np.bincount(payouts.output, (amounts * layout.shares[:, None])[paying], n_outputs)
    depth, n_columns = int(layout.depths.max()), len(layout.features)
    rules = _gauss_legendre((min(depth, n_columns) + 1) // 2)
    values = np.empty((matrix.shape[0], n_columns, n_outputs))

    def fill(rows: slice, block: Floats) -> None:
        n_own = block.shape[1]
        block = np.pad(block, ((0, 0), (0, -n_own % ROWS_AT_ONCE)))
        n_rows = block.shape[1]
        node, column, earlier, distinct = np.zeros((4, depth + 1), dtype=np.int64)
        passes, goes_left, products = aligned_zeros((3, depth + 1, n_rows))
        (share, factors), if_failed = np.empty((2, depth + 1)), aligned_zeros((n_rows,))
        path = Path(
            node, column, earlier, distinct, share, passes, goes_left, products, factors, if_failed
        )
        sums = aligned_zeros((n_columns, n_outputs, n_rows))
        add_shapley_values(layout.trees, payouts, rules, block, path, sums)
        values[rows] = sums.transpose(2, 0, 1)[:n_own]

    layout.for_each_block(fill, matrix, _ROWS_PER_BLOCK, n_threads)
    return values, base.astype(np.float64)


@cache
def _gauss_legendre(most_points: int) -> Floats:
    """The points and weights on [0, 1] of every rule of up to so many points."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for n_points in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(n_points)
        rules[n_points, :, :n_points] = (points + 1) / 2, weights / 2
    return rules
