"""The row-by-row part of additive regression: take the last round's step, and write statistics.

In both kernels `weights` and `drawn` may be empty, for all ones.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.growing.reweighting import BLOCK
from stumpwise.kernels.runtime.compiler import inlined, kernel
from stumpwise.kernels.runtime.team import Board, parallel

LARGEST = 1e50  # keeps the statistics finite at any learning rate


@inlined
def _seen_weight(row: int, weights: Floats, drawn: Any) -> float:
    weight = weights[row] if len(weights) else 1.0
    return weight * drawn[row] if len(drawn) else weight


@parallel
def _residual_block(
    block: int,
    thread: int,
    residuals: Floats,
    shape: tuple[float, float, float],
    leaf_of_row: RowNumbers,
    steps: Floats,
    weights: Floats,
    drawn: Any,
    statistics: Floats,
) -> None:
    (low, high, kink), last = shape, np.uint64(statistics.shape[1] - 1)
    end = min((block + 1) * BLOCK, len(residuals))
    for row in range(np.uint64(block * BLOCK), np.uint64(end)):
        residual = min(max(residuals[row] - steps[leaf_of_row[row]], -LARGEST), LARGEST)
        residuals[row] = residual
        if kink:
            gradient = low * (residual < -kink) + high * (residual > kink)
        else:
            gradient = min(max(residual, low), high)
        weight = _seen_weight(row, weights, drawn)
        statistics[row, 0], statistics[row, 1] = weight * gradient, weight
        statistics[row, last] = weight * gradient * gradient


@kernel
def step_residuals(
    board: Board,
    residuals: Floats,
    shape: tuple[float, float, float],
    leaf_of_row: RowNumbers,
    steps: Floats,
    weights: Floats,
    drawn: Any,
    statistics: Floats,
) -> None:
    """Subtract `steps[leaf]` from the residuals. `shape` is (low, high, kink).

    The negative gradient is the residual, clipped to low and high. With a kink it is low or high
    by the residual's sign, and 0 within the kink of zero.
    """
    arguments = (residuals, shape, leaf_of_row, steps, weights, drawn, statistics)
    _residual_block(board, -(-len(residuals) // BLOCK), arguments)


@parallel
def _mean_block(
    block: int,
    thread: int,
    means: Floats,
    counts: Floats,
    leaf_of_row: RowNumbers,
    factors: Floats,
    weights: Floats,
    drawn: Any,
    statistics: Floats,
) -> None:
    last = np.uint64(statistics.shape[1] - 1)
    for row in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(means)))):
        mean = means[row] = min(max(means[row] * factors[leaf_of_row[row]], 1 / LARGEST), LARGEST)
        gradient, weight = counts[row] - mean, _seen_weight(row, weights, drawn)
        statistics[row, 0], statistics[row, 1] = weight * gradient, weight * mean
        statistics[row, last] = weight * gradient * gradient / mean


@kernel
def step_means(
    board: Board,
    means: Floats,
    counts: Floats,
    leaf_of_row: RowNumbers,
    factors: Floats,
    weights: Floats,
    drawn: Any,
    statistics: Floats,
) -> None:
    """Multiply the predicted means of Poisson counts by `factors[leaf]`."""
    arguments = (means, counts, leaf_of_row, factors, weights, drawn, statistics)
    _mean_block(board, -(-len(means) // BLOCK), arguments)
