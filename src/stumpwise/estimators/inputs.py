"""The checks on what `fit` is given besides its columns: row count, weights and targets."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from stumpwise.data.cells import is_missing
from stumpwise.data.schema import check_not_empty
from stumpwise.data.table import is_sparse, open_table
from stumpwise.errors import InputError
from stumpwise.kernels.growing.grouping import CLASS_INDEX, count_classes
from stumpwise.training.dataset import even_weights

MAX_CLASSES = 10_000


def count_rows(X: Any) -> int:
    """How many rows X has, once it is known to be a table with rows and columns."""
    shape = open_table(X).shape
    check_not_empty(shape)
    return shape[0]


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """The weights, scaled so that those above zero have mean 1."""
    weights = checked_weights(sample_weight, n_rows)
    if sample_weight is None:
        return weights
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least one row a weight above zero.")
    weights = weights / weights.max()  # first, so that the sum cannot overflow
    weights *= np.count_nonzero(weights) / weights.sum()
    return weights


def checked_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """The weights as they were given, once they are known to be finite and not negative."""
    if sample_weight is None:
        return even_weights(n_rows)
    weights = _as_floats(_as_array(sample_weight), "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. "
            "Give one weight for each row."
        )
    _refuse(~np.isfinite(weights), "sample_weight contains NaN or infinity", "Give a number")
    _refuse(weights < 0, "Negative values in sample_weight", "No weight may be negative. Give 0")
    return weights


def read_labels(
    y: Any, n_rows: int, rows: NDArray[np.bool_] | None = None
) -> tuple[NDArray[Any], NDArray[np.int16]]:
    """The sorted classes among `rows` (a mask; all by default), and each row's index in them.

    A row outside the mask gets -1, whatever its label.
    """
    labels = as_vector(y, n_rows)
    kept = slice(None) if rows is None or rows.all() else rows
    distinct, positions = _factorise(labels[kept])
    missing = np.array([is_missing(label) for label in distinct])
    if missing.any():
        faulty = np.zeros(n_rows, dtype=np.bool_)
        faulty[kept] = missing[positions]
        _refuse(faulty, "Input y contains NaN or a missing label", "Give a label")
    classes = _as_classes(distinct)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. If it holds a "
            "quantity, use AdaBoostRegressor."
        )
    order, positions = np.argsort(classes), positions.astype(CLASS_INDEX, copy=False)
    if (np.diff(order) < 0).any():
        positions = np.argsort(order).astype(CLASS_INDEX)[positions]
    if len(positions) == n_rows:
        return classes[order], positions
    indices = np.full(n_rows, -1, dtype=CLASS_INDEX)
    indices[kept] = positions
    return classes[order], indices


def read_targets(y: Any, n_rows: int, rows: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
    """The regression targets, not to be written to. A row outside the mask `rows` gets 0."""
    targets = _as_floats(as_vector(y, n_rows), "y")
    targets = np.require(
        targets if rows is None else np.where(rows, targets, 0.0), None, ["C", "W", "A"]
    )
    _refuse(~np.isfinite(targets), "Input y contains NaN or infinity", "Give a number")
    return targets


def target_name(y: Any) -> str | None:
    """The name of y's column, if it has one."""
    names = getattr(y, "column_names", getattr(y, "columns", [getattr(y, "name", None)]))
    name = next(iter(names), None)
    return name if isinstance(name, str) and name else None


def as_vector(y: Any, n_rows: int) -> NDArray[Any]:
    """y as an array with one value for each row."""
    if y is None:
        raise InputError("Boosting requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise InputError("y is a sparse matrix. Give a dense array with one value for each row.")
    try:
        vector = _as_array(y)
    except ValueError:
        raise InputError("y should be a 1d array, but it holds lists of unequal length.") from None
    if vector.dtype.kind == "U" and isinstance(y, list | tuple):
        as_given = np.asarray(y, dtype=object)
        if any(map(is_missing, as_given.flat)):
            vector = as_given  # or NaN would become the class "nan"
    if vector.ndim == 2 and vector.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead.",
            DataConversionWarning,
            stacklevel=4,
        )
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(
            f"y should be a 1d array, but its shape is {vector.shape}. Give one value for each row."
        )
    if len(vector) != n_rows:
        raise InputError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
            f"and y has {len(vector)}."
        )
    if vector.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold real numbers or labels.")
    return vector


def _as_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, except where that would put a value in place of a missing one."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        return np.array(values.tolist(), dtype=object)
    if hasattr(values, "column_names"):  # an Arrow table
        return np.column_stack([_as_array(column) for column in values.columns])
    if hasattr(getattr(values, "type", None), "index_type"):  # Arrow's dictionary encoding
        values = values.cast(values.type.value_type)
    return np.asarray(values)


def _factorise(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct labels, and each row's position among them, without sorting the rows."""
    if labels.dtype.kind in "biu" and labels.min() >= 0 and (top := int(labels.max())) < 2**15:
        small = labels.astype(CLASS_INDEX)
        present = count_classes(small, top + 1) > 0
        positions = small if present.all() else (present.cumsum() - 1).astype(CLASS_INDEX)[small]
        return np.flatnonzero(present).astype(labels.dtype), positions
    if labels.dtype.kind not in "OT":
        distinct = np.unique(labels)
        return distinct, np.searchsorted(distinct, labels)
    objects = labels.tolist()
    try:
        position_of = {label: position for position, label in enumerate(dict.fromkeys(objects))}
    except TypeError:
        raise InputError("Unknown label type: y holds collections. Give one label a row.") from None
    positions = np.fromiter(map(position_of.__getitem__, objects), np.intp, len(objects))
    return np.fromiter(position_of, object, len(position_of)), positions


def _as_classes(distinct: NDArray[Any]) -> NDArray[Any]:
    if distinct.dtype == object:
        if all(isinstance(label, Real | np.bool_) for label in distinct):
            distinct = np.array(distinct.tolist())
        try:
            sorted(distinct)
        except TypeError:
            kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
            raise InputError(
                f"Unknown label type: y mixes {kinds}. Make every label text, or a number."
            ) from None
    if distinct.dtype.kind == "f":
        odd = distinct[~np.isfinite(distinct) | (distinct != np.floor(distinct))]
        if len(odd):
            raise InputError(
                f"Unknown label type: continuous. y holds {odd[0]}, but classes are text or whole "
                "numbers. To predict a quantity, use AdaBoostRegressor."
            )
    return distinct


def _as_floats(values: NDArray[Any], name: str) -> NDArray[np.float64]:
    if values.dtype.kind in "cMm":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}. Convert it first.")
    if values.dtype == object:
        cells = [np.nan if is_missing(value) else value for value in values.flat]
        values = np.fromiter(cells, object, len(cells)).reshape(values.shape)
    try:
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        hint = " To predict labels, use AdaBoostClassifier." if name == "y" else ""
        raise InputError(f"{name} must hold numbers: {error}.{hint}") from None


def _refuse(faulty: NDArray[np.bool_], problem: str, remedy: str) -> None:
    if faulty.any():
        raise InputError(
            f"{problem}: {faulty.sum()} of {len(faulty)} rows, the first at position "
            f"{faulty.argmax()}. {remedy} there, or leave those rows out."
        )
