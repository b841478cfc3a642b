"""Making a node ready for the search: its channels, its prior, and where its rows' sums are.

The search works on *channels*: the classes that the node has, then a row count if one is needed;
or the least-squares statistics.

L2 regularisation is a *prior*: each side of a split starts with some weight that has a target of 0,
or is shared evenly by the classes. A gain then counts from that of a split that moves no rows. All
sums are scaled so that the node and its two priors weigh 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import (
    EMPTY,
    GINI,
    NONE,
    SQUARES,
    TIE,
    Codes,
    HistogramSource,
    RowNumbers,
    SplitRule,
    Tree,
)
from stumpwise.kernels.growing.segments import extent
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import copy_into

_PURE = 1e-13  # of the sum of squares about 0: a smaller impurity is rounding

# A random threshold. It has a course unless it only parts the missing values from the rest.
CUT = np.dtype(
    [("position", "i4"), ("next_bin", "i4"), ("any_missing", "?"), ("has_course", "?")], align=True
)


class Scan(Bundle):
    """A list of cells, which are bins, categories or rows, and the splits between them."""

    cells: Floats  # [channel, i]
    left: Floats  # [channel, i]: the prior and the first i cells
    gains: Floats  # [i]
    weights: Floats  # [i]: of `left`
    items: RowNumbers  # [i]: the categories or rows
    keys: Floats  # [i]: what they are ordered by
    spare_items: RowNumbers
    spare_keys: Floats


class Workspace(Bundle):
    """One thread's scratch space."""

    # The open node, by channel
    sums: Floats
    prior: Floats
    totals: Floats  # the sums and both priors
    means: Floats  # of the sums: each output's target, or each class's share
    regularised_means: Floats  # of the totals
    factors: Floats  # what a group's histogram and rows are multiplied by
    slots: Integers
    groups: Integers
    channel_of_group: Integers
    # Its raw rows; and their cells, for one dense column or all the sparse ones
    raw_rows: RowNumbers
    raw_channels: RowNumbers
    raw_weights: Floats
    raw_ends: Integers  # [channel]: where a class's rows end
    entry_rows: RowNumbers  # positions in `raw_rows`
    entry_codes: RowNumbers
    entry_ends: Integers  # [column]
    # A histogram of its raw rows, for the next few columns
    histogram: Floats  # [1, bin * width]
    histogram_starts: Integers  # [column]
    n_columns_built: Integers  # [1]: how many of those columns have yet to be loaded
    # Its path from the root, if interactions are limited
    on_path: NDArray[np.bool_]  # [given column]
    path_sets: Integers  # [word]: the sets that have all of those
    allowed: RowNumbers
    # The loaded columns
    columns: RowNumbers  # all of them, in the order of the search
    scan: Scan
    offsets: Integers  # where each starts in the cells
    bins: Integers  # each cell's bin; or NONE first, if every bin has a cell
    cell_of_bin: Integers
    occupied: Integers  # a bit for each bin
    # Random thresholds
    cuts: NDArray[np.void]  # [turn]
    turns: Integers  # [column]
    landmarks: NDArray[np.unsignedinteger]  # [kind, column]: codes
    stripe_columns: Integers  # [stripe]: a bit for each that is asked for; all 0 between nodes
    stripe_bits: Integers  # those bits, one by one
    stripe_sums: Floats  # [statistic, one of those]
    row_flags: Integers  # a bit for each column of the stripe in which the row goes right
    # Categories
    category_weights: Floats
    ordered_cells: Floats
    sides: NDArray[np.uint8]
    variation: Floats  # [channel]
    left_categories: RowNumbers  # of the best split so far


class OpenNode(NamedTuple):
    """A node, readied for search."""

    criterion: int
    n_outputs: int  # classes present, or least-squares outputs; 0 if the node must stay a leaf
    n_channels: int
    count_channel: int  # or NONE
    n_histograms: int
    n_raw: int
    unit: float  # 1 / the weight of the node and its priors
    min_count: float  # a side must have more than this, in the count channel
    min_weight: float
    tolerance: float  # gains this close are equal
    ceiling: float  # no split can gain more
    chance_gain: float  # what a split drawn blindly gains on average


