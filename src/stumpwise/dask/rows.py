"""The grower's rows on a cluster: a shard in each partition, and their answers added up.

Node sums are added in the partitions' order and random draws are seeded by partition, so the
model does not depend on which worker has which, and a recovery changes nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.dask.bins import merged_bins, no_rows
from stumpwise.dask.dataset import ClusterDataset
from stumpwise.dask.host import Call, Each, Partition
from stumpwise.kernels.growing.arrays import NODE, Bins, HistogramSource, RowNumbers, Tree
from stumpwise.kernels.growing.pooling import add_histograms
from stumpwise.kernels.runtime.lanes import aligned_zeros
from stumpwise.kernels.runtime.team import Board, idle_board
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.grower import Grower, listed_positions
from stumpwise.training.local.coding import code_rows
from stumpwise.training.local.shard import Shard, empty_tree, lengthened, with_room
from stumpwise.training.rows import Answer, Arguments, Search, Stages
from stumpwise.training.settings import Settings
from stumpwise.training.variants import choose_variant

_BYTES_AT_ONCE = 2**27  # of histograms, from all the workers together
_BRIEF_SECONDS = 0.1
_RAW_NODE = np.dtype((np.void, NODE.itemsize))  # NumPy copies records field by field


class Level(NamedTuple):
    """What a shard needs to know of a tree to fill its new nodes."""

    first: int
    end: int
    changed: Integers  # those nodes, and before them their parents
    nodes: bytes
    categories: RowNumbers  # that go left at the parents, whose records point into this


class WorkerShard:
    """One partition's shard, with its own copy of the growing tree."""

    def __init__(
        self, data: Dataset, settings: Settings, bins: Bins, board: Board, index: int = 0
    ) -> None:
        variant, coded = choose_variant(settings, data.n_classes), code_rows(data, settings, bins)
        n_threads = settings.n_threads
        tree = replace(settings.tree, splitter="best")  # here even random splits need histograms
        self.shard = Shard(coded, variant, tree, board, n_threads, index, n_threads == 1)
        self._follow(empty_tree(3, variant.statistics))
        self._pool = self.source.hists.pool[:0]

    @property
    def source(self) -> HistogramSource:
        return self.shard.state.source

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> Answer:
        return self.shard.ask(question, *arguments)[0]

    def plant(self) -> tuple[bytes, bytes]:
        self._plant(0, 1, 0)
        return self._totals(0, 1)

    def split(self, level: Level, searched: bool) -> tuple[bytes, bytes]:
        if level.end > len(self.tree.nodes) or len(level.categories) > len(self.tree.categories):
            self._follow(with_room(self.tree, 2 * level.end, 2 * len(level.categories)))
        self.tree.nodes.view(_RAW_NODE)[level.changed] = np.frombuffer(level.nodes, _RAW_NODE)
        self.tree.categories[: len(level.categories)] = level.categories
        self._split(level.first, level.end, searched)
        return self._totals(level.first, level.end)

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        self.shard.scale_cells(leaves, factors)

    def covers(self, leaves: Integers) -> Floats | None:
        return self.shard.covers(leaves)

    def cleared_histograms(self, count: int) -> Floats:
        """Memory that is new to a worker is slow to touch, so the same serves every level."""
        if count > len(self._pool):
            self._pool = aligned_zeros((2 * count, self._pool.shape[1]))
        self._pool[:count] = 0
        return self._pool[:count]

    def _follow(self, tree: Tree) -> None:
        self.tree = tree
        self._plant, self._split = self.shard.follow(tree)

    def _totals(self, first: int, end: int) -> tuple[bytes, bytes]:
        """The nodes and their sums. As arrays, Dask would send each in a frame of its own."""
        return self.tree.nodes[first:end].tobytes(), self.tree.sums[first:end].tobytes()


def _new_shard(
    data: Dataset, settings: Settings, bins: Bins, here: Partition, index: int
) -> WorkerShard:
    return WorkerShard(data, replace(settings, n_threads=here.n_threads), bins, here.board, index)


def _pooled(shards: list[WorkerShard], first: int, end: int) -> tuple[Any, Floats, Floats]:
    """Which (node, group) pairs have rows on this worker, their histograms, and the inflation."""
    sources = [shard.source for shard in shards]
    hists = sources[0].hists
    present = sum(source.place.counts[first:end, : len(hists.inflation)] for source in sources) > 0
    slots = np.cumsum(present).reshape(end - first, -1) - 1
    pooled = shards[0].cleared_histograms(int(np.sum(present)))
    for source in sources:
        add_histograms(source, first, slots, pooled)
    return present, pooled, hists.inflation


