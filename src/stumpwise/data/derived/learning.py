"""Learn derived columns from training rows, and keep each row's own target out of its values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.data.derived.calculator import Calculator, appended, cells_of, keys_of
from stumpwise.data.derived.columns import Arithmetic, Derivation, DerivedColumn, Lookup
from stumpwise.data.derived.specs import read_specs
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix

LOOKED_UP = ("mean", "count")

# Within a category, the lower a fold's mean, the higher were the targets left out of it. The more
# folds, the more trees gain by reading that, until with one row a fold they read every target.
_N_FOLDS = 3
_PRIOR_ROWS = 5.0  # a category with this many rows is believed by half
_MOST_KEYS = 100_000  # in one table, so that a model's size stops growing with the rows


def derive(
    specs: Sequence[Any] | None,
    matrix: Matrix,
    schema: Schema,
    targets: NDArray[Any],
    n_classes: int,
    weights: Floats,
    units: Integers | None = None,
    seed: int = 0,
) -> tuple[Schema, Matrix]:
    """The schema with a derived column for each of `specs`, and the matrix to train on.

    `matrix` holds the given columns, encoded. In the result, a row's counts leave out its unit,
    and its means a fold of units that holds its own. The schema's tables, which are for new
    rows, come from all the rows.
    """
    derivations = read_specs(specs, schema, n_classes, matrix)
    if not derivations:
        return replace(schema, derived=()), matrix
    if any(derivation.kind in LOOKED_UP for derivation in derivations):
        row_units = np.arange(len(targets)) if units is None else units
        folds, weights = _deal(row_units, seed), weights / weights.mean()
    learned: list[DerivedColumn] = []

    def fill(out: Floats) -> None:
        by_key = None
        for place, derivation in enumerate(derivations):
            if derivation.kind not in LOOKED_UP:
                learned.append(Arithmetic(derivation))
                Calculator(learned[-1:]).fill(matrix, out[place : place + 1])
                continue
            if by_key is None or by_key.sources != derivation.sources:
                by_key = _RowsByKey(matrix, schema, derivation.sources)
            if derivation.kind == "count":
                table, values = by_key.shares(row_units)
            else:
                wanted = derivation.class_index
                table, values = by_key.means(
                    targets if wanted is None else targets == wanted, weights, folds
                )
            learned.append(by_key.lookup(derivation, table))
            out[place] = by_key.where_listed(values)

    extended = appended(matrix, len(derivations), fill)
    return replace(schema, derived=tuple(learned)), extended


def _deal(units: Integers, seed: int) -> Integers:
    """Each row's fold. It is not stratified, as a row's target would then decide its values."""
    return (np.random.default_rng(seed).permutation(units.max() + 1) % _N_FOLDS)[units]


class _RowsByKey:
    """A statistic comes as a table, and as the training rows' values."""

    def __init__(self, matrix: Matrix, schema: Schema, sources: tuple[int, ...]) -> None:
        self.sources = sources
        self._n_codes = tuple(int(schema.n_codes[source]) for source in sources)
        keys = keys_of(cells_of(matrix, list(sources)), self._n_codes)
        self._keys, self._places = _distinct(keys, math.prod(size + 1 for size in self._n_codes))
        self._sizes = np.bincount(self._places)
        self._listed = np.ones(len(self._keys), np.bool_)
        if len(self._keys) > _MOST_KEYS:
            self._listed[np.argsort(-self._sizes, kind="stable")[_MOST_KEYS:]] = False

    def shares(self, units: Integers) -> tuple[Floats, Floats]:
        """Without weights: leaving out a row's class weight would give its class away."""
        own, shared = np.ones(len(units)), np.flatnonzero(np.bincount(units)[units] > 1)
        cells = units[shared].astype(np.int64) * len(self._keys) + self._places[shared]
        _, places, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        own[shared] = sizes[places]
        return self._sizes / len(units), (self._sizes[self._places] - own) / len(units)

    def means(
        self, targets: NDArray[Any], weights: Floats, folds: Integers
    ) -> tuple[Floats, Floats]:
        """Measured from the overall mean, so that a key without evidence has 0 in every fold."""
        cells = folds * len(self._keys) + self._places
        evidence, sums = self._sums(cells, weights), self._sums(cells, weights * targets)
        overall = sums.sum(axis=1) / np.maximum(evidence.sum(axis=1), np.finfo(np.float64).tiny)
        tables = (sums - evidence * overall[:, None]) / (evidence + _PRIOR_ROWS)
        return tables[-1], tables.take(cells)

    def lookup(self, derivation: Derivation, table: Floats) -> Lookup:
        return Lookup(derivation, self._n_codes, self._keys[self._listed], table[self._listed])

    def where_listed(self, values: Floats) -> Floats:
        return values if self._listed.all() else np.where(self._listed[self._places], values, 0.0)

    def _sums(self, cells: Integers, values: Floats) -> Floats:
        """By key. Row k leaves out fold k, and the last row none."""
        by_fold = np.bincount(cells, values, _N_FOLDS * len(self._keys)).reshape(_N_FOLDS, -1)
        # Not the total less the fold's own sum, whose rounding would depend on the fold's targets.
        return np.einsum("kf,fj->kj", 1 - np.eye(_N_FOLDS + 1, _N_FOLDS), by_fold)


def _distinct(keys: Integers, n_possible: int) -> tuple[Integers, Integers]:
    """The distinct keys and each row's place among them, without sorting where that is cheaper."""
    if n_possible > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]
