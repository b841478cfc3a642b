"""Refining the histograms' best split into the best of all thresholds.

A split inside a bin can only gain so much more than the splits at the bin's two ends. Most bins
cannot beat the best split so far, and only the others have their rows walked in order.

For least squares, and so for Gini, let a bin weigh b, with weight A before it and B after it, and
let S be the sum of squares about the bin's own mean. By Cauchy-Schwarz, a split inside it has

    sqrt(gain) <= sqrt(larger gain at the ends) + sqrt(S * b * W / (4 * A * B + b * W))

where W = A + b + B. With two classes there is a tighter bound, for any criterion: the gain is
convex in the left side's class sums, so it is largest when one class comes wholly first.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import (
    EMPTY,
    GINI,
    MISSING_ABSENT,
    MISSING_LEFT,
    NONE,
    SQUARES,
    HistogramSource,
    RowNumbers,
)
from stumpwise.kernels.growing.binning import midpoint
from stumpwise.kernels.growing.columns import bin_at, count_numbers, load_columns
from stumpwise.kernels.growing.gains import (
    accumulate,
    best_candidate,
    gain_of_prior,
    rule_out_reversals,
    score,
    start_left,
)
from stumpwise.kernels.growing.interactions import list_allowed, note_path
from stumpwise.kernels.growing.nodes import OpenNode, Scan, Workspace, open_node
from stumpwise.kernels.growing.sampling import node_seed
from stumpwise.kernels.growing.segments import (
    count_tasks,
    extent,
    group_segments,
    task_nodes,
    task_segments,
)
from stumpwise.kernels.growing.sorting import sort_by_key
from stumpwise.kernels.growing.splitting import (
    SearchState,
    choose_columns,
    count_parts,
    draws_columns,
    keep_best_parts,
    part_range,
)
from stumpwise.kernels.growing.thresholds import place_threshold
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    above,
    larger,
    load,
    load_at,
    root,
    slide_one,
    spread,
    store,
    store_at,
    where_above,
)
from stumpwise.kernels.runtime.team import parallel

NEW_VALUE = 1 << 31
_LAST_STAMP = 2**31


class SortedColumns(Bundle):
    values: Floats  # [column, row]
    order: RowNumbers  # [column, rank]: a row, plus NEW_VALUE if its value is above the last
    first_ranks: Integers  # [bin]; a column whose first is NONE needs no refining
    end_ranks: Integers
    stamps: RowNumbers  # [row]: its node plus the search's stamp


class BinWorkspace(Bundle):
    """One thread's scratch space for the exact search."""

    bounds: Floats  # [bin]: no split within it gains more
    row_numbers: Floats
    row_weights: Floats
    scan: Scan  # of one bin's rows


class ExactState(Bundle):
    search: SearchState
    columns: SortedColumns
    workspaces: Any  # a BinWorkspace for each thread, side by side
    n_stamps: Integers  # [1]: no two searches share a stamp


@inlined
def _bound_by_corners(node: OpenNode, n_cells: int, work: Workspace, walk: BinWorkspace) -> None:
    edges, corners = work.scan, walk.scan
    for first in range(2):
        for i in range(0, n_cells, LANES):
            store(corners.left, first, i, load(edges.left, first, i + 1))
            store(corners.left, 1 - first, i, load(edges.left, 1 - first, i))
        score(node, work, corners, n_cells, 0.0)
        for i in range(0, n_cells, LANES):
            ends = larger(load_at(edges.gains, i), load_at(edges.gains, i + 1))
            so_far = load_at(walk.bounds, i) if first else ends
            store_at(walk.bounds, i, larger(so_far, load_at(corners.gains, i)))


