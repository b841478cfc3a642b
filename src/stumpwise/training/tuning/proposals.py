"""Which columns to derive: proposed from the columns that a model uses, and thinned by another."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.derived.calculator import cells_of
from stumpwise.data.derived.columns import DATE_PARTS, Arithmetic
from stumpwise.data.derived.specs import as_spec, read_specs
from stumpwise.data.table import Matrix, with_column_shuffled
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities
from stumpwise.training.constraints import Constraints
from stumpwise.training.dataset import Dataset
from stumpwise.training.tuning.blending import target_unit
from stumpwise.training.tuning.members import Fold

Spec = list[Any]

_PAIRED_COLUMNS = 6  # of each kind
_MOST_CATEGORIES = 20  # that get a mean of their own
_MOST_CLASSES = 3  # whose rates are taken
_MANY_LEVELS = 16  # with fewer, trees need no count to tell the common from the rare
MOST_KEPT = 12
_SHUFFLED_ROWS, _STANDARD_ERRORS = 2000, 2.0


def always_derived(data: Dataset, fixed: Mapping[str, Any]) -> list[Spec]:
    """Those that the user fixed, made alike for all folds; or else the dates' varying parts."""
    schema = data.schema
    if "derived" in fixed:
        given = read_specs(fixed["derived"], schema, data.n_classes, data.matrix)
        return [as_spec(each, schema) for each in given]
    dates = (
        [] if schema.all_numbers else [j for j, c in enumerate(schema.columns) if c.kind == "date"]
    )
    constraints = _constraints(data, fixed)
    specs = [[part, j] for j in dates if constraints.permits([j]) for part in DATE_PARTS]
    parts = [Arithmetic(each) for each in read_specs(specs, schema, data.n_classes)]
    if not parts:
        return []
    values = replace(schema, derived=tuple(parts)).extend(data.matrix).T[len(schema.columns) :]
    return [
        as_spec(part.derivation, schema)
        for part, each in zip(parts, values, strict=True)
        if np.fmin.reduce(each) < np.fmax.reduce(each)
    ]


def proposed(fold: Fold, model: Model, fixed: Mapping[str, Any]) -> list[Spec]:
    """Arithmetic on the numbers that `model` leans on, and statistics of its categories."""
    data, schema = fold.training, fold.training.schema
    gains = _gains(model)[: len(schema.columns)]
    used = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)].tolist()
    constraints = _constraints(data, fixed)
    used = [j for j in used if constraints.permits([j])]
    steady = (j for j in used if schema.columns[j].kind == "number" and not _drifts(fold, j))
    numbers = _confirmed(list(islice(steady, _PAIRED_COLUMNS)), model, fold.held_out)
    specs: list[Spec] = [
        [kind, *pair]
        for pair in combinations(numbers, 2)
        for kind in ("sum", "difference", "ratio")
    ]
    categories = [j for j in used if schema.categorical[j]][:_MOST_CATEGORIES]
    keys = [(j,) for j in categories if schema.n_codes[j] > 2]
    classes = np.argsort(-data.class_sizes(), kind="stable")[:_MOST_CLASSES].tolist()
    options = [[{"class": k}] for k in classes] if data.n_classes > 2 else [[]]
    paired = _confirmed(categories[:_PAIRED_COLUMNS], model, fold.held_out)
    for key in [*keys, *combinations(paired, 2)]:
        specs += [["mean", *key, *option] for option in options]
        specs += [["count", *key]] * bool(schema.n_codes[list(key)].prod() > _MANY_LEVELS)
    derivations = read_specs(specs, schema, data.n_classes, data.matrix)
    return [as_spec(each, schema) for each in derivations if constraints.permits(each.sources)]


def most_useful(specs: list[Spec], model: Model) -> list[Spec]:
    """Of `specs`, which are the last of `model`'s features, those that gained it most."""
    gains = _gains(model)[model.schema.n_features - len(specs) :]
    best = np.argsort(-gains, kind="stable")[: min(MOST_KEPT, np.count_nonzero(gains))]
    return [specs[j] for j in sorted(best)]


def _confirmed(columns: list[int], model: Model, held_out: Dataset) -> list[int]:
    """Those whose shuffling clearly costs the model on these rows.

    Trees would use a pair with noise in place of the other column, and credit the noise by half.
    """
    rows = held_out.sample(_SHUFFLED_ROWS)
    order = np.random.default_rng(0).permutation(len(rows))
    before, confirmed = _misses(model, rows.matrix, rows), []
    for column in columns:
        shuffled = with_column_shuffled(rows.matrix, column, order)
        costs = _misses(model, shuffled, rows) - before
        if costs.sum() > _STANDARD_ERRORS * costs.std() * np.sqrt(len(rows)):
            confirmed.append(column)
    return confirmed


def _misses(model: Model, cells: Matrix, rows: Dataset) -> Floats:
    features = model.schema.extend(cells)
    if rows.n_classes:
        chances = probabilities(model.votes(features), 1.0)[np.arange(len(rows)), rows.targets]
        return -np.log(chances.clip(1e-15)) * rows.weights
    unit = target_unit(rows.targets)
    return np.abs(model.predict(features) / unit - rows.targets / unit) * rows.weights


def _drifts(fold: Fold, column: int) -> bool:
    """Whether new rows leave its range, as a year's do. A sum would take its partner along."""
    seen, new = (cells_of(rows.matrix, [column])[0] for rows in (fold.training, fold.held_out))
    return bool(np.mean((new < np.fmin.reduce(seen)) | (new > np.fmax.reduce(seen))) > 0.5)


def _constraints(data: Dataset, fixed: Mapping[str, Any]) -> Constraints:
    asked = fixed.get("monotonic_cst"), fixed.get("interaction_cst")
    return Constraints.read(*asked, data.schema, data.n_classes)


def _gains(model: Model) -> Floats:
    """Each feature's share of a tree's gain, summed over the trees."""
    forest = model.trees("Deriving columns")
    splits = np.flatnonzero(forest.gain > 0)
    shares = forest.gain_shares(np.ones(model.n_rounds), pooled=False)[splits]
    return np.bincount(forest.feature[splits], shares, model.schema.n_features).astype(np.float64)
