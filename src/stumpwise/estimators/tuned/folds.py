"""Which rows each fit of the search trains on, and which it is scored on."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from stumpwise.data.cells import is_missing
from stumpwise.data.fingerprints import fingerprints
from stumpwise.errors import InputError
from stumpwise.estimators.intake import Intake
from stumpwise.estimators.tuned.candidates import row_work
from stumpwise.training.dataset import Dataset

Positions = NDArray[np.intp]

_N_FOLDS = 5
_ENOUGH_HELD_OUT = 6_000  # rows times classes: a row among many classes costs more, and tells more
_NUMBER_AS_CLASSES = 3
_MOST_ROWS = 40_000  # on either side of a split
_MOST_WORK = 8_000_000  # likewise, in `row_work`
_FEWEST_ROWS = 2_000
_FEWEST_OF_A_CLASS = 50
_FEWEST_DISTINCT_ROWS = 20


class Split(NamedTuple):
    """Positions among the rows that count."""

    training: Positions
    held_out: Positions


def make_splits(
    cv: Any, X: Any, y: Any, groups: Any, intake: Intake, generator: np.random.Generator
) -> list[Split]:
    """The splits that `cv` asks for, cut down if they are large."""
    data = intake.data
    kept = np.ones(len(data), np.bool_) if intake.kept is None else intake.kept
    if groups is not None and np.shape(groups) != kept.shape:
        raise InputError(
            f"groups has shape {np.shape(groups)}, but X has {len(kept)} rows. "
            "Give one group for each row."
        )
    if cv is None or isinstance(cv, Integral):
        units = _units(data) if groups is None else _numbered(np.asarray(groups)[kept])
        if groups is not None and not units.any():
            raise InputError("All rows are in one group, so none can be held out. Give more.")
        splits = _own_splits(cv, units, data, generator)
    else:
        splits = _given_splits(cv, X, y, groups, kept)
    return [Split(*(_at_most(side, data, generator) for side in split)) for split in splits]


def _own_splits(
    cv: Any, units: Positions, data: Dataset, generator: np.random.Generator
) -> list[Split]:
    """Deal whole units round the folds in the order of their targets, which stratifies them."""
    if cv is not None and cv < 2:
        raise InputError(f"cv must be 2 or more folds, a splitter, or None; got {cv!r}.")
    sizes = np.bincount(units)
    n_folds = min(int(cv or _N_FOLDS), len(sizes))
    if n_folds < 2:
        return [Split(units, units)]  # the only row
    targets = np.empty(len(sizes))
    targets[units] = data.targets
    in_order = np.lexsort((generator.random(len(sizes)), -sizes, targets))
    hands = np.tile(np.arange(n_folds), (-(-len(sizes) // n_folds), 1))
    fold_of_unit = np.empty(len(sizes), np.intp)
    fold_of_unit[in_order] = generator.permuted(hands, axis=1).ravel()[: len(sizes)]
    folds = fold_of_unit[units]
    if cv is None:
        enough = _ENOUGH_HELD_OUT / (data.n_classes or _NUMBER_AS_CLASSES)
        n_folds = min(n_folds, int(np.cumsum(np.bincount(folds)).searchsorted(0.95 * enough)) + 1)
    return [Split(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(n_folds)]


def _given_splits(cv: Any, X: Any, y: Any, groups: Any, kept: NDArray[np.bool_]) -> list[Split]:
    position = np.where(kept, np.cumsum(kept) - 1, -1)
    splits = []
    for sides in check_cv(cv).split(X, y, groups):
        training, held_out = (position[np.asarray(side)] for side in sides)
        splits.append(Split(training[training >= 0], held_out[held_out >= 0]))
    splits = [split for split in splits if all(map(len, split))]
    if not splits:
        raise InputError(
            "cv gave no split with rows on both sides. If it is a generator that has been used "
            "up, give a list."
        )
    return splits


def _at_most(rows: Positions, data: Dataset, generator: np.random.Generator) -> Positions:
    """A sample that keeps some of every class."""
    most = np.clip(_MOST_WORK / row_work(data), _FEWEST_ROWS, _MOST_ROWS)
    if len(rows) <= most:
        return rows
    chances = np.full(len(rows), most / len(rows))
    if data.n_classes:
        labels = data.targets[rows]
        chances = np.maximum(chances, _FEWEST_OF_A_CLASS / np.bincount(labels)[labels])
    return rows[generator.random(len(rows)) < chances]


def _units(data: Dataset) -> Positions:
    """Number the rows so that repeats, which would reward memorising, share a number.

    With only a few distinct rows, as in a truth table, new rows will be repeats too.
    """
    units = np.unique(fingerprints(data.matrix), return_inverse=True)[1]
    return units if units.max() + 1 >= _FEWEST_DISTINCT_ROWS else np.arange(len(data))


def _numbered(groups: NDArray[Any]) -> Positions:
    numbers: dict[Any, int] = {}
    names = (None if is_missing(group) else group for group in groups.tolist())
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
