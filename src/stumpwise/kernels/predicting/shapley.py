"""Exact Shapley values of a sum of trees, for a block of rows at once.

A column that is present sends a row down one branch; an absent one sends it down both, in
proportion to their covers. On the path to one leaf, let r[j] be the share of the cover that the
splits on column j let through, and s[j] be 1 if the row passes all of them and 0 if not. Writing
Shapley's weights as a Beta integral, the leaf gives column i

    value * (s[i] - r[i]) * integral over t in [0, 1] of  product over j != i of  f[j](t),
    where f[j](t) = r[j] * (1 - t) + s[j] * t.

With d columns on the path the integrand has degree d - 1, so a Gauss-Legendre rule of d / 2
points is exact. Only s depends on the row, so every inner loop runs over rows, without branches.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.runtime.compiler import inlined, kernel, subroutine
from stumpwise.kernels.runtime.lanes import (
    LANES,
    load,
    load_at,
    spread,
    store,
    store_at,
    where_above,
)

ROWS_AT_ONCE = 2 * LANES


class Trees(NamedTuple):
    """A forest's splits, with nodes counted from the forest's start."""

    starts: Integers
    column: Integers  # among the columns that the forest uses; negative in leaves
    threshold: Floats
    missing_left: NDArray[np.bool_]
    left: Integers
    category_starts: Integers
    left_categories: Integers
    cover: Floats
    is_categorical: NDArray[np.bool_]  # for each used column


class Payouts(NamedTuple):
    """What each leaf adds to which outputs: a sparse matrix [nodes, outputs], by rows."""

    starts: Integers
    output: Integers
    amount: Floats


class Path(NamedTuple):
    """Scratch: the way from a root to the node in hand, one entry for each level."""

    node: Integers
    column: Integers  # of the split that led here
    earlier: Integers  # the last level above on the same column, or 0: the root, with r = s = 1
    distinct: Integers  # the levels that are the last on their column
    share: Floats  # r
    passes: Floats  # s: [levels, rows]
    goes_left: Floats  # [levels, rows]
    products: Floats  # [points, rows]
    factors: Floats  # [points]
    if_failed: Floats  # [rows]


@subroutine
def route(trees: Trees, node: int, block: Floats, goes_left: Floats) -> None:
    """Set `goes_left` to 1 or 0 for each row of `block`, which is [columns, rows]."""
    cells = block[trees.column[node]]
    if_missing = 1.0 if trees.missing_left[node] else 0.0
    if not trees.is_categorical[trees.column[node]]:
        threshold = trees.threshold[node]
        for row in range(len(cells)):
            if_present = 1.0 if cells[row] <= threshold else 0.0
            goes_left[row] = if_missing if np.isnan(cells[row]) else if_present
        return
    for row in range(len(cells)):
        low, high = trees.category_starts[node], trees.category_starts[node + 1]
        goes_left[row] = if_missing if np.isnan(cells[row]) else 0.0
        while low < high:
            middle = (low + high) // 2
            if trees.left_categories[middle] < cells[row]:
                low = middle + 1
            else:
                high = middle
                if trees.left_categories[middle] == cells[row]:
                    goes_left[row] = 1.0


@subroutine
def _step_down(trees: Trees, path: Path, level: int, is_left: bool, n_rows: int) -> None:
    """Make `level` the left or right child of the level above."""
    parent = path.node[level - 1]
    child = trees.left[parent] + (0 if is_left else 1)
    earlier = level - 1
    while earlier > 0 and path.column[earlier] != trees.column[parent]:
        earlier -= 1
    path.node[level] = child
    path.column[level] = trees.column[parent]
    path.earlier[level] = earlier
    path.share[level] = path.share[earlier] * (trees.cover[child] / trees.cover[parent])
    wanted = 1.0 if is_left else 0.0
    passes, passed, goes_left = path.passes[level], path.passes[earlier], path.goes_left[level - 1]
    for row in range(n_rows):
        passes[row] = passed[row] * (goes_left[row] == wanted)


@subroutine
def _list_distinct(path: Path, depth: int) -> int:
    """Fill `path.distinct`, and return how many columns the path has."""
    for level in range(1, depth + 1):
        path.distinct[level] = level
        path.distinct[path.earlier[level]] = 0
    n_distinct = 0
    for level in range(1, depth + 1):
        if path.distinct[level] > 0:
            path.distinct[n_distinct] = level
            n_distinct += 1
    return n_distinct


@inlined
def _multiply_factors(path: Path, n_distinct: int, point: int, t: float, weight: float) -> None:
    """The rule's weight times every column's f(t)."""
    for row in range(0, path.passes.shape[1], ROWS_AT_ONCE):
        first = second = spread(weight)
        for i in range(n_distinct):
            level = path.distinct[i]
            absent = path.share[level] * (1 - t)
            first = first * (load(path.passes, level, row) * t + absent)
            second = second * (load(path.passes, level, row + LANES) * t + absent)
        store(path.products, point, row, first)
        store(path.products, point, row + LANES, second)


@inlined
def _integrate(path: Path, n_points: int, row: int) -> tuple[Any, Any]:
    """The sum of the products times their `factors`."""
    first = second = spread(0.0)
    for point in range(n_points):
        first = first + load(path.products, point, row) * path.factors[point]
        second = second + load(path.products, point, row + LANES) * path.factors[point]
    return first, second


@subroutine
def _pay_leaf(payouts: Payouts, rules: Floats, path: Path, depth: int, values: Floats) -> None:
    n_rows, leaf, n_distinct = values.shape[2], path.node[depth], _list_distinct(path, depth)
    n_points = (n_distinct + 1) // 2
    points, weights = rules[n_points, 0], rules[n_points, 1]

    # Where s = 0, (s - r) / f(t) is -1 / (1 - t) whatever r is: one sum serves every column.
    for point in range(n_points):
        _multiply_factors(path, n_distinct, point, points[point], weights[point])
        path.factors[point] = -1 / (1 - points[point])
    for row in range(0, n_rows, ROWS_AT_ONCE):
        first, second = _integrate(path, n_points, row)
        store_at(path.if_failed, row, first)
        store_at(path.if_failed, row + LANES, second)

    for i in range(n_distinct):
        level = path.distinct[i]
        share, accounts = path.share[level], values[path.column[level]]
        for point in range(n_points):
            path.factors[point] = (1 - share) / (share * (1 - points[point]) + points[point])
        for row in range(0, n_rows, ROWS_AT_ONCE):
            first, second = _integrate(path, n_points, row)
            first = _credit(path, level, row, first)
            second = _credit(path, level, row + LANES, second)
            for entry in range(payouts.starts[leaf], payouts.starts[leaf + 1]):
                output, amount = payouts.output[entry], payouts.amount[entry]
                store(accounts, output, row, load(accounts, output, row) + first * amount)
                later = row + LANES
                store(accounts, output, later, load(accounts, output, later) + second * amount)


@inlined
def _credit(path: Path, level: int, row: int, if_passed: Any) -> Any:
    passes = load(path.passes, level, row)
    return where_above(passes, spread(0.0), if_passed, load_at(path.if_failed, row))


@kernel
def add_shapley_values(
    trees: Trees, payouts: Payouts, rules: Floats, block: Floats, path: Path, values: Floats
) -> None:
    """Add every tree's Shapley values to `values`, which is [columns, outputs, rows].

    The rows are a multiple of `ROWS_AT_ONCE`. `rules[n]` holds the points and the weights of the
    n-point rule on [0, 1].
    """
    n_rows = block.shape[1]
    path.share[0] = 1.0
    for row in range(n_rows):
        path.passes[0, row] = 1.0
    for tree in range(len(trees.starts) - 1):
        path.node[0] = trees.starts[tree]
        level = 0
        while True:
            is_split = trees.column[path.node[level]] >= 0
            if is_split:
                route(trees, path.node[level], block, path.goes_left[level])
                level += 1
            else:
                _pay_leaf(payouts, rules, path, level, values)
                while level > 0 and path.node[level] != trees.left[path.node[level - 1]]:
                    level -= 1
                if level == 0:
                    break
            _step_down(trees, path, level, is_split, n_rows)
