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
from stumpwise.kernels.growing.summing import sum_of_lanes
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import brief_kernel, inlined, kernel, short_loop_kernel
from stumpwise.kernels.runtime.intrinsics import add_in_any_order, flattened
from stumpwise.kernels.runtime.lanes import (
    LANES,
    first_lanes,
    larger,
    load_first,
    spread,
    store_first,
)
from stumpwise.kernels.runtime.team import Board, parallel

# Far too small to matter, but it keeps a row from vanishing and sums clear of slow subnormals.
LIGHTEST = 1e-200
MAX_RESPONSE = 4.0  # LogitBoost's bound on the working response, as its authors advise
BLOCK = 4096
_CACHED_ROWS = 64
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
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats
) -> None:
    own, size = slice(block * BLOCK, (block + 1) * BLOCK), rows.statistics.shape[1]
    odds, leaves, table = flattened(rows.scores)[own], leaf_of_row[own], rows.statistics
    for i in range(len(odds)):
        odds[i] = min(max(odds[i] * flattened(factors)[leaves[i]], LIGHTEST), 1 / LIGHTEST)
    cells, labels = flattened(table)[size * own.start :], rows.labels[own]
    total = (
        _write_pairs(odds, labels, cells, 3) if size == 3 else _write_pairs(odds, labels, cells, 4)
    )
    if len(rows.multiples) or len(rows.drawn):
        total, last = 0.0, np.uint64(size - 1)
        for row in _rows_of_block(rows, block):
            weight = _multiple(rows, row)
            table[row, 0], table[row, 1] = weight * table[row, 0], weight * table[row, 1]
            table[row, last] *= weight
            total += abs(table[row, 0])
    rows.totals[block] = total


@kernel
def reweight_odds(rows: ScoredRows, leaf_of_row: Any, factors: Floats) -> float:
    """LogitBoost for two classes: multiply the second's odds by `factors[leaf]`.

    Then write the statistics, and give the sum of |g|.
    """
    _odds_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors))
    return _add_totals(rows)


@inlined
def _moved_shares(rows: ScoredRows, row: int, factors: Floats, leaf: int, first: int) -> Any:
    n_left = rows.scores.shape[1] - first
    moved = load_first(rows.scores, row, first, n_left) * load_first(factors, leaf, first, n_left)
    return first_lanes(larger(moved, LIGHTEST), n_left)


@parallel
def _logit_block(
    block: int, thread: int, rows: ScoredRows, leaf_of_row: Any, factors: Floats
) -> None:
    """In two passes, the second backwards, since a load waits for any vector stored across it."""
    n_classes, table, total = rows.scores.shape[1], rows.statistics, spread(0.0)
    end, last = min((block + 1) * BLOCK, len(table)), np.uint64(table.shape[1] - 1)
    for start in range(block * BLOCK, end, _CACHED_ROWS):
        run = range(np.uint64(start), np.uint64(min(start + _CACHED_ROWS, end)))
        row: Any
        for row in run:
            whole = spread(0.0)
            for first in range(0, n_classes, LANES):
                moved = _moved_shares(rows, row, factors, leaf_of_row[row], first)
                store_first(table, row, first, n_classes - first, moved)
                whole = whole + moved
            table[row, n_classes], table[row, last] = 1 / sum_of_lanes(whole), 0.0
        # The first classes come last, as their h overwrites the factor that normalises.
        for first in range((n_classes - 1) & -LANES, -1, -LANES):
            n_left, ones = n_classes - first, spread(1.0)
            for back in range(len(run)):
                row = np.uint64(start + len(run) - 1 - back)
                weight, lane = _multiple(rows, row), rows.labels[row] - first
                p = load_first(table, row, first, n_left) * table[row, n_classes]
                outcome = first_lanes(ones, min(lane + 1, n_left)) - first_lanes(
                    ones, min(lane, n_left)
                )
                g, h, squares, pull = _newton_terms(p, outcome)
                table[row, last] += weight * sum_of_lanes(squares)
                store_first(rows.scores, row, first, n_left, p)
                store_first(table, row, first, n_left, g * weight)
                store_first(table, row, n_classes + first, n_left, h * weight)
                total = total + pull * weight
    rows.totals[block] = sum_of_lanes(total)


@kernel
def reweight_logit(rows: ScoredRows, leaf_of_row: Any, factors: Floats) -> float:
    """LogitBoost: multiply each row's class probabilities by `factors[leaf]`, and renormalise.

    Then write the statistics, and give the sum of |g|.
    """
    _logit_block(rows.board, len(rows.totals), (rows, leaf_of_row, factors))
    return _add_totals(rows)
