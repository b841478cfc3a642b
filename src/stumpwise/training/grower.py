"""Growing one tree a round, a level at a time or best leaf first, and collecting the forest."""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.kernels.growing import growth
from stumpwise.kernels.growing.arrays import NODE
from stumpwise.kernels.runtime.team import Board
from stumpwise.model.forest import LEAF, Forest
from stumpwise.training.local.splitter import Splitter, empty_tree, with_room
from stumpwise.training.rows import Leaves, Statistics, TreeRows
from stumpwise.training.settings import TreeSettings

_MAX_PENDING_BYTES = 2**22


def max_leaves(settings: TreeSettings) -> int:
    return min(2 ** min(settings.max_depth or 31, 31), settings.max_leaf_nodes or 2**31)


class Grower:
    """The built-in `Learner`."""

    def __init__(
        self, rows: TreeRows, kept: Statistics, settings: TreeSettings, board: Board, n_threads: int
    ) -> None:
        self._rows, self._kept, self._bins = rows, kept, rows.coded.bins
        self._max_depth = settings.max_depth or np.inf
        self._best_first = settings.max_leaf_nodes is not None
        self._max_nodes = 2 * max_leaves(settings) - 1
        self._splitter = Splitter(rows, kept, settings, board, n_threads)
        self._tree = empty_tree(min(self._max_nodes, 127), self._bins, kept)
        self._forests: list[Forest] = []
        # Trees wait here to be converted many at a time, which costs no more than one.
        self._pending: list[tuple[bytes, Floats, NDArray[np.uint8]]] = []
        self._pending_bytes = 0

    def compile_search(self) -> None:
        """By searching no nodes."""
        for source, first, end in self._rows.sources(self._tree, 0, 0):
            self._splitter.find(source, self._tree, first, end, 0)

    def next_seed(self, generator: np.random.RandomState) -> int:
        """One draw a round, as scikit-learn makes for its trees."""
        return generator.randint(2**31 - 1)

    def fit(self, seed: int) -> Leaves:
        tree, rows = self._tree, self._rows
        tree.nodes["left"][0] = 0
        rows.plant(tree)
        first, end, searched = 0, 1, True
        while end < self._max_nodes and (searched or self._best_first):
            for source, start, stop in rows.sources(tree, first, end) if searched else ():
                self._splitter.find(source, tree, start, stop, seed)
            if min(end + 2 * (end - first), self._max_nodes) > len(tree.nodes):
                tree = self._tree = with_room(tree, 3 * end)
            first, end = end, growth.add_children(tree.nodes, first, end, self._best_first)
            if first == end:
                break
            searched = end < self._max_nodes and tree.nodes["depth"][first] < self._max_depth
            rows.split(tree, first, end, searched)

        self._nodes, nodes = tree.nodes[:end], np.empty((end + 1) // 2, np.int64)
        nodes = nodes[: growth.list_leaves(self._nodes, nodes)]
        sums, n_groups = tree.sums.take(nodes, axis=0), self._kept.n_groups
        leaves = Leaves(
            nodes, sums[:, :n_groups] + sums[:, n_groups:] if self._kept.sampled else sums
        )
        covers = rows.covers(leaves.nodes)
        if covers is not None:
            self._nodes["cover"][leaves.nodes] = covers
            growth.sum_covers(self._nodes)
        return leaves

    def keep(self, values: Floats) -> None:
        """Add the latest tree to the forest, with `values[leaf, output]` in its leaves."""
        nodes, sides = self._nodes, self._tree.sides[:0]
        if sides.shape[1]:
            by_category = (nodes["left"] > 0) & self._bins.categorical[nodes["feature"]]
            sides = self._tree.sides[: len(nodes)][by_category]
        self._pending.append((nodes.tobytes(), values, sides))
        self._pending_bytes += nodes.nbytes + sides.nbytes
        if self._pending_bytes > _MAX_PENDING_BYTES:
            self._convert_pending()

    def resume(self, forest: Forest) -> None:
        self._forests = [forest]

    def forest(self, first: int = 0) -> Forest:
        """The trees kept so far, from round `first` on."""
        self._convert_pending()
        wanted, n_wanted = [], sum(forest.n_trees for forest in self._forests) - first
        for forest in reversed(self._forests):
            if n_wanted > 0:
                wanted.append(forest[-n_wanted:])
            n_wanted -= forest.n_trees
        return wanted[0] if len(wanted) == 1 else Forest.concatenate(wanted[::-1])

    def _convert_pending(self) -> None:
        if not self._pending:
            return
        records, leaf_values, side_tables = zip(*self._pending, strict=True)
        self._pending, self._pending_bytes = [], 0
        nodes = np.frombuffer(b"".join(records), NODE)
        sizes = np.array([len(record) // NODE.itemsize for record in records])
        roots = np.repeat(np.cumsum(sizes) - sizes, sizes)
        alive, is_split = nodes["left"] >= 0, nodes["left"] > 0
        renumbered = np.cumsum(alive) - 1
        left = renumbered[roots + nodes["left"]] - renumbered[roots]
        by_category = is_split & self._bins.categorical[nodes["feature"]]

        sides = np.concatenate(side_tables)
        n_codes = np.diff(self._bins.starts)[nodes["feature"][by_category]] - 1
        goes_left = (sides > 0) & (np.arange(sides.shape[1]) < n_codes[:, None])
        n_left = np.zeros(len(nodes), np.int64)
        n_left[by_category] = goes_left.sum(axis=1)
        value = np.zeros((len(nodes), leaf_values[0].shape[1]))
        value[alive & ~is_split] = np.concatenate(leaf_values)

        def of_splits(column: np.ndarray, otherwise: float = 0) -> np.ndarray:
            return np.where(is_split, column, otherwise)[alive]

        forest = Forest(
            starts=np.append(0, renumbered[np.cumsum(sizes) - 1] + 1),
            feature=of_splits(nodes["feature"], LEAF),
            threshold=of_splits(nodes["threshold"]),
            missing_left=(nodes["missing_left"] & is_split)[alive],
            left=of_splits(left).astype(np.int32),
            category_starts=np.append(0, np.cumsum(n_left[alive])),
            left_categories=np.nonzero(goes_left)[1].astype(np.int32),
            cover=nodes["cover"][alive],
            gain=of_splits(np.maximum(nodes["gain"], 0)),
            value=value[alive],
        )
        self._forests.append(forest)
