"""The search for splits, and the scratch space that it needs."""

import numpy as np

from stumpwise.kernels import exact, splitting
from stumpwise.kernels.columns import Source, Workspace
from stumpwise.kernels.lanes import LANES, aligned_zeros
from stumpwise.kernels.layout import ENTROPY, ERROR, GINI, NODE, SQUARES, Bins, Rule, Tree
from stumpwise.kernels.team import Board
from stumpwise.training.rows import Statistics, TreeRows
from stumpwise.training.settings import TreeSettings

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR}
_SPARE = 3 * LANES  # for whole vectors at the end, and to keep threads off each other's cache lines
_UNLIMITED = 2**31 - 1


def empty_tree(n_nodes: int, bins: Bins, kept: Statistics) -> Tree:
    most_categories = np.diff(bins.starts)[bins.categorical].max(initial=0)
    return Tree(
        np.zeros(n_nodes, NODE),
        np.zeros((n_nodes, kept.n_groups * (1 + kept.sampled), kept.size)),
        np.zeros((n_nodes, most_categories), np.uint8),
    )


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
        )
        self._found = empty_tree(splitting.MAX_PARTS, bins, kept)

        def scratch(*shape: int, dtype: type = np.float64) -> np.ndarray:
            return aligned_zeros(
                (n_threads, *shape[:-1], shape[-1] // LANES * LANES + _SPARE), dtype
            )

        n_channels = kept.width if kept.n_outputs else kept.n_groups + 1
        n_bins, n_entries = int(np.diff(bins.starts).max()), n_loose
        if len(codes.entry_starts):
            n_entries = int(np.sort(np.diff(codes.entry_starts))[::-1][:n_loose].sum())
        self._work = Workspace(
            cells=scratch(n_channels, n_bins),
            left=scratch(n_channels, n_bins),
            lines=scratch(3, n_bins),
            by_channel=scratch(4, n_channels),
            by_group=scratch(2, kept.n_groups, dtype=np.int64),
            by_bin=scratch(4, n_bins, dtype=np.int64),
            by_column=scratch(2, n_columns, dtype=np.int64),
            loose=scratch(2, n_loose, dtype=np.uint32),
            loose_weights=scratch(n_loose),
            entries=scratch(2, n_entries, dtype=np.uint32),
        )

        self._columns, self._stamp = rows.coded.sorted_columns, 0
        if self._columns is not None:
            self._columns = self._columns._replace(stamps=np.zeros_like(rows.coded.order))
            sizes = (self._columns.end_ranks - self._columns.first_ranks)[np.isnan(bins.values)]
            longest = max(int(sizes.max()), n_bins)
            self._walks = exact.Walk(
                rows=scratch(longest, dtype=np.int64),
                cells=scratch(n_channels, longest),
                left=scratch(n_channels, longest),
                lines=scratch(3, longest),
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
