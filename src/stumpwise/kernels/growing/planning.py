"""Deciding which rows to read, so that as few as possible are.

For each class separately, only the smaller child is built; the larger takes over the parent's
histogram, less the smaller. When a tree is finished, those that are left cover all the rows:

                 root                   A round multiplies the weights in each (leaf, class) by
              /        \\                one factor f, so the next root's histogram is
            A            B
          /   \\        /   \\                fa * A + fb * B + (fc - fa) * c + (fd - fb) * d
         a     c      b     d
                                        and only the rows of the smaller leaves, c and d, are read.

Subtraction magnifies rounding errors. Each histogram carries a bound on that, and is built afresh
before the bound passes _MAX_NOISE.
"""

import math

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import (
    NONE,
    HistogramPlan,
    Histograms,
    Placement,
    ShardState,
    Tree,
)
from stumpwise.kernels.growing.histogram import CHUNKS, JOBS, MERGES, TASKS
from stumpwise.kernels.growing.segments import FEW_NODES, group_segments
from stumpwise.kernels.growing.summing import shrinkage
from stumpwise.kernels.runtime.compiler import short_loop_kernel, subroutine

_MAX_NOISE = 256.0
_CLEAR, _KEEP = 0.0, 1.0


@subroutine
def _append(plan: HistogramPlan, kind: int, first: int, end: int, slot: int, factor: float) -> None:
    step = plan.steps[kind, plan.counts[kind]]
    step.first, step.end, step.slot, step.factor = first, end, slot, factor
    plan.counts[kind] += 1


