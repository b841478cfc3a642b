"""The columns that a model was fitted on, and how a table becomes the matrix its trees read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.cells import Cells, Label, read_cells
from stumpwise.data.derived.columns import Derivation, DerivedColumn, appended
from stumpwise.data.table import Matrix, Table, is_sparse, open_table
from stumpwise.errors import InputError
from stumpwise.threads import map_on_threads

# In a column with many categories, a split could memorise the labels of the rare ones' rows.
POOL_ABOVE_CATEGORIES = 50
POOL_BELOW_ROWS = 10

_CELLS_WORTH_THREADS = 500_000
_LATEST_SECOND = 9e12  # that 64 bits of microseconds hold


@dataclass(frozen=True)
class Column:
    """A category's code is its position in `categories`. The `pooled` ones share the next."""

    name: str
    kind: Literal["number", "date", "category"] = "number"
    categories: tuple[Label, ...] = ()
    pooled: tuple[Label, ...] = ()

    @classmethod
    def from_counts(cls, name: str, counts: Mapping[Label, int]) -> "Column":
        """A categorical column, from how many training rows hold each label."""
        labels = sorted(counts, key=lambda label: (isinstance(label, str), label))
        least = POOL_BELOW_ROWS if len(labels) > POOL_ABOVE_CATEGORIES else 0
        common = tuple(label for label in labels if counts[label] >= least)
        rare = tuple(label for label in labels if counts[label] < least)
        return cls(name, "category", common, rare)

    @property
    def n_codes(self) -> int:
        return len(self.categories) + bool(self.pooled)

    @property
    def code_names(self) -> list[str]:
        """What to call each code."""
        return [*map(str, self.categories), *["(rare categories)"] * bool(self.pooled)]

    def spell(self, threshold: float, number_format: str = "") -> str:
        """A threshold as a reader would write it: in a column of dates, as a date."""
        if self.kind == "date" and abs(threshold) < _LATEST_SECOND:
            return str(np.datetime_as_string(np.datetime64(round(threshold * 1e6), "us"), "auto"))
        return format(threshold, number_format)

    def labels_of(self, codes: Iterable[int]) -> tuple[Label, ...]:
        """Every label that has one of these codes."""
        n_own = len(self.categories)
        groups = ((self.categories[code],) if code < n_own else self.pooled for code in codes)
        return tuple(label for group in groups for label in group)

    def encode(self, column: Any) -> NDArray[np.floating[Any]]:
        """One column of a table as floats, with NaN for missing values and unseen categories."""
        with _naming(self.name):
            cells = read_cells(column, exact_integers=self.kind == "category")
            if self.kind == "category":
                positions, labels = cells.as_labels()
                codes = [self._codes.get(label, np.nan) for label in labels]
                precision = np.float32 if self.n_codes <= 2**24 else np.float64
                return np.array([*codes, np.nan], dtype=precision)[positions]
            if cells.kind == self.kind:
                return cells.values
            if cells.is_missing().all():
                return np.full(len(cells.values), np.nan, dtype=np.float32)
            if self.kind == "date":
                raise InputError("it held dates in training but not now. Convert it to dates")
            if cells.kind == "date":
                raise InputError("it held numbers in training but holds dates now. Convert it")
            return _labels_as_numbers(cells)

    @cached_property
    def _codes(self) -> dict[Label, int]:
        codes = {label: code for code, label in enumerate(self.categories)}
        codes.update(dict.fromkeys(self.pooled, len(self.categories)))
        # A reader that guesses types gives 7 in one file where it gave "7" in another.
        for label, code in list(codes.items()):
            if not isinstance(label, str):
                codes.setdefault(str(label), code)
                if isinstance(label, float) and abs(label) < 1e38:  # or 0.1 in another precision
                    codes.setdefault(float(np.float32(label)), code)
                    codes.setdefault(float(str(np.float32(label))), code)
            elif label[-1:].isdigit():
                with suppress(ValueError):
                    codes.setdefault(int(label) if label.isdigit() else float(label), code)
        return codes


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

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        """The features of new rows. The result may be X itself, so do not write to it."""
        return self.extend(self.encode_given(X, n_threads))

    def extend(self, matrix: Matrix) -> Matrix:
        """The features of new rows whose given columns are already encoded."""
        return appended(matrix, len(self.derived), lambda j: self.derived[j].compute(matrix))

    def encode_given(self, X: Any, n_threads: int = 1) -> Matrix:
        """X as a float32 or float64 matrix in C or F order, or as canonical CSR if it is sparse.

        Categories become codes, dates seconds since 1970 in UTC, and missing values NaN. The
        result may be X itself, so do not write to it.
        """
        table = open_table(X)
        positions = self.locate(table)
        if self.all_numbers and isinstance(positions, range):
            numbers = table.numbers()
            if numbers is not None:
                return numbers
        if table.shape[0] * len(positions) < _CELLS_WORTH_THREADS:
            n_threads = 1
        sources = [table.column(position) for position in positions]
        indices = range(len(sources))
        encoded = map_on_threads(lambda j: self.columns[j].encode(sources[j]), indices, n_threads)
        precision = np.result_type(*{values.dtype for values in encoded})
        matrix = np.empty((table.shape[0], len(encoded)), dtype=precision, order="F")
        map_on_threads(lambda j: np.copyto(matrix[:, j], encoded[j]), indices, n_threads)
        return matrix

    def locate(self, table: Table) -> Sequence[int]:
        """Where each of our columns is in `table`: by name if both sides have names."""
        if self.named and table.names is not None and table.names != self.names:
            position_of = {name: position for position, name in enumerate(table.names)}
            absent = [name for name in self.names if name not in position_of]
            if absent:
                raise InputError(
                    f"The data lacks {_listed(absent)}, which the model was fitted on. The feature "
                    f"names should match those that were passed during fit; it has "
                    f"{_listed(table.names)}."
                )
            return [position_of[name] for name in self.names]
        if table.shape[1] != len(self.columns):
            raise InputError(
                f"X has {table.shape[1]} features, but stumpwise is expecting "
                f"{len(self.columns)} features as input. Give it the columns it was fitted on."
            )
        return range(len(self.columns))

    def _name(self, derivation: Derivation) -> str:
        kind, sources, factor, class_index = derivation
        names = [self.columns[source].name for source in sources]
        if factor is not None:
            return f"{names[0]} {'+' if kind == 'sum' else '-'} {factor:g} * {names[1]}"
        if kind == "ratio":
            return " / ".join(names)
        return f"{kind}{'' if class_index is None else f'[{class_index}]'}({', '.join(names)})"


