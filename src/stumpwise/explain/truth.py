"""The true y that a user passes beside a fitted model, checked against it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.cells import Cells, as_label, read_cells
from stumpwise.errors import InputError


def class_positions(classes: NDArray[Any], y: Any, n_rows: int) -> NDArray[np.intp]:
    """Where each row's label is in `classes`."""
    positions, labels = _cells(y, n_rows, exact_integers=True).as_labels()
    class_positions, names = read_cells(classes, exact_integers=True).as_labels()
    place_of = {names[position]: place for place, position in enumerate(class_positions)}
    unknown = [labels[used] for used in np.unique(positions) if labels[used] not in place_of]
    if unknown:
        raise InputError(
            f"y holds labels that the model has never seen: {unknown[:8]}. Its classes are "
            f"{list(map(as_label, classes[:30]))}. Correct those rows or leave them out."
        )
    return np.array([place_of.get(label, -1) for label in labels], dtype=np.intp)[positions]


def numeric_targets(y: Any, n_rows: int) -> NDArray[np.float64]:
    cells = _cells(y, n_rows, exact_integers=False)
    try:
        values = cells.values if cells.labels is None else np.array(cells.labels, np.float64)
    except ValueError as error:
        raise InputError(f"A regression model needs numbers in y, but {error}.") from None
    return np.asarray(values if cells.labels is None else values[cells.values], dtype=np.float64)


def _cells(y: Any, n_rows: int, exact_integers: bool) -> Cells:
    column = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if column.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"X has {n_rows} rows, but y has shape {column.shape}. Give one for each.")
    cells = read_cells(column.ravel(), exact_integers)
    if cells.is_missing().any():
        first = cells.is_missing().argmax()
        raise InputError(f"y is missing, first at position {first}. Leave such rows out.")
    return cells