@inlined
def _bound_by_spread(node: OpenNode, n_cells: int, bounds: Floats, work: Workspace) -> None:
    n, cells, left, totals = node.n_outputs, work.scan.cells, work.scan.left, work.totals
    for i in range(0, n_cells, LANES):
        if node.criterion == SQUARES:
            ends = reach = spread(0.0)
            squares = load(cells, node.n_channels - 1, i)
            for k in range(n):
                whole = totals[n + k]
                if not whole > EMPTY:
                    continue
                mean, floor = work.regularised_means[k], EMPTY * whole * whole
                before, through = load(left, n + k, i), load(left, n + k, i + 1)
                start, stop = (
                    load(left, k, i) - before * mean,
                    load(left, k, i + 1) - through * mean,
                )
                at_start = start * start / larger(before * (whole - before), floor)
                at_stop = stop * stop / larger(through * (whole - through), floor)
                ends = ends + larger(at_start, at_stop) * whole
                own, weight = load(cells, k, i), larger(load(cells, n + k, i), EMPTY * whole)
                squares = squares - own * own / weight
                outside = larger(4.0 * before * (whole - through), 0.0)
                reach = larger(reach, weight * whole / (outside + weight * whole))
        else:
            ends = larger(load_at(work.scan.gains, i), load_at(work.scan.gains, i + 1))
            weight = heaviest = purity = spread(0.0)
            for k in range(n):
                own = load(cells, k, i)
                weight, heaviest, purity = weight + own, larger(heaviest, own), purity + own * own
            weight = larger(weight, EMPTY)
            # No split of the bin gains more, within the bin, than its heaviest class weighs.
            squares = 0.0 - larger(purity / weight - weight, 0.0 - heaviest)
            before, through = load_at(work.scan.weights, i), load_at(work.scan.weights, i + 1)
            reach = weight / (larger(4.0 * before * (1.0 - through), 0.0) + weight)
        slack = larger(squares, 0.0) * reach
        store_at(bounds, i, ends + slack + 2.0 * root(ends * slack))


@subroutine
def _rows_in_bin(
    source: HistogramSource,
    columns: SortedColumns,
    index: int,
    stamp: int,
    column: int,
    bin_: int,
    scan: Scan,
) -> int:
    """List the node's drawn rows in a bin by value, with keys that are equal for equal values."""
    place, n_rows, n_groups = source.place, 0, len(source.hists.inflation)
    cell, rows, keys = source.bins.starts[column] + bin_, scan.items, scan.keys
    ranked = columns.order[column, columns.first_ranks[cell] : columns.end_ranks[cell]]
    count = 0
    for group in range(n_groups):
        count += place.counts[index, group]
    if len(ranked) < 2 * count:
        stamps, wanted = columns.stamps, stamp + index
        everyone, key = count == len(stamps), 0
        mask = np.uint64(0 if everyone else NEW_VALUE - 1)  # spares the root a scattered read
        for entry in ranked:
            row = np.uint64(entry & (NEW_VALUE - 1))
            key += entry >> 31
            rows[np.uint64(n_rows)], keys[np.uint64(n_rows)] = row, key
            n_rows += everyone | (stamps[row & mask] == wanted)
        return n_rows
    codes, values = (
        source.codes.by_column[column * source.codes.column_step :],
        columns.values[column],
    )
    for segment in range(*group_segments(place, index, 0, n_groups)):
        for own in place.rows[extent(place, segment)]:
            if codes[own * np.uint64(source.codes.row_step)] == bin_:
                rows[n_rows], keys[n_rows] = own, values[own]
                n_rows += 1
    sort_by_key(scan, n_rows)
    return n_rows


@subroutine
def _load_rows(
    source: HistogramSource, node: OpenNode, n_rows: int, work: Workspace, walk: BinWorkspace
) -> None:
    """Give each of the listed rows a cell to itself."""
    place, cells, statistics = source.place, walk.scan.cells, source.place.statistics
    if node.criterion == SQUARES:
        for i, row in enumerate(walk.scan.items[:n_rows]):
            for channel in range(node.n_channels):
                cells[channel, np.uint64(i)] = statistics[row, channel] * node.unit
        return
    for i, row in enumerate(walk.scan.items[:n_rows]):
        walk.row_weights[np.uint64(i)], walk.row_numbers[np.uint64(i)] = statistics[row, 0], row
    for channel in range(node.n_outputs):  # rows are stored by class, so a row's number tells it
        group, factor = work.groups[channel], work.factors[channel]
        start = place.blocks[place.group_blocks[group]].start - 0.5
        stop = place.blocks[place.group_blocks[group + 1] - 1].stop - 0.5
        for i in range(0, n_rows, LANES):
            rows = load_at(walk.row_numbers, i)
            weights = where_above(rows, start, load_at(walk.row_weights, i) * factor, 0.0)
            store(cells, channel, i, where_above(stop, rows, weights, 0.0))
    if node.count_channel != NONE:
        for i in range(0, n_rows, LANES):
            store(cells, node.count_channel, i, spread(node.unit))


