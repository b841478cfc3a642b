"""X from any library, as a table whose shape and column names have been checked."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.cells import EXACT_BELOW, narrowest_float
from stumpwise.errors import InputError
from stumpwise.wording import listed

Matrix = Any  # a 2-D float32 or float64 array in C or F order, or SciPy's canonical CSR

_MATRIX_TYPES = {np.dtype(np.float32), np.dtype(np.float64)}
_PLAIN_POLARS_TYPES = {"Float32", "Float64", "Int8", "Int16", "Int32", "Int64"}


class Table(NamedTuple):
    shape: tuple[int, int]
    names: list[str] | None
    column: Callable[[int], Any]  # something that `read_cells` takes
    numbers: Callable[[], Matrix | None]  # the whole table, if it is plain numbers throughout
    rows: Callable[[], Iterable[Iterable[Any]]] | None = None  # as Python objects; for a few rows


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return sparse is not None and sparse.issparse(X)


def has_names(X: Any) -> bool:
    """Whether `open_table` would find names, without the cost of opening X."""
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    headings = X.column_names if hasattr(X, "column_names") else getattr(X, "columns", ())
    return any(isinstance(heading, str) for heading in headings)


def is_dense_matrix(X: Any) -> bool:
    """Whether X is a dense `Matrix` already."""
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in _MATRIX_TYPES:
        return False
    flags = X.flags
    return flags.forc and flags.aligned


def take_rows(matrix: Matrix, rows: NDArray[np.integer]) -> Matrix:
    """`take` is three times as quick as indexing, but would first copy a matrix in F order."""
    by_row = isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous
    return matrix.take(rows, axis=0) if by_row else matrix[rows]


def with_column_shuffled(matrix: Matrix, column: int, order: NDArray[np.intp]) -> Matrix:
    """A copy in which that column has its cells in this order."""
    parts = [matrix[:, :column], matrix[:, [column]][order], matrix[:, column + 1 :]]
    if not is_sparse(matrix):
        return np.hstack(parts)
    from scipy import sparse

    return sparse.hstack(parts, format="csr")


def open_table(X: Any) -> Table:
    """Accept arrays, lists of rows, SciPy's sparse matrices and data frames."""
    if isinstance(X, np.ndarray | list | tuple):
        return _from_array(X)
    if is_sparse(X):
        return _from_sparse(X)

    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(X):
        return _from_pandas(X)
    if hasattr(X, "column_names"):  # Arrow's tables and record batches
        return Table(X.shape, _names(X.column_names), X.column, lambda: None)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError(
            "X is a lazy frame. Collect it first or, for a Dask frame, use stumpwise.dask."
        )
    if not isinstance(frame, nw.DataFrame):
        return _from_array(X)
    if frame.implementation.is_polars():
        return _from_polars(frame.to_native())
    return open_table(frame.to_arrow())


def check_not_empty(shape: tuple[int, ...]) -> None:
    for size, what in zip(shape, ("sample", "feature"), strict=False):
        if size == 0:
            raise InputError(
                f"Found array with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )


def listed_columns(names: Sequence[str]) -> str:
    return f"the column{'s' * (len(names) != 1)} {listed(names)}"


def _from_array(X: Any) -> Table:
    if isinstance(X, np.ma.MaskedArray):
        holds_nan = narrowest_float(X.dtype) if X.dtype.kind in "fiu" else object
        X = np.ma.filled(X.astype(holds_nan), np.nan)
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError(
            "The rows of X differ in length, or a cell holds a list. "
            "Give every row one value for each column, with None where it is missing."
        ) from None
    if array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
        return Table((len(array), len(names)), names, lambda j: array[names[j]], lambda: None)
    if not isinstance(X, np.ndarray) and (array.dtype.kind in "US" or _is_huge(array)):
        array = np.asarray(X, dtype=object)  # or numbers would become text, or be rounded
    rows = array.tolist if array.dtype == object else None
    return Table(_shape(array), None, lambda j: array[:, j], lambda: _plain_numbers(array), rows)


def _is_huge(array: NDArray[Any]) -> bool:
    return array.dtype == np.float64 and bool((np.abs(array) >= EXACT_BELOW).any())


def _plain_numbers(array: NDArray[Any]) -> Matrix | None:
    if array.dtype.kind not in "fiu":
        return None
    array = array.astype(narrowest_float(array.dtype), copy=False)
    return array if array.flags.forc and array.flags.aligned else array.copy(order="K")


def _from_sparse(X: Any) -> Table:
    shape = _shape(X)
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported: give the real and imaginary parts apart.")
    matrix = X.tocsr().astype(narrowest_float(X.dtype), copy=False)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return Table(shape, None, lambda j: X.tocsr()[:, [j]].toarray()[:, 0], lambda: matrix)


def _from_pandas(frame: Any) -> Table:
    def numbers() -> Matrix | None:
        plain = all(isinstance(d, np.dtype) and d.kind in "fiu" for d in set(frame.dtypes.tolist()))
        return _plain_numbers(frame.to_numpy()) if plain else None

    def rows() -> Iterable[Iterable[Any]]:
        if not hasattr(frame, "_iter_column_arrays"):  # private, but three times as quick
            return frame.to_numpy(dtype=object).tolist()
        each_row = range(len(frame))
        columns = (
            cells.tolist() if type(cells) is np.ndarray else [cells[row] for row in each_row]
            for cells in frame._iter_column_arrays()
        )
        return zip(*columns, strict=True)

    series: list[Any] = []

    def column(position: int) -> Any:
        if not series:  # all at once is quicker than `iloc` for each
            series.extend(each for _, each in frame.items())
        return series[position]

    return Table(frame.shape, _names(frame.columns.tolist()), column, numbers, rows)


def _from_polars(frame: Any) -> Table:
    def numbers() -> Matrix | None:
        plain = all(str(dtype) in _PLAIN_POLARS_TYPES for dtype in set(frame.dtypes))
        return _plain_numbers(frame.to_numpy()) if plain else None

    return Table(frame.shape, frame.columns, frame.to_series, numbers)


def _shape(X: Any) -> tuple[int, int]:
    if X.ndim == 2:
        return X.shape
    if X.ndim > 2:
        raise InputError(f"Found array with dim {X.ndim}, but X must have rows and columns only.")
    raise InputError(
        f"Expected 2D array, got {'1D' if X.ndim else 'scalar'} array instead. Reshape your data: "
        "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
    )


def _names(headings: list[Any]) -> list[str] | None:
    if not any(isinstance(heading, str) for heading in headings):
        return None
    names = [str(heading) for heading in headings]
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise InputError(f"X has more than one column named {repeated!r}. Rename or drop one.")
    return names
