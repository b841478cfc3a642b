"""The grower's rows on a cluster: a shard in each partition, and their answers added up.

Node sums are added in the partitions' order and random draws are seeded by partition, so the
model does not depend on which worker has which, and a recovery changes nothing.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.dask.bins import merged_bins, no_rows
from stumpwise.dask.dataset import SpreadDataset
from stumpwise.dask.host import Call, Each, Partition
from stumpwise.kernels.growing.arrays import NODE, Bins, Source, Tree
from stumpwise.kernels.growing.pooling import add_planes
from stumpwise.kernels.runtime.lanes import aligned_zeros
from stumpwise.kernels.runtime.team import Board, idle_board
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.grower import Grower, max_leaves
from stumpwise.training.local.coding import code_rows
from stumpwise.training.local.shard import Shard, lengthened
from stumpwise.training.local.splitter import empty_tree, with_room
from stumpwise.training.rows import Answer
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
    sides: NDArray[np.uint8]  # of the parents


class WorkerShard:
    """One partition's shard, with its own copy of the growing tree."""

    def __init__(
        self, data: Dataset, settings: Settings, bins: Bins, board: Board, index: int = 0
    ) -> None:
        variant, coded = choose_variant(settings, data.n_classes), code_rows(data, settings, bins)
        self.shard = Shard(
            coded, variant, max_leaves(settings.tree), board, index, settings.n_threads == 1
        )
        self.tree = empty_tree(3, bins, variant.statistics)
        self._planes = self.source(0, 1).hists.pool[:0]

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> Answer:
        return self.shard.ask(question, *arguments)[0]

    def plant(self) -> tuple[bytes, bytes]:
        self.shard.plant(self.tree)
        return self._totals(0, 1)

    def split(self, level: Level, searched: bool) -> tuple[bytes, bytes]:
        tree = self.tree
        if level.end > len(tree.nodes):
            tree = self.tree = with_room(tree, 2 * level.end)
        tree.nodes.view(_RAW_NODE)[level.changed] = np.frombuffer(level.nodes, _RAW_NODE)
        if level.sides.size:
            tree.sides[level.changed[: len(level.sides)]] = level.sides
        self.shard.split(tree, level.first, level.end, searched)
        return self._totals(level.first, level.end)

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        self.shard.scale_cells(leaves, factors)

    def covers(self, leaves: Integers) -> Floats | None:
        return self.shard.covers(leaves)

    def source(self, first: int, end: int) -> Source:
        ((source, _, _),) = self.shard.sources(self.tree, first, end)
        return source

    def cleared_planes(self, n_planes: int) -> Floats:
        """Memory that is new to a worker is slow to touch, so the same serves every level."""
        if n_planes > len(self._planes):
            self._planes = aligned_zeros((2 * n_planes, self._planes.shape[1]))
        self._planes[:n_planes] = 0
        return self._planes[:n_planes]

    def _totals(self, first: int, end: int) -> tuple[bytes, bytes]:
        """The nodes and their sums. As arrays, Dask would send each in a frame of its own."""
        return self.tree.nodes[first:end].tobytes(), self.tree.sums[first:end].tobytes()


def _new_shard(
    data: Dataset, settings: Settings, bins: Bins, here: Partition, index: int
) -> WorkerShard:
    return WorkerShard(data, replace(settings, n_threads=here.n_threads), bins, here.board, index)


def _pooled(shards: list[WorkerShard], first: int, end: int) -> tuple[Any, Floats, Floats]:
    """Which (node, group) pairs have rows on this worker, their planes, and the inflation."""
    sources = [shard.source(first, end) for shard in shards]
    hists = sources[0].hists
    present = sum(source.place.counts[first:end, : len(hists.inflation)] for source in sources) > 0
    slots = np.cumsum(present).reshape(end - first, -1) - 1
    planes = shards[0].cleared_planes(int(np.sum(present)))
    for source in sources:
        add_planes(source, first, slots, planes)
    return present, planes, hists.inflation


class ClusterRows:
    """Meets `TreeRows`. A level takes one round trip, unless its histograms are very large."""

    in_process = False
    max_loose_rows = 0

    def __init__(self, data: SpreadDataset, settings: Settings) -> None:
        bins, indices = merged_bins(data, settings), np.cumsum(data.sizes > 0) - 1
        self.shards = data.attach(_new_shard, settings, bins, Partition, Each(indices.tolist()))
        self._data, self._cluster = data, self.shards.cluster
        # The search reads a shard with no rows, whose planes are replaced by the cluster's.
        empty = WorkerShard(no_rows(data, bins), settings, bins, idle_board())
        self.coded, self._source = empty.shard.coded, empty.source(0, 1)
        self._pooled: list[Any] = []
        self._node_bytes = self._source.hists.pool[0].nbytes * len(self._source.hists.inflation)
        self._brief = False

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> list[Answer]:
        return self.shards.ask(WorkerShard.ask, question, *arguments)

    def tell(self, order: Callable[..., Any], *arguments: Any) -> None:
        self.shards.tell(WorkerShard.ask, order, *arguments)

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        self.shards.tell(WorkerShard.scale_cells, leaves, factors)

    def plant(self, tree: Tree) -> None:
        self._fill(tree, 0, 1, Call(self.shards.name, WorkerShard.plant), searched=True)

    def split(self, tree: Tree, first: int, end: int, searched: bool) -> None:
        parents = tree.nodes["parent"][first:end:2]
        changed = np.append(parents, np.arange(first, end))
        level = Level(
            first, end, changed, tree.nodes.view(_RAW_NODE)[changed].tobytes(), tree.sides[parents]
        )
        call = Call(self.shards.name, WorkerShard.split, (level, searched))
        self._fill(tree, first, end, call, searched)

    def sources(self, tree: Tree, first: int, end: int) -> Iterator[tuple[Source, int, int]]:
        while first < end:
            pooled = self._pooled or self._cluster.exchange(self._pooling(first, end))[0]
            self._pooled, stop = [], first + len(pooled[0][0])
            yield self._summed(pooled, first, stop), first, stop
            first = stop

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
        for field in ("count", "cover"):
            tree.nodes[field][first:end] = own[field].sum(axis=0)
        np.frombuffer(sums).reshape(-1, *sums_here.shape).sum(axis=0, out=sums_here)

    def _pooling(self, first: int, end: int) -> Call:
        """Asks for the histograms of as many of the nodes as fit in one round trip."""
        n_nodes = _BYTES_AT_ONCE // (self._node_bytes * self._cluster.n_hosts)
        stop = min(end, first + max(n_nodes, 1))
        return Call(self.shards.name, _pooled, (first, stop), joint=True)

    def _summed(self, pooled: list[Any], first: int, end: int) -> Source:
        anywhere = np.logical_or.reduce([present for present, _, _ in pooled])
        n_planes, hists = 1 + int(anywhere.sum()), self._source.hists  # plane 0 stays empty
        if n_planes > len(hists.pool) or end > len(hists.planes):
            pool = aligned_zeros((max(n_planes, len(hists.pool)), hists.pool.shape[1]))
            hists = hists.replace(
                pool=pool, planes=lengthened(hists.planes, max(2 * end, len(hists.planes)))
            )
            self._source = self._source.replace(hists=hists)
        planes = hists.planes[first:end]
        planes[:], hists.pool[1:n_planes], hists.inflation[:] = 0, 0, pooled[0][2]
        planes[anywhere] = np.arange(1, n_planes)
        for present, own, _ in pooled:
            for plane, cells in zip(planes[present].tolist(), own, strict=True):
                hists.pool[plane] += cells
        return self._source


@contextmanager
def cluster_booster(
    data: SpreadDataset,
    settings: Settings,
    generator: np.random.RandomState,
    earlier: Model | None = None,
) -> Iterator[Booster]:
    """A booster on the cluster's rows, for the length of the block."""
    rows, variant = ClusterRows(data, settings), choose_variant(settings, data.n_classes)
    grower = Grower(rows, variant.statistics, settings.tree, idle_board(), n_threads=1)
    try:
        yield Booster(cast(Dataset, data), rows, variant, grower, generator, earlier)
    finally:
        rows.shards.drop()
