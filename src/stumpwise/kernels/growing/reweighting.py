"""The row-by-row part of each variant's weight update."""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, TIE, Placement
from stumpwise.kernels.growing.segments import (
    FEW_NODES,
    count_tasks,
    extent,
    task_nodes,
    task_segments,
)
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import brief_kernel, inlined, kernel, short_loop_kernel
from stumpwise.kernels.runtime.team import Board, parallel

# Far too small to matter, but it keeps a row from vanishing and sums clear of slow subnormals.
LIGHTEST = 1e-200
MAX_RESPONSE = 4.0  # LogitBoost's bound on the working response, as its authors advise
BLOCK = 4096
_MAX_NOISE = 64.0  # of a carried sum, in roundings


@brief_kernel
def weigh_mistakes(sums: Floats, labels: Integers) -> float:
    """The share of the class weights, `sums[leaf, class, 0]`, that the leaves' labels get wrong.

    A label of NONE first becomes the leaf's heaviest class; of equals, the first.
    """
    right = wrong = 0.0
    for leaf in range(len(labels)):
        weights, label = sums[leaf, :, 0], labels[leaf]
        if label == NONE:
            heaviest = 0.0
            for weight in weights:
                heaviest = max(heaviest, weight)
            label = 0
            while weights[label] < (1 - TIE) * heaviest:
                label += 1
            labels[leaf] = label
        others = 0.0
        for k in range(len(weights)):
            others += 0.0 if k == label else weights[k]
        right, wrong = right + weights[label], wrong + others
    return wrong / (right + wrong)


@parallel
def _scale_segments(
    task: int, thread: int, place: Placement, leaves: Integers, factors: Floats, carried: Integers
) -> None:
    weights, before, after, largest = place.statistics, 0.0, 0.0, 0.0
    for position in range(*task_nodes(task, len(leaves))):
        for index in range(*task_segments(place, task, len(leaves), leaves[position])):
            group = place.segments[index].group
            label = group - len(carried) * (group >= len(carried))
            unit = factors[carried[label] - 1, label] if carried[label] else 1 / place.scales[group]
            factor, own = factors[position, label] / unit, place.segment_sums[index, 0]
            before, after, largest = before + own, after + own * factor, max(largest, factor)
            if factor != 1:
                for row in place.rows[extent(place, index)]:
                    weights[row, 0] = max(weights[row, 0] * factor, LIGHTEST)
    # The task was one whole block, so the next root need not read the weights to sum them.
    if len(leaves) <= FEW_NODES and len(place.scales) == len(carried) and weights.shape[1] == 1:
        total = place.carried_sums[task]
        total.noise = total.noise * largest * before / after + 1
        total.weight = after if total.noise < _MAX_NOISE and after > LIGHTEST**0.5 else 0.0


@short_loop_kernel
def scale_cells(
    board: Board, place: Placement, leaves: Integers, factors: Floats, carried: Integers
) -> None:
    """Multiply the weights by `factors[leaf, class]`. See `plan_carry` for `carried`."""
    _scale_segments(board, count_tasks(place, len(leaves)), (place, leaves, factors, carried))
    for label in range(len(carried)):
        reference = carried[label] - 1
        scale = place.scales[label] * factors[reference, label]
        place.scales[label] = scale if carried[label] else 1.0


class ScoredRows(Bundle):
    """Rows that keep a number for each class, and the statistics that follow from those."""

    board: Board
    scores: Floats  # [row, class]
    labels: Any
    multiples: Floats  # of each row's statistics; empty for 1
    drawn: Any  # empty if all are
    inflation: Floats  # [class]: what makes up for the rows that were not drawn
    statistics: Floats
    totals: Floats  # [block of rows]: sums of |g|


@inlined
def _multiple(rows: ScoredRows, row: int) -> float:
    multiple = rows.multiples[row] if len(rows.multiples) else 1.0
    if len(rows.drawn):
        return multiple * (rows.drawn[row] * rows.inflation[np.uint64(rows.labels[row])])
    return multiple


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
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats
) -> None:
    n_classes, total = rows.scores.shape[1], 0.0
    for row in _rows_of_block(rows, block):
        own, out, label = rows.scores[row], rows.statistics[row], np.uint64(rows.labels[row])
        factor, multiple = factors[leaf_of_row[row]], _multiple(rows, row)
        own_weight = max(own[label] * factor[1, label], LIGHTEST)
        for k in range(n_classes):
            own[k] = max(own[k] * factor[0, k], LIGHTEST)
        own[label] = own_weight
        row_total = 0.0
        for k in range(n_classes):
            weight = multiple * own[k]
            out[k], out[np.uint64(n_classes + k)] = -weight, weight
            row_total += weight
        out[label], out[-1] = multiple * own_weight, row_total
        total += row_total
    rows.totals[block] = total


@kernel
def reweight_pairs(rows: ScoredRows, leaf_of_row: Any, factors: Floats) -> float:
    """AdaBoost.MH: multiply `scores[row, k]` by `factors[leaf, k is the row's class, k]`.

    Then write the statistics, and give the sum of |g|.
    """
    _pair_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors))
    return _add_totals(rows)


@inlined
def _logit_rows(
    n_classes: int, rows: ScoredRows, block: int, leaf_of_row: Any, factors: Floats
) -> float:
    """In two passes, since a row's steps wait for each other and short chains overlap better."""
    first, total = 1 if n_classes == 2 else 0, 0.0  # two classes need one output
    n_outputs, shares, statistics = n_classes - first, rows.scores, rows.statistics
    for row in _rows_of_block(rows, block):
        whole = 0.0
        for k in range(n_classes):
            shares[row, k] = max(shares[row, k] * factors[leaf_of_row[row], k], LIGHTEST)
            whole += shares[row, k]
        unit = 1 / whole
        for k in range(n_classes):
            shares[row, k] *= unit
    for row in _rows_of_block(rows, block):
        weight, label, squares, sizes = _multiple(rows, row), rows.labels[row], 0.0, 0.0
        for k in range(n_outputs):
            p = shares[row, np.uint64(first + k)]
            residual = (first + k == label) - p
            curvature = max(p * (1 - p), abs(residual) / MAX_RESPONSE, LIGHTEST)
            statistics[row, k] = weight * residual
            statistics[row, np.uint64(n_outputs + k)] = weight * curvature
            squares, sizes = squares + residual * residual / curvature, sizes + abs(residual)
        statistics[row, -1] = weight * squares
        total += weight * sizes
    return total


@parallel
def _logit_block(
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats
) -> None:
    n_classes = rows.scores.shape[1]
    if n_classes == 2:  # with a constant, the loops over the classes unroll
        rows.totals[block] = _logit_rows(2, rows, block, leaf_of_row, factors)
    else:
        rows.totals[block] = _logit_rows(n_classes, rows, block, leaf_of_row, factors)


@kernel
def reweight_logit(rows: ScoredRows, leaf_of_row: Any, factors: Floats) -> float:
    """LogitBoost: multiply each row's class probabilities by `factors[leaf]`, and renormalise.

    Then write the statistics, and give the sum of |g|.
    """
    _logit_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors))
    return _add_totals(rows)
