"""Which rows to hold out, so that their score says how the model will do on new rows.

A *cut* is planned on some rows, and then says of any rows whether they are held out. So the files
of a folder, each on its own worker, are cut as one table would be.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.analysis.identifiers import label_keys
from stumpwise.analysis.labelled_rows import NO_LABEL, LabelledRows
from stumpwise.array_types import Mask
from stumpwise.data.fingerprints import scrambled
from stumpwise.data.schema import Schema, learn_schema
from stumpwise.data.splits import copy_units, draw_held_out, surveyed_rows

Keys = NDArray[np.uint64]
Cut = Callable[[LabelledRows], Mask]

ONE_ROW_IN = 5
_FEWEST_UNITS = 15
_ONE_LEVEL_IN = 3
_FORWARD_STARTS = (0.55, 0.7, 0.85)  # of the rows, in time order: where each validation span begins


def plan_cut(rows: LabelledRows, seed: int) -> Cut | None:
    """About a fifth of the rows; None if they are too few."""
    if rows.times is not None:
        return _plan_time_cut(rows, rows.times)
    targets, no_keys = rows.targets(), np.empty(0, np.uint64)
    if rows.groups is None:
        schema = learn_schema(rows.features)
        matrix = schema.encode(rows.X)
        keys = rows.fingerprints(schema, matrix)
        alone = np.bincount(units := copy_units(keys, targets, surveyed_rows(matrix)))[units] == 1
        recurring, counts = np.unique(keys[alone], return_counts=True)
        cut = UnitCut(schema, recurring[counts > 1], no_keys, no_keys > 0, seed)
        keys = cut.parted(keys, rows)
    else:
        cut = UnitCut(None, no_keys, no_keys, no_keys > 0, seed)
        keys = cut.keys(rows)
    known, units = np.unique(keys, return_inverse=True)
    # Groups that the user named are held out however few they are.
    if (len(known) if rows.groups is None else len(rows)) < _FEWEST_UNITS:
        return None
    held_out = np.empty(len(known), np.bool_)
    # Where each class has only two groups, a fifth of it rounds to none.
    for share in (max(1 / ONE_ROW_IN, 1 / max(len(known), 2)), 1 / 2):
        held_out[units] = draw_held_out(units, targets, share, np.random.default_rng(seed))
        if held_out.any():
            return replace(cut, known=known, held_out=held_out)
    return None


@dataclass(frozen=True, eq=False)
class UnitCut:
    """Whole groups or, given a `schema`, all the copies of a row."""

    schema: Schema | None
    recurring: Keys  # of rows that new data will repeat, whose copies stand alone
    known: Keys  # the units that it was planned on, sorted
    held_out: Mask  # for each of `known`; any other unit goes by its hash
    seed: int

    def __call__(self, rows: LabelledRows) -> Mask:
        keys = self.keys(rows)
        places = self.known.searchsorted(keys).clip(max=len(self.known) - 1)
        by_hash = scrambled(keys, self.seed) % ONE_ROW_IN == 0
        return np.where(self.known[places] == keys, self.held_out[places], by_hash)

    def keys(self, rows: LabelledRows) -> Keys:
        if self.schema is None:
            return rows.group_keys()
        return self.parted(rows.fingerprints(self.schema), rows)

    def parted(self, keys: Keys, rows: LabelledRows) -> Keys:
        return np.where(np.isin(keys, self.recurring), scrambled(rows.rows), keys)


@dataclass(frozen=True)
class TimeCut:
    """The rows after `time`, and those at it from the row `position` on."""

    time: float
    position: float
    direction: int  # -1 in a file that has the newest rows first

    def __call__(self, rows: LabelledRows) -> Mask:
        assert rows.times is not None
        from_position = self.direction * rows.rows >= self.position
        return (rows.times > self.time) | ((rows.times == self.time) & from_position)


@dataclass(frozen=True)
class LevelCut:
    """The rows of a third of a column's levels."""

    column: str
    seed: int

    def __call__(self, rows: LabelledRows) -> Mask:
        is_group = self.column == rows.split.group and rows.groups is not None
        keys: Any = rows.groups if is_group else label_keys(rows.X[self.column])
        return (keys != NO_LABEL) & (scrambled(keys, self.seed) % _ONE_LEVEL_IN == 0)


def in_time_order(rows: LabelledRows) -> LabelledRows:
    """The earliest first, and before them any rows without a time."""
    if rows.times is None:
        return rows
    times = np.nan_to_num(rows.times, nan=-np.inf)
    return rows.take(np.lexsort((_direction(rows, rows.times) * rows.rows, times)))


def forward_splits(times: NDArray[np.float64]) -> list[tuple[Any, Any]] | None:
    """For rows in time order: spans to validate on, each with all the rows before it."""
    starts = sorted({_boundary(times, share, 0.05) for share in _FORWARD_STARTS} - {0, len(times)})
    ends = [*starts[1:], len(times)]
    spans = zip(starts, ends, strict=False)
    return [(np.arange(start), np.arange(start, end)) for start, end in spans] or None


def _plan_time_cut(rows: LabelledRows, times: NDArray[np.float64]) -> Cut | None:
    direction, timed = _direction(rows, times), ~np.isnan(times)
    if timed.sum() < _FEWEST_UNITS:
        return None
    times, positions = times[timed], direction * rows.rows[timed]
    order = np.lexsort((positions, times))
    start = _boundary(times[order], 1 - 1 / ONE_ROW_IN, 0.15)
    first, before = order[start], order[start - 1]
    position = positions[first] if times[first] == times[before] else -np.inf
    return TimeCut(float(times[first]), float(position), direction)


def _boundary(times: NDArray[np.float64], share: float, leeway: float) -> int:
    """Where to part sorted times after about `share` of them: between two times, if any is near."""
    wanted = round(share * len(times))
    changes = np.flatnonzero(np.diff(times) > 0) + 1
    misses = np.abs(changes - wanted)
    near = len(changes) and misses.min() <= leeway * len(times)
    return int(changes[misses.argmin()]) if near else wanted


def _direction(rows: LabelledRows, times: NDArray[np.float64]) -> int:
    timed = np.isfinite(times)
    if not timed.any():
        return 1
    positions = rows.rows[timed] - rows.rows[timed].mean()
    return -1 if positions @ (times[timed] - times[timed].mean()) < 0 else 1
