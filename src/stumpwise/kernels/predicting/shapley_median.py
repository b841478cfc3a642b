"""How the trees' means and their median move as a row's columns become known, one by one."""

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.predicting.shapley import Trees, route
from stumpwise.kernels.runtime.compiler import kernel, subroutine


@kernel
def expect_column_by_column(
    trees: Trees,
    prior: Floats,
    steps: Integers,
    block: Floats,
    node_scratch: Floats,
    changed_at: Integers,
    expected: Floats,
) -> None:
    """Fill `expected`, which is [steps, rows].

    `prior` is each node's mean with nothing known. A step (tree, column, place) makes that column
    known to that tree, and stores the tree's new mean at that place. A tree's steps are adjacent.
    Only the nodes at or above a split on the column are worked out again.
    """
    n_rows = block.shape[1]
    means, to_left = node_scratch[0], node_scratch[1]
    for step in range(len(steps)):
        tree, column, place = steps[step, 0], steps[step, 1], steps[step, 2]
        root, end = trees.starts[tree], trees.starts[tree + 1]
        if step == 0 or steps[step - 1, 0] != tree:
            for node in range(root, end):
                changed_at[node - root] = -1
                mean, weight = means[node - root], to_left[node - root]
                start, share = prior[node], trees.cover[trees.left[node]] / trees.cover[node]
                for row in range(n_rows):
                    mean[row] = start
                    weight[row] = share
        for node in range(end - 1, root - 1, -1):
            if trees.column[node] < 0:
                continue
            child = trees.left[node] - root
            if trees.column[node] == column:
                route(trees, node, block, to_left[node - root])
            elif changed_at[child] != step and changed_at[child + 1] != step:
                continue
            changed_at[node - root] = step
            mean, weight = means[node - root], to_left[node - root]
            left, right = means[child], means[child + 1]
            for row in range(n_rows):
                mean[row] = weight[row] * left[row] + (1 - weight[row]) * right[row]
        for row in range(n_rows):
            expected[place, row] = means[0, row]


@subroutine
def _gaps(means: Floats, shares: Floats, scratch: Floats, gaps: Floats) -> None:
    """Each row's weighted median less its weighted mean; `means` is [trees, rows].

    The medians are bisected side by side. Each bound snaps to a tree's mean, so the two soon meet.
    """
    low, high, pivot = scratch[0], scratch[1], scratch[2]
    share_below, below, above = scratch[3], scratch[4], scratch[5]
    for row in range(len(gaps)):
        low[row], high[row], gaps[row] = np.inf, -np.inf, 0.0
    for tree in range(len(means)):
        mean, share = means[tree], shares[tree]
        for row in range(len(gaps)):
            low[row], high[row] = min(low[row], mean[row]), max(high[row], mean[row])
            gaps[row] -= share * mean[row]
    n_open = len(gaps)
    while n_open:
        for row in range(len(gaps)):
            middle = (low[row] + high[row]) / 2
            pivot[row] = middle if low[row] <= middle < high[row] else low[row]
            share_below[row], below[row], above[row] = 0.0, low[row], high[row]
        for tree in range(len(means)):
            mean, share = means[tree], shares[tree]
            for row in range(len(gaps)):
                value, is_below = mean[row], mean[row] <= pivot[row]
                share_below[row] += share if is_below else 0.0
                below[row] = max(below[row], value if is_below else -np.inf)
                above[row] = min(above[row], np.inf if is_below else value)
        n_open = 0
        for row in range(len(gaps)):
            if share_below[row] >= 0.5:
                high[row] = below[row]
            else:
                low[row] = above[row]
            n_open += low[row] < high[row]
    for row in range(len(gaps)):
        gaps[row] += low[row]


@kernel
def gaps_column_by_column(
    trees_at: Integers,
    starts: Integers,
    expected: Floats,
    shares: Floats,
    means: Floats,
    scratch: Floats,
    gaps: Floats,
) -> None:
    """Fill `gaps[i]` with the median less the mean once `i + 1` columns are known.

    Column `i` brings the places `starts[i]:starts[i + 1]` of `expected`, for the trees `trees_at`
    those places. `means` comes in as the trees' means with nothing known. `scratch` is [6, rows].
    """
    for known in range(len(gaps)):
        for place in range(starts[known], starts[known + 1]):
            mean, update = means[trees_at[place]], expected[place]
            for row in range(len(mean)):
                mean[row] = update[row]
        _gaps(means, shares, scratch, gaps[known])
