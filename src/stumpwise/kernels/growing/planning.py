"""Deciding which rows to read, so that as few as possible are.

For each class separately, only the smaller child is built; the larger takes over the parent's
plane, less the smaller. When a tree is finished, the planes that are left cover all the rows:

                 root                   A round multiplies the weights in each (leaf, class) by
              /        \\                one factor f, so the next root's plane is
            A            B
          /   \\        /   \\                fa * A + fb * B + (fc - fa) * c + (fd - fb) * d
         a     c      b     d
                                        and only the rows of the smaller leaves, c and d, are read.

Subtraction magnifies rounding errors. Each plane carries a bound on that, and is built afresh
before the bound passes _MAX_NOISE.
"""

import math

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, Histograms, Placement, Tree
from stumpwise.kernels.growing.histogram import (
    FILLS,
    JOBS,
    MERGES,
    NEXT_PLANE,
    NEXT_SPARE,
    PIECES,
    Plan,
)
from stumpwise.kernels.growing.segments import FEW_NODES, group_segments
from stumpwise.kernels.growing.summing import shrinkage
from stumpwise.kernels.runtime.compiler import short_loop_kernel, subroutine

_MAX_NOISE = 256.0
_CLEAR, _KEEP = 0.0, 1.0


@subroutine
def _append(plan: Plan, kind: int, first: int, end: int, plane: int, factor: float) -> None:
    step = plan.steps[kind, plan.counts[kind]]
    step.first, step.end, step.plane, step.factor = first, end, plane, factor
    plan.counts[kind] += 1