@subroutine
def _best_within_bin(
    node: OpenNode,
    position: int,
    n_rows: int,
    direction: int,
    bar: float,
    work: Workspace,
    scan: Scan,
) -> int:
    """How many of the loaded rows go left in the best split among them, or NONE."""
    for channel in range(node.n_channels):
        scan.left[channel, 0] = work.scan.left[channel, position]
    accumulate(node.n_channels, scan.cells, 0, n_rows, scan.left)
    if not score(node, work, scan, n_rows, bar):
        return NONE
    if direction:
        rule_out_reversals(node, work, scan, (direction, n_rows))
    for i in range(0, n_rows, LANES):  # equal values cannot be parted
        keys = load_at(scan.keys, i)
        earlier = load_at(scan.keys, i - 1) if i else slide_one(keys, keys)
        store_at(scan.gains, i, where_above(keys, earlier, load_at(scan.gains, i), -np.inf))
    return best_candidate(node, work, scan, n_rows, bar)


@inlined
def _bound_bins(node: OpenNode, n_cells: int, work: Workspace, walk: BinWorkspace) -> None:
    accumulate(node.n_channels, work.scan.cells, 0, n_cells, work.scan.left)
    score(node, work, work.scan, n_cells + 1, 0.0)
    if node.n_outputs == 2 and node.criterion != SQUARES:
        _bound_by_corners(node, n_cells, work, walk)
    elif node.criterion == SQUARES or node.criterion == GINI:
        _bound_by_spread(node, n_cells, walk.bounds, work)
    else:
        for i in range(0, n_cells, LANES):
            store_at(walk.bounds, i, spread(np.inf))


@inlined
def _refine_column(
    state: ExactState,
    node: OpenNode,
    where: tuple[int, int, int],
    best: Any,
    work: Workspace,
    walk: BinWorkspace,
) -> None:
    """Improve on the `best` split within the loaded column's bins."""
    (index, stamp, column), source, columns = where, state.search.source, state.columns
    bins, scan, direction = source.bins, walk.scan, np.int64(state.search.rule.directions[column])
    n_numbers, any_missing = count_numbers(source, node, column, 0, work)
    for side in range(1 + any_missing):
        start_left(node, work, n_numbers if side == MISSING_LEFT else NONE)
        _bound_bins(node, n_numbers, work, walk)
        for i in range(0, n_numbers, LANES):
            hopeful = above(load_at(walk.bounds, i), best.gain - 2 * node.tolerance)
            while hopeful:
                position = i + trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                if position >= n_numbers:
                    break
                bin_ = bin_at(work, position)
                if not np.isnan(bins.values[bins.starts[column] + bin_]):
                    continue
                earlier = column < best.feature or (
                    column == best.feature
                    and (side, bin_)
                    <= (np.int64(best.missing_side == MISSING_LEFT), np.int64(best.position))
                )
                bar = best.gain + (-node.tolerance if earlier else node.tolerance)
                if not walk.bounds[position] > bar - node.tolerance / 2:
                    continue
                n_rows = _rows_in_bin(source, columns, index, stamp, column, bin_, scan)
                if n_rows < 2:
                    continue
                _load_rows(source, node, n_rows, work, walk)
                cut = _best_within_bin(node, position, n_rows, direction, bar, work, scan)
                if cut != NONE:
                    best.feature, best.position, best.next_bin = column, bin_, bin_
                    best.gain, best.left_share = scan.gains[cut], scan.weights[cut]
                    best.missing_side, best.n_categories = (
                        side if any_missing else MISSING_ABSENT,
                        0,
                    )
                    below, above_ = walk.scan.items[cut - 1], walk.scan.items[cut]
                    values = columns.values[column]
                    place_threshold(bins, best, midpoint(values[below], values[above_]))


