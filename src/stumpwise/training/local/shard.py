"""Rows in this process: which node each is in, and the nodes' histograms."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing import histogram, partition, planning, reweighting, shifting
from stumpwise.kernels.growing.arrays import (
    CARRIED_SUM,
    FEW_CATEGORIES,
    NODE,
    SEGMENT,
    Bins,
    HistogramPlan,
    Histograms,
    HistogramSource,
    Placement,
    ShardState,
    Tree,
)
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.kernels.runtime.stages import KernelStage
from stumpwise.kernels.runtime.team import Board
from stumpwise.training.local.coding import CodedRows
from stumpwise.training.rows import Answer, Arguments, Search, Stages, Statistics
from stumpwise.training.settings import TreeSettings
from stumpwise.training.variants.base import Variant

# How much of a histogram is filled in one pass, so that it stays in the processor's cache: where a
# bin is one number, and where it is a vector, for which a slower cache will do.
_TILE_BYTES = 80_000, 500_000
_FEW_ROWS = 2**14  # threads then share a histogram by columns, and not by rows
_POOL_BYTES = 2**28
_RAW_COST = 0.2  # of a row at one random threshold
_BUILT_SHARE = 0.45  # of a level's rows; the others' histograms come by subtraction
_MOST_RAW_ROWS = 2**17  # in a node, as only one thread reads them
_MAX_CARRIED_LEAVES = 256  # with more, most rows would be read anyway


class Shard:
    """Meets both `TreeRows` and `HeldRows`."""

    in_process = True

    def __init__(
        self,
        coded: CodedRows,
        variant: Variant,
        settings: TreeSettings,
        board: Board,
        n_threads: int,
        index: int = 0,
        whole_jobs: bool = False,
    ) -> None:
        """`whole_jobs` saves one thread some merging, but changes how the histograms round."""
        self.coded, self.board, self.index = coded, board, index
        self.data, self.order = coded.data, coded.order
        kept, n_rows = variant.statistics, len(coded.order)
        self.statistics = kept.new_table(n_rows)
        self.drawn = np.ones(n_rows if kept.sampled else 0, np.uint8)
        self.inflation = np.ones(kept.n_groups)
        self._carries = not (kept.n_outputs or kept.sampled) and kept.width == 1
        self._leaf_of_rows = np.empty(n_rows, np.uint32)
        own = self.data.sample_weights
        self._sample_weights = None if own is None else own[self.order, None]
        n_columns, listed = len(coded.bins.categorical), len(coded.codes.entry_starts) > 0
        whole_jobs |= n_rows < _FEW_ROWS and n_columns >= 8 and not listed
        # Each leaf's histogram costs about as much as four rows in every bin.
        leaf_cells = 4 * settings.most_leaves * int(coded.bins.starts[-1])
        self._shifts = kept.shifted and n_rows * coded.cells_per_row > leaf_cells
        self._shifts &= not self._raw_thresholds_pay(settings)
        self._is_g, self._root_noise = 1.0 * (np.arange(LANES) % kept.width == 0), 1.0
        hists, plan = self._lay_out_histograms(kept, settings, whole_jobs)
        n_wanted = -(-n_threads // (1 + plan.n_spares))
        n_tiles = 1 if listed else _count_tiles(coded.bins, kept.width, n_wanted)
        place = self._lay_out_rows(kept, settings, n_threads)
        self.state = ShardState(
            board,
            HistogramSource(coded.bins, coded.codes, place, hists),
            empty_tree(0, kept),
            plan,
            columns=np.arange(n_columns, dtype=np.uint32),
            tiles=np.arange(n_tiles + 1) * n_columns // n_tiles,
            values=np.empty((0, 0))
            if coded.sorted_columns is None
            else coded.sorted_columns.values,
            drawn=self.drawn,
            carried=np.zeros(kept.n_groups, np.int64),
            shifts=self._shifts,
        )
        # A cycle would hold all this memory until the next collection.
        self.weighting = variant.weighting(weakref.proxy(self))

    def ask(
        self, question: Callable[[Any, *Arguments], Answer], *arguments: *Arguments
    ) -> list[Answer]:
        return [question(self.weighting, *arguments)]

    def tell(self, order: Callable[[Any, *Arguments], object], *arguments: *Arguments) -> None:
        order(self.weighting, *arguments)

    def stages(self, tree: Tree, search: Search) -> Stages:
        plant, split = self.follow(tree)
        return Stages(plant, search(self.state.source), split)

    def follow(self, tree: Tree) -> tuple[KernelStage, KernelStage]:
        """Make room for this tree's nodes. Give the stages that fill its root, and the others."""
        source, plan, n_nodes = self.state.source, self.state.plan, len(tree.nodes)
        place, hists = source.place, source.hists
        n_segments = n_nodes * len(place.blocks)
        place = place.replace(
            segments=lengthened(place.segments, n_segments),
            segment_sums=lengthened(place.segment_sums, n_segments),
            spans=lengthened(place.spans, n_nodes),
            counts=lengthened(place.counts, n_nodes),
        )
        hists = hists.replace(slots=lengthened(hists.slots, n_nodes))
        n_steps = 2 * (min(len(self.order), n_segments) + plan.n_spares + len(self.inflation))
        state = self.state = self.state.replace(
            source=source.replace(place=place, hists=hists),
            tree=tree,
            plan=plan.replace(steps=np.empty((len(plan.counts), n_steps), histogram.STEP)),
        )
        add_up = (histogram.run_plan, state)
        plant, split = (partition.fill_root, state), (partition.split_rows, state)
        return KernelStage(plant, add_up), KernelStage(split, add_up)

    @property
    def _place(self) -> Placement:
        return self.state.source.place

    def covers(self, leaves: Integers) -> Floats | None:
        if self._sample_weights is None:
            return None
        parts, covers = np.empty((len(self._place.segments), 1)), np.zeros(len(leaves))
        partition.weigh_leaves(self.board, self._place, leaves, self._sample_weights, parts, covers)
        return covers

    def leaf_of_rows(self, leaves: Integers | None) -> NDArray[np.uint32]:
        if leaves is None:
            self._leaf_of_rows[:] = 0
        else:
            partition.label_rows(self.board, self._place, leaves, self._leaf_of_rows)
        return self._leaf_of_rows

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        if self._carries and len(leaves) <= _MAX_CARRIED_LEAVES:
            planning.plan_carry(self.state, leaves, factors, *self._carry_scratch)
            histogram.run_plan(self.state, 0, 1, 0)
        reweighting.scale_cells(self.board, self._place, leaves, factors, self.state.carried)

    def shift_targets(self, leaves: Integers, steps: Floats) -> None:
        if self._shifts:
            noise = shifting.shift_root(self.state, leaves, steps, self._is_g, self._root_noise)
            self._root_noise = noise
            if self.state.carried[0]:
                histogram.run_plan(self.state, 0, 1, 0)

    def class_weights(self) -> Floats:
        return self.statistics[:, 0] * self._place.scales[self.data.targets[self.order]]

    def _lay_out_rows(self, kept: Statistics, settings: TreeSettings, n_threads: int) -> Placement:
        n_rows, copies = len(self.order), 1 + kept.sampled
        sizes = np.array([n_rows]) if kept.n_outputs else self.data.class_sizes()
        n_blocks = np.maximum(1, sizes // _block_rows(n_rows))
        starts = [
            end - size + np.arange(count) * size // count
            for end, size, count in zip(np.cumsum(sizes), sizes, n_blocks, strict=True)
        ]
        bounds, n_blocks = np.concatenate([*starts, [n_rows]]), np.tile(n_blocks, copies)
        blocks = np.zeros(n_blocks.sum(), SEGMENT)
        blocks["start"], blocks["stop"] = np.tile(bounds[:-1], copies), np.tile(bounds[1:], copies)
        blocks["block"], blocks["noise"] = np.arange(len(blocks)), 1.0
        blocks["group"] = np.repeat(np.arange(len(n_blocks)), n_blocks)
        rows = np.empty(n_rows * (3 if settings.most_leaves > 2 else 2), np.uint32)
        rows[:n_rows] = np.arange(n_rows, dtype=np.uint32)
        n_codes = most_categories(self.coded.bins)
        return Placement(
            rows,
            segments=blocks[:0],
            segment_sums=np.empty((0, kept.size)),
            spans=np.empty((0, 2), np.int64),
            counts=np.empty((0, copies * kept.n_groups), np.uint32),
            touched=np.zeros(n_rows if len(self.coded.bins.zero_bins) else 0, np.bool_),
            goes_left=aligned_zeros((n_threads, n_codes // 64 * 64 + 64), np.uint8),
            blocks=blocks,
            carried_sums=np.zeros(len(blocks), CARRIED_SUM),
            group_blocks=np.append(0, np.cumsum(n_blocks)),
            statistics=self.statistics,
            scales=np.ones(copies * kept.n_groups),
            first_unsigned=1 if kept.n_outputs == 1 else 2 * kept.n_outputs,
            n_summed=1 if kept.n_outputs else copies * kept.n_groups,
            n_squared=max(kept.n_outputs, 1) if n_codes > FEW_CATEGORIES else 0,
        )

    def _lay_out_histograms(
        self, kept: Statistics, settings: TreeSettings, whole_jobs: bool
    ) -> tuple[Histograms, HistogramPlan]:
        """Rows are left raw where that is quicker, or where histograms take too much memory."""
        n_bins, n_rows = int(self.coded.bins.starts[-1]), len(self.order)
        size = (n_bins // LANES + 2) * LANES * kept.width  # vectors are read past the last bin
        rows_per_histogram = n_bins / self.coded.cells_per_row
        min_rows = max(int(self._break_even(kept, settings) * rows_per_histogram), 16)
        if self._raw_thresholds_pay(settings):
            min_rows = max(min_rows, _MOST_RAW_ROWS // kept.n_groups)
        affordable = max(_POOL_BYTES // (8 * size), 4)
        n_slots = kept.n_groups * max(settings.most_leaves - 1 + self._shifts, 1)
        if n_slots > affordable:
            min_rows = max(min_rows, n_rows // affordable)
        n_slots = min(n_slots, kept.n_groups + n_rows // min_rows)
        rows_per_histogram *= min(kept.width, LANES)  # a row adds a whole vector in one step
        worth = n_rows / rows_per_histogram
        most_spares = 0 if whole_jobs else histogram.MAX_SPARES
        n_spares = min(most_spares, affordable // 8, int(worth / 8), 2 + int(worth**0.5 / 2))
        self.max_raw_rows = min(n_rows, kept.n_groups * min_rows)
        self._carry_scratch = tuple(np.empty(n, np.int64) for n in (_MAX_CARRIED_LEAVES, n_slots))
        hists = Histograms(
            pool=aligned_zeros((n_slots + n_spares, size)),
            slots=np.empty((0, kept.n_groups), np.int32),
            noise=np.ones(n_slots),
            inflation=self.inflation,
            width=kept.width,
            min_rows=min_rows,
        )
        return hists, HistogramPlan(
            steps=np.empty((0, 0), histogram.STEP),
            counts=np.zeros(histogram.JOBS + 1, np.int64),
            n_used=np.zeros(1, np.int64),
            n_spares_used=np.zeros(1, np.int64),
            first_spare=n_slots,
            n_spares=n_spares,
            rows_per_histogram=rows_per_histogram,
        )

    def _break_even(self, kept: Statistics, settings: TreeSettings) -> float:
        """The rows in a bin from which a node's histogram repays its clearing and subtracting.

        A histogram covers every column, but raw rows are read only in those that are drawn.
        """
        if len(self.coded.bins.zero_bins) or not kept.n_outputs:
            return 0.4
        n_columns = len(self.coded.bins.categorical)
        in_every_column = 1.5 if kept.n_outputs > 1 else 0.4  # wide bins outgrow the cache
        return in_every_column * (n_columns / (settings.max_features or n_columns)) ** 2

    def _raw_thresholds_pay(self, settings: TreeSettings) -> bool:
        """Whether splits are random, and quicker with no histograms. Costs are counted in cells."""
        coded, categorical = self.coded, self.coded.bins.categorical
        if settings.splitter != "random" or len(coded.bins.zero_bins):
            return False
        n_columns, n_entries = len(categorical), len(coded.codes.entries)
        built = n_entries / len(self.order) if n_entries else n_columns
        drawn = (settings.max_features or n_columns) * np.where(categorical, 1, _RAW_COST).mean()
        return bool(drawn < _BUILT_SHARE * built)


def empty_tree(n_nodes: int, kept: Statistics) -> Tree:
    sums = np.zeros((n_nodes, kept.n_groups * (1 + kept.sampled), kept.size))
    return Tree(np.zeros(n_nodes, NODE), sums, np.zeros(0, np.uint32), np.zeros(1, np.int64))


def with_room(tree: Tree, n_nodes: int, n_categories: int) -> Tree:
    return tree.replace(
        nodes=lengthened(tree.nodes, n_nodes),
        sums=lengthened(tree.sums, n_nodes),
        categories=lengthened(tree.categories, n_categories),
    )


def most_categories(bins: Bins) -> int:
    """The most categories that any feature has, counting missing values as one."""
    return int(np.diff(bins.starts)[bins.categorical].max(initial=0))


def _count_tiles(bins: Bins, width: int, multiple: int) -> int:
    n_tiles = 8 * width * int(bins.starts[-1]) // _TILE_BYTES[width > 1] + 1
    return min(-(-n_tiles // multiple) * multiple, -(-len(bins.categorical) // 4))


def _block_rows(n_rows: int) -> int:
    """Long blocks stream better, and many keep more threads busy.

    There are 16 blocks until they have 32,768 rows each, and never more than 64.
    """
    return max(4096, min(n_rows // 16, 32_768), n_rows // 64)


def lengthened(table: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if n_rows <= len(table):
        return table
    longer = np.zeros((n_rows, *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer
