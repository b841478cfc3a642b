"""The grower's rows on a cluster: a shard in each partition, and their answers added up.

Node sums are added in the partitions' order and random draws are seeded by partition, so the
model does not depend on which worker has which, and a recovery changes nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stumpwise.dask.bins import merged_bins, no_rows
from stumpwise.dask.dataset import SpreadDataset
from stumpwise.dask.host import Call, Each, Partition
from stumpwise.kernels.layout import Bins, Floats, Integers, Source, Tree
from stumpwise.kernels.pooling import add_planes
from stumpwise.kernels.team import Board, idle_board
from stumpwise.model.model import Model
from stumpwise.training.booster import Booster
from stumpwise.training.coding import code_rows
from stumpwise.training.dataset import Dataset
from stumpwise.training.grower import Grower, max_leaves
from stumpwise.training.rows import Answer
from stumpwise.training.settings import Settings
from stumpwise.training.shard import Shard
from stumpwise.training.splitter import empty_tree, with_room
from stumpwise.training.variants import choose_variant

_BYTES_AT_ONCE = 2**27  # of histograms, from all the workers together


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
        self.shard = Shard(coded, variant, max_leaves(settings.tree), board, index)
        self.tree = empty_tree(3, bins, variant.statistics)

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> Answer:
        return self.shard.ask(question, *arguments)[0]

    def plant(self) -> Floats:
        self.shard.plant(self.tree)
        return self._totals(0, 1)

    def split(self, level: Level, searched: bool) -> Floats:
        tree = self.tree
        if level.end > len(tree.nodes):
            tree = self.tree = with_room(tree, 2 * level.end)
        tree.nodes[level.changed] = np.frombuffer(level.nodes, tree.nodes.dtype)
        if level.sides.size:
            tree.sides[level.changed[: len(level.sides)]] = level.sides
        self.shard.split(tree, level.first, level.end, searched)
        return self._totals(level.first, level.end)

    def covers(self, leaves: Integers) -> Floats | None:
        return self.shard.covers(leaves)

    def source(self, first: int, end: int) -> Source:
        ((source, _, _),) = self.shard.sources(self.tree, first, end)
        return source

    def _totals(self, first: int, end: int) -> Floats:
        """For each node: its count, its cover, then its sums."""
        nodes, sums = self.tree.nodes[first:end], self.tree.sums[first:end]
        totals = np.empty((end - first, 2 + sums[0].size))
        totals[:, 0], totals[:, 1] = nodes["count"], nodes["cover"]
        totals[:, 2:] = sums.reshape(end - first, -1)
        return totals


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
    planes = np.zeros((np.count_nonzero(present), hists.pool.shape[1]))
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

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> list[Answer]:
        if question.__annotations__.get("return", Any) is None:
            self.shards.tell(WorkerShard.ask, question, *arguments)
            return []
        return self.shards.ask(WorkerShard.ask, question, *arguments)

    def plant(self, tree: Tree) -> None:
        self._fill(tree, 0, 1, Call(self.shards.name, WorkerShard.plant), searched=True)

    def split(self, tree: Tree, first: int, end: int, searched: bool) -> None:
        parents = tree.nodes["parent"][first:end:2]
        changed = np.append(parents, np.arange(first, end))
        level = Level(first, end, changed, tree.nodes[changed].tobytes(), tree.sides[parents])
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
        if searched:
            by_shard, self._pooled = self._cluster.exchange(call, self._pooling(first, end))
        else:
            (by_shard,) = self._cluster.exchange(call)
        totals, nodes = np.sum(by_shard, axis=0), tree.nodes[first:end]
        nodes["count"], nodes["cover"] = totals[:, 0], totals[:, 1]
        tree.sums[first:end] = totals[:, 2:].reshape(-1, *tree.sums.shape[1:])

    def _pooling(self, first: int, end: int) -> Call:
        """Asks for the histograms of as many of the nodes as fit in one round trip."""
        hists = self._source.hists
        node_bytes = hists.pool[0].nbytes * len(hists.inflation) * self._cluster.n_hosts
        stop = min(end, first + max(_BYTES_AT_ONCE // node_bytes, 1))
        return Call(self.shards.name, _pooled, (first, stop), joint=True)

    def _summed(self, pooled: list[Any], first: int, end: int) -> Source:
        hists = self._source.hists
        anywhere = np.any([present for present, _, _ in pooled], axis=0)
        planes = np.zeros((end, len(hists.inflation)), np.int32)  # plane 0 stays empty
        planes[first:][anywhere] = np.arange(1, np.count_nonzero(anywhere) + 1)
        pool = np.zeros((planes.max() + 1, hists.pool.shape[1]))
        for present, own, _ in pooled:
            for plane, cells in zip(planes[first:][present].tolist(), own, strict=True):
                pool[plane] += cells
        hists.inflation[:] = pooled[0][2]
        return self._source.replace(hists=hists.replace(pool=pool, planes=planes))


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
