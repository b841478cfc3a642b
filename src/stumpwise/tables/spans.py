"""The range of a column in training, and whether later values are like it."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.array_types import Mask
from stumpwise.tables.arrow import as_float64, is_dated, is_numeric

Span = tuple[float, float]


def as_magnitudes(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The finite numbers of a column or, of dates, the years. None for any other kind."""
    if is_dated(column):
        is_day = pa.types.is_date(column.type)
        column = pc.year(column if is_day else column.cast(pa.timestamp(column.type.unit)))
    elif not is_numeric(column):
        return None
    values = as_float64(column)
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
