"""The rows to train on, checked and encoded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.derived.learning import LOOKED_UP, derive
from stumpwise.data.derived.specs import read_specs
from stumpwise.data.schema import EncodedSchema
from stumpwise.data.splits import units_of
from stumpwise.data.table import Matrix
from stumpwise.kernels.growing.grouping import count_classes


class Attached(NamedTuple):
    """An object that lives with some rows. On a cluster each partition has one, and answers."""

    target: Any

    def ask(self, question: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [question(self.target, *arguments)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Code that also runs on a cluster reaches `matrix` only through `map_rows` and `attach`."""

    matrix: Matrix
    schema: EncodedSchema
    targets: NDArray[Any]  # each row's class, as a CLASS_INDEX; or its number
    n_classes: int  # 0 in regression
    weights: NDArray[np.float64]  # to start from: positive, and with the class weights applied
    sample_weights: NDArray[np.float64] | None  # the user's own, with mean 1; None if all equal

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        own = None if self.sample_weights is None else self.sample_weights[rows]
        return replace(
            self,
            matrix=self._take_matrix(rows),
            targets=self.targets[rows],
            weights=weights_at(self.weights, rows),
            sample_weights=None if own is None else own / own.mean(),
        )

    def deriving(self, specs: Sequence[Any]) -> "Dataset":
        """These rows to train on, with derived columns learned from them in place of any others."""
        given = self._given()
        looks_up = any(
            each.kind in LOOKED_UP for each in read_specs(specs, self.schema, self.n_classes, given)
        )
        units = units_of(given, self.targets) if looks_up else None
        schema, matrix = derive(
            specs, given, self.schema, self.targets, self.n_classes, self.weights, units
        )
        return replace(self, matrix=matrix, schema=EncodedSchema.of(schema))

    def extended(self, schema: EncodedSchema) -> "Dataset":
        """These rows as new rows, with the derived columns that others taught `schema`."""
        return replace(self, matrix=schema.extend(self._given()), schema=schema)

    def sample(self, n_rows: int) -> "Dataset":
        """At most `n_rows` rows, from all over the table. They are the same every time."""
        return self if len(self) <= n_rows else self.take(spread_rows(len(self), n_rows))

    def map_rows(self, function: Callable[..., NDArray[Any]], *arguments: Any) -> NDArray[Any]:
        """`function(data, *arguments)`, which gives something for each row."""
        return function(self, *arguments)

    def attach(self, maker: Callable[..., Any], *arguments: Any) -> Attached:
        """Keep `maker(data, *arguments)` with the rows."""
        return Attached(maker(self, *arguments))

    def class_sizes(self) -> NDArray[np.int64]:
        """In regression, all the rows are one class."""
        return self._class_sizes.copy()

    @cached_property
    def _class_sizes(self) -> NDArray[np.int64]:
        if not self.n_classes:
            return np.array([len(self)])
        return count_classes(self.targets, self.n_classes)

    def hold_out(
        self, n_held: NDArray[np.int64], generator: np.random.RandomState
    ) -> tuple["Dataset", "Dataset"]:
        """The other rows, and `n_held[k]` random rows of each class k."""
        held = self.draw_by_class(n_held, generator)
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    def draw_by_class(
        self, counts: NDArray[np.int64], generator: np.random.RandomState
    ) -> NDArray[np.bool_]:
        shuffled, sizes = generator.permutation(len(self)), self.class_sizes()
        if self.n_classes:
            shuffled = shuffled[np.argsort(self.targets[shuffled], kind="stable")]
        drawn = np.empty(len(self), np.bool_)
        drawn[shuffled] = np.arange(len(self)) < np.repeat(np.cumsum(sizes) - sizes + counts, sizes)
        return drawn

    def _given(self) -> Matrix:
        return self.matrix[:, : len(self.schema.columns)] if self.schema.derived else self.matrix

    def _take_matrix(self, rows: NDArray[np.intp]) -> Matrix:
        return self.matrix[rows]


def even_weights(n_rows: int) -> NDArray[np.float64]:
    """All ones, as a read-only array that takes no memory."""
    return np.broadcast_to(1.0, n_rows)


def is_even(weights: NDArray[np.float64]) -> bool:
    """Whether they come from `even_weights`."""
    return weights.strides == (0,) and len(weights) > 0


def weights_at(weights: NDArray[np.float64], rows: NDArray[np.integer]) -> NDArray[np.float64]:
    return even_weights(len(rows)) if is_even(weights) else weights[rows]


def votes_on(data: Dataset, model: Any) -> NDArray[np.float64]:
    """For `map_rows`."""
    return model.votes(data.matrix)


def spread_rows(n_rows: int, n_wanted: int) -> NDArray[np.intp]:
    """One row from each of `n_wanted` equal runs, jittered so that no period in the data bites."""
    bounds = np.arange(n_wanted + 1) * n_rows // n_wanted
    jitter = np.random.default_rng(0).random(n_wanted) * np.diff(bounds)
    return bounds[:-1] + jitter.astype(np.intp)
