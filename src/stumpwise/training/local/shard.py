"""Rows in this process: which node each is in, and the nodes' histograms."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing import histogram, partition, planning, reweighting
from stumpwise.kernels.growing.arrays import (
    CARRIED_SUM,
    SEGMENT,
    Histograms,
    Placement,
    Source,
    Tree,
)
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.kernels.runtime.team import Board
from stumpwise.training.local.coding import CodedRows
from stumpwise.training.rows import Answer, Statistics
from stumpwise.training.variants.base import Variant

_TILE_BYTES = 80_000, 500_000  # for single cells, and for vectors, which bear a slower cache
_POOL_BYTES = 2**28
_MAX_CARRIED_LEAVES = 256  # with more, most rows would be read anyway


class Shard:
    """Meets both `TreeRows` and `HeldRows`."""

    in_process = True

    def __init__(
        self,
        coded: CodedRows,
        variant: Variant,
        max_leaves: int,
        board: Board,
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
        self._carried = np.zeros(kept.n_groups, np.int64)
        self._values = (
            np.empty((0, 0)) if coded.sorted_columns is None else coded.sorted_columns.values
        )
        own = self.data.sample_weights
        self._sample_weights = None if own is None else own[self.order, None]
        self._place = self._lay_out_rows(kept)
        self._lay_out_histograms(kept, max_leaves, 0 if whole_jobs else histogram.MAX_SPARES)
        self._reserve(1)
        # A cycle would hold all this memory until the next collection.
        self.weighting = variant.weighting(weakref.proxy(self))

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> list[Answer]:
        return [question(self.weighting, *arguments)]

    def tell(self, order: Callable[..., Any], *arguments: Any) -> None:
        order(self.weighting, *arguments)

    def plant(self, tree: Tree) -> None:
        self._follow(tree)
        partition.fill_root(self.board, self._source, tree, self.drawn)
        planning.plan_root(self._plan, self._hists, self._place, self._carried)
        self._run_plan()

    def split(self, tree: Tree, first: int, end: int, searched: bool) -> None:
        self._follow(tree)
        partition.split_rows(self.board, self._source, self._values, tree, first, end)
        if searched:
            planning.plan_children(self._plan, self._hists, self._place, tree, first, end)
            self._run_plan()

    def sources(self, tree: Tree, first: int, end: int) -> Iterable[tuple[Source, int, int]]:
        return ((self._source, first, end),)

    def covers(self, leaves: Integers) -> Floats | None:
        if self._sample_weights is None:
            return None
        parts, covers = np.empty((len(self._place.segments), 1)), np.zeros(len(leaves))
        partition.weigh_leaves(self.board, self._place, leaves, self._sample_weights, parts, covers)
        return covers

    def leaf_of_rows(self, leaves: Integers) -> NDArray[np.uint32]:
        labels = np.empty(len(self.order), np.uint32)
        partition.label_rows(self.board, self._place, leaves, labels)
        return labels

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        if self._carries and len(leaves) <= _MAX_CARRIED_LEAVES:
            planning.plan_carry(
                self._plan,
                self._hists,
                self._place,
                self._tree,
                leaves,
                factors,
                self._carried,
                self._carry_scratch,
            )
            self._run_plan()
        reweighting.scale_cells(self.board, self._place, leaves, factors, self._carried)

    def class_weights(self) -> Floats:
        return self.statistics[:, 0] * self._place.scales[self.data.targets[self.order]]

    def _run_plan(self) -> None:
        if self._plan.counts[histogram.FILLS]:
            histogram.run_plan(
                self.board,
                self._plan,
                self._hists,
                self.coded.bins.starts,
                self._tiles,
                self.coded.codes,
                self._place,
            )

    def _lay_out_rows(self, kept: Statistics) -> Placement:
        n_rows, copies = len(self.order), 1 + kept.sampled
        sizes = np.array([n_rows]) if kept.n_outputs else self.data.class_sizes()
        n_blocks = np.maximum(1, sizes // _block_rows(n_rows))
        starts = [
            end - size + np.arange(count) * size // count
            for end, size, count in zip(np.cumsum(sizes), sizes, n_blocks, strict=True)
        ]
        bounds, n_blocks = np.concatenate([*starts, [n_rows]]), np.tile(n_blocks, copies)
        blocks = np.empty(n_blocks.sum(), SEGMENT)
        blocks["start"], blocks["stop"] = np.tile(bounds[:-1], copies), np.tile(bounds[1:], copies)
        blocks["block"], blocks["noise"] = np.arange(len(blocks)), 1.0
        blocks["group"] = np.repeat(np.arange(len(n_blocks)), n_blocks)
        rows = np.empty(3 * n_rows, np.uint32)
        rows[:n_rows] = np.arange(n_rows, dtype=np.uint32)
        return Placement(
            rows,
            segments=blocks[:0],
            segment_sums=np.empty((0, kept.size)),
            spans=np.empty((0, 2), np.int64),
            counts=np.empty((0, copies * kept.n_groups), np.uint32),
            touched=np.zeros(n_rows if len(self.coded.bins.zero_bins) else 0, np.bool_),
            blocks=blocks,
            carried_sums=np.zeros(len(blocks), CARRIED_SUM),
            group_blocks=np.append(0, np.cumsum(n_blocks)),
            statistics=self.statistics,
            scales=np.ones(copies * kept.n_groups),
            first_unsigned=1 if kept.n_outputs == 1 else 2 * kept.n_outputs,
        )

    def _lay_out_histograms(self, kept: Statistics, max_leaves: int, most_spares: int) -> None:
        """Rows are left loose where that is quicker, or where planes would take too much memory."""
        starts, n_rows = self.coded.bins.starts, len(self.order)
        plane_size = -(-int(starts[-1]) * kept.width // LANES) * LANES + 2 * LANES
        rows_per_plane = int(starts[-1]) / self.coded.cells_per_row
        affordable = max(_POOL_BYTES // (8 * plane_size), 4)
        n_planes, min_rows = (
            kept.n_groups * max(max_leaves - 1, 1),
            max(int(0.4 * rows_per_plane), 16),
        )
        if n_planes > affordable:
            min_rows = max(min_rows, n_rows // affordable)
        n_planes = min(n_planes, kept.n_groups + n_rows // min_rows)
        planes_worth = n_rows / rows_per_plane
        n_spares = min(
            most_spares,
            affordable // 8,
            int(planes_worth / 8),
            2 + int(planes_worth**0.5 / 2),
        )
        self.max_loose_rows = min(n_rows, kept.n_groups * min_rows)

        self._hists = Histograms(
            pool=aligned_zeros((n_planes + n_spares, plane_size)),
            planes=np.empty((0, kept.n_groups), np.int32),
            noise=np.ones(n_planes),
            inflation=self.inflation,
            width=kept.width,
            min_rows=min_rows,
        )
        steps, counts = np.empty((4, 0), histogram.STEP), np.zeros(6, np.int64)
        self._plan = histogram.Plan(steps, counts, n_planes, n_spares, rows_per_plane)
        n_columns = len(starts) - 1
        n_tiles = min(8 * plane_size // _TILE_BYTES[kept.width > 1] + 1, -(-n_columns // 4))
        n_tiles = 1 if len(self.coded.bins.zero_bins) else n_tiles
        self._tiles = np.arange(n_tiles + 1) * n_columns // n_tiles
        self._carry_scratch = np.empty((2, max(n_planes, _MAX_CARRIED_LEAVES)), np.int64)

    def _follow(self, tree: Tree) -> None:
        self._tree = tree
        if len(tree.nodes) > len(self._place.counts):
            self._reserve(len(tree.nodes))

    def _reserve(self, n_nodes: int) -> None:
        place, hists = self._place, self._hists
        self._place = place.replace(
            segments=lengthened(place.segments, n_nodes * len(place.blocks)),
            segment_sums=lengthened(place.segment_sums, n_nodes * len(place.blocks)),
            spans=lengthened(place.spans, n_nodes),
            counts=lengthened(place.counts, n_nodes),
        )
        self._hists = hists.replace(planes=lengthened(hists.planes, n_nodes))
        n_segments = min(len(self.order), n_nodes * len(place.blocks))
        n_steps = 2 * (n_segments + self._plan.n_spares + len(self.inflation))
        self._plan = self._plan.replace(steps=np.empty((4, n_steps), histogram.STEP))
        self._source = Source(self.coded.bins, self.coded.codes, self._place, self._hists)


def _block_rows(n_rows: int) -> int:
    """Long blocks stream better, and many keep more threads busy: 16, and later up to 64."""
    return max(4096, min(n_rows // 16, 32_768), n_rows // 64)


def lengthened(table: NDArray[Any], n_rows: int) -> NDArray[Any]:
    longer = np.zeros((n_rows, *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer
