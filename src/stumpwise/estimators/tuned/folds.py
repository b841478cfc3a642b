"""Which rows each member of the search trains on, and which it is scored on."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from stumpwise.array_types import Mask, Positions
from stumpwise.data.splits import deal_folds, units_of
from stumpwise.errors import InputError
from stumpwise.estimators.intake import Intake
from stumpwise.training.dataset import Dataset

N_FOLDS = 5
_MOST_ROWS = 100_000  # on either side of a split
_MOST_ADDITIONS = 30_000_000  # likewise, for one pass over the rows' cells and classes
_FEWEST_ROWS = 2_000
_FEWEST_OF_A_CLASS = 50


class Split(NamedTuple):
    """Positions among the rows that count."""

    training: Positions
    held_out: Positions


def make_splits(cv: Any, X: Any, y: Any, groups: Any, intake: Intake, seed: int) -> list[Split]:
    """The splits that `cv` asks for, cut down if they are large."""
    data, generator = intake.data, np.random.default_rng(seed)
    if cv is None or isinstance(cv, Integral):
        if cv is not None and cv < 2:
            raise InputError(f"cv must be 2 or more folds, a splitter, or None; got {cv!r}.")
        if data.groups is not None and not np.ptp(data.groups):
            raise InputError("All rows are in one group, so none can be held out. Give more.")
        splits = dealt_splits(data, int(cv or N_FOLDS), generator)
        if cv is None and len(splits[0].training) > _most_rows(data):
            splits = splits[:1]
    else:
        splits = _given_splits(cv, X, y, groups, _kept(intake))
    return [Split(*(_at_most(side, data, generator) for side in split)) for split in splits]


def dealt_splits(data: Dataset, n_folds: int, generator: np.random.Generator) -> list[Split]:
    """Stratified folds. Where no row can be spared, all are on both sides."""
    units = units_of(data.matrix, data.targets, data.groups)
    folds, every = deal_folds(units, data.targets, n_folds, generator), np.arange(len(data))
    splits = [Split(every[folds != k], every[folds == k]) for k in range(n_folds)]
    return [split for split in splits if all(map(len, split))] or [Split(every, every)]


def train_on_every_row(splits: Sequence[Split], n_rows: int) -> bool:
    """False for folds in time order, for a single split, and for samples."""
    trained = np.zeros(n_rows, np.bool_)
    for split in splits:
        trained[split.training] = True
    return bool(trained.all())


def _kept(intake: Intake) -> Mask:
    return np.ones(len(intake.data), np.bool_) if intake.kept is None else intake.kept


def _given_splits(cv: Any, X: Any, y: Any, groups: Any, kept: Mask) -> list[Split]:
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
    most = _most_rows(data)
    if len(rows) <= most:
        return rows
    chances = np.full(len(rows), most / len(rows))
    if data.n_classes:
        labels = data.targets[rows]
        chances = np.maximum(chances, _FEWEST_OF_A_CLASS / np.bincount(labels)[labels])
    return rows[generator.random(len(rows)) < chances]


def _most_rows(data: Dataset) -> float:
    additions = max(data.matrix.size / len(data), 1) * (data.n_classes if data.n_classes > 2 else 1)
    return float(np.clip(_MOST_ADDITIONS / additions, _FEWEST_ROWS, _MOST_ROWS))
