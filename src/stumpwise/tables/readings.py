"""Cells that one convention reads otherwise than another, such as 1,234 or 01/02/2024."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


class Readings(NamedTuple):
    """One entry for each cell that was parsed, as numbers or as dates."""

    values: dict[str, NDArray[Any]]  # by convention
    valid: Mask
    proves: dict[str, Mask]  # the cells that only this convention can have written
    doubtful: Mask  # the cells whose value depends on the convention
    clues: dict[str, Mask]  # cells of the sorts that bear on how their column is read
    units: pa.Array | None = None  # of numbers
    short_years: dict[str, set[int]] | None = None  # of dates: two-digit years, by convention


def matches(cells: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return as_numpy(pc.fill_null(found, False))


def parts(cells: pa.Array, pattern: str) -> tuple[Mask, Callable[[str], pa.Array]]:
    """Which cells match, and the text of a named group, which is empty where there is none."""
    found = matches(cells, pattern)  # several times quicker than extracting
    if not found.any():
        return found, lambda name: pa.repeat("", len(cells))
    groups = pc.extract_regex(pc.if_else(found, cells, None), f"^(?:{pattern})$")

    def part(name: str) -> pa.Array:
        if groups.type.get_field_index(name) < 0:
            return pa.repeat("", len(cells))
        return pc.fill_null(pc.struct_field(groups, name), "")

    return found, part


def floats(digits: pa.Array) -> NDArray[np.float64]:
    """Of a group that `parts` gave, with 0 where it is empty."""
    return as_numpy(pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()))


def as_numpy(array: pa.Array) -> NDArray[Any]:
    return array.to_numpy(zero_copy_only=False)
