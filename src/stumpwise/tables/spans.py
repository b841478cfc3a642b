"""The range of a column in training, and whether later values are like it."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.tables.readings import Mask, as_numpy

Span = tuple[float, float]


def as_magnitudes(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The finite numbers of a column or, of dates, the years. None for any other kind."""
    types, dtype = pa.types, column.type
    if types.is_date(dtype) or types.is_timestamp(dtype):
        column = pc.year(column if types.is_date(dtype) else column.cast(pa.timestamp(dtype.unit)))
    elif not (types.is_integer(dtype) or types.is_floating(dtype) or types.is_decimal(dtype)):
        return None
    values = as_numpy(column.cast(pa.float64(), safe=False))
    return values[np.isfinite(values)]


def span_of(column: pa.ChunkedArray) -> Span | None:
    """Rounded outwards, numbers to one digit and dates to decades: the exact ends would give
    away the highest salary, or the eldest patient's age."""
    values = as_magnitudes(column)
    if values is None or not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    if pa.types.is_temporal(column.type):
        return low // 10 * 10, high // 10 * 10 + 10
    return -_rounded_up(-low) + 0.0, _rounded_up(high) + 0.0


def within(values: NDArray[Any], span: Span) -> Mask:
    """With room for new extremes: from half of the smallest size to twice the largest."""
    low, high = span
    return (values >= min(low / 2, low * 2)) & (values <= max(high / 2, high * 2))


def _rounded_up(value: float) -> float:
    digits, exponent = f"{value:.12e}".split("e")
    return min(float(f"{math.ceil(float(digits))}e{exponent}"), np.finfo(float).max.item())
