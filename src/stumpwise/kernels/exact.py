"""Refining the histograms' best split into the best of all thresholds.

A split inside a bin can only gain so much more than the splits at the bin's two ends. Most bins
cannot beat the best split so far, and only the others have their rows walked in order.

For least squares, and so for Gini, let a bin weigh b, with weight A before it and B after it, and
let S be the sum of squares about the bin's own mean. By Cauchy-Schwarz, a split inside it has

    sqrt(gain) <= sqrt(larger gain at the ends) + sqrt(S * b * W / (4 * A * B + b * W))

where W = A + b + B. With two classes there is a tighter bound, for any criterion: the gain is
convex in the left side's class sums, so it is largest when one class comes wholly first.
"""

from typing import Any, NamedTuple

import numpy as np

from stumpwise.kernels.binning import midpoint
from stumpwise.kernels.columns import (
    CHANNELS,
    DRAWS,
    FACTORS,
    GAINS,
    KEYS,
    TOTALS,
    WEIGHTS,
    Open,
    Source,
    Workspace,
    bin_at,
    load_column,
    open_node,
    own_workspace,
)
from stumpwise.kernels.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.gains import accumulate, best_candidate, score
from stumpwise.kernels.intrinsics import trailing_zeros
from stumpwise.kernels.lanes import LANES, above, larger, load, root, spread, store
from stumpwise.kernels.layout import (
    EMPTY,
    GINI,
    MISSING_ABSENT,
    MISSING_LEFT,
    NONE,
    SQUARES,
    Floats,
    Integers,
    Placement,
    RowNumbers,
    Rule,
    Tree,
)
from stumpwise.kernels.ordering import draw_column, sort_by_key
from stumpwise.kernels.splitting import (
    column_range,
    count_parts,
    keep_best_parts,
    place_threshold,
    scan,
    scan_count,
)
from stumpwise.kernels.team import Board, parallel

NEW_VALUE = 1 << 31
_BOUNDS = KEYS  # the line that categories sort in is free here


class SortedColumns(NamedTuple):
    values: Floats  # [column, row]
    order: RowNumbers  # [column, rank]: a row, plus NEW_VALUE if its value is above the last
    first_ranks: Integers  # [bin]
    end_ranks: Integers
    groups: RowNumbers  # [row]
    stamps: (
        RowNumbers  # [row]: the tree's stamp plus the node, for rows in the nodes being searched
    )


class Walk(NamedTuple):
    """Scratch space for one bin's rows, with a first axis for the thread."""

    rows: Integers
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
    rows: Integers,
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
        everyone, key = count == len(columns.stamps), 0
        for entry in ranked:
            row = np.uint64(entry & (NEW_VALUE - 1))
            key += entry >> 31
            rows[np.uint64(n_rows)], keys[np.uint64(n_rows)] = row, key
            n_rows += everyone or columns.stamps[row] == stamp + index
        return n_rows
    codes = source.codes.by_column[column]
    for block in range(place.group_blocks[n_groups]):
        for own in place.rows[place.segments[index, block, 0] : place.segments[index, block, 1]]:
            if codes[own] == bin_:
                rows[n_rows], keys[n_rows] = own, columns.values[column, own]
                n_rows += 1
    sort_by_key(keys, rows, n_rows)
    return n_rows


@subroutine
def _best_within_bin(
    statistics: Floats,
    groups: RowNumbers,
    node: Open,
    position: int,
    n_rows: int,
    bar: float,
    work: Workspace,
    walk: Walk,
) -> int:
    """How many of the listed rows go left in the best split among them, or NONE."""
    cells, counting = walk.cells, node.count_channel != NONE
    for channel in range(node.n_channels):
        walk.left[channel, 0] = work.left[channel, position]
        for i in range(0, n_rows, LANES):
            store(cells, channel, i, spread(0.0))
    for i in range(n_rows):
        row = np.uint64(walk.rows[i])
        if node.criterion == SQUARES:
            for channel in range(node.n_channels):
                cells[channel, i] = statistics[row, channel] * node.unit
        else:
            own = np.uint64(work.by_group[CHANNELS, groups[row]])
            cells[own, i] = statistics[row, 0] * work.by_channel[FACTORS, own]
            if counting:
                cells[node.count_channel, i] = node.unit
    accumulate(node, cells, n_rows, walk.left)
    score(node, walk.left, n_rows, work.by_channel, walk.lines)
    keys, gains = walk.lines[KEYS], walk.lines[GAINS, 1:]
    for i in range(n_rows - 1):
        gains[i] = gains[i] if keys[i] < keys[np.uint64(i + 1)] else -np.inf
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
                statistics, groups = source.place.statistics, columns.groups
                cut = _best_within_bin(statistics, groups, node, position, n_rows, bar, work, walk)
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
    every: Workspace,
    walks: Walk,
    found: Tree,
    job: tuple[int, int, int, int],
) -> None:
    first, n_parts, seed, stamp = job
    index, work = first + task // n_parts, own_workspace(every, thread)
    walk = Walk(walks.rows[thread], walks.cells[thread], walks.left[thread], walks.lines[thread])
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
def _stamp_block(
    block: int, thread: int, place: Placement, stamps: RowNumbers, job: tuple[int, int, int]
) -> None:
    first, end, stamp = job
    for index in range(first, end):
        for row in place.rows[place.segments[index, block, 0] : place.segments[index, block, 1]]:
            stamps[row] = stamp + index


@short_loop_kernel
def refine_splits(
    board: Board,
    source: Source,
    columns: SortedColumns,
    tree: Tree,
    rule: Rule,
    work: Workspace,
    walks: Walk,
    found: Tree,
    job: tuple[int, int, int, int],
) -> None:
    """Follows `find_splits`. A column needs no refining if its first `first_ranks` is NONE."""
    first, end, seed, stamp = job
    place = source.place
    if tree.nodes[first].count < len(columns.stamps):
        _stamp_block(
            board, len(place.block_starts) - 1, (place, columns.stamps, (first, end, stamp))
        )
    n_parts = count_parts(source, rule, end - first)
    arguments = (source, columns, tree, rule, work, walks, found, (first, n_parts, seed, stamp))
    _refine(board, (end - first) * n_parts, arguments)
    keep_best_parts(tree, found, first, end, n_parts)
