"""Feed a matrix to the compiled predictor, piece by piece and on threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.table import Matrix
from stumpwise.kernels.predicting import predict as kernels
from stumpwise.kernels.runtime.lanes import aligned_zeros
from stumpwise.model.packing import lay_out
from stumpwise.threads import map_on_threads, row_blocks

if TYPE_CHECKING:
    from stumpwise.model.forest import Forest

_BLOCK_ROWS = 128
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
        self.trees, self.layout = lay_out(forest, categorical)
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
        rounds: slice = slice(None),
    ) -> None:
        """Add to each row of `totals`, tree by tree, its leaves' `values`.

        With `to_class`, a node's values are an amount and the column to add it to.
        """
        action = kernels.ADD_TO_CLASS if to_class else kernels.ADD
        self.spread(
            lambda rows: self._run(matrix, rows, self.trees[rounds], values, action, totals[rows]),
            matrix.shape[0],
            n_threads,
        )

    def record(
        self, matrix: Matrix, rows: slice, values: NDArray[np.float64], rounds: range
    ) -> NDArray[np.float64]:
        """The first of `values` at the leaf that each of `rows` reaches: [rounds, rows]."""
        trees = self.trees[rounds.start : rounds.stop]
        recorded = np.empty((len(rounds), rows.stop - rows.start))
        self._run(matrix, rows, trees, values, kernels.RECORD, recorded)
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
        trees: NDArray[Any],
        values: NDArray[np.float64],
        action: int,
        out: NDArray[np.float64],
    ) -> None:
        if matrix.shape[1] != self.n_columns:  # the kernel would read past the end
            raise ValueError(f"The matrix has {matrix.shape[1]} columns, not {self.n_columns}.")
        n_rows, n_slots = rows.stop - rows.start, 2 * len(self.layout.columns) + 2
        width = max(1, min(n_rows, _BLOCK_ROWS, _BLOCK_CELLS // n_slots))
        if width >= kernels.FEWEST_ROWS_TO_SWEEP:
            width += -width % kernels.SWEPT_ROWS
        if width == _BLOCK_ROWS:  # spaced so that the slots do not compete for cache sets
            block = aligned_zeros((n_slots, width + 8))
            places = aligned_zeros((3, width), np.uint64)
        else:
            block, places = np.zeros((n_slots, width)), np.empty((3, width), dtype=np.uint64)
        cells = _rows(matrix, rows)
        kernels.run_trees(cells, n_rows, trees, self.layout, values, action, out, block, places)


def _rows(matrix: Matrix, rows: slice) -> kernels.Rows:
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
        return kernels.Rows(_read_only(cells), _NO_DOUBLES, steps[0], steps[1], starts, columns)
    return kernels.Rows(_NO_SINGLES, _read_only(cells), steps[0], steps[1], starts, columns)
