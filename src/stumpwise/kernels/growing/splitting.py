"""Finding each node's best split between bins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import (
    EMPTY,
    MISSING_ABSENT,
    MISSING_LEFT,
    NONE,
    SQUARES,
    TIE,
    Bins,
    Rule,
    Source,
    Tree,
)
from stumpwise.kernels.growing.binning import midpoint
from stumpwise.kernels.growing.columns import (
    DRAWS,
    GAINS,
    KEYS,
    ORDER,
    PROMISE,
    RANKS,
    TOTALS,
    WEIGHTS,
    Open,
    Workspace,
    bin_at,
    holds_rows,
    load_column,
    load_run,
    open_node,
    sum_of_cells,
    weight_at,
)
from stumpwise.kernels.growing.gains import accumulate, best_candidate, score
from stumpwise.kernels.growing.ordering import draw_column, sort_by_key
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.team import Board, parallel

MAX_PARTS = 32
_MAX_ORDERINGS = 4  # with many classes, categories are ordered by this many of them in turn


@inlined
def scan_count(
    source: Source, node: Open, column: int, n_listed: int, work: Workspace
) -> tuple[int, int]:
    """How many scans a loaded numeric column takes, and of how many bins.

    Missing values, which come last, are tried on each side if the node has any.
    """
    missing_bin = source.bins.starts[column + 1] - source.bins.starts[column] - 1
    if bin_at(work, n_listed - 1) != missing_bin:
        return 1, n_listed
    return (2, n_listed) if holds_rows(node, work.cells, n_listed - 1) else (1, n_listed - 1)


@inlined
def scan(node: Open, n_listed: int, end: int, missing_left: bool, work: Workspace) -> None:
    """Score the splits before `end`. The scan with missing values on the right must go first."""
    for channel in range(node.n_channels):
        work.left[channel, 0] = work.cells[channel, n_listed - 1] if missing_left else 0.0
    accumulate(node, work.cells, n_listed, work.left)
    for channel in range(0 if missing_left else node.n_channels):
        work.by_channel[TOTALS, channel] = work.left[channel, n_listed]
    score(node, work.left, end, work.by_channel, work.lines)


@subroutine
def _order_categories(node: Open, n_listed: int, channel: int, work: Workspace) -> None:
    """Reorder the loaded column by each category's mean in a channel, empty categories last."""
    cells, keys, order = work.cells, work.lines[KEYS], work.by_bin[ORDER]
    for i in range(n_listed):
        weight = weight_at(node, cells, i)
        own = cells[node.n_outputs + channel, i] if node.criterion == SQUARES else weight
        keys[i] = cells[channel, i] / max(own, EMPTY * weight) if weight > EMPTY else np.inf
        order[i] = i
    sort_by_key(keys, order, n_listed)
    for other in range(node.n_channels):
        for i in range(n_listed):
            keys[i] = cells[other, order[i]]
        for i in range(n_listed):
            cells[other, i] = keys[i]


@subroutine
def _promising_channel(node: Open, n_listed: int, turn: int, work: Workspace) -> int:
    """The channel, of those not yet tried, whose mean varies most between the categories."""
    promise, best = work.by_channel[PROMISE], 0
    if node.n_outputs <= _MAX_ORDERINGS:
        return turn
    for channel in range(node.n_outputs):
        if turn == 0:
            promise[channel], total = 0.0, 0.0
            for i in range(n_listed):
                if channel == 0:
                    work.lines[KEYS, i] = max(weight_at(node, work.cells, i), EMPTY)
                promise[channel] += work.cells[channel, i] ** 2 / work.lines[KEYS, i]
                total += work.cells[channel, i]
            promise[channel] -= total * total
        if promise[channel] > promise[best] + TIE:
            best = channel
    promise[best] = -np.inf
    return best


@subroutine
def place_threshold(bins: Bins, split: Any, threshold: float) -> None:
    """Set a numeric split's threshold, the bins on its left, and its side for missing values."""
    first = low = bins.starts[split.feature]
    high = bins.starts[split.feature + 1] - 2
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if threshold <= bins.edges[middle] else (middle + 1, high)
    split.threshold, split.last_left_bin = threshold, low - first - (bins.values[low] > threshold)
    split.straddles = np.isnan(bins.values[low]) and threshold < bins.edges[low]
    heavier_left = split.left_share > 0.5 + EMPTY
    split.missing_left = (
        heavier_left if split.scan == MISSING_ABSENT else split.scan == MISSING_LEFT
    )