@subroutine
def _weight(rule: SplitRule, sums: Floats, inflation: Floats) -> float:
    weight = 0.0
    if rule.criterion == SQUARES:
        for k in range(rule.n_outputs):
            weight += sums[0, rule.n_outputs + k]
    else:
        for group in range(len(inflation)):
            weight += sums[group, 0] * inflation[group]
    return weight


@inlined
def _open_outputs(
    rule: SplitRule, sums: Floats, unit: float, work: Workspace
) -> tuple[int, float, float, float]:
    """Set the channels for least squares.

    Give the number of outputs, or 0 if the node is pure; the tolerance; the ceiling; and the share
    of the targets' sum of squares that lies about their mean.
    """
    n, prior = rule.n_outputs, rule.l2 * unit
    for channel in range(rule.n_statistics):
        work.sums[channel] = sums[0, channel] * unit
        work.prior[channel] = prior if n <= channel < 2 * n else 0.0
    work.factors[0], work.groups[0], work.channel_of_group[0] = unit, 0, 0
    about_zero = impurity = ceiling = sums[0, -1] * unit
    for k in range(n):
        own, weight = work.sums[k], work.sums[n + k]
        work.means[k] = own / weight if weight > 0 else 0.0
        work.regularised_means[k] = own / (weight + 2 * prior) if weight > 0 else 0.0
        impurity -= own * work.means[k]
        ceiling -= own * work.regularised_means[k]
    tolerance = TIE * np.sqrt(about_zero * abs(ceiling))
    n_outputs = n if impurity > _PURE * about_zero else 0
    return n_outputs, tolerance, ceiling + _PURE * about_zero, impurity / about_zero


@inlined
def _open_classes(
    source: HistogramSource, rule: SplitRule, sums: Floats, unit: float, work: Workspace
) -> tuple[int, float, float, float]:
    """As `_open_outputs`, but the last value is the Gini impurity."""
    inflation, n, weight = source.hists.inflation, 0, 0.0
    for group in range(len(inflation)):  # the next class overwrites an absent one
        work.sums[n] = sums[group, 0] * inflation[group] * unit
        work.factors[n] = source.place.scales[group] * inflation[group] * unit
        work.channel_of_group[group], work.groups[n] = n, group
        weight, n = weight + work.sums[n], n + (sums[group, 0] > 0)
    heaviest, impurity, ceiling = 0.0, 1.0, 1.0 if rule.criterion == GINI else np.inf
    prior, per_weight = rule.l2 * unit / n, 1 / weight
    for k in range(n):
        work.prior[k], work.means[k] = prior, work.sums[k] * per_weight
        heaviest, impurity = max(heaviest, work.means[k]), impurity - work.means[k] ** 2
        ceiling -= (work.sums[k] + 2 * prior) ** 2
    return 0 if heaviest > 1 - EMPTY else n, TIE, ceiling, impurity