class ClusterRows:
    """Meets `TreeRows`. A level takes one round trip, unless its histograms are very large."""

    in_process = False
    max_raw_rows = 0

    def __init__(self, data: ClusterDataset, settings: Settings) -> None:
        bins, indices = merged_bins(data, settings), np.cumsum(data.sizes > 0) - 1
        self.shards = data.attach(_new_shard, settings, bins, Partition, Each(indices.tolist()))
        self._data, self._cluster = data, self.shards.cluster
        # The search reads a shard with no rows, whose histograms are replaced by the cluster's.
        empty = WorkerShard(no_rows(data, bins), settings, bins, idle_board())
        self.coded, self._source = empty.shard.coded, empty.source
        self._pooled: list[Any] = []
        self._node_bytes = self._source.hists.pool[0].nbytes * len(self._source.hists.inflation)
        self._brief = False

    def ask(
        self, question: Callable[[Any, *Arguments], Answer], *arguments: *Arguments
    ) -> list[Answer]:
        return self.shards.ask(WorkerShard.ask, question, *arguments)

    def tell(self, order: Callable[[Any, *Arguments], object], *arguments: *Arguments) -> None:
        self.shards.tell(WorkerShard.ask, order, *arguments)

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        self.shards.tell(WorkerShard.scale_cells, leaves, factors)

    def stages(self, tree: Tree, search: Search) -> Stages:
        def search_nodes(first: int, end: int, seed: int) -> None:
            while first < end:
                pooled = self._pooled or self._cluster.exchange(self._pooling(first, end))[0]
                self._pooled, stop = [], first + len(pooled[0][0])
                search(self._summed(pooled, first, stop))(first, stop, seed)
                first = stop

        return Stages(partial(self._plant, tree), search_nodes, partial(self._split, tree))

    def _plant(self, tree: Tree, first: int, end: int, unused: int) -> None:
        self._fill(tree, first, end, Call(self.shards.name, WorkerShard.plant), searched=True)

    def _split(self, tree: Tree, first: int, end: int, searched: int) -> None:
        changed = np.append(tree.nodes["parent"][first:end:2], np.arange(first, end))
        nodes = tree.nodes.view(_RAW_NODE)[changed].view(NODE)
        parents = nodes[: (end - first) // 2]
        categories = tree.categories[
            listed_positions(parents["first_category"], parents["n_categories"])
        ]
        parents["first_category"] = np.cumsum(parents["n_categories"]) - parents["n_categories"]
        level = Level(first, end, changed, nodes.tobytes(), categories)
        call = Call(self.shards.name, WorkerShard.split, (level, bool(searched)))
        self._fill(tree, first, end, call, bool(searched))

    def covers(self, leaves: Integers) -> Floats | None:
        if not self._data.weighted:
            return None
        covers = sum(self.shards.ask(WorkerShard.covers, leaves))
        return covers * (len(self._data) / np.sum(covers))

    def _fill(self, tree: Tree, first: int, end: int, call: Call, searched: bool) -> None:
        pooling, started = [self._pooling(first, end)] if searched else [], time.monotonic()
        by_shard, *pooled = self._cluster.exchange(call, *pooling, brief=self._brief)
        self._brief = time.monotonic() - started < _BRIEF_SECONDS
        self._pooled = pooled[0] if searched else []
        nodes, sums = (b"".join(parts) for parts in zip(*by_shard, strict=True))
        own, sums_here = np.frombuffer(nodes, NODE).reshape(-1, end - first), tree.sums[first:end]
        for field in ("count", "cover", "squares"):
            tree.nodes[field][first:end] = own[field].sum(axis=0)
        np.frombuffer(sums).reshape(-1, *sums_here.shape).sum(axis=0, out=sums_here)

    def _pooling(self, first: int, end: int) -> Call:
        """Asks for the histograms of as many of the nodes as fit in one round trip."""
        n_nodes = _BYTES_AT_ONCE // (self._node_bytes * self._cluster.n_hosts)
        stop = min(end, first + max(n_nodes, 1))
        return Call(self.shards.name, _pooled, (first, stop), joint=True)

    def _summed(self, pooled: list[Any], first: int, end: int) -> HistogramSource:
        anywhere = np.logical_or.reduce([present for present, _, _ in pooled])
        n_slots, hists = 1 + int(anywhere.sum()), self._source.hists  # slot 0 stays empty
        if n_slots > len(hists.pool) or end > len(hists.slots):
            pool = aligned_zeros((max(n_slots, len(hists.pool)), hists.pool.shape[1]))
            hists = hists.replace(
                pool=pool, slots=lengthened(hists.slots, max(2 * end, len(hists.slots)))
            )
            self._source = self._source.replace(hists=hists)
        slots = hists.slots[first:end]
        slots[:], hists.pool[1:n_slots], hists.inflation[:] = 0, 0, pooled[0][2]
        slots[anywhere] = np.arange(1, n_slots)
        for present, own, _ in pooled:
            for slot, cells in zip(slots[present].tolist(), own, strict=True):
                hists.pool[slot] += cells
        return self._source


@contextmanager
def cluster_booster(
    data: ClusterDataset,
    settings: Settings,
    generator: np.random.RandomState,
    earlier: Model | None = None,
) -> Iterator[Booster]:
    """A booster on the cluster's rows, for the length of the block."""
    rows, variant = ClusterRows(data, settings), choose_variant(settings, data.n_classes)
    grower = Grower(rows, variant.statistics, settings.tree, idle_board(), n_threads=1)
    try:
        yield Booster(data, rows, variant, grower, generator, earlier)
    finally:
        rows.shards.drop()
