"""What training and scoring both take from a file: its usable rows, and notes on what was read."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.errors import InputError
from stumpwise.tables.arrow import as_float64, as_numpy, is_numeric
from stumpwise.tables.reader import TableFile
from stumpwise.wording import counted

_LARGEST_TARGET = 1e150  # so that sums of squared misses stay finite


def reading_notes(file: TableFile) -> list[str]:
    shape = counted(file.n_rows, "row")
    if not file.is_sparse:
        shape += f" and {counted(len(file.columns), 'column')}"
    return [f"Read {shape} from {file.title}: {file.form}.", *file.grid.notes]


def kinds_note(table: pa.Table) -> str:
    def kind(dtype: pa.DataType) -> str:
        if pa.types.is_temporal(dtype):
            return "dates"
        return "categories" if dtype in (pa.string(), pa.bool_()) else "numbers"

    kinds = Counter(map(kind, table.schema.types))
    return (
        "Learning from "
        + ", ".join(
            f"{counted(n_columns, 'column')} of {kind}" for kind, n_columns in kinds.items()
        )
        + "."
    )


def usable_rows(
    file: TableFile, table: pa.Table, target: str, weight: str | None
) -> tuple[NDArray[np.intp], NDArray[np.float64] | None, list[str]]:
    """The rows that have a target and some weight, their weights, and notes on the others."""
    usable = ~as_numpy(pc.is_null(table[target], nan_is_null=True))
    if not usable.any():
        raise InputError(
            f"The target, {target!r}, is empty in every row of {file.title}. "
            "Name the column that holds the answers with --target."
        )
    notes = []
    if not usable.all():
        notes.append(f"Left out {counted(int((~usable).sum()), 'row')} with no target.")
    if weight is None:
        return np.flatnonzero(usable), None, notes

    weights = required_numbers(table[weight], f"The weight column {weight!r}")
    if (wrong := usable & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(wrong.argmax())
        fault = f"negative ({weights[row]:g})" if weights[row] < 0 else "missing or infinite"
        raise InputError(
            f"The weight in column {weight!r} at {file.grid.place(row)} of {file.title} is "
            f"{fault}. Give each row a weight of 0 or more."
        )
    if n_weightless := int((usable & (weights == 0)).sum()):
        notes.append(f"Left out {counted(n_weightless, 'row')} of weight 0.")
    rows = np.flatnonzero(usable & (weights > 0))
    if not len(rows):
        raise InputError(f"Every weight in column {weight!r} is zero. Give some rows more.")
    return rows, weights[rows] / weights[rows].max(), notes


def required_numbers(column: pa.ChunkedArray, what: str) -> NDArray[np.float64]:
    if not is_numeric(column):
        example = column.drop_null()[:1].to_pylist()
        raise InputError(
            f"{what} must hold numbers, but it holds {example}. Choose another column."
        )
    return as_float64(column)


def as_quantities(
    file: TableFile, table: pa.Table, target: str, rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    values = required_numbers(table[target], f"For regression, the target {target!r}")[rows]
    if (huge := np.abs(values) > _LARGEST_TARGET).any():
        row = int(huge.argmax())
        fault = "infinite" if np.isinf(values[row]) else f"too large to score ({values[row]:g})"
        raise InputError(
            f"The target {target!r} is {fault} at {file.grid.place(rows[row])} of "
            f"{file.title}. Correct that cell, or leave it empty."
        )
    return values
