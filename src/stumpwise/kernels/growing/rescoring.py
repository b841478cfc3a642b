"""The row-by-row part of a round, for the variants that keep a number for each row and class.

Each kernel can MOVE the rows' scores by the last round's factors, and WRITE the statistics of the
rows that it draws for the next tree. It gives the sum of |g|: as the tree will see it, if it wrote.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.reweighting import BLOCK, LIGHTEST
from stumpwise.kernels.growing.sampling import random_share, shard_seed
from stumpwise.kernels.growing.summing import sum_of_lanes
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, kernel, short_loop_kernel
from stumpwise.kernels.runtime.intrinsics import add_in_any_order, flattened
from stumpwise.kernels.runtime.lanes import (
    LANES,
    first_lanes,
    larger,
    load,
    load_first,
    spread,
    store,
    store_first,
)
from stumpwise.kernels.runtime.team import Board, parallel

MAX_RESPONSE = 4.0  # LogitBoost's bound on the working response, as its authors advise
MOVE, WRITE = 1, 2
_CACHED_ROWS = 64

# Which of those to do; the tree's seed; and the mean |g|, to draw by weight, or else 0.
Job = tuple[int, int, float]


class ScoredRows(Bundle):
    """Rows that keep a number for each class, and the statistics that follow from those."""

    board: Board
    shard: int
    scores: Floats  # [row, class]; LogitBoost's probabilities are padded to whole vectors
    labels: Any
    multiples: Floats  # of each row's statistics; empty for 1
    drawn: Any  # empty if all are
    shares: Floats  # [class]: the chance that a row of mean weight is drawn
    statistics: Floats
    totals: Floats  # [block of rows]: sums of |g|


@inlined
def _multiple(rows: ScoredRows, row: int) -> float:
    return rows.multiples[row] if len(rows.multiples) else 1.0


@inlined
def _draw(rows: ScoredRows, row: int, pull: float, job: Job) -> float:
    """Give the multiple that makes up for the row's chance, or 0 if it is not drawn."""
    (_, seed, mean_pull), multiple = job, _multiple(rows, row)
    if not len(rows.drawn):
        return multiple
    chance = rows.shares[np.uint64(rows.labels[row])]
    if mean_pull:
        chance = min(chance * (1 / mean_pull) * multiple * pull, 1.0)
    # Some chance is left to every row, as a draw has only 32 bits.
    chance = max(chance, 2.0**-32)
    drawn = rows.drawn[row] = random_share(shard_seed(seed, rows.shard), np.int64(row)) < chance
    return multiple * drawn / chance


@inlined
def _rows_of_block(rows: ScoredRows, block: int) -> range:
    return range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(rows.labels))))


@inlined
def _add_totals(rows: ScoredRows) -> float:
    total = 0.0
    for part in rows.totals:
        total += part
    return total


@parallel
def _pair_block(
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job
) -> None:
    n_classes, total = rows.scores.shape[1], 0.0
    for row in _rows_of_block(rows, block):
        own, out, label = rows.scores[row], rows.statistics[row], np.uint64(rows.labels[row])
        if job[0] & MOVE:
            factor = factors[leaf_of_row[row]]
            own_weight = max(own[label] * factor[1, label], LIGHTEST)
            for k in range(n_classes):
                own[k] = max(own[k] * factor[0, k], LIGHTEST)
            own[label] = own_weight
        pull = 0.0
        for k in range(n_classes):
            pull += own[k]
        multiple = _draw(rows, row, pull, job) if job[0] & WRITE else _multiple(rows, row)
        total += multiple * pull
        if job[0] & WRITE and multiple:
            for k in range(n_classes):
                out[k], out[np.uint64(n_classes + k)] = -multiple * own[k], multiple * own[k]
            out[label], out[-1] = multiple * own[label], multiple * pull
    rows.totals[block] = total


@kernel
def rescore_pairs(rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job) -> float:
    """AdaBoost.MH: `scores[row, k]` is multiplied by `factors[leaf, k is the row's class, k]`."""
    _pair_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors, job))
    return _add_totals(rows)


@inlined
def _newton_terms(p: Any, outcome: Any) -> tuple[Any, Any, Any, Any]:
    """For one probability, or a vector of them: g, h, g^2 / h and |g|."""
    residual = outcome - p
    size = larger(residual, p - outcome)
    curvature = larger(larger(p * (1.0 - p), size * (1 / MAX_RESPONSE)), LIGHTEST)
    return residual, curvature, residual * residual / curvature, size