@subroutine
def open_node(
    source: HistogramSource, tree: Tree, rule: SplitRule, index: int, work: Workspace
) -> OpenNode:
    record, sums, inflation = tree.nodes[index], tree.sums[index], source.hists.inflation
    weight, prior = _weight(rule, sums, inflation), rule.l2 * max(rule.n_outputs, 1)
    unit, count, min_weight = 1 / (weight + 2 * prior), float(record.count), EMPTY
    if rule.min_weight_fraction_leaf:
        least = rule.min_weight_fraction_leaf * _weight(rule, tree.sums[0], inflation)
        min_weight = max(least * unit - TIE, EMPTY)
    min_weight += prior * unit
    if rule.criterion == SQUARES:
        n_outputs, tolerance, ceiling, variance = _open_outputs(rule, sums, unit, work)
        n_groups, n_channels, count_channel = 1, rule.n_statistics, rule.count_statistic
        count = count if count_channel == NONE else sums[0, count_channel]
    else:
        n_outputs, tolerance, ceiling, variance = _open_classes(source, rule, sums, unit, work)
        count_channel = NONE if rule.count_statistic == NONE else n_outputs
        n_groups, n_channels = n_outputs, n_outputs + (count_channel != NONE)
        work.sums[n_outputs], work.prior[n_outputs] = count * unit, 0.0
    for channel in range(n_channels):
        work.totals[channel] = work.sums[channel] + 2 * work.prior[channel]
    min_count = (rule.min_samples_leaf - 0.5) * unit
    if count_channel != NONE:
        min_count += work.prior[count_channel]  # in a resample, the weight is the count

    # A sibling with no rows means that rounding passed for a split: stop here.
    sibling = index + 1 - 2 * (index % 2 == 0) if index else index
    too_few = count < max(rule.min_samples_split, 2 * rule.min_samples_leaf)
    if too_few or not min_weight < 0.5 or tree.nodes[sibling].count == 0:
        n_outputs = 0
    n_histograms = n_raw = work.n_columns_built[0] = 0
    if n_outputs:
        for channel in range(n_groups):
            work.slots[channel] = source.hists.slots[index, work.groups[channel]]
            n_histograms += work.slots[channel] != NONE
        if n_histograms < n_groups:
            n_raw = _list_raw_rows(source, tree, rule, index, work)
        if len(source.bins.zero_bins):
            _sort_entries(source.bins.starts, source.codes, n_raw, work)
    chance_gain = max(rule.n_outputs, 1) * variance * record.squares / weight * unit
    return OpenNode(
        rule.criterion,
        n_outputs,
        n_channels,
        count_channel,
        n_histograms,
        n_raw,
        unit,
        min_count,
        min_weight,
        tolerance,
        ceiling,
        chance_gain,
    )


@inlined
def _list_raw_rows(
    source: HistogramSource, tree: Tree, rule: SplitRule, index: int, work: Workspace
) -> int:
    place, hists, n_raw = source.place, source.hists, np.uint64(0)
    for segment in range(place.spans[index, 0], place.spans[index, 1]):
        group, rows = place.segments[segment].group, place.rows[extent(place, segment)]
        if group >= len(hists.inflation) or hists.slots[index, group] != NONE:
            continue
        if rule.criterion == SQUARES:
            copy_into(work.raw_rows, n_raw, rows)
            n_raw += np.uint64(len(rows))
        elif tree.sums[index, group, 0] > 0:
            channel = work.channel_of_group[group]
            for row in rows:
                work.raw_rows[n_raw], work.raw_channels[n_raw] = row, channel
                work.raw_weights[n_raw] = place.statistics[row, 0] * work.factors[channel]
                n_raw += np.uint64(1)
            work.raw_ends[channel] = n_raw
    return int(np.int64(n_raw))


@subroutine
def _sort_entries(starts: Integers, codes: Codes, n_raw: int, work: Workspace) -> None:
    """Group the non-zero cells of sparse raw rows by column, with a counting sort."""
    ends = work.entry_ends
    for column in range(len(starts)):
        ends[column] = 0
    for row in work.raw_rows[:n_raw]:
        for bin_ in codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]:
            ends[codes.column_of_bin[bin_] + 1] += 1
    total = 0
    for column in range(len(starts)):
        ends[column], total = total, total + ends[column]
    for i, row in enumerate(work.raw_rows[:n_raw]):
        for bin_ in codes.entries[codes.entry_starts[row] : codes.entry_starts[row + 1]]:
            column = codes.column_of_bin[bin_]
            entry = ends[column + 1]
            work.entry_rows[entry], work.entry_codes[entry] = i, bin_ - starts[column]
            ends[column + 1] = entry + 1