@subroutine
def _settle_number(
    bins: Bins, node: Open, offset: int, n_listed: int, best: Any, work: Workspace
) -> None:
    """Turn the best position in the column loaded at `offset` into bins and a threshold."""
    first = bins.starts[best.feature]
    missing_bin = bins.starts[best.feature + 1] - first - 1
    after = best.position
    while after < n_listed - 1 and not holds_rows(node, work.cells, offset + after):
        after += 1
    below, above = bin_at(work, best.position - 1), bin_at(work, after)
    best.position, best.next_bin = below, above
    threshold = bins.edges[first + below]
    if above == missing_bin:
        threshold = np.inf
    elif bins.centre_thresholds:
        threshold = midpoint(bins.values[first + below], bins.values[first + above])
        if np.isnan(threshold):
            threshold = bins.edges[first + (below + above - 1) // 2]
    place_threshold(bins, best, threshold)
    if best.straddles:  # only the exact search may cut through a bin
        place_threshold(bins, best, bins.edges[first + best.last_left_bin])


@subroutine
def _settle_categories(
    n_bins: int, node: Open, n_listed: int, best: Any, sides: Any, work: Workspace
) -> None:
    """Categories that the node lacks go with its missing values, or else to its heavier side."""
    order = work.by_bin[ORDER]
    best.missing_left = best.left_share > 0.5 + EMPTY
    for i in range(n_listed):
        if bin_at(work, order[i]) == n_bins - 1 and holds_rows(node, work.cells, i):
            best.missing_left = i < best.position
    for bin_ in range(n_bins):
        sides[bin_] = best.missing_left
    for i in range(n_listed):
        if holds_rows(node, work.cells, i):
            sides[bin_at(work, order[i])] = i < best.position
    best.threshold, best.straddles = 0.0, False


@inlined
def _search_column(
    source: Source, node: Open, column: int, best: Any, sides: Any, work: Workspace
) -> None:
    """Replace `best` with this column's best split, if that is better."""
    bins, turn, n_turns, n_listed = source.bins, 0, 1, 0
    categorical = bins.categorical[column]
    while turn < n_turns:
        if turn == 0 or categorical:
            n_listed = load_column(source, node, column, work)
        if n_listed < 2:
            return
        if categorical:
            two_classes = node.n_outputs == 2 and node.criterion != SQUARES
            n_turns = 1 if two_classes else min(node.n_outputs, _MAX_ORDERINGS)
            _order_categories(node, n_listed, _promising_channel(node, n_listed, turn, work), work)
        elif turn == 0:
            n_turns, n_listed = scan_count(source, node, column, n_listed, work)
        missing_left = turn == MISSING_LEFT and not categorical
        end, bar = n_listed - missing_left, best.gain + node.tolerance
        scan(node, n_listed, end, missing_left, work)
        position = best_candidate(node, work.left, end, work.by_channel, work.lines, bar)
        if position != NONE:
            best.feature, best.position = column, position
            best.gain, best.left_share = work.lines[GAINS, position], work.lines[WEIGHTS, position]
            if categorical:
                n_bins = bins.starts[column + 1] - bins.starts[column]
                _settle_categories(n_bins, node, n_listed, best, sides, work)
            else:
                best.scan = turn if n_turns == 2 else MISSING_ABSENT
                _settle_number(bins, node, 0, n_listed, best, work)
        turn += 1


@subroutine
def _search_run(
    source: Source, node: Open, first: int, end: int, best: Any, work: Workspace
) -> bool:
    """Search the columns `first:end` in one scan, and say whether that was possible.

    A column of few bins is mostly overhead. Where no value is missing, each column's last bin is
    free to hold minus the node's totals, which starts the next column's running sums from zero.
    """
    starts, cells, totals = source.bins.starts, work.cells, work.by_channel[TOTALS]
    load_run(source, node, first, end, work)
    missing_bins, n_columns = work.by_bin[RANKS], end - first
    for i in range(n_columns):
        missing_bins[i] = starts[first + i + 1] - starts[first] - 1
    for channel in range(node.n_channels):
        total = sum_of_cells(cells, channel, missing_bins[0])
        work.left[channel, 0], totals[channel] = 0.0, total
        for bin_ in missing_bins[:n_columns]:
            if cells[channel, np.uint64(bin_)] != 0:
                return False
            cells[channel, np.uint64(bin_)] = -total
    n_bins = starts[end] - starts[first] - 1
    accumulate(node, cells, n_bins, work.left)
    score(node, work.left, n_bins, work.by_channel, work.lines)
    position = best_candidate(
        node, work.left, n_bins, work.by_channel, work.lines, best.gain + node.tolerance
    )
    if position != NONE:
        column = first
        while starts[column + 1] - starts[first] <= position:
            column += 1
        offset = starts[column] - starts[first]
        best.feature, best.position, best.scan = column, position - offset, MISSING_ABSENT
        best.gain, best.left_share = work.lines[GAINS, position], work.lines[WEIGHTS, position]
        _settle_number(
            source.bins, node, offset, starts[column + 1] - starts[column] - 1, best, work
        )
    return True


@inlined
def column_range(task: int, n_parts: int, n_columns: int) -> tuple[int, int]:
    part = task % n_parts
    return part * n_columns // n_parts, (part + 1) * n_columns // n_parts


@parallel
def _search(
    task: int,
    thread: int,
    source: Source,
    tree: Tree,
    rule: Rule,
    every: Sequence[Workspace],
    found: Tree,
    job: tuple[int, int, int],
) -> None:
    first, n_parts, seed = job
    index, work = first + task // n_parts, every[thread]
    best, sides = tree.nodes[index], tree.sides[index]
    if n_parts > 1:
        found.nodes[task] = best
        best, sides = found.nodes[task], found.sides[task]
    best.feature, best.gain = NONE, -np.inf
    if best.count < 2 * rule.min_samples_leaf and rule.criterion != SQUARES:
        return
    node, n_columns = open_node(source, tree, rule, index, work), len(source.bins.categorical)
    if node.n_outputs == 0:
        return
    start, stop = column_range(task, n_parts, n_columns)
    searched = tried = start  # the columns before these were searched, or tried, as part of a run
    for turn in range(start, stop):
        column = turn
        if rule.max_features < n_columns:
            if turn >= rule.max_features and best.feature != NONE:
                break
            column = draw_column(work.by_column[DRAWS], n_columns, turn, seed + (index << 32))
        best.n_columns_seen = turn + 1
        if turn < searched or not best.gain + node.tolerance < node.ceiling:
            continue  # no split of this node can gain more than its ceiling
        if turn >= tried:
            tried = min(rule.run_ends[turn], stop)
            if tried > turn + 1 and _search_run(source, node, turn, tried, best, work):
                searched = tried
                continue
        _search_column(source, node, column, best, sides, work)
    best.gain, best.tolerance = best.gain / node.unit, node.tolerance / node.unit


@subroutine
def count_parts(source: Source, rule: Rule, n_nodes: int) -> int:
    """Into how many runs of columns to cut each node's search, so that threads have work."""
    n_columns, n_bins = len(source.bins.categorical), source.bins.starts[-1]
    if rule.max_features < n_columns:
        return 1
    n_cells = n_bins * source.hists.width * len(source.hists.inflation)
    return max(1, min(n_cells // 4000 + 1, MAX_PARTS // n_nodes, n_columns))


@subroutine
def keep_best_parts(tree: Tree, found: Tree, first: int, end: int, n_parts: int) -> None:
    for index in range(first, end if n_parts > 1 else first):
        best = first_part = (index - first) * n_parts
        for part in range(first_part + 1, first_part + n_parts):
            rival, holder = found.nodes[part], found.nodes[best]
            margin = rival.tolerance if rival.feature >= holder.feature else -rival.tolerance
            if rival.feature != NONE and rival.gain > holder.gain + margin:
                best = part
        tree.nodes[index] = found.nodes[best]
        for bin_ in range(found.sides.shape[1]):
            tree.sides[index, bin_] = found.sides[best, bin_]


@short_loop_kernel
def find_splits(
    board: Board,
    source: Source,
    tree: Tree,
    rule: Rule,
    work: Workspace,
    found: Tree,
    first: int,
    end: int,
    seed: int,
) -> None:
    """Write the best split of each of the nodes `first:end`. `found` holds MAX_PARTS nodes."""
    n_parts = count_parts(source, rule, end - first)
    job = (first, n_parts, seed)
    _search(board, (end - first) * n_parts, (source, tree, rule, work, found, job))
    keep_best_parts(tree, found, first, end, n_parts)
