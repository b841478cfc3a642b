"""The columns that a model was fitted on, and how a table becomes the matrix its trees read."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.column import Column, blanked
from stumpwise.data.derived.calculator import Calculator
from stumpwise.data.derived.columns import Derivation, DerivedColumn
from stumpwise.data.spellings import missing_values
from stumpwise.data.table import (
    Matrix,
    Table,
    is_dense_matrix,
    is_sparse,
    listed_columns,
    open_table,
)
from stumpwise.data.training_columns import TrainingColumns
from stumpwise.errors import InputError
from stumpwise.threads import cached_property, map_on_threads

_CELLS_WORTH_THREADS = 500_000
_FEW_ROWS = 16  # up to here, cell by cell is quicker than a column at a time


@dataclass(frozen=True)
class NumberedColumns(Sequence[Column]):
    """The numeric columns x0, x1, ..., made on demand: a sparse matrix may have millions."""

    n_columns: int

    def __len__(self) -> int:
        return self.n_columns

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self.n_columns)[index]
        return tuple(self[j] for j in chosen) if isinstance(chosen, range) else Column(f"x{chosen}")


@dataclass(frozen=True)
class Schema:
    """The trees read *features*: the given `columns`, followed by the `derived` ones."""

    columns: Sequence[Column]
    named: bool  # False where the training data had no names, so that ours are x0, x1, ...
    derived: tuple[DerivedColumn, ...] = ()
    missing: tuple[str, ...] = ()  # the training file's words for no value, such as -999
    # Then " Yes" is the label "yes", as it was to the reader.
    from_file: bool = field(default=False, compare=False)

    @property
    def n_features(self) -> int:
        return len(self.columns) + len(self.derived)

    def feature(self, index: int) -> Column:
        """A given column, or a derived one as a number that is named after its derivation."""
        if index < len(self.columns):
            return self.columns[index]
        return Column(self._name(self.derived[index - len(self.columns)].derivation))

    def sources(self, index: int) -> tuple[int, ...]:
        """The positions of the given columns that a feature comes from."""
        if index < len(self.columns):
            return (index,)
        return self.derived[index - len(self.columns)].derivation.sources

    def missing_values(self, index: int) -> tuple[float, ...]:
        """The numbers, or the dates' seconds, that a feature's cells hold for no value."""
        if not self.missing or index >= len(self.columns):
            return ()
        return missing_values(self.missing, self.columns[index].kind)

    def with_labels_only_for(self, features: Iterable[int]) -> "Schema":
        """The labels of a column that no split uses are private data that a model does not need."""
        if self.all_numbers:
            return self
        used = set(self.columns_behind(features))
        columns = (
            column if position in used else Column(column.name, column.kind, zoned=column.zoned)
            for position, column in enumerate(self.columns)
        )
        return replace(self, columns=tuple(columns))

    def columns_behind(self, features: Iterable[int]) -> list[int]:
        """The given columns that any of these features come from, ascending."""
        return sorted({int(source) for feature in features for source in self.sources(feature)})

    def by_column(self, features: NDArray[Any], amounts: Floats) -> Floats:
        """[..., features] as [..., `columns_behind(features)`]: sources share an amount equally."""
        if not self.derived:
            return amounts
        columns = self.columns_behind(features)
        shared = np.zeros((*amounts.shape[:-1], len(columns)))
        for place, sources in enumerate(map(self.sources, features)):
            for target in np.searchsorted(columns, sources):
                shared[..., target] += amounts[..., place] / len(sources)
        return shared

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def all_numbers(self) -> bool:
        return isinstance(self.columns, NumberedColumns) or all(
            column.kind == "number" for column in self.columns
        )

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        """For each feature."""
        flags = np.zeros(self.n_features, dtype=np.bool_)
        if not self.all_numbers:
            flags[: len(self.columns)] = [column.kind == "category" for column in self.columns]
        return flags

    @cached_property
    def n_codes(self) -> NDArray[np.int64]:
        """For each feature."""
        sizes = np.zeros(self.n_features, dtype=np.int64)
        if not self.all_numbers:
            sizes[: len(self.columns)] = [column.n_codes for column in self.columns]
        return sizes

    def encode(self, X: Any, n_threads: int = 1, used: Container[int] | None = None) -> Matrix:
        """The features of new rows. A model has the columns that it `used` checked."""
        if is_dense_matrix(X) and X.shape[1] == self._plain_width:  # spares a lone row the checks
            return X
        return self.extend(self.encode_given(X, n_threads, used))

    @cached_property
    def _plain_width(self) -> int | None:
        """The number of columns, if their numbers are the features as they stand."""
        return (
            len(self.columns) if self.all_numbers and not (self.derived or self.missing) else None
        )

    def extend(self, matrix: Matrix) -> Matrix:
        """The features of new rows whose given columns are already encoded."""
        return self._calculator.extend(matrix) if self.derived else matrix

    def encode_given(
        self, X: Any, n_threads: int = 1, used: Container[int] | None = None
    ) -> Matrix:
        """X as a float32 or float64 matrix in C or F order, or as canonical CSR if it is sparse.

        Categories become codes, dates seconds since 1970 in UTC, and missing values NaN. The
        result may be X itself, so do not write to it.
        """
        table = open_table(X)
        positions = self.locate(table)
        if self.all_numbers and isinstance(positions, range):
            numbers = table.numbers()
            if numbers is not None:
                return self._blanked(numbers) if self.missing else numbers
        is_few = 0 < table.shape[0] <= _FEW_ROWS and not self.missing
        if is_few and used is not None and table.rows is not None:
            return self._encode_few(table, list(table.rows()), positions, used)
        if table.shape[0] * len(positions) < _CELLS_WORTH_THREADS:
            n_threads = 1
        sources = [table.column(position) for position in positions]
        indices, checked = range(len(sources)), used or ()
        encoded = map_on_threads(
            lambda j: self._encode_column(j, sources[j], checked), indices, n_threads
        )
        precision = np.result_type(*{values.dtype for values in encoded})
        matrix = np.empty((table.shape[0], len(encoded)), dtype=precision, order="F")
        map_on_threads(lambda j: np.copyto(matrix[:, j], encoded[j]), indices, n_threads)
        return matrix

    def __getstate__(self) -> dict[str, Any]:
        """Leave what is cached out of a pickle."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def _encode_column(self, j: int, cells: Any, used: Container[int]) -> NDArray[Any]:
        return self.columns[j].encode(cells, j in used, self.missing, self.from_file)

    def _blanked(self, numbers: Matrix) -> Matrix:
        if not is_sparse(numbers):
            return blanked(numbers, self.missing_values(0))
        numbers = numbers.copy()
        numbers.data = blanked(numbers.data, self.missing_values(0))
        return numbers

    def _encode_few(
        self, table: Table, rows: list[Any], positions: Sequence[int], used: Container[int]
    ) -> Matrix:
        pairs = list(zip(self.columns, positions, strict=True))
        cells = [[column.encode_cell(row[position]) for column, position in pairs] for row in rows]
        matrix = np.array(cells, dtype=np.float64)
        for j in {j for row in cells if None in row for j, cell in enumerate(row) if cell is None}:
            matrix[:, j] = self._encode_column(j, table.column(positions[j]), used)
        return matrix

    def renamed(self, names: Sequence[str] | None) -> "Schema":
        """With other names or, given None, matching columns by position alone."""
        if names is None:
            return replace(self, named=False)
        pairs = zip(self.columns, names, strict=True)
        columns = tuple(replace(column, name=str(name)) for column, name in pairs)
        return replace(self, columns=columns, named=True)

    def locate(self, table: Table) -> Sequence[int]:
        """Where each of our columns is in `table`: by name if both sides have names."""
        if self.named and table.names is not None and table.names != self.names:
            position_of = {name: position for position, name in enumerate(table.names)}
            absent = [name for name in self.names if name not in position_of]
            if absent:
                raise InputError(
                    f"The data lacks {listed_columns(absent)}, which the model was fitted on. "
                    f"The feature names should match those that were passed during fit; it has "
                    f"{listed_columns(table.names)}."
                )
            return [position_of[name] for name in self.names]
        if table.shape[1] != len(self.columns):
            raise InputError(
                f"X has {table.shape[1]} features, but stumpwise is expecting "
                f"{len(self.columns)} features as input. Give it the columns it was fitted on."
            )
        return range(len(self.columns))

    @cached_property
    def _calculator(self) -> Calculator:
        return Calculator(self.derived)

    def _name(self, derivation: Derivation) -> str:
        kind, sources, factor, class_index = derivation
        names = [self.columns[source].name for source in sources]
        if factor is not None:
            return f"{names[0]} {'+' if kind == 'sum' else '-'} {factor:g} * {names[1]}"
        if kind == "ratio":
            return " / ".join(names)
        return f"{kind}{'' if class_index is None else f'[{class_index}]'}({', '.join(names)})"


