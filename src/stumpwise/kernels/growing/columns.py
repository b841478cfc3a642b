"""One node's sums by bin, a column at a time, from its planes and its loose rows.

The search works on *channels*: the classes that the node has, then a row count if one is needed;
or the least-squares statistics. All are scaled so that the node weighs 1.
"""

from typing import Any, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import (
    EMPTY,
    GINI,
    NONE,
    SQUARES,
    TIE,
    Codes,
    Histograms,
    Rule,
    Source,
    Tree,
)
from stumpwise.kernels.growing.segments import extent
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import prefetch, trailing_zeros
from stumpwise.kernels.runtime.lanes import (
    LANES,
    even_lanes,
    first_lanes,
    lane_at,
    load,
    slide_four,
    slide_one,
    slide_two,
    spread,
    store,
)


class Workspace(Bundle):
    """One thread's scratch space."""

    cells: Floats  # [channel, listed bin]
    left: Floats  # [channel, i]: sums of the first i listed bins
    lines: Floats  # [GAINS, WEIGHTS or KEYS, i]
    by_channel: Floats  # [TOTALS and so on, channel]
    by_group: Integers  # [PLANES or GROUPS, channel] and [CHANNELS, group]
    by_bin: Integers  # [LISTED and so on, bin]
    by_column: Integers  # [ENTRY_ENDS or DRAWS, column]
    loose: Any  # [ROWS or CHANNELS, loose row]
    loose_weights: Floats
    entries: Any  # [ROWS or CODES, entry]: the loose rows' cells, by column


GAINS, WEIGHTS, KEYS = range(3)
TOTALS, NODE_TOTALS, FACTORS, PROMISE = range(4)
LISTED, RANKS, MARKS, ORDER = range(4)
PLANES = ROWS = ENTRY_ENDS = 0
CHANNELS = CODES = DRAWS = 1
GROUPS = 2

_LOOK_AHEAD = 256  # bins: the next column is then in cache when its turn comes


class Open(NamedTuple):
    """A node, readied for search."""

    criterion: int
    n_outputs: int  # classes present, or least-squares outputs; 0 if the node must stay a leaf
    n_channels: int
    count_channel: int  # or NONE
    n_planes: int
    n_loose: int
    unit: float  # 1 / the node's weight
    min_count: float  # a side must have more than this, in the count channel
    min_weight: float
    tolerance: float
    ceiling: float  # no split can gain more


@subroutine
def _weight(rule: Rule, sums: Floats, inflation: Floats) -> float:
    weight = 0.0
    if rule.criterion == SQUARES:
        for k in range(rule.n_outputs):
            weight += sums[0, rule.n_outputs + k]
    else:
        for group in range(len(inflation)):
            weight += sums[group, 0] * inflation[group]
    return weight


@subroutine
def open_node(source: Source, tree: Tree, rule: Rule, node: int, work: Workspace) -> Open:
    """Choose the channels, and list the node's planes and loose rows."""
    place, hists, sums, totals = source.place, source.hists, tree.sums[node], work.by_channel
    unit, min_weight = 1 / _weight(rule, sums, hists.inflation), EMPTY
    if rule.min_weight_fraction_leaf:
        least = rule.min_weight_fraction_leaf * _weight(rule, tree.sums[0], hists.inflation)
        min_weight = max(least * unit - TIE, EMPTY)
    count, squares = float(tree.nodes[node].count), rule.criterion == SQUARES
    if squares:
        n_outputs, n_channels, count_channel = rule.n_outputs, hists.width, rule.count_statistic
        for channel in range(n_channels):
            totals[NODE_TOTALS, channel] = sums[0, channel] * unit
        totals[FACTORS, 0], work.by_group[CHANNELS, 0] = unit, 0
        work.by_group[PLANES, 0] = hists.planes[node, 0]
        count = count if count_channel == NONE else sums[0, count_channel]
        about_zero = spread_ = sums[0, -1] * unit
        for k in range(n_outputs):
            if sums[0, n_outputs + k] > 0:
                spread_ -= sums[0, k] / sums[0, n_outputs + k] * (sums[0, k] * unit)
        pure = not spread_ > 1e-13 * about_zero
        tolerance = TIE * np.sqrt(about_zero * abs(spread_))
        ceiling = spread_ + 1e-13 * about_zero
    else:
        n_outputs, heaviest, tolerance = 0, 0.0, TIE
        ceiling = 1.0 if rule.criterion == GINI else np.inf
        for group in range(len(hists.inflation)):  # the next class overwrites an absent one
            share = sums[group, 0] * hists.inflation[group] * unit
            totals[NODE_TOTALS, n_outputs], heaviest = share, max(heaviest, share)
            totals[FACTORS, n_outputs] = place.scales[group] * hists.inflation[group] * unit
            work.by_group[CHANNELS, group], work.by_group[GROUPS, n_outputs] = n_outputs, group
            work.by_group[PLANES, n_outputs] = hists.planes[node, group]
            n_outputs, ceiling = n_outputs + (sums[group, 0] > 0), ceiling - share * share
        count_channel = NONE if rule.count_statistic == NONE else n_outputs
        n_channels, pure = n_outputs + (count_channel != NONE), heaviest > 1 - EMPTY
        totals[NODE_TOTALS, n_outputs] = count * unit

    # A sibling with no rows means that rounding passed for a split: stop here.
    sibling = node + 1 - 2 * (node % 2 == 0) if node else node
    too_few = count < max(rule.min_samples_split, 2 * rule.min_samples_leaf)
    if pure or too_few or min_weight >= 0.5 or tree.nodes[sibling].count == 0:
        n_outputs = 0

    n_planes, n_loose, n_groups = 0, 0, min(n_outputs, 1) if squares else n_outputs
    for channel in range(n_groups):
        n_planes += work.by_group[PLANES, channel] != NONE
    first, end = (place.spans[node, 0], place.spans[node, 1]) if n_planes < n_groups else (0, 0)
    for index in range(first, end):
        group = place.segments[index].group
        if group >= len(hists.inflation) or hists.planes[node, group] != NONE:
            continue
        if not (squares or sums[group, 0] > 0):
            continue
        channel = work.by_group[CHANNELS, group]
        for row in place.rows[extent(place, index)]:
            at = np.uint64(n_loose)
            work.loose[ROWS, at], work.loose[CHANNELS, at] = row, channel
            work.loose_weights[at] = place.statistics[row, 0] * totals[FACTORS, channel]
            n_loose += 1
    if len(source.bins.zero_bins) and n_outputs:
        _sort_entries(source.bins.starts, source.codes, n_loose, work)
    min_count = (rule.min_samples_leaf - 0.5) * unit
    return Open(
        rule.criterion,
        n_outputs,
        n_channels,
        count_channel,
        n_planes,
        n_loose,
        unit,
        min_count,
        min_weight,
        tolerance,
        ceiling,
    )


