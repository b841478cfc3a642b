"""The row-by-row part of a round, for the variants whose rows have one weight."""

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, TIE, Placement
from stumpwise.kernels.growing.segments import (
    FEW_NODES,
    count_tasks,
    extent,
    task_nodes,
    task_segments,
)
from stumpwise.kernels.runtime.compiler import brief_kernel, short_loop_kernel
from stumpwise.kernels.runtime.team import Board, parallel

# Far too small to matter, but it keeps a row from vanishing and sums clear of slow subnormals.
LIGHTEST = 1e-200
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