class EncodedSchema(Schema):
    """Lets a model predict on matrices that hold its features already."""

    @classmethod
    def of(cls, schema: Schema) -> "EncodedSchema":
        return cls(schema.columns, schema.named, schema.derived)

    def encode(self, X: Any, n_threads: int = 1, used: Container[int] | None = None) -> Matrix:
        return X


def learn_schema(
    X: Any,
    categorical_features: Any = "from_dtype",
    rows: NDArray[np.bool_] | None = None,
    ordered: Collection[Any] = (),
) -> Schema:
    """Find each column's kind and, among `rows` (a mask; all by default), its categories.

    `categorical_features` is "from_dtype", None, or the columns' names, positions or mask. Text
    is categorical in any case, unless it is all numbers. Booleans are numbers where `ordered`.
    """
    reader = TrainingColumns(X, categorical_features, ordered)
    if reader.are_plain_numbers():
        return Schema(NumberedColumns(reader.n_columns), named=False)

    def learn_column(position: int) -> Column:
        name, cells = reader.name(position), reader.cells(position)
        if cells.kind != "category":
            return Column(name, cells.kind, zoned=cells.zoned if cells.kind == "date" else None)
        learn = Column.from_counts if cells.declared else Column.from_text
        return learn(name, cells.label_counts(rows))

    return Schema(tuple(map(learn_column, range(reader.n_columns))), reader.named)
