"""Refining the histograms' best split into the best of all thresholds.

A split inside a bin can only gain so much more than the splits at the bin's two ends. Most bins
cannot beat the best split so far, and only the others have their rows walked in order.

For least squares, and so for Gini, let a bin weigh b, with weight A before it and B after it, and
let S be the sum of squares about the bin's own mean. By Cauchy-Schwarz, a split inside it has

    sqrt(gain) <= sqrt(larger gain at the ends) + sqrt(S * b * W / (4 * A * B + b * W))

where W = A + b + B. With two classes there is a tighter bound, for any criterion: the gain is
convex in the left side's class sums, so it is largest when one class comes wholly first.
"""

from collections.abc import Sequence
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
    RowNumbers,
    Rule,
    Source,
    Tree,
)
from stumpwise.kernels.growing.binning import midpoint
from stumpwise.kernels.growing.columns import (
    DRAWS,
    FACTORS,
    GAINS,
    GROUPS,
    KEYS,
    TOTALS,
    WEIGHTS,
    Open,
    Workspace,
    bin_at,
    load_column,
    open_node,
)
from stumpwise.kernels.growing.gains import accumulate, best_candidate, score
from stumpwise.kernels.growing.ordering import draw_column, sort_by_key
from stumpwise.kernels.growing.segments import (
    count_tasks,
    extent,
    group_segments,
    task_nodes,
    task_segments,
)
from stumpwise.kernels.growing.splitting import (
    column_range,
    count_parts,
    keep_best_parts,
    place_threshold,
    scan,
    scan_count,
)
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    above,
    larger,
    load,
    root,
    slide_one,
    spread,
    store,
    where_above,
)
from stumpwise.kernels.runtime.team import Board, parallel

NEW_VALUE = 1 << 31
_BOUNDS = KEYS  # the line that categories sort in is free here
_ROW_NUMBERS = GAINS  # until they are scored


class SortedColumns(Bundle):
    values: Floats  # [column, row]
    order: RowNumbers  # [column, rank]: a row, plus NEW_VALUE if its value is above the last
    first_ranks: Integers  # [bin]
    end_ranks: Integers
    stamps: RowNumbers  # [row]: its node plus the search's stamp


class Walk(Bundle):
    """One thread's scratch space for one bin's rows."""

    rows: RowNumbers
    cells: Floats
    left: Floats
    lines: Floats


@inlined
def _bound_by_corners(node: Open, n_listed: int, work: Workspace, walk: Walk) -> None:
    for first in range(2):
        for i in range(0, n_listed, LANES):
            store(walk.left, first, i, load(work.left, first, i + 1))
            store(walk.left, 1 - first, i, load(work.left, 1 - first, i))
        score(node, walk.left, n_listed, work.by_channel, walk.lines)
        for i in range(0, n_listed, LANES):
            ends = larger(load(work.lines, GAINS, i), load(work.lines, GAINS, i + 1))
            so_far = load(work.lines, _BOUNDS, i) if first else ends
            store(work.lines, _BOUNDS, i, larger(so_far, load(walk.lines, GAINS, i)))


@inlined
def _bound_by_spread(node: Open, n_listed: int, work: Workspace) -> None:
    n, cells, left, totals = node.n_outputs, work.cells, work.left, work.by_channel
    for i in range(0, n_listed, LANES):
        if node.criterion == SQUARES:
            ends = reach = spread(0.0)
            squares = load(cells, node.n_channels - 1, i)
            for k in range(n):
                whole = totals[TOTALS, n + k]
                if not whole > EMPTY * EMPTY:
                    continue
                mean, floor = totals[TOTALS, k] / whole, EMPTY * whole * whole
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
            ends = larger(load(work.lines, GAINS, i), load(work.lines, GAINS, i + 1))
            weight = heaviest = purity = spread(0.0)
            for k in range(n):
                own = load(cells, k, i)
                weight, heaviest, purity = weight + own, larger(heaviest, own), purity + own * own
            weight = larger(weight, EMPTY)
            # No split of the bin gains more, within the bin, than its heaviest class weighs.
            squares = 0.0 - larger(purity / weight - weight, 0.0 - heaviest)
            before, through = load(work.lines, WEIGHTS, i), load(work.lines, WEIGHTS, i + 1)
            reach = weight / (larger(4.0 * before * (1.0 - through), 0.0) + weight)
        slack = larger(squares, 0.0) * reach
        store(work.lines, _BOUNDS, i, ends + slack + 2.0 * root(ends * slack))


