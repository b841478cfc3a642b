"""Drawing rows in proportion to their weights, and the statistics of a regression's rows.

`draw_rows` gives the rows that NumPy's `choice` does for the same uniform numbers. `draw_counts` is
the Poisson bootstrap, in which each row draws its own count, so that none waits for another.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.growing.reweighting import BLOCK
from stumpwise.kernels.growing.sampling import random_share, shard_seed
from stumpwise.kernels.runtime.compiler import kernel, short_loop_kernel
from stumpwise.kernels.runtime.team import Board, parallel

_LARGE_MEAN = 64.0  # such a count varies too little to be worth drawing


@short_loop_kernel
def prepare_draws(weights: Floats, cumulative: Floats, guide: RowNumbers) -> None:
    """`guide` (Chen and Asau, 1974) says where to start looking in each equal part of [0, 1)."""
    total, n_cells = 0.0, len(guide) - 1
    for row in range(len(weights)):
        total += weights[row]
        cumulative[row] = total
    for cell in range(len(guide)):
        guide[cell] = 0
    for row in range(len(weights)):  # rows that end before each cell, as a running maximum
        cumulative[row] /= total
        guide[np.uint64(min(int(cumulative[row] * n_cells) + 1, n_cells))] = row + 1
    start = guide[0]
    for cell in range(n_cells):
        start = guide[cell] = max(start, guide[cell])


@parallel
def _draw_block(
    block: int, thread: int, cumulative: Floats, guide: Any, uniforms: Floats, picks: Any
) -> None:
    n_cells = len(guide) - 1
    for i in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(uniforms)))):
        uniform = uniforms[i]
        cell = np.uint64(uniform * n_cells)
        row = guide[cell]
        row += cumulative[row] <= uniform  # most searches end within two steps, with no branch
        row += cumulative[np.uint64(row)] <= uniform
        while cumulative[np.uint64(row)] <= uniform:
            row += 1
        picks[i] = row


@short_loop_kernel
def draw_rows(
    board: Board, cumulative: Floats, guide: RowNumbers, uniforms: Floats, picks: RowNumbers
) -> None:
    """Pick a row for each uniform number."""
    _draw_block(board, (len(uniforms) + BLOCK - 1) // BLOCK, (cumulative, guide, uniforms, picks))


@short_loop_kernel
def count_draws(picks: RowNumbers, counts: Floats) -> None:
    for row in range(len(counts)):
        counts[row] = 0.0
    for row in picks:
        counts[row] += 1.0


@parallel
def _count_block(
    block: int, thread: int, weights: Floats, share: float, seed: int, counts: Floats
) -> None:
    for row in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(weights)))):
        mean, chance, count = weights[row] * share, counts[row], 0
        rest = random_share(seed, np.int64(row)) - chance
        for step in (1.0, 1 / 2, 1 / 3, 1 / 4):  # most draws end within these, with no branch
            count += rest >= 0
            chance *= mean * step
            rest -= chance
        while rest >= 0 and mean < _LARGE_MEAN and chance > 0:
            count += 1
            chance *= mean / count
            rest -= chance
        counts[row] = count if mean < _LARGE_MEAN else np.rint(mean)


@kernel
def draw_counts(
    board: Board, weights: Floats, share: float, seed: int, shard: int, counts: Floats
) -> None:
    """Draw Poisson `counts` with the means `weights * share`. They start as exp(-mean)."""
    arguments = (weights, share, shard_seed(seed, shard), counts)
    _count_block(board, -(-len(weights) // BLOCK), arguments)


@parallel
def _write_block(
    block: int,
    thread: int,
    targets: Floats,
    units: tuple[float, float],
    weights: Floats,
    statistics: Floats,
    drawn: Any,
) -> None:
    (centre, scale), last = units, np.uint64(statistics.shape[1] - 1)
    for row in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(targets)))):
        weight, target = weights[row], targets[row] / scale - centre / scale
        statistics[row, 0], statistics[row, 1] = weight * target, weight
        statistics[row, last] = weight * target * target
        if len(drawn):
            drawn[row] = weight > 0


@kernel
def write_targets(
    board: Board,
    targets: Floats,
    units: tuple[float, float],
    weights: Floats,
    statistics: Floats,
    drawn: Any,
) -> None:
    """The least-squares statistics of one weighted target. `units` are a centre and a scale."""
    _write_block(board, -(-len(targets) // BLOCK), (targets, units, weights, statistics, drawn))
