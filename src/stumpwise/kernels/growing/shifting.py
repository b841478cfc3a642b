"""Carrying the root's histogram from round to round under plain least squares.

A round takes one step v from every target in a leaf. So in each of the leaf's bins g becomes
g - v * h, and h stays. The next root is the sum of the leaves' histograms, so shifted, and those
cost only the rows of the smaller leaves.
"""

import math

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, ShardState
from stumpwise.kernels.growing.planning import plan_additions
from stumpwise.kernels.runtime.compiler import short_loop_kernel
from stumpwise.kernels.runtime.lanes import LANES, add_eight, load, load_at, spread, store
from stumpwise.kernels.runtime.team import parallel

_MAX_NOISE = 32.0  # in roundings, as in `planning.py`
_PART_CELLS = 2048


@parallel
def _sum_leaves(
    part: int, thread: int, state: ShardState, leaves: Integers, steps: Floats, is_g: Floats
) -> None:
    pool, slots = state.source.hists.pool, state.source.hists.slots
    cells = range(part * _PART_CELLS, min((part + 1) * _PART_CELLS, pool.shape[1] - LANES), LANES)
    kept, own_shift = 0.0, spread(0.0)  # the root's slot has passed to one leaf, or to none
    for position, leaf in enumerate(leaves):
        if slots[leaf, 0] == 0:
            kept, own_shift = 1.0, load_at(is_g, 0) * steps[position]
    for cell in cells:
        store(pool, 0, cell, load(pool, 0, cell) * kept - load(pool, 0, cell + 1) * own_shift)
    for position, leaf in enumerate(leaves):
        slot, shift = slots[leaf, 0], load_at(is_g, 0) * steps[position]
        if slot != NONE and slot != 0:
            for cell in cells:
                add_eight(
                    pool, 0, 0, cell, load(pool, slot, cell) - load(pool, slot, cell + 1) * shift
                )


@short_loop_kernel
def shift_root(
    state: ShardState, leaves: Integers, steps: Floats, is_g: Floats, noise: float
) -> float:
    """Make the next root, once the rows have their new statistics; and leave a plan to be run.

    `is_g` marks the g in a vector of cells. `noise` bounds the last root's rounding error. Give the
    next one's: it grows as the targets shrink, and is 1 if the root is left to be built afresh.
    """
    before = after = 0.0
    for position, leaf in enumerate(leaves):
        sums, step = state.tree.sums[leaf, 0], steps[position]
        before, after = before + sums[-1], after + sums[-1] + step * (step * sums[1] - 2 * sums[0])
    noise = (noise + 1) * math.sqrt(max(before, after) / min(before, after))
    if not (after > 0 and noise < _MAX_NOISE):
        return 1.0
    hists = state.source.hists
    _sum_leaves(state.board, hists.pool.shape[1] // _PART_CELLS + 1, (state, leaves, steps, is_g))
    plan_additions(state.plan, hists, state.source.place, leaves)
    state.carried[0], hists.noise[0] = 1, noise
    return noise