@subroutine
def _rows_in_bin(
    source: Source,
    columns: SortedColumns,
    index: int,
    stamp: int,
    column: int,
    bin_: int,
    rows: RowNumbers,
    keys: Floats,
) -> int:
    """List the node's drawn rows in a bin by value, with keys that are equal for equal values."""
    place, n_rows, n_groups = source.place, 0, len(source.hists.inflation)
    cell = source.bins.starts[column] + bin_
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
    sort_by_key(keys, rows, n_rows)
    return n_rows


@subroutine
def _load_rows(source: Source, node: Open, n_rows: int, work: Workspace, walk: Walk) -> None:
    """Give each of the listed rows a cell to itself."""
    place, cells, lines = source.place, walk.cells, walk.lines
    statistics = place.statistics
    if node.criterion == SQUARES:
        for i, row in enumerate(walk.rows[:n_rows]):
            for channel in range(node.n_channels):
                cells[channel, np.uint64(i)] = statistics[row, channel] * node.unit
        return
    for i, row in enumerate(walk.rows[:n_rows]):
        lines[WEIGHTS, np.uint64(i)], lines[_ROW_NUMBERS, np.uint64(i)] = statistics[row, 0], row
    for channel in range(node.n_outputs):  # a row's number tells its class
        group, factor = work.by_group[GROUPS, channel], work.by_channel[FACTORS, channel]
        start = place.blocks[place.group_blocks[group]].start - 0.5
        stop = place.blocks[place.group_blocks[group + 1] - 1].stop - 0.5
        for i in range(0, n_rows, LANES):
            rows = load(lines, _ROW_NUMBERS, i)
            weights = where_above(rows, start, load(lines, WEIGHTS, i) * factor, 0.0)
            store(cells, channel, i, where_above(stop, rows, weights, 0.0))
    for i in range(0, 0 if node.count_channel == NONE else n_rows, LANES):
        store(cells, node.count_channel, i, spread(node.unit))


@subroutine
def _best_within_bin(
    node: Open, position: int, n_rows: int, bar: float, work: Workspace, walk: Walk
) -> int:
    """How many of the loaded rows go left in the best split among them, or NONE."""
    lines = walk.lines
    for channel in range(node.n_channels):
        walk.left[channel, 0] = work.left[channel, position]
    accumulate(node, walk.cells, n_rows, walk.left)
    score(node, walk.left, n_rows, work.by_channel, lines)
    for i in range(0, n_rows, LANES):  # equal values cannot be parted
        keys = load(lines, KEYS, i)
        earlier = load(lines, KEYS, i - 1) if i else slide_one(keys, keys)
        store(lines, GAINS, i, where_above(keys, earlier, load(lines, GAINS, i), -np.inf))
    return best_candidate(node, walk.left, n_rows, work.by_channel, walk.lines, bar)


@inlined
def _refine_column(
    source: Source,
    columns: SortedColumns,
    node: Open,
    where: tuple[int, int, int],
    best: Any,
    work: Workspace,
    walk: Walk,
) -> None:
    index, stamp, column = where
    bins, n_listed = source.bins, load_column(source, node, column, work)
    n_scans, n_listed = scan_count(source, node, column, n_listed, work)
    for turn in range(n_scans):
        scan(node, n_listed, n_listed + 1, turn == MISSING_LEFT, work)
        if node.n_outputs == 2 and node.criterion != SQUARES:
            _bound_by_corners(node, n_listed, work, walk)
        elif node.criterion == SQUARES or node.criterion == GINI:
            _bound_by_spread(node, n_listed, work)
        else:
            for i in range(0, n_listed, LANES):
                store(work.lines, _BOUNDS, i, spread(np.inf))
        for i in range(0, n_listed, LANES):
            hopeful = above(load(work.lines, _BOUNDS, i), best.gain - 2 * node.tolerance)
            while hopeful:
                position = i + trailing_zeros(hopeful)
                hopeful &= hopeful - 1
                if position >= n_listed:
                    break
                bin_ = bin_at(work, position)
                cell = bins.starts[column] + bin_
                if not np.isnan(bins.values[cell]) or cell == bins.starts[column + 1] - 1:
                    continue
                earlier = column < best.feature or (
                    column == best.feature
                    and (turn, bin_)
                    <= (np.int64(best.scan == MISSING_LEFT), np.int64(best.position))
                )
                bar = best.gain + (-node.tolerance if earlier else node.tolerance)
                if not work.lines[_BOUNDS, position] > bar - node.tolerance / 2:
                    continue
                keys = walk.lines[KEYS]
                n_rows = _rows_in_bin(source, columns, index, stamp, column, bin_, walk.rows, keys)
                if n_rows < 2:
                    continue
                _load_rows(source, node, n_rows, work, walk)
                cut = _best_within_bin(node, position, n_rows, bar, work, walk)
                if cut != NONE:
                    best.feature, best.position, best.next_bin = column, bin_, bin_
                    best.gain, best.left_share = walk.lines[GAINS, cut], walk.lines[WEIGHTS, cut]
                    best.scan = turn if n_scans == 2 else MISSING_ABSENT
                    below, above_ = walk.rows[cut - 1], walk.rows[cut]
                    values = columns.values[column]
                    place_threshold(bins, best, midpoint(values[below], values[above_]))


