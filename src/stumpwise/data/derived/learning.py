"""Learn derived columns from training rows, and keep each row's own target out of its values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.data.derived.columns import (
    Arithmetic,
    Derivation,
    DerivedColumn,
    Lookup,
    appended,
    keys_of,
)
from stumpwise.data.derived.specs import read_specs
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix

LOOKED_UP = ("mean", "count")

_N_FOLDS = 5
_PRIOR_ROWS = 5.0  # a category with this many rows is believed by half
_MOST_KEYS = 100_000  # in one table, so that a model's size stops growing with the rows


def derive(
    specs: Sequence[Any] | None,
    matrix: Matrix,
    schema: Schema,
    targets: NDArray[Any],
    n_classes: int,
    weights: Floats,
    units: NDArray[np.integer] | None = None,
    seed: int = 0,
) -> tuple[Schema, Matrix]:
    """The schema with a derived column for each of `specs`, and the matrix to train on.

    `matrix` holds the given columns, encoded. In the result, a row's means and counts come from
    the other folds' rows, and rows of one unit are in one fold. The schema's tables, which are
    for new rows, come from all the rows.
    """
    derivations = read_specs(specs, schema, n_classes, matrix)
    if any(derivation.kind in LOOKED_UP for derivation in derivations):
        folds = _deal(np.arange(len(targets)) if units is None else units, seed)
        weights = weights / weights.mean()
    learned: list[DerivedColumn] = []
    tally = None

    def training_values(index: int) -> Floats:
        nonlocal tally
        derivation = derivations[index]
        if derivation.kind not in LOOKED_UP:
            learned.append(Arithmetic(derivation))
            return learned[-1].compute(matrix)
        if tally is None or tally.sources != derivation.sources:
            tally = _Tally(matrix, schema, derivation.sources, folds, weights)
        lookup, values = tally.learn(derivation, targets)
        learned.append(lookup)
        return values

    extended = appended(matrix, len(derivations), training_values)
    return replace(schema, derived=tuple(learned)), extended


def _deal(units: NDArray[np.integer], seed: int) -> Integers:
    """Each row's fold. It is not stratified, as a row's target would then decide its values."""
    return (np.random.default_rng(seed).permutation(units.max() + 1) % _N_FOLDS)[units]


class _Tally:
    """Sums over the rows of each key. Their row k leaves out fold k, and their last row none."""

    def __init__(
        self,
        matrix: Matrix,
        schema: Schema,
        sources: tuple[int, ...],
        folds: Integers,
        weights: Floats,
    ) -> None:
        self.sources, self._weights = sources, weights
        self._n_codes = tuple(int(schema.n_codes[source]) for source in sources)
        keys = keys_of(matrix, sources, self._n_codes)
        self._keys, places = _distinct(keys, math.prod(size + 1 for size in self._n_codes))
        self._cells = folds * len(self._keys) + places
        self._evidence = self._sums(weights)
        self._listed = np.ones(len(self._keys), np.bool_)
        if len(self._keys) > _MOST_KEYS:
            self._listed[np.argsort(-self._evidence[-1], kind="stable")[_MOST_KEYS:]] = False

    def learn(self, derivation: Derivation, targets: NDArray[Any]) -> tuple[Lookup, Floats]:
        """The table for new rows, and the training rows' values.

        A count is a share of the rows, and a mean is measured from the mean of all of them. So
        a key without evidence has 0 in every fold, and the fold's overall mean, which tells of
        the targets that were left out of it, does not show.
        """
        evidence = self._evidence
        total = np.maximum(evidence.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
        if derivation.kind == "count":
            table = evidence / total
        else:
            wanted = derivation.class_index
            sums = self._sums(self._weights * (targets if wanted is None else targets == wanted))
            overall = sums.sum(axis=1, keepdims=True) / total
            table = (sums - evidence * overall) / (evidence + _PRIOR_ROWS)
        table[:, ~self._listed] = 0
        keys, values = self._keys[self._listed], table[-1, self._listed]
        return Lookup(derivation, self._n_codes, keys, values), table.take(self._cells)

    def _sums(self, values: Floats) -> Floats:
        by_fold = np.bincount(self._cells, values, _N_FOLDS * len(self._keys)).reshape(_N_FOLDS, -1)
        # Not the total less the fold's own sum, whose rounding would depend on the fold's targets.
        return np.array(
            [np.delete(by_fold, k, 0).sum(0) for k in range(_N_FOLDS)] + [by_fold.sum(0)]
        )


def _distinct(keys: Integers, n_possible: int) -> tuple[Integers, Integers]:
    """The distinct keys and each row's place among them, without sorting where that is cheaper."""
    if n_possible > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]
