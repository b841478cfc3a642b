"""Moving rows from nodes to their children, and summing them there."""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Bins, Codes, Placement, ShardState, Tree
from stumpwise.kernels.growing.planning import plan_children, plan_root
from stumpwise.kernels.growing.segments import (
    NODES_PER_TASK,
    count_tasks,
    extent,
    task_nodes,
    task_segments,
)
from stumpwise.kernels.growing.summing import shrinkage, sum_rows, sum_squares, total_node
from stumpwise.kernels.runtime.compiler import brief_kernel, inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import count_ones, trailing_zeros
from stumpwise.kernels.runtime.partitioning import (
    ROWS_AT_ONCE,
    compare_codes,
    compare_consecutive_codes,
    look_up_codes,
    partition_eight,
)
from stumpwise.kernels.runtime.team import Board, parallel

_MAX_NOISE = 8.0


@inlined
def _sparse_code(codes: Codes, row: int, first_bin: int, end_bin: int, zero_bin: int) -> int:
    low, end = codes.entry_starts[row], codes.entry_starts[row + 1]
    size = end - low
    while size > 1:
        half = size >> 1
        low += half if codes.entries[np.uint64(low + half)] < end_bin else 0
        size -= half
    if low < end and first_bin <= codes.entries[low] < end_bin:
        return codes.entries[low] - first_bin
    return zero_bin


@inlined
def _partition_numbers(
    column: Any, last_left: int, also_left: int, consecutive: bool, source: Any, target: Any
) -> tuple[int, int]:
    """The commonest case, in a loop of its own. Give the rows done, and those that went left."""
    n_done, low = max(len(source) - ROWS_AT_ONCE, 0) & -ROWS_AT_ONCE, 0
    for done in range(0, n_done, ROWS_AT_ONCE):
        if consecutive:
            mask, others = compare_consecutive_codes(column, source, done, last_left, also_left, 1)
        else:
            mask, others = compare_codes(column, source, done, last_left, also_left, 1)
        partition_eight(source, done, mask | others, target, low, len(source) - 1 - done + low)
        low += count_ones(mask | others)
    return n_done, low


@inlined
def _partition(
    bins: Bins,
    codes: Codes,
    values: Floats,
    touched: Any,
    node: Any,
    goes_left: Any,
    source: Any,
    target: Any,
) -> int:
    """Fill `target` with the left rows from its start and the right rows from its end.

    Each row is written to both ends and only one end moves on, so there is no branch.
    """
    feature, last_left, threshold = node.feature, node.last_left_bin, node.threshold
    first_bin, end_bin = bins.starts[feature], bins.starts[feature + 1]
    missing_bin, left_missing = end_bin - first_bin - 1, -np.int64(node.missing_left)
    sparse, categorical, straddles = (
        len(bins.zero_bins) > 0,
        bins.categorical[feature],
        node.straddles,
    )
    column, step = codes.by_column[feature * codes.column_step :], np.uint64(codes.row_step)
    mask: Any
    low: Any
    high: Any
    done, low = 0, 0
    if step == 1 and not (categorical or straddles):
        also_left = missing_bin & left_missing
        if node.depth == 0 and source[-1] - source[0] == len(source) - 1:
            done, low = _partition_numbers(column, last_left, also_left, True, source, target)
        else:
            done, low = _partition_numbers(column, last_left, also_left, False, source, target)
    high = len(source) - 1 - done + low
    while high - low >= 2 * ROWS_AT_ONCE and not sparse:
        if categorical:
            mask = look_up_codes(column, source, done, goes_left, codes.row_step)
        else:
            mask, missing = compare_codes(
                column, source, done, last_left, missing_bin, codes.row_step
            )
            mask |= missing & left_missing
            doubtful = (
                compare_codes(column, source, done, last_left, last_left, codes.row_step)[1]
                if straddles
                else 0
            )
            while doubtful:
                lane = trailing_zeros(doubtful)
                mask ^= np.int64(values[feature, source[done + lane]] > threshold) << lane
                doubtful &= doubtful - 1
        partition_eight(source, done, mask, target, low, high)
        n_left = count_ones(mask)
        done, low, high = done + ROWS_AT_ONCE, low + n_left, high + n_left - ROWS_AT_ONCE
    for row in source[done:]:
        if not sparse:
            code: Any = np.int64(column[row * step])
        elif touched[row]:
            code = _sparse_code(codes, np.int64(row), first_bin, end_bin, bins.zero_bins[feature])
        else:
            code = bins.zero_bins[feature]
        if categorical:
            n_left = np.int64(goes_left[code])
        elif straddles and code == last_left:
            n_left = np.int64(values[feature, row] <= threshold)
        else:
            n_left = np.int64(code <= last_left) | (np.int64(code == missing_bin) & left_missing)
        target[np.uint64(low)] = target[np.uint64(high)] = row
        low, high = low + n_left, high + n_left - 1
    return low