@subroutine
def _centre_threshold(
    source: Source, columns: SortedColumns, index: int, stamp: int, best: Any, walk: Walk
) -> None:
    """Move a split between two bins to halfway between the node's own values on either side."""
    bins, column, below, above_ = source.bins, np.int64(best.feature), np.nan, np.nan
    for bin_ in (np.int64(best.position), np.int64(best.next_bin)):
        value = bins.values[bins.starts[column] + bin_]
        if np.isnan(value):
            keys = walk.lines[KEYS]
            n_rows = _rows_in_bin(source, columns, index, stamp, column, bin_, walk.rows, keys)
            if n_rows == 0:
                return
            value = columns.values[column, walk.rows[n_rows - 1 if bin_ == best.position else 0]]
        below, above_ = above_, value
    place_threshold(bins, best, midpoint(below, above_))


@parallel
def _refine(
    task: int,
    thread: int,
    source: Source,
    columns: SortedColumns,
    tree: Tree,
    rule: Rule,
    every: Sequence[Workspace],
    walks: Sequence[Walk],
    found: Tree,
    job: tuple[int, int, int, int],
) -> None:
    first, n_parts, seed, stamp = job
    index, work = first + task // n_parts, every[thread]
    walk = walks[thread]
    best, bins = tree.nodes[index], source.bins
    if n_parts > 1:
        found.nodes[task] = best
        best = found.nodes[task]
        for bin_ in range(found.sides.shape[1]):
            found.sides[task, bin_] = tree.sides[index, bin_]
    node, n_columns = open_node(source, tree, rule, index, work), len(bins.categorical)
    if node.n_outputs == 0:
        return
    best.gain *= node.unit
    start, stop = column_range(task, n_parts, n_columns)
    own_column = start <= best.feature < stop
    for turn in range(start, best.n_columns_seen if rule.max_features < n_columns else stop):
        column = turn
        if rule.max_features < n_columns:
            column = draw_column(work.by_column[DRAWS], n_columns, turn, seed + (index << 32))
        beatable = column <= best.feature or best.gain + node.tolerance < node.ceiling
        if beatable and columns.first_ranks[bins.starts[column]] != NONE:
            _refine_column(source, columns, node, (index, stamp, column), best, work, walk)
    between_bins = own_column and best.position != best.next_bin and best.threshold < np.inf
    if between_bins and columns.first_ranks[bins.starts[best.feature]] != NONE:
        _centre_threshold(source, columns, index, stamp, best, walk)
    if not start <= best.feature < stop:
        best.feature, best.gain = NONE, -np.inf  # the part that has its column reports it
    best.gain /= node.unit


@parallel
def _stamp_segments(
    task: int, thread: int, source: Source, stamps: RowNumbers, job: tuple[int, int, int]
) -> None:
    (first, n_nodes, stamp), place = job, source.place
    for position in range(*task_nodes(task, n_nodes)):
        for segment in range(*task_segments(place, task, n_nodes, first + position)):
            if place.segments[segment].group < len(source.hists.inflation):
                for row in place.rows[extent(place, segment)]:
                    stamps[row] = stamp + first + position


@short_loop_kernel
def refine_splits(
    board: Board,
    source: Source,
    columns: SortedColumns,
    tree: Tree,
    rule: Rule,
    work: Workspace,
    walks: Sequence[Walk],
    found: Tree,
    job: tuple[int, int, int, int],
) -> None:
    """Follows `find_splits`. A column needs no refining if its first `first_ranks` is NONE."""
    first, end, seed, stamp = job
    if tree.nodes[first].count < len(columns.stamps):
        n_tasks = count_tasks(source.place, end - first)
        _stamp_segments(board, n_tasks, (source, columns.stamps, (first, end - first, stamp)))
    n_parts = count_parts(source, rule, end - first)
    arguments = (source, columns, tree, rule, work, walks, found, (first, n_parts, seed, stamp))
    _refine(board, (end - first) * n_parts, arguments)
    keep_best_parts(tree, found, first, end, n_parts)
