"""Feed a matrix to the compiled predictor, piece by piece and on threads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.table import Matrix
from stumpwise.kernels.predicting import predict as kernels
from stumpwise.kernels.predicting import sweeping
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.model.packing import pack, plan_sweeps
from stumpwise.model.structure import TreeStructure
from stumpwise.threads import cached_property, map_on_threads, row_blocks

_DOUBLE, _WORD = np.dtype(np.float64), np.dtype(np.uint64)
_FEW_ROWS = 6
_COUNTS_PER_STEP = 20  # a row's step down a tree costs what this many thresholds do in ranking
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


_NO_SWEEPS = sweeping.Sweeps(
    np.empty(0, sweeping.TEST), np.empty(0, sweeping.SCALE), np.empty((0, 0)), np.empty((0, 0))
)


class Predictor:
    """Runs encoded matrices through `forest`. `categorical` marks the categorical columns."""

    def __init__(self, forest: TreeStructure, categorical: NDArray[np.bool_]) -> None:
        self._forest = pack(forest, categorical)
        self.n_trees = forest.n_trees
        self.n_nodes = len(forest.feature)
        self.n_columns = len(categorical)

    def add(
        self,
        matrix: Matrix,
        values: Floats,
        totals: Floats,
        to_class: bool,
        n_threads: int = 1,
        rounds: slice | None = None,
    ) -> None:
        """Add to each row of `totals`, tree by tree, its leaves' `values`.

        With `to_class`, a node's values are an amount and the column to add it to.
        """
        action = kernels.ADD_TO_CLASS if to_class else kernels.ADD
        trees = range(self.n_trees) if rounds is None else range(self.n_trees)[rounds]
        if len(totals) <= _FEW_ROWS and type(matrix) is np.ndarray:
            self._run_few(matrix, trees, values, action, totals)
        else:
            self.in_pieces(
                lambda rows: self._run(matrix, rows, trees, values, action, totals[rows]),
                len(totals),
                n_threads,
            )

    def record(self, matrix: Matrix, rows: slice, values: Floats, rounds: range) -> Floats:
        """The first of `values` at the leaf that each of `rows` reaches: [rounds, rows]."""
        trees = range(self.n_trees)[rounds.start : rounds.stop]
        recorded = np.empty((len(rounds), rows.stop - rows.start))
        if recorded.shape[1] <= _FEW_ROWS and type(matrix) is np.ndarray:
            self._run_few(matrix[rows], trees, values, kernels.RECORD, recorded)
        else:
            self._run(matrix, rows, trees, values, kernels.RECORD, recorded)
        return recorded

    def leaves(self, matrix: Matrix, rounds: range, n_threads: int = 1) -> NDArray[np.intp]:
        """The leaf that each row reaches, counted from the forest's first node: [rounds, rows]."""
        numbers = np.arange(self.n_nodes, dtype=np.float64)[:, None]
        leaves = np.empty((len(rounds), matrix.shape[0]), dtype=np.intp)

        def fill(rows: slice) -> None:
            leaves[:, rows] = self.record(matrix, rows, numbers, rounds)

        self.in_pieces(fill, matrix.shape[0], n_threads)
        return leaves

    def in_pieces(self, job: Callable[[slice], None], n_rows: int, n_threads: int) -> None:
        """Run `job` on pieces of the rows."""
        size = max(_VISITS_PER_JOB // (self.n_trees + 30), sweeping.BLOCK_ROWS)
        if n_rows <= size:
            job(slice(0, n_rows))
        else:
            n_jobs = n_threads * -(-n_rows // (size * n_threads))
            map_on_threads(job, row_blocks(n_rows, -(-n_rows // n_jobs)), n_threads)

    def _run_few(
        self, matrix: Matrix, trees: range, values: Floats, action: int, out: Floats
    ) -> None:
        self._check_width(matrix)
        cells, places = matrix.astype(_DOUBLE, "C"), np.empty((3, len(trees)), _WORD)
        kernels.run_few_rows(cells, self._forest, trees.start, values, action, out, places)

    def _check_width(self, matrix: Matrix) -> None:
        if matrix.shape[1] != self.n_columns:  # the kernels would read past the end
            raise ValueError(f"The matrix has {matrix.shape[1]} columns, not {self.n_columns}.")

    def _run(
        self,
        matrix: Matrix,
        rows: slice,
        trees: range,
        values: Floats,
        action: int,
        out: Floats,
    ) -> None:
        self._check_width(matrix)
        forest, n_rows = self._forest, rows.stop - rows.start
        n_slots = 2 * len(forest.columns) + 2
        width = max(1, min(n_rows, sweeping.BLOCK_ROWS, _BLOCK_CELLS // n_slots))
        sweeps, n_lines = _NO_SWEEPS, 0
        if width > _FEW_ROWS and self._sweeping_pays(trees):
            sweeps, width = self._sweeps, width + -width % sweeping.COUNTED_ROWS
            n_lines = sweeping.RANKS + 2 * len(sweeps.scales)
        n_totals = values.shape[1] if action == kernels.ADD else 1
        kernels.run_trees(
            _rows(matrix, rows),
            n_rows,
            forest,
            trees.start,
            trees.stop,
            sweeps,
            values,
            action,
            out,
            # Spaced so that the slots do not compete for cache sets.
            aligned_zeros((n_slots, width + LANES * (width >= sweeping.COUNTED_ROWS))),
            np.empty((3, width), np.uint64),
            aligned_zeros((n_lines, sweeping.BLOCK_ROWS), np.uint8),
            aligned_zeros((width * (n_totals > 1), n_totals + -n_totals % LANES)),
        )

    def _sweeping_pays(self, rounds: range) -> bool:
        """Ranking a block costs the same, however few of the trees are then run."""
        trees = self._forest.trees[rounds.start : rounds.stop]
        n_steps = trees["first_steps"] @ (trees["first_test"] < trees["end_test"])
        return n_steps > 0 and n_steps * _COUNTS_PER_STEP >= self._ranking_cost

    @cached_property
    def _sweeps(self) -> sweeping.Sweeps:
        return plan_sweeps(self._forest)

    @cached_property
    def _ranking_cost(self) -> int:
        return self._sweeps.scales["size"].clip(max=sweeping.MOST_TO_COUNT).sum()


def _rows(matrix: Matrix, rows: slice) -> kernels.MatrixCells:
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
        return kernels.MatrixCells(
            _read_only(cells), _NO_DOUBLES, steps[0], steps[1], starts, columns
        )
    return kernels.MatrixCells(_NO_SINGLES, _read_only(cells), steps[0], steps[1], starts, columns)