@inlined
def _summed(place: Placement, segment: int) -> slice:
    own = place.segments[segment]
    return slice(own.start, own.stop if own.group < place.n_summed else own.start)


@inlined
def _sum_sides(place: Placement, whole: int, smaller: int, larger: int) -> None:
    """Sum the smaller side, and the larger too if subtracting would lose digits."""
    sums, small, large = place.segment_sums, place.segments[smaller], place.segments[larger]
    few, many = place.rows[_summed(place, smaller)], place.rows[_summed(place, larger)]
    sum_rows(place.statistics, few, sums[smaller])
    for i in range(sums.shape[1]):
        sums[larger, i] = sums[whole, i] - sums[smaller, i]
    small.noise = 1.0
    large.noise *= shrinkage(sums[whole], sums[larger], place.first_unsigned)
    if place.n_squared:
        small.squares = sum_squares(place.statistics, few, place.n_squared)
        large.squares -= small.squares
    if not large.noise < _MAX_NOISE:
        large.noise = 1.0
        sum_rows(place.statistics, many, sums[larger])
        large.squares = sum_squares(place.statistics, many, place.n_squared)


@parallel
def _split_segments(task: int, thread: int, state: ShardState, first: int, n_pairs: int) -> None:
    source, tree, place = state.source, state.tree, state.source.place
    rows, segments, spans = place.rows, place.segments, place.spans
    n_rows, goes_left = len(place.statistics), place.goes_left[thread]
    for pair in range(*task_nodes(task, n_pairs)):
        child = first + 2 * pair
        parent = tree.nodes[child].parent
        node = tree.nodes[parent]
        categories = tree.categories[node.first_category : node.first_category + node.n_categories]
        for category in categories:
            goes_left[category] = 1
        for whole in range(*task_segments(place, task, n_pairs, parent)):
            left = whole - spans[parent, 0] + spans[child, 0]
            right = whole - spans[parent, 0] + spans[child + 1, 0]
            start, stop = segments[whole].start, segments[whole].stop
            shift = n_rows if start < 2 * n_rows else -n_rows
            before, after = rows[start:stop], rows[start + shift : stop + shift]
            n_left = _partition(
                source.bins,
                source.codes,
                state.values,
                place.touched,
                node,
                goes_left,
                before,
                after,
            )
            segments[left] = segments[right] = segments[whole]
            segments[left].start, segments[right].stop = start + shift, stop + shift
            segments[left].stop = segments[right].start = start + shift + n_left
            smaller, larger = (left, right) if 2 * n_left <= stop - start else (right, left)
            _sum_sides(place, whole, smaller, larger)
        for category in categories:
            goes_left[category] = 0


@parallel
def _total_nodes(task: int, thread: int, state: ShardState, first: int, end: int) -> None:
    start = first + 2 * NODES_PER_TASK * task
    for node in range(start, min(start + 2 * NODES_PER_TASK, end)):
        total_node(state.tree, state.source.place, state.source.hists, node)


@subroutine
def _mark_touched(codes: Codes, tree: Tree, first_child: int, end: int, touched: Any) -> None:
    """Spare most sparse rows a look-up, unless marking would cost more than it saves."""
    n_cells, starts = 0, codes.column_starts
    for left in range(first_child, end, 2):
        feature = tree.nodes[tree.nodes[left].parent].feature
        n_cells += starts[feature + 1] - starts[feature]
    for row in range(len(touched)):
        touched[row] = n_cells > len(touched)
    if n_cells > len(touched):
        return
    for left in range(first_child, end, 2):
        feature = tree.nodes[tree.nodes[left].parent].feature
        for row in codes.column_rows[starts[feature] : starts[feature + 1]]:
            touched[row] = True


