"""Cells that one convention reads otherwise than another, such as 1,234 or 01/02/2024."""

from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from stumpwise.array_types import Mask


class Readings(NamedTuple):
    """One entry for each cell that was parsed, as numbers or as dates."""

    values: dict[str, NDArray[Any]]  # by convention
    valid: Mask
    proves: dict[str, Mask]  # the cells that only this convention can have written
    doubtful: Mask  # the cells whose value depends on the convention
    clues: dict[str, Mask]  # cells of the sorts that bear on how their column is read
    units: pa.Array | None = None  # of numbers
    short_years: dict[str, set[int]] | None = None  # of dates: two-digit years, by convention
