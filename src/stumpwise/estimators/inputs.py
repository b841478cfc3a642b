"""The checks on what `fit` is given besides its columns and y: the row count and the weights."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from stumpwise.data.table import check_not_empty, open_table
from stumpwise.data.targets import as_array, as_reals, refuse_rows
from stumpwise.errors import InputError
from stumpwise.training.dataset import even_weights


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
    weights = as_reals(as_array(sample_weight), "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight.shape == {weights.shape}, expected ({n_rows},). "
            "Give one weight for each row of X."
        )
    refuse_rows(~np.isfinite(weights), "sample_weight contains NaN or infinity", "Give a number")
    refuse_rows(
        weights < 0,
        "Negative values in data passed to `sample_weight`",
        "No weight may be negative. Give 0",
    )
    return weights


def target_name(y: Any) -> str | None:
    """The name of y's column, if it has one."""
    names = getattr(y, "column_names", getattr(y, "columns", [getattr(y, "name", None)]))
    name = next(iter(names), None)
    return name if isinstance(name, str) and name else None


def warn_of_column_vector(y: Any) -> None:
    """scikit-learn's warning, for a y that has been accepted."""
    if len(y.shape if hasattr(y, "shape") else as_array(y).shape) == 2:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead.",
            DataConversionWarning,
            stacklevel=4,
        )