@subroutine
def _begin(plan: Plan, n_rows: int) -> int:
    """Empty the plan, and give the rows a fill should have when `n_rows` are to be read.

    More fills keep more threads busy, but each costs a plane's clearing and merging.
    """
    for kind in range(JOBS + 1):
        plan.counts[kind] = 0
    plan.counts[NEXT_SPARE] = 0
    n_fills = min(2 * (1 + int(math.sqrt(n_rows / plan.rows_per_plane) / 4)), plan.n_spares + 1)
    return max(n_rows // n_fills + 1, int(8 * plan.rows_per_plane))


@subroutine
def _add_pieces(plan: Plan, place: Placement, node: int, group: int, factor: float) -> None:
    for index in range(*group_segments(place, node, group, group + 1)):
        _append(
            plan, PIECES, place.segments[index].start, place.segments[index].stop, group, factor
        )


@subroutine
def _add_job(plan: Plan, first_piece: int, plane: int, keep: float, fill_rows: int) -> None:
    """Cut the pieces from `first_piece` on into fills of equal size, whose sum goes to `plane`."""
    pieces, end_piece = plan.steps[PIECES], plan.counts[PIECES]
    n_rows = 0
    for piece in pieces[first_piece:end_piece]:
        n_rows += piece.end - piece.first
    n_fills = max(1, (n_rows + fill_rows // 2) // fill_rows)
    n_fills = min(n_fills, 1 + plan.n_spares - plan.counts[NEXT_SPARE])
    first_merge = plan.counts[MERGES]
    for fill in range(n_fills):
        wanted = (fill + 1) * n_rows // n_fills - fill * n_rows // n_fills
        first_cut, target = plan.counts[PIECES], plane
        while wanted:
            piece = pieces[first_piece]
            stop = min(piece.end, piece.first + wanted)
            _append(plan, PIECES, piece.first, stop, plane, piece.factor)
            wanted -= stop - piece.first
            piece.first = stop
            first_piece += stop == piece.end
        if fill:
            target, keep = plan.first_spare + plan.counts[NEXT_SPARE], _CLEAR
            plan.counts[NEXT_SPARE] += 1
            _append(plan, MERGES, target, target, plane, 1.0)
        _append(plan, FILLS, first_cut, plan.counts[PIECES], target, keep)
    _append(plan, JOBS, first_merge, plan.counts[MERGES], plane, 1.0)


@subroutine
def _add_merge(plan: Plan, target: int, source: int, factor: float) -> None:
    """Add a merge to the end of the latest job."""
    _append(plan, MERGES, source, source, target, factor)
    plan.steps[JOBS, plan.counts[JOBS] - 1].end += 1


@subroutine
def _build(
    plan: Plan, hists: Histograms, place: Placement, node: int, group: int, plane: int, rows: int
) -> None:
    first_piece = plan.counts[PIECES]
    _add_pieces(plan, place, node, group, 1.0)
    _add_job(plan, first_piece, plane, _CLEAR, rows)
    hists.planes[node, group], hists.noise[plane] = plane, 1.0


@short_loop_kernel
def plan_root(plan: Plan, hists: Histograms, place: Placement, carried: Integers) -> None:
    """Build the root's planes, but for the groups whose `carried` is set."""
    n_groups, n_rows, root = len(carried), 0, 0
    for group in range(n_groups):
        n_rows += 0 if carried[group] else place.counts[root, group]
    fill_rows = _begin(plan, n_rows)
    plan.counts[NEXT_PLANE] = n_groups
    for group in range(n_groups):
        hists.planes[root, group] = group if carried[group] else NONE
        if not carried[group] and place.counts[root, group] >= hists.min_rows:
            _build(plan, hists, place, root, group, group, fill_rows)
        carried[group] = 0


@subroutine
def _pass_down(
    plan: Plan, hists: Histograms, place: Placement, tree: Tree, left: int, group: int, rows: int
) -> None:
    """Give a parent's plane to its larger child."""
    counts, planes, parent = place.counts, hists.planes, tree.nodes[left].parent
    small = left + (counts[left + 1, group] < counts[left, group])
    large, plane = 2 * left + 1 - small, np.int64(planes[parent, group])
    if counts[large, group] < hists.min_rows:
        return
    planes[parent, group], planes[large, group] = NONE, plane
    if counts[small, group] == 0:
        return
    if counts[small, group] >= hists.min_rows:
        _build(plan, hists, place, small, group, plan.counts[NEXT_PLANE], rows)
        plan.counts[NEXT_PLANE] += 1
    before, after = tree.sums[parent, group], tree.sums[large, group]
    hists.noise[plane] *= shrinkage(before, after, place.first_unsigned)
    if hists.noise[plane] > _MAX_NOISE:
        _build(plan, hists, place, large, group, plane, rows)
    elif planes[small, group] != NONE:
        _add_merge(plan, plane, np.int64(planes[small, group]), -1.0)
    else:
        first_piece = plan.counts[PIECES]
        _add_pieces(plan, place, small, group, -1.0)
        _add_job(plan, first_piece, plane, _KEEP, rows)


@short_loop_kernel
def plan_children(
    plan: Plan, hists: Histograms, place: Placement, tree: Tree, first: int, end: int
) -> None:
    counts, planes, n_rows, n_groups = place.counts, hists.planes, 0, len(hists.inflation)
    for left in range(first, end, 2):
        parent = tree.nodes[left].parent
        for group in range(n_groups if tree.nodes[parent].count >= hists.min_rows else 0):
            if planes[parent, group] != NONE:
                n_rows += min(counts[left, group], counts[left + 1, group])
    fill_rows = _begin(plan, n_rows)

    # Few nodes go group by group, so that a thread keeps to the same rows.
    step = 1 if end - first <= FEW_NODES else n_groups
    for start in range(0, n_groups, step):
        for left in range(first, end, 2):
            parent = tree.nodes[left].parent
            for group in range(start, start + step * (tree.nodes[parent].count >= hists.min_rows)):
                if planes[parent, group] != NONE:
                    _pass_down(plan, hists, place, tree, left, group, fill_rows)


@short_loop_kernel
def plan_carry(
    plan: Plan,
    hists: Histograms,
    place: Placement,
    tree: Tree,
    leaves: Integers,
    factors: Floats,
    carried: Integers,
    scratch: Integers,
) -> None:
    """Turn a finished tree's planes into the next root's, where that is cheaper than building.

    `factors[leaf, group]` multiplies the weights. The plan must run before they change. For each
    carried group, `carried` is 1 + the position of the leaf whose factor goes into its scale.
    """
    counts, n_groups = place.counts, len(carried)
    holders, largest = scratch[0], scratch[1]  # by leaf: the node with its plane; by plane: a leaf
    fill_rows = _begin(plan, len(place.statistics) // 5)
    for group in range(n_groups):
        for position, leaf in enumerate(leaves):
            node = leaf
            while node > 0 and hists.planes[node, group] == NONE:
                node = tree.nodes[node].parent
            holders[position] = NONE
            if counts[leaf, group] and hists.planes[node, group] != NONE:
                holders[position] = node
                largest[hists.planes[node, group]] = position
        reference = NONE
        for position, leaf in enumerate(leaves):
            if holders[position] != NONE:
                plane = np.int64(hists.planes[holders[position], group])
                if counts[leaf, group] > counts[leaves[largest[plane]], group]:
                    largest[plane] = position
                if plane == group:
                    reference = largest[plane]
        if reference == NONE or not 1e-20 < place.scales[group] < 1e20:
            continue

        cost, noise, total = 0.0, 0.0, 0.0
        first_piece, unit = plan.counts[PIECES], factors[reference, group]
        for position, leaf in enumerate(leaves):
            change = factors[position, group]
            total += change * tree.sums[leaf, group, 0]
            if holders[position] != NONE:
                plane = np.int64(hists.planes[holders[position], group])
                change -= factors[largest[plane], group]
                if largest[plane] == position:
                    cost += plan.rows_per_plane / 2 if plane != group else 0.0
                    weight = factors[position, group] * tree.sums[holders[position], group, 0]
                    noise += hists.noise[plane] * weight
            if change != 0:
                cost += counts[leaf, group]
                _add_pieces(plan, place, leaf, group, change / unit)
        noise = noise / total + 1
        if cost > counts[0, group] or not noise < _MAX_NOISE / 4:
            plan.counts[PIECES] = first_piece
            continue

        _add_job(plan, first_piece, group, _KEEP, fill_rows)
        for position in range(len(leaves)):
            if holders[position] != NONE:
                plane = np.int64(hists.planes[holders[position], group])
                if largest[plane] == position and plane != group:
                    _add_merge(plan, group, plane, factors[position, group] / unit)
        carried[group], hists.noise[group] = 1 + reference, noise
