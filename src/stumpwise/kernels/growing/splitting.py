"""Finding each node's best split: which columns to search, and sharing them out among threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.growing.arrays import NONE, HistogramSource, RowNumbers, SplitRule, Tree
from stumpwise.kernels.growing.categories import search_categories
from stumpwise.kernels.growing.columns import load_columns
from stumpwise.kernels.growing.gains import gain_of_prior
from stumpwise.kernels.growing.interactions import list_allowed, note_path
from stumpwise.kernels.growing.nodes import OpenNode, Workspace, open_node
from stumpwise.kernels.growing.random_thresholds import (
    clear_candidates,
    offer_loaded_columns,
    offer_raw_columns,
    take_best_candidate,
)
from stumpwise.kernels.growing.sampling import node_seed, shuffle_columns
from stumpwise.kernels.growing.thresholds import (
    search_thresholds,
    settle_threshold,
)
from stumpwise.kernels.runtime.bundle import Bundle
from stumpwise.kernels.runtime.compiler import inlined, short_loop_kernel, subroutine
from stumpwise.kernels.runtime.intrinsics import atomic_add
from stumpwise.kernels.runtime.team import Board, parallel

MAX_PARTS = 32
MAX_TASKS = 128  # of a search whose nodes are cut into parts
_CELLS_PER_PART = 4000


class SearchState(Bundle):
    """All that the search works on."""

    board: Board
    source: HistogramSource
    tree: Tree
    rule: SplitRule
    workspaces: Any  # a Workspace for each thread, side by side
    found: NDArray[np.void]  # [MAX_TASKS]: the best split in each part of a node's columns
    # Sorting categories is then most of the work, and a good split found earlier often spares it.
    # Or thresholds are random, and all the numeric columns are best tried in one go.
    categories_last: bool


@inlined
def draws_columns(state: SearchState) -> bool:
    return state.rule.max_features < len(state.source.bins.categorical)


@subroutine
def count_parts(state: SearchState, n_nodes: int) -> int:
    """Into how many runs of columns to cut each node's search, so that threads have work."""
    bins, hists = state.source.bins, state.source.hists
    if draws_columns(state) or state.categories_last or state.rule.random_thresholds:
        return 1
    n_cells = bins.starts[-1] * hists.width * len(hists.inflation)
    most = max(MAX_PARTS // n_nodes, min(MAX_TASKS // n_nodes, 2))
    n_parts = min(n_cells // _CELLS_PER_PART + 1, most, len(bins.categorical))
    return max(n_parts & -2, 1)


@inlined
def part_range(state: SearchState, part: int, n_parts: int) -> tuple[int, int]:
    """A part's turns in the order of the search."""
    n_columns = state.rule.max_features
    return part * n_columns // n_parts, (part + 1) * n_columns // n_parts


@inlined
def choose_columns(state: SearchState, first: int, end: int, seed: int, work: Workspace) -> None:
    """Put the columns that a node looks at in these turns into `work.columns[first:end]`.

    Drawn columns must be asked for in the order of their turns.
    """
    if draws_columns(state):
        shuffle_columns(work.columns, first, end, seed)
    if state.categories_last:
        for turn in range(first, end):
            column = work.columns[turn]
            if not state.source.bins.categorical[column]:
                work.columns[turn], work.columns[first] = work.columns[first], column
                first += 1


@inlined
def _search_columns(
    state: SearchState,
    node: OpenNode,
    columns: RowNumbers,
    floor: float,
    seed: int,
    best: Any,
    work: Workspace,
) -> None:
    source, bins, random = state.source, state.source.bins, state.rule.random_thresholds
    raw = random and node.n_histograms == 0 and len(bins.zero_bins) == 0
    while len(columns) and best.gain + node.tolerance < node.ceiling:
        n_numeric = 0
        while raw and n_numeric < len(columns) and not bins.categorical[columns[n_numeric]]:
            n_numeric += 1
        n_taken = n_numeric or load_columns(source, node, columns, work)
        column, loaded, columns = columns[0], columns[:n_taken], columns[n_taken:]
        if not n_numeric and work.offsets[1] < 2:
            continue
        if bins.categorical[column]:
            missing_bin = bins.starts[column + 1] - bins.starts[column] - 1
            own_seed = seed ^ ((column + 1) << 44) if random else NONE
            if search_categories(node, missing_bin, floor, own_seed, best, work):
                best.feature = column
        elif random:
            clear_candidates(node, n_taken, work)
            if raw:
                offer_raw_columns(source, node, loaded, seed, work)
            else:
                offer_loaded_columns(source, node, loaded, seed, work)
            take_best_candidate(state.rule, node, loaded, best, work)
        else:
            search_thresholds(source, state.rule, node, loaded, best, work)


@inlined
def _settle_categories(tree: Tree, best: Any, work: Workspace) -> None:
    best.first_category = atomic_add(tree.n_categories, 0, best.n_categories)
    for i in range(best.n_categories):
        tree.categories[best.first_category + i] = work.left_categories[i]
    best.threshold, best.straddles, best.missing_left = 0.0, False, False


@parallel
def _search(task: int, thread: int, state: SearchState, job: tuple[int, int, int, int]) -> None:
    """Tasks go part by part, so that a thread keeps to the same columns."""
    (first, n_nodes, n_parts, tree_seed), tree, rule = job, state.tree, state.rule
    index, work, bins = first + task % n_nodes, state.workspaces[thread], state.source.bins
    best = tree.nodes[index]
    if n_parts > 1:
        state.found[task] = best
        best = state.found[task]
    best.feature, best.gain, best.n_categories = NONE, -np.inf, 0
    if best.count < 2 * rule.min_samples_leaf and rule.n_outputs == 0:
        return
    node = open_node(state.source, tree, rule, index, work)
    if node.n_outputs == 0:
        return
    # Without a prior, even a split that gains nothing is made, as scikit-learn does.
    floor, seed = gain_of_prior(node, work) if rule.l2 else 0.0, node_seed(tree_seed, index)
    best.gain = floor if rule.l2 else -np.inf
    start, stop = part_range(state, task // n_nodes, n_parts)
    limited = len(rule.interactions.sets) > 0
    room = note_path(rule.interactions, tree.nodes, index, work) if limited else 0
    while start < stop:
        choose_columns(state, start, stop, seed, work)
        columns, best.n_columns_seen = work.columns[start:stop], stop
        if limited:
            columns = work.allowed[: list_allowed(rule.interactions, room, columns, work)]
        _search_columns(state, node, columns, floor, seed, best, work)
        n_more = max(stop - start - len(columns), int(best.feature == NONE)) * draws_columns(state)
        start, stop = stop, min(stop + n_more, len(work.columns))
    best.tolerance = node.tolerance / node.unit
    best.gain = -np.inf if best.feature == NONE else (best.gain - floor) / node.unit
    if best.n_categories:
        _settle_categories(tree, best, work)
    elif best.feature != NONE:
        settle_threshold(bins, best)


@subroutine
def keep_best_parts(state: SearchState, first: int, end: int, n_parts: int) -> None:
    if n_parts == 1:
        return
    for index in range(first, end):
        best, n_nodes = index - first, end - first
        for part in range(best + n_nodes, n_parts * n_nodes, n_nodes):
            rival, holder = state.found[part], state.found[best]
            margin = rival.tolerance if rival.feature >= holder.feature else -rival.tolerance
            if rival.feature != NONE and rival.gain > holder.gain + margin:
                best = part
        state.tree.nodes[index] = state.found[best]


@short_loop_kernel
def find_splits(state: SearchState, first: int, end: int, seed: int) -> None:
    """Write the best split of each of the nodes `first:end` into the tree."""
    n_parts = count_parts(state, end - first)
    _search(state.board, (end - first) * n_parts, (state, (first, end - first, n_parts, seed)))
    keep_best_parts(state, first, end, n_parts)
