"""The search for splits, and the scratch space that it needs."""

import numpy as np

from stumpwise.array_types import Integers
from stumpwise.kernels.growing import exact, splitting
from stumpwise.kernels.growing.arrays import (
    ENTROPY,
    ERROR,
    GINI,
    NODE,
    SQUARES,
    Bins,
    Rule,
    Source,
    Tree,
)
from stumpwise.kernels.growing.columns import Workspace
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.kernels.runtime.team import Board
from stumpwise.training.local.shard import lengthened
from stumpwise.training.rows import Statistics, TreeRows
from stumpwise.training.settings import TreeSettings

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR}
_SPARE = 3 * LANES  # for whole vectors at the end, and to keep threads off each other's cache lines
_NARROW_BINS, _RUN_BINS = 48, 288
_UNLIMITED = 2**31 - 1


def empty_tree(n_nodes: int, bins: Bins, kept: Statistics) -> Tree:
    most_categories = np.diff(bins.starts)[bins.categorical].max(initial=0)
    return Tree(
        np.zeros(n_nodes, NODE),
        np.zeros((n_nodes, kept.n_groups * (1 + kept.sampled), kept.size)),
        np.zeros((n_nodes, most_categories), np.uint8),
    )


def with_room(tree: Tree, n_nodes: int) -> Tree:
    return Tree(*(lengthened(table, n_nodes) for table in (tree.nodes, tree.sums, tree.sides)))


def _scratch(*shape: int, dtype: type = np.float64) -> np.ndarray:
    return aligned_zeros((*shape[:-1], shape[-1] // LANES * LANES + _SPARE), dtype)


def _run_ends(bins: Bins, settings: TreeSettings) -> Integers:
    """Runs are of narrow, dense, numeric columns, taken in order."""
    n_columns = len(bins.categorical)
    if len(bins.zero_bins) or (settings.max_features or n_columns) < n_columns:
        return np.zeros(n_columns, np.int64)
    others = np.flatnonzero(bins.categorical | (np.diff(bins.starts) > _NARROW_BINS))
    next_other = np.append(others, n_columns)[others.searchsorted(np.arange(n_columns))]
    fitting = bins.starts.searchsorted(bins.starts[:-1] + _RUN_BINS, side="right") - 1
    return np.minimum(next_other, fitting)


class Splitter:
    def __init__(
        self, rows: TreeRows, kept: Statistics, settings: TreeSettings, board: Board, n_threads: int
    ) -> None:
        bins, codes = rows.coded.bins, rows.coded.codes
        n_columns, n_loose = len(bins.categorical), rows.max_loose_rows
        self._board = board
        self._rule = Rule(
            SQUARES if kept.n_outputs else _CRITERIA[settings.criterion],
            kept.n_outputs,
            kept.count,
            min(settings.min_samples_leaf, _UNLIMITED),
            min(settings.min_samples_split, _UNLIMITED),
            float(settings.min_weight_fraction_leaf),
            settings.max_features or n_columns,
            _run_ends(bins, settings),
        )
        self._found = empty_tree(splitting.MAX_PARTS, bins, kept)

        n_channels = kept.width if kept.n_outputs else kept.n_groups + 1
        n_bins, n_entries = (
            max(int(np.diff(bins.starts).max()), min(_RUN_BINS, int(bins.starts[-1]))),
            n_loose,
        )
        if len(codes.entry_starts):
            n_entries = int(np.sort(np.diff(codes.entry_starts))[::-1][:n_loose].sum())
        self._work = Workspace.side_by_side(
            [
                Workspace(
                    cells=_scratch(n_channels, n_bins),
                    left=_scratch(n_channels, n_bins),
                    lines=_scratch(3, n_bins),
                    by_channel=_scratch(4, n_channels),
                    by_group=_scratch(3, kept.n_groups, dtype=np.int64),
                    by_bin=_scratch(4, n_bins, dtype=np.int64),
                    by_column=_scratch(2, n_columns, dtype=np.int64),
                    loose=_scratch(2, n_loose, dtype=np.uint32),
                    loose_weights=_scratch(n_loose),
                    entries=_scratch(2, n_entries, dtype=np.uint32),
                )
                for _ in range(n_threads)
            ]
        )

        self._columns, self._stamp = rows.coded.sorted_columns, 0
        if self._columns is not None:
            self._columns = self._columns.replace(stamps=np.zeros_like(rows.coded.order))
            sizes = (self._columns.end_ranks - self._columns.first_ranks)[np.isnan(bins.values)]
            longest = max(int(sizes.max()), n_bins)
            self._walks = exact.Walk.side_by_side(
                [
                    exact.Walk(
                        rows=_scratch(longest, dtype=np.uint32),
                        cells=_scratch(n_channels, longest),
                        left=_scratch(n_channels, longest),
                        lines=_scratch(3, longest),
                    )
                    for _ in range(n_threads)
                ]
            )

    def find(self, source: Source, tree: Tree, first: int, end: int, seed: int) -> None:
        """Write the best split of each of the nodes `first:end` into the tree."""
        board, rule, work, found = self._board, self._rule, self._work, self._found
        splitting.find_splits(board, source, tree, rule, work, found, first, end, seed)
        if self._columns is not None:
            if self._stamp > _UNLIMITED:
                self._columns.stamps[:] = self._stamp = 0
            job = (first, end, seed, self._stamp + 1 - first)  # no two searches share a stamp
            exact.refine_splits(
                board, source, self._columns, tree, rule, work, self._walks, found, job
            )
            self._stamp += end - first