@subroutine
def _sort_entries(starts: Integers, codes: Codes, n_loose: int, work: Workspace) -> None:
    """Group the non-zero cells of sparse loose rows by column, with a counting sort."""
    ends = work.by_column[ENTRY_ENDS]
    for column in range(len(starts)):
        ends[column] = 0
    for placing in range(2):
        for i in range(n_loose):
            row = work.loose[ROWS, i]
            for bin_ in codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]:
                column = codes.column_of_bin[bin_]
                slot = ends[column + 1]
                if placing:
                    work.entries[ROWS, slot], work.entries[CODES, slot] = i, bin_ - starts[column]
                ends[column + 1] = slot + 1
        total = 0
        for column in range(0 if placing else len(starts)):
            ends[column], total = total, total + ends[column]


@inlined
def _every_second(pool: Floats, plane: int, cell: int) -> Any:
    return even_lanes(load(pool, plane, cell), load(pool, plane, cell + LANES))


@inlined
def sum_of_cells(cells: Floats, channel: int, n_cells: int) -> float:
    sums = spread(0.0)
    for i in range(0, n_cells, LANES):
        sums = sums + first_lanes(load(cells, channel, i), n_cells - i)
    sums = sums + slide_four(sums, sums)
    sums = sums + slide_two(sums, sums)
    return lane_at(sums + slide_one(sums, sums), 0)


@subroutine
def _load_planes(
    hists: Histograms, node: Open, first_bin: int, n_bins: int, work: Workspace
) -> None:
    """Start `cells` from the planes, or from zero."""
    squares, width, cells = node.criterion == SQUARES, hists.width, work.cells
    for channel in range(node.n_channels):
        counting = not squares and channel == node.n_outputs
        plane = NONE if counting else work.by_group[PLANES, 0 if squares else channel]
        factor = work.by_channel[FACTORS, 0 if squares else channel]
        if plane == NONE:
            for i in range(0, n_bins, LANES):
                store(cells, channel, i, spread(0.0))
        elif width == 1:
            for i in range(0, n_bins, LANES):
                prefetch(hists.pool, plane * hists.pool.shape[1] + first_bin + i + _LOOK_AHEAD)
                store(cells, channel, i, load(hists.pool, plane, first_bin + i) * factor)
        elif width == 2:
            for i in range(0, n_bins, LANES):
                cell = 2 * (first_bin + i) + (channel if squares else 0)
                store(cells, channel, i, _every_second(hists.pool, plane, cell) * factor)
        else:
            own = hists.pool[plane, first_bin * width + channel :]
            for i in range(n_bins):
                cells[channel, i] = own[np.uint64(i * width)] * factor
    if not squares and node.count_channel != NONE and node.n_planes:
        for plane in work.by_group[PLANES, : node.n_outputs]:
            for i in range(0, 0 if plane == NONE else n_bins, LANES):
                counts = _every_second(hists.pool, plane, 2 * (first_bin + i) + 1) * node.unit
                store(cells, node.count_channel, i, load(cells, node.count_channel, i) + counts)


