"""The one check of y: labels as positions among the classes, or finite numbers."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.cells import as_label, is_missing
from stumpwise.data.table import is_sparse
from stumpwise.errors import InputError
from stumpwise.kernels.growing.grouping import CLASS_INDEX, count_classes

MAX_CLASSES = 10_000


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
        refuse_rows(faulty, "Input y contains NaN or a missing label", "Give a label")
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
    targets = as_reals(as_vector(y, n_rows), "y")
    targets = np.require(
        targets if rows is None else np.where(rows, targets, 0.0), None, ["C", "W", "A"]
    )
    refuse_rows(~np.isfinite(targets), "Input y contains NaN or infinity", "Give a number")
    return targets


def class_positions(classes: NDArray[Any], y: Any, n_rows: int) -> NDArray[np.intp]:
    """Where each row's label is in a fitted model's `classes`."""
    labels, positions = read_labels(y, n_rows)
    return class_indices(labels, classes, "y").astype(np.intp)[positions]


def class_indices(labels: NDArray[Any], classes: NDArray[Any], name: str) -> NDArray[np.int16]:
    """Where each of these distinct labels, which the user gave as `name`, is in `classes`."""
    index_of = {as_label(label): index for index, label in enumerate(classes)}
    given = [as_label(label) for label in labels]
    if unknown := [label for label in given if label not in index_of]:
        raise InputError(
            f"{name} has the labels {unknown[:10]}, but the classes are {list(index_of)[:30]}. "
            "Spell the labels alike, or leave those rows out."
        )
    return np.array([index_of[label] for label in given], CLASS_INDEX)


def as_vector(y: Any, n_rows: int) -> NDArray[Any]:
    """y as an array with one value for each row."""
    if y is None:
        raise InputError("Boosting requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise InputError("y is a sparse matrix. Give a dense array with one value for each row.")
    try:
        vector = as_array(y)
    except ValueError:
        raise InputError("y should be a 1d array, but it holds lists of unequal length.") from None
    if vector.dtype.kind == "U" and isinstance(y, list | tuple):
        as_given = np.asarray(y, dtype=object)
        if any(map(is_missing, as_given.flat)):
            vector = as_given  # or NaN would become the class "nan"
    if vector.ndim == 2 and vector.shape[1] == 1:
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


def as_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, except where that would put a value in place of a missing one."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        return np.array(values.tolist(), dtype=object)
    if hasattr(values, "column_names"):  # an Arrow table
        return np.column_stack([as_array(column) for column in values.columns])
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


def as_reals(values: NDArray[Any], name: str) -> NDArray[np.float64]:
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


def refuse_rows(faulty: NDArray[np.bool_], problem: str, remedy: str) -> None:
    if faulty.any():
        raise InputError(
            f"{problem}: {faulty.sum()} of {len(faulty)} rows, the first at position "
            f"{faulty.argmax()}. {remedy} there, or leave those rows out."
        )