@inlined
def _write_pairs(odds: Floats, labels: Any, cells: Floats, size: int) -> float:
    """With a constant `size`, LLVM vectorises this. Of four statistics, the third is a count."""
    total = 0.0
    for i in range(len(odds)):
        g, h, squares, pull = _newton_terms(odds[i] / (1 + odds[i]), np.float64(labels[i]))
        cells[size * i], cells[size * i + 1], cells[size * i + 2] = g, h, 1.0
        cells[size * i + size - 1] = squares
        total = add_in_any_order(total, pull)
    return total


@parallel
def _odds_block(
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job
) -> None:
    """Writing costs too little here to be put off. So a MOVE writes, and a WRITE only draws."""
    own, size = slice(block * BLOCK, (block + 1) * BLOCK), rows.statistics.shape[1]
    odds, leaves, table = flattened(rows.scores)[own], leaf_of_row[own], rows.statistics
    if job[0] & MOVE:
        for i in range(len(odds)):
            odds[i] = min(max(odds[i] * flattened(factors)[leaves[i]], LIGHTEST), 1 / LIGHTEST)
        cells, labels = flattened(table)[size * own.start :], rows.labels[own]
        if size == 3:
            rows.totals[block] = _write_pairs(odds, labels, cells, 3)
        else:
            rows.totals[block] = _write_pairs(odds, labels, cells, 4)
    total, last = 0.0, np.uint64(size - 1)
    if job[0] & WRITE and (len(rows.multiples) or len(rows.drawn)):
        for row in _rows_of_block(rows, block):
            multiple = _draw(rows, row, abs(table[row, 0]), job)
            table[row, 0], table[row, 1] = multiple * table[row, 0], multiple * table[row, 1]
            table[row, last] *= multiple
            total += abs(table[row, 0])
        rows.totals[block] = total
    elif len(rows.multiples):
        for row in _rows_of_block(rows, block):
            total += rows.multiples[row] * abs(table[row, 0])
        rows.totals[block] = total


@kernel
def rescore_odds(rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job) -> float:
    """LogitBoost for two classes: the second's odds are multiplied by `factors[leaf]`."""
    _odds_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors, job))
    return _add_totals(rows)


@inlined
def _move_probabilities(scores: Floats, row: int, factors: Floats, leaf: int) -> None:
    n_classes, whole = factors.shape[1], spread(0.0)
    for first in range(0, n_classes, LANES):
        moved = load(scores, row, first) * load_first(factors, leaf, first, n_classes - first)
        moved = first_lanes(larger(moved, LIGHTEST), n_classes - first)
        store(scores, row, first, moved)
        whole = whole + moved
    scale = 1 / sum_of_lanes(whole)
    for first in range(0, n_classes, LANES):
        store(scores, row, first, load(scores, row, first) * scale)


@inlined
def _write_newton_terms(rows: ScoredRows, row: int, n_classes: int, multiple: float) -> Any:
    """Give a vector that sums to the row's |g|."""
    table, ones, all_squares, pulls = rows.statistics, spread(1.0), spread(0.0), spread(0.0)
    for first in range(0, n_classes, LANES):
        n_left, lane = n_classes - first, rows.labels[row] - first
        outcome = first_lanes(ones, lane + 1) - first_lanes(ones, lane)
        g, h, squares, pull = _newton_terms(load(rows.scores, row, first), outcome)
        store_first(table, row, first, n_left, g * multiple)
        store_first(table, row, n_classes + first, n_left, h * multiple)
        all_squares, pulls = all_squares + squares, pulls + pull
    table[row, np.uint64(table.shape[1] - 1)] = multiple * sum_of_lanes(all_squares)
    return pulls


@parallel
def _logit_block(
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job
) -> None:
    """In short runs, a step at a time: a row's whole work is too long a chain to overlap others."""
    total, end = spread(0.0), min((block + 1) * BLOCK, len(rows.labels))
    for start in range(block * BLOCK, end, _CACHED_ROWS):
        run = range(np.uint64(start), np.uint64(min(start + _CACHED_ROWS, end)))
        if job[0] & MOVE:
            for row in run:
                _move_probabilities(rows.scores, row, factors, leaf_of_row[row])
        for row in run:
            pull = 2 * (1 - rows.scores[row, np.uint64(rows.labels[row])])
            multiple = _draw(rows, row, pull, job) if job[0] & WRITE else 0.0
            if multiple:
                pulls = _write_newton_terms(rows, row, factors.shape[1], multiple)
                total = total + pulls * multiple
            elif job[0] == MOVE:
                total = total + spread(pull * _multiple(rows, row) / LANES)
    rows.totals[block] = sum_of_lanes(total)


@short_loop_kernel
def rescore_logit(rows: ScoredRows, leaf_of_row: Any, factors: Floats, job: Job) -> float:
    """LogitBoost: class probabilities are multiplied by `factors[leaf]`, and renormalised."""
    _logit_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors, job))
    return _add_totals(rows)
