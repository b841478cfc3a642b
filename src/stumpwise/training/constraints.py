"""`monotonic_cst` and `interaction_cst`, read against a table's columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.derived.specs import column_position
from stumpwise.data.schema import Schema
from stumpwise.errors import InputError
from stumpwise.kernels.growing.arrays import Interactions

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


@dataclass(frozen=True)
class Constraints:
    """Columns are the positions of given ones. A derived feature counts as its sources."""

    directions: Mapping[int, int]  # 1 or -1, for the columns that have one
    sets: tuple[frozenset[int], ...]  # if there are any, a path's columns all lie in one
    most_columns: int | None  # on a path

    @classmethod
    def read(
        cls, monotonic_cst: Any, interaction_cst: Any, schema: Schema, n_classes: int
    ) -> "Constraints":
        """Check the two parameters, and that the schema's derived columns obey them."""
        directions = read_directions(monotonic_cst, schema, n_classes)
        if interaction_cst is None or isinstance(interaction_cst, str):
            read = cls(directions, (), _MOST_COLUMNS.get(interaction_cst or ""))
        else:
            read = cls(directions, _read_sets(interaction_cst, schema), None)
        for feature in range(len(schema.columns), schema.n_features):
            sources = schema.sources(feature)
            if not read.permits(sources):
                cause = "comes from a column with a direction in monotonic_cst"
                if directions.keys().isdisjoint(sources):
                    cause = "joins two columns that interaction_cst keeps apart"
                raise InputError(
                    f"The derived column {schema.feature(feature).name!r} {cause}, and would "
                    "break that. Leave it out of `derived`, or lift the constraint."
                )
        return read

    def permits(self, sources: Collection[int]) -> bool:
        """Whether a column may be derived from these."""
        together = not self.sets or any(each.issuperset(sources) for each in self.sets)
        few = len(sources) <= (self.most_columns or len(sources))
        return together and few and self.directions.keys().isdisjoint(sources)

    def feature_directions(self, schema: Schema) -> NDArray[np.int8]:
        directions = np.zeros(schema.n_features, np.int8)
        directions[list(self.directions)] = list(self.directions.values())
        return directions

    def interactions(self, schema: Schema) -> Interactions:
        n_columns = len(schema.columns)
        if not (self.sets or self.most_columns):
            return Interactions(np.empty((0, 2), np.int64), np.empty((0, 0), np.int64), n_columns)
        sources = np.arange(schema.n_features).repeat(2).reshape(-1, 2)
        for feature in range(n_columns, schema.n_features):
            sources[feature] = schema.sources(feature)
        sets = np.full((n_columns, len(self.sets) // 64 + 1), 0 if self.sets else -1)
        for i, columns in enumerate(self.sets):
            sets[list(columns), i // 64] |= np.int64(1) << i % 64
        return Interactions(sources, sets, self.most_columns or n_columns)


def read_directions(given: Any, schema: Schema, n_classes: int) -> dict[int, int]:
    """`monotonic_cst`, by position, and without the columns that are free."""
    if given is None:
        return {}
    if hasattr(given, "items"):  # a dict, or a pandas Series
        pairs = [(_position("monotonic_cst", key, schema), each) for key, each in given.items()]
    elif len(given) == len(schema.columns):
        pairs = list(enumerate(given))
    else:
        raise InputError(
            f"monotonic_cst has {len(given)} entries, but X has {len(schema.columns)} columns. "
            "Give one for each, or a dict by column name."
        )
    for position, direction in pairs:
        if not isinstance(direction, Real) or direction not in (-1, 0, 1):
            raise InputError(
                f"monotonic_cst has {direction!r} for {schema.columns[position].name!r}. "
                "Give 1 for increasing, -1 for decreasing, or 0 for free."
            )
        if direction and schema.categorical[position]:
            raise InputError(
                f"monotonic_cst gives {schema.columns[position].name!r} a direction, but it is a "
                "category, whose values have no order. Give it as numbers, or leave it free."
            )
    directions = {position: int(direction) for position, direction in pairs if direction}
    if directions and n_classes > 2:
        raise InputError(
            f"monotonic_cst needs two classes or a quantity, but y has {n_classes} classes. Leave "
            "it out, or fit one class against the rest."
        )
    return directions


def _read_sets(given: Any, schema: Schema) -> tuple[frozenset[int], ...]:
    """As in scikit-learn, the columns that no set lists make one more."""
    sets = []
    for columns in given:
        if isinstance(columns, str) or not isinstance(columns, Collection):
            raise InputError(
                f"interaction_cst holds {columns!r}, but each entry is a list of the columns that "
                "may interact, as in [[0, 1], [2, 3]]."
            )
        sets.append(frozenset(_position("interaction_cst", each, schema) for each in columns))
    return (*sets, frozenset(range(len(schema.columns))).difference(*sets))


def _position(parameter: str, column: Any, schema: Schema) -> int:
    try:
        return column_position(column, schema)
    except InputError as error:
        raise InputError(f"{parameter} holds {column!r}, but {error}.") from None
