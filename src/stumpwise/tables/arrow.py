"""Arrow's columns: their types, their text, and their cells in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.array_types import Mask
from stumpwise.data.cells import as_label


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


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type. Arrow cannot spell lists, UUIDs or bytes."""
    if not (is_opaque(column.type) or pa.types.is_nested(column.type)):
        return column.cast(pa.string())
    cells = [None if cell is None else str(as_label(cell)) for cell in column.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def is_opaque(dtype: pa.DataType) -> bool:
    """Bytes, as which Hive and Impala store text; or an extension, such as a UUID."""
    binary = (pa.binary(), pa.large_binary(), pa.binary_view())
    is_bytes = dtype in binary or pa.types.is_fixed_size_binary(dtype)
    return is_bytes or isinstance(dtype, pa.BaseExtensionType)


def is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if cells.type != pa.string():
        return cells.is_null()
    return pc.fill_null(
        pc.invert(pc.binary_length(pc.ascii_ltrim_whitespace(cells)).cast(pa.bool_())), True
    )


def is_numeric(column: pa.ChunkedArray) -> bool:
    types, dtype = pa.types, column.type
    return types.is_integer(dtype) or types.is_floating(dtype) or types.is_decimal(dtype)


def is_dated(column: pa.ChunkedArray) -> bool:
    return pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)


def as_float64(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """With NaN for null."""
    return as_numpy(column.cast(pa.float64(), safe=False))
