"""The search for splits, and the scratch space that it needs."""

import numpy as np

from stumpwise.kernels.growing import exact, left_sides, splitting
from stumpwise.kernels.growing.arrays import (
    ENTROPY,
    ERROR,
    GINI,
    NODE,
    SQUARES,
    HistogramSource,
    Interactions,
    SplitRule,
    Tree,
)
from stumpwise.kernels.growing.columns import RUN_BINS, TILE_CELLS
from stumpwise.kernels.growing.nodes import CUT, Scan, Workspace
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.kernels.runtime.stages import KernelStage
from stumpwise.kernels.runtime.stripes import STRIPE
from stumpwise.kernels.runtime.team import Board
from stumpwise.training.constraints import Constraints
from stumpwise.training.local.shard import most_categories
from stumpwise.training.rows import Statistics, TreeRows
from stumpwise.training.settings import TreeSettings

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "error": ERROR}
_SPARE = 3 * LANES  # for whole vectors at the end, and to keep threads off each other's cache lines
_UNLIMITED = 2**31 - 1


class Splitter:
    def __init__(
        self, rows: TreeRows, kept: Statistics, settings: TreeSettings, board: Board, n_threads: int
    ) -> None:
        bins, columns = rows.coded.bins, rows.coded.sorted_columns
        self._board, self._found = board, np.zeros(splitting.MAX_TASKS, NODE)
        schema, n_classes = rows.coded.data.schema, rows.coded.data.n_classes
        asked = settings.monotonic_cst, settings.interaction_cst
        constraints = Constraints.read(*asked, schema, n_classes)
        self.directions = constraints.feature_directions(schema)
        limits = constraints.interactions(schema)
        self._rule = SplitRule(
            SQUARES if kept.n_outputs else _CRITERIA[settings.criterion],
            kept.n_outputs,
            max(2 * kept.n_outputs, kept.count + 1) if columns is None else kept.width,
            kept.count,
            float(settings.l2_regularization or 0) * kept.mean_weight,
            settings.splitter == "random",
            min(settings.min_samples_leaf, _UNLIMITED),
            min(settings.min_samples_split, _UNLIMITED),
            float(settings.min_weight_fraction_leaf),
            settings.max_features or len(bins.categorical),
            self.directions,
            limits,
        )
        n_channels = kept.width if kept.n_outputs else kept.n_groups + 1
        n_cells = max(int(np.diff(bins.starts).max()), min(RUN_BINS, int(bins.starts[-1])))
        if self._rule.random_thresholds:  # a column has two candidates
            n_cells = max(n_cells, 2 * rows.coded.codes.by_row.shape[1])
        workspaces = [_workspace(rows, kept, limits, n_channels, n_cells) for _ in range(n_threads)]
        self._workspaces = Workspace.side_by_side(workspaces)
        category_bins = int(np.diff(bins.starts)[bins.categorical].sum())
        few_bins = 0 if self._rule.random_thresholds else int(bins.starts[-1]) // 4
        self._categories_last = category_bins > few_bins
        self._columns = None
        if columns is not None:
            self._columns = columns.replace(stamps=np.zeros_like(rows.coded.order))
            sizes = (columns.end_ranks - columns.first_ranks)[np.isnan(bins.values)]
            n_cells = max(int(sizes.max()), n_cells)
            in_bins = [_bin_workspace(n_channels, n_cells) for _ in range(n_threads)]
            self._bin_workspaces = exact.BinWorkspace.side_by_side(in_bins)
            self._n_stamps = np.zeros(1, np.int64)

    def stage(self, tree: Tree, source: HistogramSource) -> KernelStage:
        """Writes the best splits of some nodes into the tree."""
        state = splitting.SearchState(
            self._board,
            source,
            tree,
            self._rule,
            self._workspaces,
            self._found,
            self._categories_last,
        )
        if self._columns is None:
            return KernelStage((splitting.find_splits, state))
        refined = exact.ExactState(state, self._columns, self._bin_workspaces, self._n_stamps)
        return KernelStage((splitting.find_splits, state), (exact.refine_splits, refined))


def _scratch(*shape: int, dtype: type = np.float64) -> np.ndarray:
    return aligned_zeros((*shape[:-1], shape[-1] // LANES * LANES + _SPARE), dtype)


def _scan(n_channels: int, n_cells: int) -> Scan:
    (cells, left), (items, spare_items) = (
        _scratch(2, n_channels, n_cells),
        _scratch(2, n_cells, dtype=np.uint32),
    )
    gains, weights, keys, spare_keys = _scratch(4, n_cells)
    return Scan(cells, left, gains, weights, items, keys, spare_items, spare_keys)


def _bin_workspace(n_channels: int, n_cells: int) -> exact.BinWorkspace:
    bounds, numbers, weights = _scratch(3, n_cells)
    return exact.BinWorkspace(bounds, numbers, weights, _scan(n_channels, n_cells))


def _workspace(
    rows: TreeRows, kept: Statistics, limits: Interactions, n_channels: int, n_cells: int
) -> Workspace:
    bins, entry_starts, n_raw = rows.coded.bins, rows.coded.codes.entry_starts, rows.max_raw_rows
    n_columns, n_categories, n_entries = len(bins.categorical), most_categories(bins), n_raw
    if len(bins.zero_bins):
        n_entries = int(np.sort(np.diff(entry_starts))[::-1][:n_raw].sum())
    n_built = max(TILE_CELLS, n_cells * kept.width) + LANES * kept.width if kept.n_outputs else 0

    by_row = rows.coded.codes.by_row
    n_dense = by_row.shape[1]
    landmarks = np.zeros((left_sides.N_LANDMARKS, n_dense + STRIPE), by_row.dtype)
    landmarks[left_sides.MISSING, :n_dense] = np.diff(bins.starts)[:n_dense] - 1

    def several(names: str, length: int, dtype: type = np.float64) -> dict[str, np.ndarray]:
        each = names.split()
        return dict(zip(each, _scratch(len(each), length, dtype=dtype), strict=True))

    return Workspace(
        **several("sums prior totals means regularised_means factors variation", n_channels),
        **several(
            "slots groups channel_of_group n_columns_built raw_ends", kept.n_groups, np.int64
        ),
        **several("raw_rows raw_channels", n_raw, np.uint32),
        **several("entry_rows entry_codes", n_entries, np.uint32),
        **several("entry_ends histogram_starts", n_columns, np.int64),
        **several("offsets bins cell_of_bin occupied", n_cells, np.int64),
        raw_weights=_scratch(n_raw),
        histogram=_scratch(1, n_built),
        on_path=_scratch(len(limits.sets), dtype=np.bool_),
        path_sets=_scratch(limits.sets.shape[1], dtype=np.int64),
        allowed=_scratch(len(limits.sources), dtype=np.uint32),
        columns=np.arange(n_columns, dtype=np.uint32),
        scan=_scan(n_channels, n_cells),
        cuts=np.zeros(n_dense + _SPARE, CUT),
        **several("turns stripe_columns", n_dense, np.int64),
        landmarks=landmarks,
        **several("stripe_bits row_flags", left_sides.ROWS_AT_ONCE, np.int64),
        stripe_sums=_scratch(max(kept.width, 4), STRIPE),
        category_weights=_scratch(n_categories),
        ordered_cells=_scratch(n_channels, n_categories),
        sides=_scratch(n_categories, dtype=np.uint8),
        left_categories=_scratch(n_categories, dtype=np.uint32),
    )
