"""For each row, the columns that pushed most towards its own prediction, with their values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.explain.shapley import used_column_values
from stumpwise.model.model import Model

# Of a column's position and some rows: its name, and their cells as text.
Spell = Callable[[int, NDArray[np.intp]], tuple[str, pa.Array]]

_ROUNDING = 1e-12  # of a row's largest value


def reasons(
    model: Model, X: Any, winners: NDArray[np.intp] | None, n: int, spell: Spell, n_threads: int
) -> list[pa.Array]:
    """`n` columns of text such as "plan = basic", the strongest push first. A row with fewer
    pushes has nulls. `winners` are the predicted classes' positions, or None in regression."""
    columns, pushes = _pushes(model, X, winners, n_threads)
    order = np.argsort(-pushes, axis=1, kind="stable")[:, :n]
    least = _ROUNDING * np.abs(pushes).max(axis=1, initial=0, keepdims=True)
    chosen = np.where(np.take_along_axis(pushes, order, axis=1) > least, columns[order], -1)
    texts, picks = [pa.array([None], pa.string())], np.zeros((len(pushes), n), np.intp)
    n_texts = 1
    for column in np.unique(chosen[chosen >= 0]).tolist():
        rows, ranks = np.nonzero(chosen == column)
        name, cells = spell(column, rows)
        said = pc.binary_join_element_wise(name, cells, " = ")
        texts.append(pc.fill_null(said, f"{name} is missing"))
        picks[rows, ranks] = n_texts + np.arange(len(rows))
        n_texts += len(rows)
    return list(map(pa.concat_arrays(texts).take, picks.T))


def _pushes(
    model: Model, X: Any, winners: NDArray[np.intp] | None, n_threads: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The used columns, and their Shapley values with the sign that favours the prediction. In
    regression, that is the side of the model's usual answer on which the prediction lies."""
    columns, values = used_column_values(model, X, n_threads)
    if winners is None:
        return columns, values * np.where(values.sum(axis=1) < 0, -1, 1)[:, None]
    if values.ndim == 2:
        return columns, values * (2 * winners - 1)[:, None]
    return columns, values[np.arange(len(values)), :, winners]