@subroutine
def load_run(source: Source, node: Open, first: int, end: int, work: Workspace) -> None:
    """Fill `cells` for every bin of the dense columns `first:end`."""
    starts, by_row, cells = source.bins.starts, source.codes.by_row, work.cells
    first_bin, squares = np.uint64(starts[first]), node.criterion == SQUARES
    _load_planes(source.hists, node, starts[first], starts[end] - starts[first], work)
    work.by_bin[LISTED, 0] = NONE
    columns, counts = range(np.uint64(first), np.uint64(end)), np.uint64(node.count_channel)
    for i in range(node.n_loose):
        row, channel, weight = work.loose[ROWS, i], work.loose[CHANNELS, i], work.loose_weights[i]
        if squares or node.count_channel == NONE:
            for own in range(node.n_channels if squares else 1):
                amount = source.place.statistics[row, own] * node.unit if squares else weight
                for column in columns:
                    cell = np.uint64(starts[column]) - first_bin + by_row[row, column]
                    cells[np.uint64(channel + own), cell] += amount
        else:
            for column in columns:
                cell = np.uint64(starts[column]) - first_bin + by_row[row, column]
                cells[channel, cell] += weight
                cells[counts, cell] += node.unit


@inlined
def load_column(source: Source, node: Open, column: int, work: Workspace) -> int:
    """Fill `cells` for the bins that may hold rows, list those bins, and give their number."""
    bins, hists, cells = source.bins, source.hists, work.cells
    first_bin = bins.starts[column]
    n_bins = n_listed = bins.starts[column + 1] - first_bin
    listed, ranks, marks = work.by_bin[LISTED], work.by_bin[RANKS], work.by_bin[MARKS]
    sparse, first, end = len(bins.zero_bins) > 0, 0, node.n_loose
    if sparse:
        first, end = work.by_column[ENTRY_ENDS, column], work.by_column[ENTRY_ENDS, column + 1]
        if first == end and node.n_planes == 0:
            return 0
    owners, codes = work.entries[ROWS, first:end], work.entries[CODES, first:end]
    if not sparse:
        for i in range(len(codes)):
            codes[i] = source.codes.by_row[work.loose[ROWS, i], np.uint64(column)]

    zero = bins.zero_bins[column] if sparse else 0
    compact = node.n_planes == 0 and len(codes) < n_bins and n_bins > 3 * LANES
    if compact:
        marks[zero >> 6] = np.int64(sparse) << (zero & 63)
        for code in codes:
            marks[np.uint64(code >> 6)] |= 1 << (code & 63)
        n_listed = 0
        for word in range((n_bins + 63) >> 6):
            bits, marks[word] = marks[word], 0
            while bits:
                bin_ = np.uint64(64 * word + trailing_zeros(bits))
                listed[np.uint64(n_listed)], ranks[bin_] = bin_, n_listed
                n_listed += 1
                bits &= bits - 1
        for i in range(len(codes)):
            codes[i] = ranks[codes[i]]
        zero = ranks[zero]
    else:
        listed[0] = NONE  # all of them: see `bin_at`

    _load_planes(hists, node, first_bin, n_listed, work)
    squares = node.criterion == SQUARES
    for i in range(len(codes)):
        owner, code = np.uint64(owners[i]) if sparse else np.uint64(i), codes[i]
        if squares:
            row = work.loose[ROWS, owner]
            for channel in range(node.n_channels):
                cells[channel, code] += source.place.statistics[row, channel] * node.unit
        else:
            cells[work.loose[CHANNELS, owner], code] += work.loose_weights[owner]
            if node.count_channel != NONE:
                cells[np.uint64(node.count_channel), code] += node.unit
    for channel in range(node.n_channels if sparse else 0):  # zeros are what is left over
        others = sum_of_cells(cells, channel, n_listed)
        cells[channel, np.uint64(zero)] += work.by_channel[NODE_TOTALS, channel] - others
    return n_listed


@inlined
def bin_at(work: Workspace, position: int) -> int:
    """The bin at a position in the loaded column."""
    return position if work.by_bin[LISTED, 0] == NONE else work.by_bin[LISTED, position]


@inlined
def weight_at(node: Open, sums: Floats, position: int) -> float:
    first = node.n_outputs if node.criterion == SQUARES else 0
    weight = 0.0
    for channel in range(first, first + node.n_outputs):
        weight += sums[channel, position]
    return weight


@inlined
def holds_rows(node: Open, cells: Floats, position: int) -> bool:
    """Rows too light to show in a sum are overlooked, unless a leaf's rows must be counted."""
    if node.count_channel != NONE:
        return cells[node.count_channel, position] > 0.5 * node.unit
    return weight_at(node, cells, position) > EMPTY