@short_loop_kernel
def split_rows(state: ShardState, first: int, end: int, searched: int) -> None:
    """Fill the new nodes `first:end` from their parents. Plan histograms if they are `searched`."""
    source, tree, place = state.source, state.tree, state.source.place
    spans, n_pairs = place.spans, (end - first) >> 1
    if len(place.touched):
        _mark_touched(source.codes, tree, first, end, place.touched)
    for child in range(first, end):  # each gets room for as many segments as its parent has
        parent, start = tree.nodes[child].parent, spans[child - 1, 1]
        spans[child, 0], spans[child, 1] = start, start + spans[parent, 1] - spans[parent, 0]
    _split_segments(state.board, count_tasks(place, n_pairs), (state, first, n_pairs))
    _total_nodes(state.board, (n_pairs - 1) // NODES_PER_TASK + 1, (state, first, end))
    plan_children(
        state.plan, source.hists, place, tree, first, end if searched or state.shifts else first
    )


@parallel
def _fill_root_block(block: int, thread: int, place: Placement, drawn: Any) -> None:
    rows, start, stop = place.rows, place.blocks[block].start, place.blocks[block].stop
    middle, high = start if len(drawn) else stop, stop - 1
    for row in range(middle, stop):
        rows[np.uint64(middle)] = rows[np.uint64(high)] = row
        middle += drawn[np.uint64(row)]
        high += drawn[np.uint64(row)] - 1
    for part in range(block, len(place.blocks), len(place.blocks) >> (len(drawn) > 0)):
        place.segments[part] = place.blocks[part]
        segment, carried = place.segments[part], place.carried_sums[part]
        segment.start, segment.stop = (start, middle) if part == block else (middle, stop)
        own = place.rows[_summed(place, part)]
        segment.squares = sum_squares(place.statistics, own, place.n_squared)
        place.segment_sums[part, 0] = carried.weight
        if carried.weight == 0:
            sum_rows(place.statistics, own, place.segment_sums[part])
            carried.noise = 1.0
        carried.weight = 0.0


@short_loop_kernel
def fill_root(state: ShardState, first: int, end: int, unused: int) -> None:
    """Put every row into the root, which is the node `first`, and plan its histograms."""
    place, hists = state.source.place, state.source.hists
    _fill_root_block(state.board, place.group_blocks[len(hists.inflation)], (place, state.drawn))
    place.spans[first, 0], place.spans[first, 1] = 0, len(place.blocks)
    total_node(state.tree, place, hists, first)
    plan_root(state.plan, hists, place, state.carried)


@parallel
def _label_segments(
    task: int, thread: int, place: Placement, leaves: Integers, labels: Any
) -> None:
    for position in range(*task_nodes(task, len(leaves))):
        for index in range(*task_segments(place, task, len(leaves), leaves[position])):
            for row in place.rows[extent(place, index)]:
                labels[row] = position


@brief_kernel
def label_rows(board: Board, place: Placement, leaves: Integers, labels: Any) -> None:
    """Give each row its leaf's position in `leaves`."""
    _label_segments(board, count_tasks(place, len(leaves)), (place, leaves, labels))


@parallel
def _weigh_segments(
    task: int, thread: int, place: Placement, leaves: Integers, weights: Floats, parts: Floats
) -> None:
    for position in range(*task_nodes(task, len(leaves))):
        for index in range(*task_segments(place, task, len(leaves), leaves[position])):
            sum_rows(weights, place.rows[extent(place, index)], parts[index])


@short_loop_kernel
def weigh_leaves(
    board: Board, place: Placement, leaves: Integers, weights: Floats, parts: Floats, covers: Floats
) -> None:
    """Add each leaf's `weights[row, 0]` to its cover. `parts` is [segment, 1] scratch space."""
    _weigh_segments(board, count_tasks(place, len(leaves)), (place, leaves, weights, parts))
    for position, leaf in enumerate(leaves):
        for index in range(place.spans[leaf, 0], place.spans[leaf, 1]):
            covers[position] += parts[index, 0]