def learn_schema(
    X: Any, categorical_features: Any = "from_dtype", rows: NDArray[np.bool_] | None = None
) -> Schema:
    """Find each column's kind and, among `rows` (a mask; all by default), its categories.

    `categorical_features` is "from_dtype", None, or the columns' names, positions or mask. Text
    is categorical in any case.
    """
    table = open_table(X)
    check_not_empty(table.shape)
    from_dtype = isinstance(categorical_features, str) and categorical_features == "from_dtype"
    chosen = set() if from_dtype else _chosen_columns(categorical_features, table)
    if chosen and is_sparse(X):
        raise InputError(
            "categorical_features cannot be used with a sparse matrix. "
            "Pass X.toarray(), or leave categorical_features out."
        )
    if table.names is None and not chosen and table.numbers() is not None:
        return Schema(NumberedColumns(table.shape[1]), named=False)

    def learn_column(position: int) -> Column:
        name = f"x{position}" if table.names is None else table.names[position]
        with _naming(name):
            cells = read_cells(table.column(position), exact_integers=position in chosen)
        if cells.labels is None and position not in chosen:
            return Column(name, cells.kind)
        counts = cells.label_counts(rows)
        if from_dtype or position in chosen or any(isinstance(label, str) for label in counts):
            return Column.from_counts(name, counts)
        return Column(name)

    return Schema(tuple(map(learn_column, range(table.shape[1]))), named=table.names is not None)


def check_not_empty(shape: tuple[int, ...]) -> None:
    for size, what in zip(shape, ("sample", "feature"), strict=False):
        if size == 0:
            raise InputError(
                f"Found array with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )


def _chosen_columns(categorical_features: Any, table: Table) -> set[int]:
    if categorical_features is None:
        return set()
    chosen, n_columns = np.asarray(categorical_features), table.shape[1]
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biuUO"):
        raise InputError(
            'categorical_features must be "from_dtype", None, or a list of column names, '
            f"positions or booleans; got {categorical_features!r}."
        )
    if chosen.dtype.kind == "b":
        if len(chosen) != n_columns:
            raise InputError(
                f"categorical_features is a mask of {len(chosen)} booleans, but X has "
                f"{n_columns} columns. Give one for each column."
            )
        return set(np.flatnonzero(chosen).tolist())
    if chosen.dtype.kind in "iu":
        if ((chosen < 0) | (chosen >= n_columns)).any():
            raise InputError(
                f"categorical_features holds positions outside 0 to {n_columns - 1}: "
                f"{chosen.tolist()}."
            )
        return set(chosen.tolist())
    names = table.names or []
    unknown = [name for name in chosen.tolist() if name not in names]
    if unknown:
        raise InputError(
            f"categorical_features names {_listed(unknown)}, but X has "
            + (f"{_listed(names)}." if names else "no column names. Give positions instead.")
        )
    return {names.index(name) for name in chosen.tolist()}


def _labels_as_numbers(cells: Cells) -> NDArray[np.float64]:
    positions, labels = cells.as_labels()
    numbers = np.full(len(labels) + 1, np.nan)
    for position in np.unique(positions[positions >= 0]):
        try:
            numbers[position] = float(labels[position])
        except ValueError as error:
            raise InputError(
                f"it held numbers in training, but {error}. Correct that cell or make it missing"
            ) from None
    return numbers[positions]


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Column {name!r}: {error}.") from None


def _listed(names: Sequence[str], limit: int = 8) -> str:
    shown = ", ".join(map(repr, names[:limit]))
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return f"the column{'s' * (len(names) != 1)} {shown}{more}"