@subroutine
def _begin(plan: HistogramPlan, n_rows: int) -> int:
    """Empty the plan, and give the rows a task should have when `n_rows` are to be read.

    More tasks keep more threads busy, but each costs a histogram's clearing and merging.
    """
    for kind in range(JOBS + 1):
        plan.counts[kind] = 0
    plan.n_spares_used[0] = 0
    n_tasks = min(2 * (1 + int(math.sqrt(n_rows / plan.rows_per_histogram) / 4)), plan.n_spares + 1)
    return max(n_rows // n_tasks + 1, int(8 * plan.rows_per_histogram))


@subroutine
def _add_chunks(
    plan: HistogramPlan, place: Placement, node: int, group: int, factor: float
) -> None:
    for index in range(*group_segments(place, node, group, group + 1)):
        _append(
            plan, CHUNKS, place.segments[index].start, place.segments[index].stop, group, factor
        )


@subroutine
def _add_job(plan: HistogramPlan, first_chunk: int, slot: int, keep: float, task_rows: int) -> None:
    """Cut the chunks from `first_chunk` on into tasks of equal size, whose sum goes to `slot`."""
    chunks, end_chunk = plan.steps[CHUNKS], plan.counts[CHUNKS]
    n_rows = 0
    for chunk in chunks[first_chunk:end_chunk]:
        n_rows += chunk.end - chunk.first
    n_tasks = max(1, (n_rows + task_rows // 2) // task_rows)
    n_tasks = min(n_tasks, 1 + plan.n_spares - plan.n_spares_used[0])
    first_merge = plan.counts[MERGES]
    for task in range(n_tasks):
        wanted = (task + 1) * n_rows // n_tasks - task * n_rows // n_tasks
        first_cut, target = plan.counts[CHUNKS], slot
        while wanted:
            chunk = chunks[first_chunk]
            stop = min(chunk.end, chunk.first + wanted)
            _append(plan, CHUNKS, chunk.first, stop, slot, chunk.factor)
            wanted -= stop - chunk.first
            chunk.first = stop
            first_chunk += stop == chunk.end
        if task:
            target, keep = plan.first_spare + plan.n_spares_used[0], _CLEAR
            plan.n_spares_used[0] += 1
            _append(plan, MERGES, target, target, slot, 1.0)
        _append(plan, TASKS, first_cut, plan.counts[CHUNKS], target, keep)
    _append(plan, JOBS, first_merge, plan.counts[MERGES], slot, 1.0)


@subroutine
def _add_merge(plan: HistogramPlan, target: int, source: int, factor: float) -> None:
    """Add a merge to the end of the latest job."""
    _append(plan, MERGES, source, source, target, factor)
    plan.steps[JOBS, plan.counts[JOBS] - 1].end += 1


@subroutine
def _build(
    plan: HistogramPlan,
    hists: Histograms,
    place: Placement,
    node: int,
    group: int,
    slot: int,
    rows: int,
) -> None:
    first_chunk = plan.counts[CHUNKS]
    _add_chunks(plan, place, node, group, 1.0)
    _add_job(plan, first_chunk, slot, _CLEAR, rows)
    hists.slots[node, group], hists.noise[slot] = slot, 1.0


@subroutine
def plan_root(plan: HistogramPlan, hists: Histograms, place: Placement, carried: Integers) -> None:
    """Build the root's histograms, but for the groups whose `carried` is set."""
    n_groups, n_rows, root = len(carried), 0, 0
    for group in range(n_groups):
        n_rows += 0 if carried[group] else place.counts[root, group]
    task_rows = _begin(plan, n_rows)
    plan.n_used[0] = n_groups
    for group in range(n_groups):
        hists.slots[root, group] = group if carried[group] else NONE
        if not carried[group] and place.counts[root, group] >= hists.min_rows:
            _build(plan, hists, place, root, group, group, task_rows)
        carried[group] = 0


@subroutine
def _pass_down(
    plan: HistogramPlan,
    hists: Histograms,
    place: Placement,
    tree: Tree,
    left: int,
    group: int,
    rows: int,
) -> None:
    """Give a parent's histogram to its larger child."""
    counts, slots, parent = place.counts, hists.slots, tree.nodes[left].parent
    small = left + (counts[left + 1, group] < counts[left, group])
    large, slot = 2 * left + 1 - small, np.int64(slots[parent, group])
    if counts[large, group] < hists.min_rows:
        return
    slots[parent, group], slots[large, group] = NONE, slot
    if counts[small, group] == 0:
        return
    if counts[small, group] >= hists.min_rows:
        _build(plan, hists, place, small, group, plan.n_used[0], rows)
        plan.n_used[0] += 1
    before, after = tree.sums[parent, group], tree.sums[large, group]
    hists.noise[slot] *= shrinkage(before, after, place.first_unsigned)
    if hists.noise[slot] > _MAX_NOISE:
        _build(plan, hists, place, large, group, slot, rows)
    elif slots[small, group] != NONE:
        _add_merge(plan, slot, np.int64(slots[small, group]), -1.0)
    else:
        first_chunk = plan.counts[CHUNKS]
        _add_chunks(plan, place, small, group, -1.0)
        _add_job(plan, first_chunk, slot, _KEEP, rows)


@subroutine
def plan_children(
    plan: HistogramPlan, hists: Histograms, place: Placement, tree: Tree, first: int, end: int
) -> None:
    counts, slots, n_rows, n_groups = place.counts, hists.slots, 0, len(hists.inflation)
    for left in range(first, end, 2):
        parent = tree.nodes[left].parent
        if tree.nodes[parent].count < hists.min_rows:
            continue
        for group in range(n_groups):
            if slots[parent, group] != NONE:
                n_rows += min(counts[left, group], counts[left + 1, group])
    task_rows = _begin(plan, n_rows)

    # Few nodes go group by group, so that a thread keeps to the same rows.
    step = 1 if end - first <= FEW_NODES else n_groups
    for start in range(0, n_groups, step):
        for left in range(first, end, 2):
            parent = tree.nodes[left].parent
            if tree.nodes[parent].count < hists.min_rows:
                continue
            for group in range(start, start + step):
                if slots[parent, group] != NONE:
                    _pass_down(plan, hists, place, tree, left, group, task_rows)


@subroutine
def plan_additions(
    plan: HistogramPlan, hists: Histograms, place: Placement, leaves: Integers
) -> None:
    """Add to the first slot the rows of the leaves that have no histogram."""
    task_rows = _begin(plan, len(place.statistics))
    for leaf in leaves:
        if hists.slots[leaf, 0] == NONE:
            _add_chunks(plan, place, leaf, 0, 1.0)
    _add_job(plan, 0, 0, _KEEP, task_rows)


@short_loop_kernel
def plan_carry(
    state: ShardState, leaves: Integers, factors: Floats, holders: Integers, largest: Integers
) -> None:
    """Turn a finished tree's histograms into the next root's, where that is cheaper than building.

    `factors[leaf, group]` multiplies the weights. The plan must run before they change. For each
    carried group, `carried` is 1 + the position of the leaf whose factor goes into its scale.
    The scratch space is for the node with each leaf's histogram, and each slot's largest leaf.
    """
    plan, hists, place = state.plan, state.source.hists, state.source.place
    tree, carried = state.tree, state.carried
    counts, n_groups = place.counts, len(carried)
    task_rows = _begin(plan, len(place.statistics) // 5)
    for group in range(n_groups):
        for position, leaf in enumerate(leaves):
            node = leaf
            while node > 0 and hists.slots[node, group] == NONE:
                node = tree.nodes[node].parent
            holders[position] = NONE
            if counts[leaf, group] and hists.slots[node, group] != NONE:
                holders[position] = node
                largest[hists.slots[node, group]] = position
        reference = NONE
        for position, leaf in enumerate(leaves):
            if holders[position] != NONE:
                slot = np.int64(hists.slots[holders[position], group])
                if counts[leaf, group] > counts[leaves[largest[slot]], group]:
                    largest[slot] = position
                if slot == group:
                    reference = largest[slot]
        if reference == NONE or not 1e-20 < place.scales[group] < 1e20:
            continue

        cost, noise, total = 0.0, 0.0, 0.0
        first_chunk, unit = plan.counts[CHUNKS], factors[reference, group]
        for position, leaf in enumerate(leaves):
            change = factors[position, group]
            total += change * tree.sums[leaf, group, 0]
            if holders[position] != NONE:
                slot = np.int64(hists.slots[holders[position], group])
                change -= factors[largest[slot], group]
                if largest[slot] == position:
                    cost += plan.rows_per_histogram / 2 if slot != group else 0.0
                    weight = factors[position, group] * tree.sums[holders[position], group, 0]
                    noise += hists.noise[slot] * weight
            if change != 0:
                cost += counts[leaf, group]
                _add_chunks(plan, place, leaf, group, change / unit)
        noise = noise / total + 1
        if cost > counts[0, group] or not noise < _MAX_NOISE / 4:
            plan.counts[CHUNKS] = first_chunk
            continue

        _add_job(plan, first_chunk, group, _KEEP, task_rows)
        for position in range(len(leaves)):
            if holders[position] != NONE:
                slot = np.int64(hists.slots[holders[position], group])
                if largest[slot] == position and slot != group:
                    _add_merge(plan, group, slot, factors[position, group] / unit)
        carried[group], hists.noise[group] = 1 + reference, noise
