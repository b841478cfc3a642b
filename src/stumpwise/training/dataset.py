"""The rows to train on, checked and encoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from stumpwise.data import splits
from stumpwise.data.derived.learning import LOOKED_UP, derive
from stumpwise.data.derived.specs import as_spec, read_specs
from stumpwise.data.fingerprints import fingerprints
from stumpwise.data.schema import EncodedSchema, learn_schema
from stumpwise.data.table import Matrix, is_sparse, open_table, take_rows
from stumpwise.errors import InputError
from stumpwise.kernels.growing.grouping import count_classes
from stumpwise.threads import cached_property


class Attached(Protocol):
    """An object that lives with some rows. On a cluster each partition has one, and answers."""

    def ask(self, question: Callable[..., Any], *arguments: Any) -> list[Any]: ...


class AnyDataset(Protocol):
    """A `Dataset`, or the like on a cluster, where a value for each row is meant for samples only.

    It has no `matrix`: `map_rows` and `attach` take code to the `Dataset` of each partition.
    """

    @property
    def schema(self) -> EncodedSchema: ...

    @property
    def n_classes(self) -> int: ...

    @property
    def grouped(self) -> bool: ...

    @property
    def targets(self) -> NDArray[Any]: ...

    @property
    def weights(self) -> NDArray[np.float64]: ...

    def __len__(self) -> int: ...

    def class_sizes(self) -> NDArray[np.int64]: ...

    def take(self, rows: NDArray[np.intp]) -> Self: ...

    def sample(self, n_rows: int) -> Self: ...

    def taught_by(self, trains: NDArray[np.bool_]) -> Self: ...

    def hold_out(
        self, share: float, generator: np.random.RandomState
    ) -> tuple[Self, Self] | None: ...

    def map_rows(self, function: Callable[..., NDArray[Any]], *arguments: Any) -> NDArray[Any]: ...

    def attach(self, maker: Callable[..., Any], *arguments: Any) -> Attached: ...


Data = TypeVar("Data", bound=AnyDataset)


class _AttachedHere(NamedTuple):
    target: Any

    def ask(self, question: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [question(self.target, *arguments)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in this process. Code that also runs on a cluster takes `AnyDataset`."""

    matrix: Matrix
    schema: EncodedSchema
    targets: NDArray[Any]  # each row's class, as a CLASS_INDEX; or its number
    n_classes: int  # 0 in regression
    weights: NDArray[np.float64]  # to start from: positive, and with the class weights applied
    sample_weights: NDArray[np.float64] | None  # the user's own, with mean 1; None if all equal
    groups: NDArray[np.int64] | None = None  # equal for rows that no split may part

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def grouped(self) -> bool:
        return self.groups is not None

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        own = None if self.sample_weights is None else self.sample_weights[rows]
        return replace(
            self,
            matrix=self._take_matrix(rows),
            targets=self.targets[rows],
            weights=weights_at(self.weights, rows),
            sample_weights=None if own is None else own / own.mean(),
            groups=None if self.groups is None else self.groups[rows],
        )

    def deriving(self, specs: Sequence[Any]) -> "Dataset":
        """These rows to train on, with derived columns learned from them in place of any others."""
        given = self._given()
        looks_up = any(
            each.kind in LOOKED_UP for each in read_specs(specs, self.schema, self.n_classes, given)
        )
        units = splits.units_of(given, self.targets, self.groups) if looks_up else None
        schema, matrix = derive(
            specs, given, self.schema, self.targets, self.n_classes, self.weights, units
        )
        return replace(self, matrix=matrix, schema=EncodedSchema.of(schema))

    def extended(self, schema: EncodedSchema) -> "Dataset":
        """These rows as new rows, with the derived columns that others taught `schema`."""
        return replace(self, matrix=schema.extend(self._given()), schema=schema)

    def taught_by(self, trains: NDArray[np.bool_]) -> "Dataset":
        """The same rows, with means from those that `trains` marks alone. The rest are new rows."""
        derivations = [column.derivation for column in self.schema.derived]
        if not any(each.kind == "mean" for each in derivations):
            return self
        specs = [as_spec(each, self.schema) for each in derivations]
        training = self.take(np.flatnonzero(trains)).deriving(specs)
        whole = self.extended(training.schema)
        whole.matrix[trains] = training.matrix
        return whole

    def sample(self, n_rows: int) -> "Dataset":
        """At most `n_rows` rows, from all over the table. They are the same every time."""
        return self if len(self) <= n_rows else self.take(spread_rows(len(self), n_rows))

    def map_rows(self, function: Callable[..., NDArray[Any]], *arguments: Any) -> NDArray[Any]:
        """`function(data, *arguments)`, which gives something for each row."""
        return function(self, *arguments)

    def attach(self, maker: Callable[..., Any], *arguments: Any) -> Attached:
        """Keep `maker(data, *arguments)` with the rows."""
        return _AttachedHere(maker(self, *arguments))

    def class_sizes(self) -> NDArray[np.int64]:
        """In regression, all the rows are one class."""
        return self._class_sizes.copy()

    @cached_property
    def _class_sizes(self) -> NDArray[np.int64]:
        if not self.n_classes:
            return np.array([len(self)])
        return count_classes(self.targets, self.n_classes)

    def hold_out(
        self, share: float, generator: np.random.RandomState
    ) -> tuple["Dataset", "Dataset"] | None:
        """The other rows, and about `share` of each class, in whole units. None if that is none."""
        units = splits.group_units(row_units(self), len(self))  # numbered as they first appear
        drawing = np.random.default_rng(generator.randint(2**31))
        held = splits.draw_held_out(units, self.targets, share, drawing)
        if not held.any():
            return None
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    def _given(self) -> Matrix:
        return self.matrix[:, : len(self.schema.columns)] if self.schema.derived else self.matrix

    def _take_matrix(self, rows: NDArray[np.intp]) -> Matrix:
        return take_rows(self.matrix, rows)


