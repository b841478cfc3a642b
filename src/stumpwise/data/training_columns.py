"""How to read each column of the training rows, by its type and `categorical_features`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from stumpwise.data.cells import EXACT_BELOW, Label, TypedCells, read_cells
from stumpwise.data.column import naming, parsed_numbers
from stumpwise.data.table import Table, check_not_empty, is_sparse, listed_columns, open_table
from stumpwise.errors import InputError


class TrainingColumns:
    def __init__(self, X: Any, categorical_features: Any, ordered: Collection[Any] = ()) -> None:
        """Booleans are numbers in the columns that are `ordered`, by name or by position."""
        self._ordered = set(ordered)
        self._table = table = open_table(X)
        check_not_empty(table.shape)
        self.n_columns, self.named = table.shape[1], table.names is not None
        self._all_floats = _holds_floats(X)
        self._from_dtype = (
            isinstance(categorical_features, str) and categorical_features == "from_dtype"
        )
        self._chosen = set() if self._from_dtype else _chosen_columns(categorical_features, table)
        if self._chosen and is_sparse(X):
            raise InputError(
                "categorical_features cannot be used with a sparse matrix. "
                "Pass X.toarray(), or leave categorical_features out."
            )

    def are_plain_numbers(self) -> bool:
        """Whether X is numbers without names, so that its columns need not be read one by one."""
        numbers = None if self.named or self._chosen else self._table.numbers()
        if numbers is None or self._all_floats:
            return numbers is not None
        if not -EXACT_BELOW < numbers.min() <= numbers.max() < EXACT_BELOW:
            for position in np.unique((abs(numbers) >= EXACT_BELOW).nonzero()[1]).tolist():
                self.cells(position)  # for its check
        return True

    def name(self, position: int) -> str:
        return f"x{position}" if self._table.names is None else self._table.names[position]

    def cells(self, position: int) -> TypedCells:
        """Labels that are not `declared` are text, which may yet prove to be numbers."""
        column, chosen = self._table.column(position), position in self._chosen
        with naming(self.name(position)):
            cells = read_cells(column, exact_integers=chosen)
            if chosen:
                return TypedCells("category", *cells.as_labels(), declared=True)
            if cells.labels is not None and not _has_text(cells.labels):
                ordered = not self._ordered.isdisjoint([position, self.name(position)])
                if self._from_dtype and not (ordered and _are_booleans(cells)):
                    # Blanks settle nothing: another partition may hold the column's numbers.
                    blank = all(label == "" for label in cells.labels)
                    return cells if blank else cells._replace(declared=True)
                cells = TypedCells("number", parsed_numbers(cells))
            if cells.kind == "number":
                _check_apart(column, cells)
        return cells


def _has_text(labels: Sequence[Label]) -> bool:
    return any(isinstance(label, str) and label for label in labels)


def _are_booleans(cells: TypedCells) -> bool:
    return not cells.declared and all(isinstance(label, bool) for label in cells.label_counts())


def _holds_floats(values: Any) -> bool:
    return getattr(getattr(values, "dtype", None), "kind", None) == "f"


def _check_apart(column: Any, cells: TypedCells) -> None:
    """Refuse whole numbers that differ, but are equal as floats."""
    if _holds_floats(column) or not (np.abs(cells.values) >= EXACT_BELOW).any():
        return
    if len(read_cells(column, exact_integers=True).label_counts()) > len(cells.label_counts()):
        raise InputError(
            "it holds whole numbers beyond 2**53, some of which a float64 cannot tell apart. "
            "Subtract their least, convert them to dates or categories, or leave the column out"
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
            f"categorical_features names {listed_columns(unknown)}, but X has "
            + (f"{listed_columns(names)}." if names else "no column names. Give positions instead.")
        )
    return {names.index(name) for name in chosen.tolist()}
