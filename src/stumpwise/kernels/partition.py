"""Moving rows from nodes to their children, and summing them there."""

from typing import Any

import numpy as np

from stumpwise.kernels.compiler import inlined, kernel, subroutine, summing_subroutine
from stumpwise.kernels.dealing import HAND, compare_codes, compare_consecutive_codes, deal_hand
from stumpwise.kernels.intrinsics import count_ones, trailing_zeros
from stumpwise.kernels.lanes import LANES, lane_at, load, spread
from stumpwise.kernels.layout import Bins, Codes, Floats, Integers, Placement, RowNumbers, Tree
from stumpwise.kernels.team import Board, parallel

_MAX_TASKS = 64
_SUMMED_AT_ONCE = 64  # in one long sum of equal values, the rounding errors would all add up
_NODES_PER_TASK = 32


@summing_subroutine
def _sum_rows(statistics: Floats, rows: RowNumbers, sums: Floats) -> None:
    if len(sums) == 1:
        total = 0.0
        for row in rows:
            total += statistics[row, 0]
        sums[0] = total
        return
    for first in range(0, len(sums), LANES):  # lanes past a row's end are read, and dropped
        totals = spread(0.0)
        for start in range(0, len(rows), _SUMMED_AT_ONCE):
            part = spread(0.0)
            for row in rows[start : start + _SUMMED_AT_ONCE]:
                part = part + load(statistics, row, first)
            totals = totals + part
        for i in range(min(LANES, len(sums) - first)):
            sums[first + i] = lane_at(totals, i)


@summing_subroutine
def _sum_run(values: Floats) -> float:
    total = 0.0
    for value in values.flat:
        total += value
    return total


