"""A forest laid out for the compiled predictor, and a matrix fed to it piece by piece."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.predict import ADD, ADD_TO_CLASS, NODE, RECORD, Rows, Trees, run_trees
from stumpwise.model.table import Matrix
from stumpwise.threads import map_on_threads, row_blocks

if TYPE_CHECKING:
    from stumpwise.model.forest import Forest

_BLOCK_ROWS = 136  # not a power of two, or a block's columns would compete for cache sets
_BLOCK_CELLS = 2**21
_VISITS_PER_JOB = 2_000_000  # of a row to a tree: some milliseconds, so that Ctrl-C is prompt


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles again for a read-only array, so every input is passed as one."""
    view = array.view()
    view.flags.writeable = False
    return view


_NO_SINGLES, _NO_DOUBLES, _NO_STARTS, _NO_COLUMNS = (
    _read_only(np.empty(0, dtype)) for dtype in (np.float32, np.float64, np.int64, np.int32)
)


class Predictor:
    """Runs encoded matrices through `forest`. `categorical` marks the categorical columns."""

    def __init__(self, forest: "Forest", categorical: NDArray[np.bool_]) -> None:
        self.trees = _lay_out(forest, categorical)
        self.n_trees = forest.n_trees
        self.n_nodes = len(forest.feature)
        self.n_columns = len(categorical)

    def add(
        self,
        matrix: Matrix,
        values: NDArray[np.float64],
        totals: NDArray[np.float64],
        to_class: bool,
        n_threads: int = 1,
    ) -> None:
        """Add to each row of `totals`, tree by tree, its leaves' `values`.

        With `to_class`, a node's values are an amount and the column to add it to.
        """
        action = ADD_TO_CLASS if to_class else ADD
        self.spread(
            lambda rows: self._run(matrix, rows, self.trees, values, action, totals[rows]),
            matrix.shape[0],
            n_threads,
        )

    def record(
        self, matrix: Matrix, rows: slice, values: NDArray[np.float64], rounds: range
    ) -> NDArray[np.float64]:
        """The first of `values` at the leaf that each of `rows` reaches: [rounds, rows]."""
        trees = self.trees._replace(
            roots=self.trees.roots[rounds.start : rounds.stop + 1],
            first_steps=self.trees.first_steps[rounds.start : rounds.stop],
            has_categories=self.trees.has_categories[rounds.start : rounds.stop],
        )
        recorded = np.empty((len(rounds), rows.stop - rows.start))
        self._run(matrix, rows, trees, values, RECORD, recorded)
        return recorded

    def leaves(self, matrix: Matrix, rounds: range, n_threads: int = 1) -> NDArray[np.intp]:
        """The leaf that each row reaches, counted from the forest's first node: [rounds, rows]."""
        numbers = np.arange(self.n_nodes, dtype=np.float64)[:, None]
        leaves = np.empty((len(rounds), matrix.shape[0]), dtype=np.intp)

        def fill(rows: slice) -> None:
            leaves[:, rows] = self.record(matrix, rows, numbers, rounds)

        self.spread(fill, matrix.shape[0], n_threads)
        return leaves

    def spread(self, job: Callable[[slice], None], n_rows: int, n_threads: int) -> None:
        """Run `job` on pieces of the rows."""
        size = max(_VISITS_PER_JOB // (self.n_trees + 30), _BLOCK_ROWS)
        if n_rows <= size:
            job(slice(0, n_rows))
        else:
            n_jobs = n_threads * -(-n_rows // (size * n_threads))
            map_on_threads(job, row_blocks(n_rows, -(-n_rows // n_jobs)), n_threads)

    def _run(
        self,
        matrix: Matrix,
        rows: slice,
        trees: Trees,
        values: NDArray[np.float64],
        action: int,
        out: NDArray[np.float64],
    ) -> None:
        if matrix.shape[1] != self.n_columns:  # the kernel would read past the end
            raise ValueError(f"The matrix has {matrix.shape[1]} columns, not {self.n_columns}.")
        n_rows, n_slots = rows.stop - rows.start, len(trees.columns) + 1
        width = max(1, min(n_rows, _BLOCK_ROWS, _BLOCK_CELLS // n_slots))
        block, places = np.zeros((n_slots, width)), np.empty((3, width), dtype=np.uint64)
        run_trees(_rows(matrix, rows), n_rows, trees, values, action, out, block, places)


def _rows(matrix: Matrix, rows: slice) -> Rows:
    if isinstance(matrix, np.ndarray):
        if not matrix.flags.forc:
            matrix, rows = np.ascontiguousarray(matrix[rows]), slice(0, None)
        steps = (matrix.shape[1], 1) if matrix.flags.c_contiguous else (1, matrix.shape[0])
        cells = matrix.ravel(order="K")[rows.start * steps[0] :]
        starts, columns = _NO_STARTS, _NO_COLUMNS
    else:
        steps = (0, 0)
        starts = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
        stored = slice(starts[0], starts[-1])
        cells = np.ascontiguousarray(matrix.data[stored])
        columns = _read_only(np.ascontiguousarray(matrix.indices[stored], dtype=np.int32))
        starts = _read_only(starts - starts[0])
    if cells.dtype == np.float32:
        return Rows(_read_only(cells), _NO_DOUBLES, *steps, starts, columns)
    return Rows(_NO_SINGLES, _read_only(cells), *steps, starts, columns)


def _lay_out(forest: "Forest", categorical: NDArray[np.bool_]) -> Trees:
    inner, tree_of_node = ~forest.is_leaf, forest.tree_of_node
    splits = np.flatnonzero(inner)
    features = forest.feature[splits]
    columns = np.flatnonzero(np.bincount(features))
    slots = np.full(features.max(initial=0) + 2, len(columns), dtype=np.int64)
    slots[columns] = np.arange(len(columns))

    nodes = np.zeros(len(inner), dtype=NODE)
    nodes["threshold"] = np.where(inner, forest.threshold, np.inf)
    nodes["left"] = np.where(
        inner, forest.left + forest.starts[tree_of_node], np.arange(len(inner))
    )
    nodes["slot"][splits] = slots[features]
    nodes["missing_right"] = inner & ~forest.missing_left
    set_splits = splits[categorical[features]]
    sets = _lay_out_sets(forest, set_splits, nodes)

    n_splits = np.diff(forest.starts) // 2
    n_set_splits = np.bincount(tree_of_node[set_splits], minlength=forest.n_trees)
    first_steps = np.ceil(np.log2(n_splits + 1)).astype(np.int64)
    first_steps[n_splits + 4 * n_set_splits <= _MOST_SPLITS_TO_SWEEP] = 0
    roots = np.array(forest.starts, dtype=np.int64)
    return Trees(roots, first_steps, n_set_splits > 0, nodes, sets, columns, slots)


_MOST_SPLITS_TO_SWEEP = 63


def _lay_out_sets(
    forest: "Forest", splits: NDArray[np.intp], nodes: NDArray[Any]
) -> NDArray[np.uint64]:
    """Turn the categorical splits' left codes into bits, and point `nodes` at them."""
    ends = forest.category_starts[splits + 1]
    sizes = ends - forest.category_starts[splits]
    codes = forest.left_categories
    highest = np.full(len(splits), -1)
    highest[sizes > 0] = codes[ends[sizes > 0] - 1]
    n_words = np.maximum(highest, 0) // 64 + 1
    first_words = 1 + np.cumsum(n_words) - n_words
    nodes["threshold"][splits], nodes["first_word"][splits] = highest, first_words
    sets = np.zeros(1 + n_words.sum(), dtype=np.uint64)
    sets[0] = ~np.uint64(0)
    bits = np.uint64(1) << (codes % 64).astype(np.uint64)
    np.add.at(sets, np.repeat(first_words, sizes) + codes // 64, bits)
    return sets