def row_units(data: AnyDataset) -> splits.Positions:
    """Each row's unit: its group, or else its copies. On a cluster, this is meant for samples."""
    if data.grouped:
        return splits.group_units(data.map_rows(attrgetter("groups")), len(data))
    keys = data.map_rows(_fingerprints)
    return splits.copy_units(keys, data.targets, gather(data.sample(splits.SURVEYED_ROWS)))


def gather(data: AnyDataset) -> Matrix:
    """The rows as numbers, here."""
    parts = data.attach(_numbers).ask(_itself)
    if not is_sparse(parts[0]):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack(parts, format="csr")


def _numbers(data: Dataset) -> Matrix:
    """Other learners' rows are as the user gave them."""
    try:
        numbers = open_table(data.matrix).numbers()
        return learn_schema(data.matrix).encode(data.matrix) if numbers is None else numbers
    except InputError:  # cells that only that learner understands: no row counts as a copy
        return np.arange(float(len(data)))[:, None]


def _fingerprints(data: Dataset) -> NDArray[np.uint64]:
    return fingerprints(_numbers(data))


def _itself(matrix: Matrix) -> Matrix:
    return matrix


def even_weights(n_rows: int) -> NDArray[np.float64]:
    """All ones, as a read-only array that takes no memory."""
    return np.broadcast_to(1.0, n_rows)


def is_even(weights: NDArray[np.float64]) -> bool:
    """Whether they come from `even_weights`."""
    return weights.strides == (0,) and len(weights) > 0


def weights_at(weights: NDArray[np.float64], rows: NDArray[np.integer]) -> NDArray[np.float64]:
    return even_weights(len(rows)) if is_even(weights) else weights[rows]


def votes_on(data: Dataset, model: Any) -> NDArray[np.float64]:
    """`model.votes`, in the form that `map_rows` takes."""
    return model.votes(data.matrix)


def spread_rows(n_rows: int, n_wanted: int) -> NDArray[np.intp]:
    """One row from each of `n_wanted` equal parts, jittered in case the rows repeat in a cycle."""
    bounds = np.arange(n_wanted + 1) * n_rows // n_wanted
    jitter = np.random.default_rng(0).random(n_wanted) * np.diff(bounds)
    return bounds[:-1] + jitter.astype(np.intp)
