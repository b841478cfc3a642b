"""Growing one tree a round, a level at a time or best leaf first, and collecting the forest."""

from functools import partial

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NODE, RowNumbers, Tree
from stumpwise.kernels.growing.growth import (
    Growth,
    categories_needed,
    grow_tree,
    grow_tree_here,
    sum_covers,
)
from stumpwise.kernels.growing.splitting import MAX_PARTS
from stumpwise.kernels.runtime.stages import KernelStage
from stumpwise.kernels.runtime.team import Board
from stumpwise.kernels.runtime.turns import TURN
from stumpwise.model.forest import LEAF, Forest
from stumpwise.training.local.shard import empty_tree, most_categories, with_room
from stumpwise.training.local.splitter import Splitter
from stumpwise.training.monotone import Monotone
from stumpwise.training.rows import Leaves, Statistics, TreeRows
from stumpwise.training.settings import TreeSettings

_FIRST_NODES = 127
_MAX_PENDING_BYTES = 2**22
_UNLIMITED = 2**31 - 1


def listed_positions(firsts: Integers, counts: Integers) -> Integers:
    """The ranges `firsts[i]:firsts[i] + counts[i]`, one after another."""
    shifts = np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    return shifts + np.arange(len(shifts))


class Grower:
    """The built-in `Learner`."""

    _growth: Growth | None  # made when first needed, since that compiles the stages

    def __init__(
        self, rows: TreeRows, kept: Statistics, settings: TreeSettings, board: Board, n_threads: int
    ) -> None:
        self._rows, self._kept, self._settings = rows, kept, settings
        self._splitter = Splitter(rows, kept, settings, board, n_threads)
        self._max_nodes = 2 * settings.most_leaves - 1
        self._most_categories = most_categories(rows.coded.bins)
        self._make_room(empty_tree(0, kept), _FIRST_NODES, 4 * MAX_PARTS * self._most_categories)
        self._forests: list[Forest] = []
        self._n_trees = 0  # in those
        # Trees wait here to be converted many at a time, which costs no more than one.
        self._pending: list[tuple[bytes, Floats, RowNumbers]] = []
        self._pending_bytes = 0

    def compile(self, *stages: str) -> None:
        """Compile the named `Stages` now and in this order, rather than in the first round."""
        for name in stages:
            getattr(self._stages, name).addresses()

    def next_seed(self, generator: np.random.RandomState) -> int:
        """One draw a round, as scikit-learn makes for its trees."""
        return generator.randint(2**31 - 1)

    def fit(self, seed: int) -> Leaves:
        self._seed, first, end = seed, 0, 0
        while True:
            growth = self._growth = self._growth or self._link_stages()
            first, end, n_leaves = self._grow(growth, first, end, seed)
            if n_leaves:
                break
            n_categories = categories_needed(self._tree, self._most_categories, end - first)
            self._make_room(self._tree, 3 * end, 2 * n_categories)
        self._nodes = self._tree.nodes[:end]
        nodes, sums = growth.leaves[:n_leaves].copy(), growth.leaf_sums[:n_leaves].copy()
        monotone = self._monotone.for_leaves(nodes) if self._monotone else None
        leaves = Leaves(nodes, sums, None, monotone)
        covers = self._rows.covers(leaves.nodes)
        if covers is not None:
            self._nodes["cover"][leaves.nodes] = covers
            sum_covers(self._nodes)
        return leaves

    def keep(self, values: Floats) -> None:
        """Add the latest tree to the forest, with `values[leaf, output]` in its leaves."""
        categories = self._tree.categories
        if self._most_categories:
            categories = categories[: self._tree.n_categories[0]].copy()
        self._record = self._nodes.tobytes()
        self._pending.append((self._record, values, categories))
        self._pending_bytes += self._nodes.nbytes + categories.nbytes
        if self._pending_bytes > _MAX_PENDING_BYTES:
            self._convert_pending()

    def latest(self) -> tuple[int, bytes, bytes]:
        """The seed, the nodes and the nodes' sums of the tree last kept."""
        return self._seed, self._record, self._tree.sums[: len(self._nodes)].tobytes()

    def _make_room(self, tree: Tree, n_nodes: int, n_categories: int) -> None:
        self._tree = with_room(tree, min(n_nodes, self._max_nodes), n_categories)
        self._stages = self._rows.stages(self._tree, partial(self._splitter.stage, self._tree))
        self._growth, directions = None, self._splitter.directions
        self._monotone = Monotone(self._tree, directions) if directions.any() else None

    def _link_stages(self) -> Growth:
        """Stages that are kernels are called from a kernel, and any others from Python."""
        stages, settings, kept = self._stages, self._settings, self._kept
        addresses = [stage.addresses() for stage in stages if isinstance(stage, KernelStage)]
        self._grow = grow_tree_here if len(addresses) == len(stages) else grow_tree.py_func
        n_leaves = (len(self._tree.nodes) + 1) // 2
        plant, search, split = addresses if self._grow is grow_tree_here else stages
        return Growth(
            self._tree,
            plant,
            search,
            split,
            max_depth=min(settings.max_depth or _UNLIMITED, _UNLIMITED),
            max_nodes=self._max_nodes,
            best_first=settings.max_leaf_nodes is not None,
            most_categories=self._most_categories,
            leaves=np.empty(n_leaves, np.int64),
            leaf_sums=np.empty((n_leaves, kept.n_groups, kept.size)),
            turn=TURN,
        )

    def resume(self, forest: Forest) -> None:
        self._forests, self._n_trees = [forest], forest.n_trees

    def forest(self, first: int = 0) -> Forest:
        """The trees kept so far, from round `first` on."""
        self._convert_pending()
        wanted, n_wanted = [], self._n_trees - first
        for forest in reversed(self._forests):
            if n_wanted <= 0:
                break
            wanted.append(forest[-n_wanted:])
            n_wanted -= forest.n_trees
        return wanted[0] if len(wanted) == 1 else Forest.concatenate(wanted[::-1])

    def _convert_pending(self) -> None:
        if not self._pending:
            return
        records, leaf_values, listed = zip(*self._pending, strict=True)
        self._pending, self._pending_bytes = [], 0
        nodes = np.frombuffer(b"".join(records), NODE)
        sizes = np.array([len(record) // NODE.itemsize for record in records])
        roots = np.repeat(np.cumsum(sizes) - sizes, sizes)
        alive, is_split = nodes["left"] >= 0, nodes["left"] > 0
        renumbered = np.cumsum(alive) - 1
        left = renumbered[roots + nodes["left"]] - renumbered[roots]

        n_left = nodes["n_categories"] * is_split
        n_listed = np.array([len(own) for own in listed])
        firsts = nodes["first_category"] + np.repeat(np.cumsum(n_listed) - n_listed, sizes)
        left_categories = np.concatenate(listed)[listed_positions(firsts, n_left)]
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
            left_categories=left_categories.astype(np.int32),
            cover=nodes["cover"][alive],
            gain=of_splits(np.maximum(nodes["gain"], 0)),
            value=value[alive],
        )
        self._forests.append(forest)
        self._n_trees += forest.n_trees