@subroutine
def _centre_threshold(
    source: HistogramSource,
    columns: SortedColumns,
    index: int,
    stamp: int,
    best: Any,
    walk: BinWorkspace,
) -> None:
    """Move a split between two bins to halfway between the node's own values on either side."""
    bins, column, below, above_ = source.bins, np.int64(best.feature), np.nan, np.nan
    for bin_ in (np.int64(best.position), np.int64(best.next_bin)):
        value = bins.values[bins.starts[column] + bin_]
        if np.isnan(value):
            n_rows = _rows_in_bin(source, columns, index, stamp, column, bin_, walk.scan)
            if n_rows == 0:
                return
            value = columns.values[
                column, walk.scan.items[n_rows - 1 if bin_ == best.position else 0]
            ]
        below, above_ = above_, value
    place_threshold(bins, best, midpoint(below, above_))


@parallel
def _refine(task: int, thread: int, state: ExactState, job: tuple[int, ...]) -> None:
    (first, n_nodes, n_parts, seed, stamp), search = job, state.search
    ranks = state.columns.first_ranks
    index, work, walk = first + task % n_nodes, search.workspaces[thread], state.workspaces[thread]
    source, bins, best = search.source, search.source.bins, search.tree.nodes[index]
    if n_parts > 1:
        search.found[task] = best
        best = search.found[task]
    node = open_node(source, search.tree, search.rule, index, work)
    if node.n_outputs == 0:
        return
    floor = gain_of_prior(node, work) if search.rule.l2 else 0.0
    best.gain = max(best.gain * node.unit, 0.0 if search.rule.l2 else -np.inf) + floor
    start, stop = part_range(search, task // n_nodes, n_parts)
    stop = best.n_columns_seen if draws_columns(search) else stop
    choose_columns(search, start, stop, node_seed(seed, index), work)
    columns, limits = work.columns[start:stop], search.rule.interactions
    if len(limits.sets):
        room = note_path(limits, search.tree.nodes, index, work)
        columns = work.allowed[: list_allowed(limits, room, columns, work)]
    for turn, column in enumerate(columns):
        beatable = column <= best.feature or best.gain + node.tolerance < node.ceiling
        if beatable and ranks[bins.starts[column]] != NONE:
            load_columns(source, node, columns[turn : turn + 1], work)
            _refine_column(state, node, (index, stamp, np.int64(column)), best, work, walk)
    if best.feature == NONE or not (n_parts == 1 or start <= best.feature < stop):
        best.feature, best.gain = NONE, -np.inf  # the part that has its column reports it
        return
    best.gain = (best.gain - floor) / node.unit
    between_bins = best.position != best.next_bin and best.threshold < np.inf
    if between_bins and ranks[bins.starts[best.feature]] != NONE:
        _centre_threshold(source, state.columns, index, stamp, best, walk)


@parallel
def _stamp_segments(
    task: int, thread: int, source: HistogramSource, stamps: RowNumbers, job: tuple[int, int, int]
) -> None:
    (first, n_nodes, stamp), place = job, source.place
    for position in range(*task_nodes(task, n_nodes)):
        for segment in range(*task_segments(place, task, n_nodes, first + position)):
            if place.segments[segment].group < len(source.hists.inflation):
                for row in place.rows[extent(place, segment)]:
                    stamps[row] = stamp + first + position


@short_loop_kernel
def refine_splits(state: ExactState, first: int, end: int, seed: int) -> None:
    """Follows `find_splits`."""
    search, stamps, n_nodes = state.search, state.columns.stamps, end - first
    if state.n_stamps[0] > _LAST_STAMP:
        state.n_stamps[0] = 0
        for row in range(len(stamps)):
            stamps[row] = 0
    stamp = state.n_stamps[0] + 1 - first
    state.n_stamps[0] += n_nodes
    if search.tree.nodes[first].count < len(stamps):
        n_tasks = count_tasks(search.source.place, n_nodes)
        _stamp_segments(search.board, n_tasks, (search.source, stamps, (first, n_nodes, stamp)))
    n_parts = count_parts(search, n_nodes)
    _refine(search.board, n_nodes * n_parts, (state, (first, n_nodes, n_parts, seed, stamp)))
    keep_best_parts(search, first, end, n_parts)
