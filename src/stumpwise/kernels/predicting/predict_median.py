"""Weighted medians of the rounds' predictions, without sorting where that can be avoided.

Both kernels add weights in their own order. Where rounding could then decide the answer, they
give NaN, and the caller settles that row by the definition.
"""

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.predicting.predict import unsigned
from stumpwise.kernels.runtime.compiler import kernel


@kernel
def bisect_medians(
    predictions: NDArray[np.float64],
    weights: NDArray[np.float64],
    half: float,
    doubt: float,
    candidates: NDArray[np.float64],
    medians: NDArray[np.float64],
    ranks: NDArray[np.uint64],
    scratch: NDArray[np.float64],
) -> None:
    """Search the sorted `candidates` for a block of rows at once, in vector instructions.

    `predictions` is [n_rounds, n_rows]. The number of candidates is a power of two. `ranks` is
    [block size] and `scratch` [3, block size].
    """
    pivots, weight_below, closest = scratch[0], scratch[1], scratch[2]
    for start in range(0, len(medians), len(ranks)):
        first, size = unsigned(start), unsigned(min(len(ranks), len(medians) - start))
        for row in range(size):
            ranks[row], closest[row] = 0, half
        step = unsigned(len(candidates) // 2)
        while step:
            for row in range(size):
                pivots[row], weight_below[row] = candidates[ranks[row] + step], 0.0
            for index in range(len(weights)):
                weight, predicted = weights[index], predictions[index]
                for row in range(size):
                    weight_below[row] += weight if predicted[first + row] < pivots[row] else 0.0
            for row in range(size):
                ranks[row] += step * unsigned(weight_below[row] < half)
                closest[row] = min(closest[row], abs(weight_below[row] - half))
            step >>= unsigned(1)
        for row in range(size):
            medians[first + row] = candidates[ranks[row]] if closest[row] > doubt else np.nan


@kernel
def staged_medians(
    predictions: NDArray[np.float64],
    order: NDArray[np.intp],
    weights: NDArray[np.float64],
    totals: NDArray[np.float64],
    doubt: float,
    medians: NDArray[np.float64],
    links: NDArray[np.int64],
) -> None:
    """Each row's median after each of the last rounds; `medians` is [n_rows, n_stages].

    `predictions` is [n_rows, n_rounds] and `order` sorts each of its rows. The sorted rounds form
    a linked list, from which they are taken out last to first while the median moves a little.
    `totals` is the running sum of `weights`; `links` is [3, n_rounds + 2] scratch.
    """
    n_rounds = len(weights)
    first_stage = n_rounds - medians.shape[1]
    before, after, place_of = links[0], links[1], links[2]  # places count from 1
    for row in range(len(predictions)):
        rounds = order[row]
        for place in range(1, n_rounds + 1):
            before[place], after[place], place_of[rounds[place - 1]] = place - 1, place + 1, place
        at, below = 1, 0.0  # `below` is the weight of the places before `at`
        for stage in range(n_rounds - 1, first_stage - 1, -1):
            half = totals[stage] / 2
            while below >= half and before[at] > 0:
                at = before[at]
                below -= weights[rounds[at - 1]]
            while below + weights[rounds[at - 1]] < half and after[at] <= n_rounds:
                below += weights[rounds[at - 1]]
                at = after[at]
            clear = min(half - below, below + weights[rounds[at - 1]] - half) > doubt
            medians[row, stage - first_stage] = (
                predictions[row, rounds[at - 1]] if clear else np.nan
            )

            gone = place_of[stage]
            if gone < at:
                below -= weights[stage]
            elif gone == at and after[at] <= n_rounds:
                at = after[at]
            elif gone == at and stage > 0:
                at = before[at]
                below -= weights[rounds[at - 1]]
            after[before[gone]], before[after[gone]] = after[gone], before[gone]
