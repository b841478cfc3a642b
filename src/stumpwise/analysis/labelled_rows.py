"""Rows with a known target, and how they were read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stumpwise.data.fingerprints import fingerprints, scrambled
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix
from stumpwise.data.task import Task
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.model import Model
from stumpwise.model.split_columns import SplitColumns
from stumpwise.tables.labels import as_categorical
from stumpwise.threads import cached_property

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
