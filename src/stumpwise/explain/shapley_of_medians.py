"""Shapley values of a weighted median of trees, estimated from orders of the columns.

With some columns known, each tree expects a value: it follows the row at splits on those columns,
and the covers at the others. The model then says the weighted median of these. A column's Shapley
value is how much that moves when the column becomes known, averaged over all orders.

The weighted *mean* of the same trees moves much as the median does, and its Shapley values are
exact. So only the gap between the two is sampled. Along any order the moves add up to the whole,
so the values add up to the prediction however few orders are taken.
"""

from itertools import permutations
from math import factorial
from typing import NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.table import Matrix
from stumpwise.explain.shapley_layout import ShapleyLayout
from stumpwise.explain.shapley_of_sums import summed_shapley
from stumpwise.kernels.predicting.shapley_median import (
    expect_column_by_column,
    gaps_column_by_column,
)
from stumpwise.model.median import median_by_sorting

N_ORDERS = 120  # with up to five columns that is every order, and the values are exact
_ROWS_PER_BLOCK = 64


class Order(NamedTuple):
    columns: Integers
    steps: Integers  # the kernel's: (tree, column, place), tree by tree
    trees: Integers  # at each place
    starts: Integers  # the places of columns[i] are starts[i]:starts[i + 1]


def median_shapley(
    layout: ShapleyLayout, weights: Floats, matrix: Matrix, predictions: Floats, n_threads: int
) -> tuple[Floats, float]:
    """The values, [rows, used features], and the base value."""
    forest, roots = layout.forest, layout.forest.starts[:-1]
    # Measured from a typical leaf, or a target far from 0 would cost digits.
    origin = np.median(forest.value[forest.is_leaf, 0])
    prior = layout.subtree_sums((forest.value[:, 0] - origin) * layout.cover) / layout.cover
    shares = weights / (weights.sum() or 1)
    base = median_by_sorting(prior[None, roots], weights)[0]

    amounts = (prior * shares[forest.tree_of_node])[:, None]
    outputs = np.zeros(amounts.shape, dtype=np.int64)
    of_mean, (base_mean,) = summed_shapley(layout, amounts, outputs, 1, matrix, n_threads)
    values, orders = of_mean[:, :, 0], _orders(layout)
    largest_tree = np.diff(forest.starts).max()

    def add_gaps(rows: slice, block: Floats) -> None:
        n_columns, n_rows = block.shape
        nodes = np.empty((2, largest_tree, n_rows)), np.empty(largest_tree, dtype=np.int64)
        expected, scratch = np.empty((len(orders[0].steps), n_rows)), np.empty((6, n_rows))
        gaps, moves = np.empty((n_columns + 1, n_rows)), np.zeros(block.shape)
        gaps[0] = base - base_mean
        gaps[-1] = predictions[rows] - origin - base_mean - sum(values[rows].T)
        for columns, steps, trees, starts in orders:
            expect_column_by_column(layout.trees, prior, steps, block, *nodes, expected)
            means = np.repeat(prior[roots, None], n_rows, axis=1)
            gaps_column_by_column(trees, starts, expected, shares, means, scratch, gaps[1:-1])
            moves[columns] += np.diff(gaps, axis=0)
        values[rows] += moves.T / len(orders)

    layout.for_each_block(add_gaps, matrix, _ROWS_PER_BLOCK, n_threads)
    return values, float(origin + base)


def _orders(layout: ShapleyLayout) -> list[Order]:
    """The same orders for every row and every call; each drawn one is also taken backwards."""
    n_columns, splits = len(layout.features), ~layout.forest.is_leaf
    pairs = np.unique(layout.forest.tree_of_node[splits] * n_columns + layout.trees.column[splits])
    trees, columns = np.divmod(pairs, max(n_columns, 1))

    def plan(in_order: Integers) -> Order:
        ranks = np.argsort(in_order)[columns]
        by_tree, by_rank = np.lexsort((ranks, trees)), np.lexsort((trees, ranks))
        steps = np.column_stack([trees, columns, np.argsort(by_rank)])[by_tree]
        starts = np.searchsorted(ranks[by_rank], np.arange(n_columns + 1))
        return Order(in_order, steps, trees[by_rank], starts)

    if factorial(n_columns) <= N_ORDERS:
        return [plan(np.array(order, dtype=np.int64)) for order in permutations(range(n_columns))]
    generator = np.random.RandomState(0)  # NumPy promises that this stream never changes
    drawn = [generator.permutation(n_columns) for _ in range(N_ORDERS // 2)]
    return [plan(order[::direction]) for order in drawn for direction in (1, -1)]
