"""Rows with a known target, and how they were read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.data.fingerprints import fingerprints, scrambled
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.model import Model
from stumpwise.model.split_columns import SplitColumns
from stumpwise.tables.labels import as_categorical
from stumpwise.tables.reader import TableFile
from stumpwise.tables.readings import as_numpy
from stumpwise.threads import cached_property
from stumpwise.wording import counted

NO_LABEL = 0  # among hashed labels, a missing one
_SPANS = 10, 30  # the fewest and the most that rows in time order are cut into


@dataclass(frozen=True, eq=False)
class LabelledRows:
    X: Any  # an Arrow table, or SciPy's CSR
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    rows: NDArray[np.intp]  # each row's position among the file's rows of data
    target: str
    task: Task
    file_columns: tuple[str, ...] = ()
    profile: FileProfile = field(default_factory=FileProfile)  # how the columns were read
    dropped: dict[str, str] = field(default_factory=dict)  # why, by column
    notes: tuple[str, ...] = ()  # what was read and what was left out, in sentences
    split: SplitColumns = field(default_factory=SplitColumns)
    groups: NDArray[np.uint64] | None = None  # a hash of each row's, from `label_keys`
    times: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def features(self) -> Any:
        """X to fit on, in which labels that look like numbers stay labels."""
        return as_categorical(self.X)

    def take(self, positions: NDArray[np.intp]) -> "LabelledRows":
        return replace(
            self,
            X=self.X.take(positions) if isinstance(self.X, pa.Table) else self.X[positions],
            y=self.y[positions],
            weights=None if self.weights is None else self.weights[positions],
            rows=self.rows[positions],
            groups=None if self.groups is None else self.groups[positions],
            times=None if self.times is None else self.times[positions],
        )

    def targets(self, classes: NDArray[Any] | None = None) -> NDArray[Any]:
        """Numbers, or each label's position in `classes` (-1 for none) or among those present."""
        if self.task != Task.CLASSIFICATION:
            return self.y
        labels, positions = self._labels
        if classes is None:
            return positions
        position_of = {label: position for position, label in enumerate(classes.tolist())}
        return np.array([position_of.get(label, -1) for label in labels], np.intp)[positions]

    def fingerprints(self, schema: Schema, encoded: Matrix | None = None) -> NDArray[np.uint64]:
        """They are kept, so that the rows need not be `encoded` again for an equal schema."""
        if schema.columns not in self._fingerprints:
            matrix = schema.encode_given(self.X) if encoded is None else encoded
            self._fingerprints[schema.columns] = fingerprints(matrix)
        return self._fingerprints[schema.columns]

    def groups_to_keep_whole(self) -> NDArray[np.int64] | None:
        """For an estimator's `groups`. In time order, they are spans of time."""
        if self.times is not None:
            return scrambled(spans_of_time(self.times), int(self.rows[0])).view(np.int64)
        return None if self.groups is None else self.group_keys().view(np.int64)

    def group_keys(self) -> NDArray[np.uint64]:
        """A row without a group stands alone."""
        alone = scrambled(self.rows)
        return (
            alone if self.groups is None else np.where(self.groups == NO_LABEL, alone, self.groups)
        )

    def class_sizes(self) -> Counter[Any]:
        return Counter(self.y.tolist() if self.task == Task.CLASSIFICATION else ())

    def remembered(self) -> dict[str, Any]:
        """The fields of a model that say what file it was fitted on."""
        fields = ("target", "file_columns", "profile", "split")
        return {name: getattr(self, name) for name in fields}

    def digest(self, model: Model) -> int:
        return model.digest_of(model.schema.encode_given(self.X), self.targets(model.classes))

    @cached_property
    def _labels(self) -> tuple[list[Any], NDArray[np.intp]]:
        each = self.y.tolist()
        position_of = {label: position for position, label in enumerate(sorted(set(each), key=str))}
        return list(position_of), np.fromiter(
            map(position_of.__getitem__, each), np.intp, len(each)
        )

    @cached_property
    def _fingerprints(self) -> dict[Any, NDArray[np.uint64]]:
        return {}


def spans_of_time(times: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each row's, of some with equally many rows. Neighbours in time are alike, and err alike."""
    n_spans = int(np.clip(len(times) ** 0.5, *_SPANS))
    return np.argsort(np.argsort(times, kind="stable")) * n_spans // len(times)


def joined(arrays: Sequence[Any]) -> Any:
    """One array of them all, or None if they are None."""
    return None if arrays[0] is None else np.concatenate(arrays)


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

    weights = as_floats(table[weight], f"The weight column {weight!r}")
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


def is_numeric(column: pa.ChunkedArray) -> bool:
    types, dtype = pa.types, column.type
    return types.is_integer(dtype) or types.is_floating(dtype) or types.is_decimal(dtype)


def as_floats(column: pa.ChunkedArray, what: str) -> NDArray[np.float64]:
    if not is_numeric(column):
        example = column.drop_null()[:1].to_pylist()
        raise InputError(
            f"{what} must hold numbers, but it holds {example}. Choose another column."
        )
    return as_numpy(column.cast(pa.float64(), safe=False))


def as_quantities(
    file: TableFile, table: pa.Table, target: str, rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    values = as_floats(table[target], f"For regression, the target {target!r}")[rows]
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"The target {target!r} is infinite at {file.grid.place(rows[infinite.argmax()])} of "
            f"{file.title}. Correct that cell, or leave it empty."
        )
    return values