@subroutine
def shrinkage(before: Floats, after: Floats, first_unsigned: int) -> float:
    """By how much a subtraction that leaves `after` magnifies the relative error."""
    worst = 1.0
    for statistic in range(first_unsigned, len(before)):
        if before[statistic] > worst * after[statistic]:
            worst = before[statistic] / after[statistic] if after[statistic] > 0 else np.inf
    return worst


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
def _deal(
    bins: Bins,
    codes: Codes,
    values: Floats,
    touched: Any,
    node: Any,
    sides: Any,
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
    column = codes.by_column[0 if sparse else feature]
    mask: Any
    low: Any
    high: Any
    done, low, high = 0, 0, len(source) - 1
    consecutive = node.depth == 0 and source[-1] - source[0] == high
    while high - low >= 2 * HAND and not sparse:
        if categorical:
            mask = 0
            for lane in range(HAND):
                mask |= np.int64(sides[column[source[np.uint64(done + lane)]]]) << lane
        else:
            if consecutive:
                mask, missing = compare_consecutive_codes(
                    column, source, done, last_left, missing_bin
                )
            else:
                mask, missing = compare_codes(column, source, done, last_left, missing_bin)
            mask |= missing & left_missing
            doubtful = (
                compare_codes(column, source, done, last_left, last_left)[1] if straddles else 0
            )
            while doubtful:
                lane = trailing_zeros(doubtful)
                mask ^= np.int64(values[feature, source[done + lane]] > threshold) << lane
                doubtful &= doubtful - 1
        deal_hand(source, done, mask, target, low, high)
        n_left = count_ones(mask)
        done, low, high = done + HAND, low + n_left, high + n_left - HAND
    for row in source[done:]:
        if not sparse:
            code: Any = np.int64(column[row])
        elif touched[row]:
            code = _sparse_code(codes, np.int64(row), first_bin, end_bin, bins.zero_bins[feature])
        else:
            code = bins.zero_bins[feature]
        if categorical:
            n_left = np.int64(sides[code])
        elif straddles and code == last_left:
            n_left = np.int64(values[feature, row] <= threshold)
        else:
            n_left = np.int64(code <= last_left) | (np.int64(code == missing_bin) & left_missing)
        target[np.uint64(low)] = target[np.uint64(high)] = row
        low, high = low + n_left, high + n_left - 1
    return low


@parallel
def _split_segments(
    task: int,
    thread: int,
    bins: Bins,
    codes: Codes,
    values: Floats,
    tree: Tree,
    place: Placement,
    job: tuple[int, int, int],
) -> None:
    first_child, n_segments, n_tasks = job
    rows, segments, sums = place.rows, place.segments, place.block_sums
    n_rows, n_blocks = len(place.statistics), segments.shape[1]
    n_pairs = n_segments // n_blocks
    for segment in range(task * n_segments // n_tasks, (task + 1) * n_segments // n_tasks):
        # Few nodes go block by block, so that a thread keeps to the same rows at every level.
        pair, block = divmod(segment, n_blocks)
        if n_pairs <= _NODES_PER_TASK:
            block, pair = divmod(segment, n_pairs)
        left = first_child + 2 * pair
        parent = tree.nodes[left].parent
        start, stop = segments[parent, block, 0], segments[parent, block, 1]
        if start == stop:
            for child in range(left, left + 2):
                segments[child, block, 0] = segments[child, block, 1] = 0
            continue
        new_start = start + n_rows if start < 2 * n_rows else start - n_rows
        new_stop = new_start + stop - start
        node, sides = tree.nodes[parent], tree.sides[parent]
        middle = new_start + _deal(
            bins,
            codes,
            values,
            place.touched,
            node,
            sides,
            rows[start:stop],
            rows[new_start:new_stop],
        )
        segments[left, block, 0], segments[left, block, 1] = new_start, middle
        segments[left + 1, block, 0], segments[left + 1, block, 1] = middle, new_stop

        # Sum the smaller side, and the larger too if subtracting would lose digits.
        child = left + (new_stop - middle < middle - new_start)
        for attempt in range(2):
            own = rows[segments[child, block, 0] : segments[child, block, 1]]
            _sum_rows(place.statistics, own, sums[child, block])
            if attempt == 0:
                smaller, child = child, 2 * left + 1 - child
                for i in range(sums.shape[2]):
                    sums[child, block, i] = sums[parent, block, i] - sums[smaller, block, i]
                if shrinkage(sums[parent, block], sums[child, block], place.first_unsigned) < 4:
                    break


@parallel
def _total_blocks(
    task: int, thread: int, tree: Tree, place: Placement, inflation: Floats, first: int, end: int
) -> None:
    """Add up the blocks of each group, for a run of the nodes `first:end`."""
    for node in range(
        first + task * _NODES_PER_TASK, min(first + (task + 1) * _NODES_PER_TASK, end)
    ):
        drawn = everyone = 0
        for group in range(place.counts.shape[1]):
            count = 0
            for i in range(tree.sums.shape[2]):
                tree.sums[node, group, i] = 0.0
            for block in range(place.group_blocks[group], place.group_blocks[group + 1]):
                size = place.segments[node, block, 1] - place.segments[node, block, 0]
                if size:
                    count += size
                    for i in range(tree.sums.shape[2]):
                        tree.sums[node, group, i] += place.block_sums[node, block, i]
            tree.sums[node, group, 0] *= place.scales[group]
            place.counts[node, group] = count
            everyone += count
            drawn += count if group < len(inflation) else 0
        tree.nodes[node].count, tree.nodes[node].cover = drawn, everyone


@subroutine
def _mark_touched(codes: Codes, tree: Tree, first_child: int, end: int, touched: Any) -> None:
    """Spare most sparse rows a look-up, unless marking would cost more than it saves."""
    n_cells = 0
    for left in range(first_child, end, 2):
        feature = tree.nodes[tree.nodes[left].parent].feature
        n_cells += codes.column_starts[feature + 1] - codes.column_starts[feature]
    for row in range(len(touched)):
        touched[row] = n_cells > len(touched)
    for left in range(first_child, first_child if n_cells > len(touched) else end, 2):
        feature = tree.nodes[tree.nodes[left].parent].feature
        for row in codes.column_rows[
            codes.column_starts[feature] : codes.column_starts[feature + 1]
        ]:
            touched[row] = True


@kernel
def split_rows(
    board: Board,
    bins: Bins,
    codes: Codes,
    values: Floats,
    tree: Tree,
    place: Placement,
    inflation: Floats,
    first_child: int,
    end: int,
) -> None:
    """Fill the new nodes `first_child:end` from their parents.

    `values` is [column, row], and read only by splits that straddle a bin.
    """
    if len(place.touched):
        _mark_touched(codes, tree, first_child, end, place.touched)
    n_segments = (end - first_child) // 2 * place.segments.shape[1]
    n_tasks = min(n_segments, _MAX_TASKS)
    job = (first_child, n_segments, n_tasks)
    _split_segments(board, n_tasks, (bins, codes, values, tree, place, job))
    n_tasks = (end - first_child - 1) // _NODES_PER_TASK + 1
    _total_blocks(board, n_tasks, (tree, place, inflation, first_child, end))


@parallel
def _fill_root_block(block: int, thread: int, place: Placement, drawn: Any) -> None:
    start, stop = place.block_starts[block], place.block_starts[block + 1]
    middle = stop
    if len(drawn):
        middle, high = start, stop - 1
        for row in range(start, stop):
            place.rows[np.uint64(middle)] = place.rows[np.uint64(high)] = row
            middle += drawn[np.uint64(row)]
            high += drawn[np.uint64(row)] - 1
    for twin in range(block, place.segments.shape[1], len(place.block_starts) - 1):
        first, end = (start, middle) if twin == block else (middle, stop)
        place.segments[0, twin, 0], place.segments[0, twin, 1] = first, end
        if len(drawn) == 0 and place.statistics.shape[1] == 1:
            place.block_sums[0, twin, 0] = _sum_run(place.statistics[first:end])
        else:
            _sum_rows(place.statistics, place.rows[first:end], place.block_sums[0, twin])


@kernel
def fill_root(board: Board, tree: Tree, place: Placement, inflation: Floats, drawn: Any) -> None:
    """Put every row into the root. `drawn` is a flag for each row, or empty for all."""
    _fill_root_block(board, len(place.block_starts) - 1, (place, drawn))
    _total_blocks(board, 1, (tree, place, inflation, np.int64(0), np.int64(1)))


@parallel
def _label_block(block: int, thread: int, place: Placement, leaves: Integers, labels: Any) -> None:
    for position, leaf in enumerate(leaves):
        for row in place.rows[place.segments[leaf, block, 0] : place.segments[leaf, block, 1]]:
            labels[row] = position


@kernel
def label_rows(board: Board, place: Placement, leaves: Integers, labels: Any) -> None:
    """Give each row its leaf's position in `leaves`."""
    _label_block(board, place.segments.shape[1], (place, leaves, labels))


@parallel
def _weigh_block(
    block: int, thread: int, place: Placement, leaves: Integers, weights: Floats, covers: Floats
) -> None:
    for position, leaf in enumerate(leaves):
        rows = place.rows[place.segments[leaf, block, 0] : place.segments[leaf, block, 1]]
        _sum_rows(weights, rows, covers[block, position : position + 1])


@kernel
def weigh_leaves(
    board: Board, place: Placement, leaves: Integers, weights: Floats, covers: Floats
) -> None:
    """Sum `weights[row, 0]` into `covers[block, leaf position]`."""
    _weigh_block(board, place.segments.shape[1], (place, leaves, weights, covers))
