"""New data for a model: each of the model's columns found in a file, and read as its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stumpwise.analysis.comparing import Comparison, check_units, notes_on
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.reading import reading_notes
from stumpwise.data.schema import Schema, learn_schema
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.model import Model
from stumpwise.model.split_columns import SplitColumns
from stumpwise.tables import ReadOptions, libsvm, open_file
from stumpwise.tables.cells import Kind
from stumpwise.tables.conversion import Wanted
from stumpwise.tables.dates import TIMESTAMP
from stumpwise.tables.labels import KnownLabels
from stumpwise.tables.limits import MAX_COLUMNS
from stumpwise.tables.names import match_names, numbered_name
from stumpwise.tables.reader import TableFile
from stumpwise.tables.units import OFFSET, UTC
from stumpwise.wording import counted, listed


class Expected(NamedTuple):
    """What a model needs of a file. It is known before the model is fitted."""

    schema: Schema
    target: str | None
    classes: NDArray[Any] | None
    file_columns: Sequence[str]
    profile: FileProfile = FileProfile()
    split: SplitColumns = SplitColumns()

    @classmethod
    def by_model(cls, model: Model) -> "Expected":
        remembered = (model.file_columns, model.profile, model.split)
        return cls(model.schema, model.target, model.classes, *remembered)

    @classmethod
    def after_fitting(cls, data: LabelledRows) -> "Expected":
        classes = (
            np.array(sorted(set(data.y.tolist()))) if data.task == Task.CLASSIFICATION else None
        )
        schema = learn_schema(data.features)
        return cls(schema, data.target, classes, data.file_columns, data.profile, data.split)


@contextmanager
def open_matched(
    path: str, options: ReadOptions, expected: Expected, keep_gaps: bool = False
) -> Iterator["Match"]:
    options = replace(options, missing=(*expected.profile.missing, *options.missing))
    names = expected.schema.names if expected.schema.named else ()
    with open_file(path, options, names, keep_gaps) as file:
        yield Match(file, expected)


class Match:
    """`read` and `stream` give the `wanted` columns and then any others, and `features` turns
    that into what the model takes."""

    def __init__(self, file: TableFile, expected: Expected) -> None:
        self.file, self.expected = file, expected
        self._notes: dict[str, None] = {}
        self._comparisons: list[Comparison] = []
        schema = expected.schema
        if file.is_sparse:
            if schema.named:
                raise InputError(
                    f"{file.title} is in LIBSVM format, but the model was fitted on the named "
                    f"columns {listed(schema.names)}. Give it a table with those columns."
                )
            self.wanted = [Wanted(1, libsvm.INDICES), Wanted(2, libsvm.VALUES)]
            self.target_position: int | None = 0
            self.first_index = self._find_first_index()  # of the model's first column
            return
        if len(schema.columns) > MAX_COLUMNS or (expected.file_columns and not schema.named):
            raise InputError(
                f"The model was fitted on sparse data, but {file.title} is {file.form}. "
                "Give it a file in LIBSVM format."
            )
        positions, self.target_position = self._locate()
        self.wanted = []
        for column, position in zip(schema.columns, positions, strict=True):
            labels = KnownLabels(column.categories + column.pooled) if column.n_codes else None
            trained = expected.profile.columns.get(column.name)
            self.wanted.append(Wanted(position, column.name, column.kind, labels, trained))
            self._comparisons.append(Comparison(self.wanted[-1], column.known_share))

    def read(self, others: Sequence[Wanted]) -> pa.Table:
        table = self.file.read([*self.wanted, *others])
        check_units(self.file, [*self.wanted, *others], [table])
        return self._compared(table)

    def stream(self, others: Sequence[Wanted]) -> Iterator[pa.Table]:
        batches = self.file.stream([*self.wanted, *others])
        check_units(self.file, self.wanted, batches)
        return map(self._compared, batches)

    def splitting_columns(self) -> list[Wanted]:
        """The group and the time, where the file has them and the model does not read them."""
        split, columns = self.expected.split, self.file.columns
        unread = [name for name in split if name and name not in self.expected.schema.names]
        if self.file.grid.header is None and len(columns) != len(self.expected.file_columns):
            return []
        kinds: dict[str | None, Kind] = {split.group: "category"}
        trained = self.expected.profile.columns
        return [
            Wanted(columns[found], name, kinds.get(name), trained=trained.get(name))
            for name, found in match_names(unread, list(columns)).items()
        ]

    def features(self, table: pa.Table) -> Any:
        """`table` begins with the `wanted` columns."""
        table = table.select(range(len(self.wanted)))
        if not self.file.is_sparse:
            return table
        n_columns = len(self.expected.schema.columns)
        if libsvm.largest_index(table) - self.first_index >= n_columns:
            last = n_columns - 1 + self.first_index
            self._notes[f"Ignored indices above {last:,}, which the model never saw."] = None
        return libsvm.as_matrix(table, n_columns, self.first_index)

    def notes(self) -> list[str]:
        """Complete once the rows have been read."""
        return [*reading_notes(self.file), *self._notes, *notes_on(self._comparisons)]

    def _compared(self, table: pa.Table) -> pa.Table:
        for index, each in enumerate(self._comparisons):
            each.add(table.column(index))
            if each.column.kind == "date":
                dates = self._zoned_as_in_training(index, table.column(index))
                table = table.set_column(index, each.column.name, dates)
        return table

    def _zoned_as_in_training(self, index: int, dates: pa.ChunkedArray) -> pa.ChunkedArray:
        """Text that states a zone is read as UTC without one, and Parquet keeps its zone."""
        column, zoned = self.wanted[index], self.expected.schema.columns[index].zoned
        assert self.file.conversions is not None
        has_zone = getattr(dates.type, "tz", None) is not None
        states_zone = self.file.conversions.profiles[column.name].unit in (UTC, OFFSET)
        if zoned and states_zone and not has_zone:
            return dates.cast(TIMESTAMP).cast(pa.timestamp("us", "UTC"))
        if not zoned and column.trained and column.trained.unit and has_zone:
            return dates.cast(pa.timestamp(dates.type.unit))
        return dates

    def _find_first_index(self) -> int:
        """`fit` keeps a file's indices. A matrix in Python does not say what they were."""
        file, trained = self.file, self.expected.profile.index_base
        given = file.options.index_base
        if self.expected.file_columns:
            return 0 if given is None or trained is None else given - trained
        if given is not None:
            return given
        smallest, largest = 1, 0
        for batch in file.grid.batches():
            batch = batch.rename_columns(list(file.columns))
            smallest = min(smallest, libsvm.smallest_index(batch))
            largest = max(largest, libsvm.largest_index(batch))
        if smallest and largest != len(self.expected.schema.columns):
            raise InputError(
                f"{file.title} does not show whether the model's first column is its index 0 or "
                "its index 1. Pass --index-base 0 (as scikit-learn writes) or --index-base 1."
            )
        self._notes[f"Took index {smallest} for the model's first column."] = None
        return smallest

    def _locate(self) -> tuple[list[int], int | None]:
        """The positions of the model's columns, and of the target if it is there."""
        file, (schema, target, _, trained_on, *_) = self.file, self.expected
        if file.grid.header is not None:
            found = match_names([*schema.names, *filter(None, [target])], list(file.columns))
            absent = [name for name in schema.names if name not in found]
            if not absent:
                positions = [file.columns[found[name]] for name in schema.names]
                if target is not None:
                    return positions, file.columns[found[target]] if target in found else None
                others = set(file.columns.values()) - set(positions)
                return positions, others.pop() if len(others) == 1 else None
            numbered = [numbered_name(n) for n in range(1, len(trained_on) + 1)]
            if schema.named and not (trained_on and list(trained_on) == numbered):
                raise InputError(
                    f"{file.title} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, "
                    f"which the model needs. Add or rename columns; "
                    f"it has {listed(list(file.columns), 30)}."
                )
        self._notes["Matched the columns by position, for want of names."] = None
        return self._locate_by_position()

    def _locate_by_position(self) -> tuple[list[int], int | None]:
        schema, target, _, trained_on, *_ = self.expected
        target = target or ""
        everything = list(trained_on) or [*schema.names, target]
        needed = {*schema.names, target}
        orders = [
            everything,
            [name for name in everything if name != target],
            [name for name in everything if name in needed],
            schema.names,
        ]
        filled = list(self.file.columns.values())
        # An empty column may be a gap in the layout, or one of the model's with no values.
        spans = [filled, range(filled[0], filled[-1] + 1), range(self.file.grid.width)]
        fits: dict[tuple[int, ...], int | None] = {}
        for span in spans:
            for order in [order for order in orders if len(order) == len(span)][:1]:
                at = dict(zip(order, span, strict=True))
                fits.setdefault(tuple(at[name] for name in schema.names), at.get(target))
        if len(fits) == 1 or (fits and len(filled) == len(everything)):
            positions, target_position = next(iter(fits.items()))
            return list(positions), target_position
        some_empty = " besides empty ones" if len(filled) < self.file.grid.width else ""
        raise InputError(
            f"{self.file.title} has {counted(len(filled), 'column')}{some_empty}, and no names to "
            f"match them by. The model takes {len(schema.names)} ({listed(schema.names)}), with "
            "the target or without. Give those columns in that order, or name them in a header."
        )
