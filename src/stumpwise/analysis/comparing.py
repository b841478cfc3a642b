"""A new file's columns beside what the model remembers of them: a change of unit is refused, and
a column that is blank, unknown or far out of range is noted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from stumpwise.errors import InputError
from stumpwise.tables.conversion import Wanted
from stumpwise.tables.reader import TableFile
from stumpwise.tables.spans import Span, as_magnitudes, within
from stumpwise.tables.units import CLOCK, OFFSET, PERCENT, is_familiar
from stumpwise.wording import counted, listed

_MOST_MISFITS = 0.1  # the share of numbers that may be out of range, where a unit is in doubt
_FAR = 10  # times the largest size in training: one such value is worth a note
_FAR_YEARS = 30
_MOST_NOTES = 10


def check_units(file: TableFile, wanted: Sequence[Wanted], batches: Iterable[pa.Table]) -> None:
    """`batches` begin with the `wanted` columns, and are read only if a unit is in doubt."""
    assert file.conversions is not None
    for index, column in enumerate(wanted):
        if column.trained is None or column.trained.span is None:
            continue
        before, now = column.trained.unit, file.conversions.profiles[column.name].unit
        if before == now:
            continue
        example = partial(file.conversions.example, column.position, now)  # reads the file again
        if column.kind == "date":
            if OFFSET in (before, now) and "" in (before, now) and (shown := example()):
                had, has = ("a", "none") if before else ("no", "one")
                raise InputError(
                    f"Column {column.name!r} had {had} time zone in training, but {shown} of "
                    f"{file.title} has {has}, which could shift it by hours. Write it as before."
                )
            continue
        columns = (batch.column(index) for batch in batches)
        misfit = "" if (before and now) or not is_familiar(now) else _misfit(column, now, columns)
        if misfit is not None:
            shown = (example() if now or not misfit else None) or misfit
            raise InputError(
                f"Column {column.name!r} held {_in_words(before)} in training "
                f"({_spelled(column.trained.span, before)}), but in {file.title} it holds "
                f"{_in_words(now)}, such as {shown}. Convert them, and write them as in training."
            )


def _misfit(column: Wanted, unit: str, batches: Iterable[pa.ChunkedArray]) -> str | None:
    """With a unit on one side only, the numbers must be like training's. Gives one that is not."""
    assert column.trained is not None
    assert column.trained.span is not None
    span, n_values, n_misfits, first = column.trained.span, 0, 0, ""
    for values in map(as_magnitudes, batches):
        if values is None:
            return None
        fitting = within(values, span)
        if unit == PERCENT and span[1] > 1:  # training's 40 may be today's 40%
            fitting &= ~within(100 * values, span) | (values == 0)
        n_values, n_misfits = n_values + len(values), n_misfits + int((~fitting).sum())
        first = first or "".join(f"{value:.15g}" for value in values[~fitting][:1])
    return first if n_misfits > _MOST_MISFITS * n_values else None


def _in_words(unit: str) -> str:
    named = {"": "bare numbers", PERCENT: "percentages", CLOCK: "times"}
    return named.get(unit, f"numbers in {unit!r}")


def _spelled(span: Span, unit: str = "") -> str:
    if unit == CLOCK:
        return "such as 9:30"
    if unit == PERCENT:
        return f"about {100 * span[0]:g}% to {100 * span[1]:g}%"
    return f"about {span[0]:g} to {span[1]:g} {unit}".strip()


@dataclass
class Comparison:
    """What has been seen of one of the model's columns."""

    column: Wanted
    known_share: float  # of its labels in training, where rare ones were unknown too
    n_filled: int = 0
    n_unlike: int = 0  # unknown labels, or values out of range
    n_far: int = 0
    example: float | None = None  # of the far ones or, failing that, of the others

    def add(self, values: pa.ChunkedArray) -> None:
        labels, trained = self.column.labels, self.column.trained
        self.n_filled += len(values) - values.null_count
        if labels and labels.some_unknown:
            self.n_unlike += labels.count_unknown(values)
        if not (trained and trained.span) or (sizes := as_magnitudes(values)) is None:
            return
        low, high = trained.span
        if self.column.kind == "date":
            unlike = far = (sizes < low - _FAR_YEARS) | (sizes > high + _FAR_YEARS)
        else:
            unlike, far = ~within(sizes, trained.span), np.abs(sizes) > _FAR * max(-low, high)
        if far.any() and not self.n_far:
            self.example = sizes[far][0]
        elif unlike.any() and self.example is None:
            self.example = sizes[unlike][0]
        self.n_unlike, self.n_far = self.n_unlike + int(unlike.sum()), self.n_far + int(far.sum())

    def note(self) -> str | None:
        name, labels, trained = self.column.name, self.column.labels, self.column.trained
        mostly = self.n_unlike > self.n_filled / 2
        if labels and labels.some_unknown:
            unknown = 1 - self.known_share
            usual = min(2 * unknown, (1 + unknown) / 2)  # twice as many, or half as many known
            if self.n_unlike <= math.ceil(usual * self.n_filled):
                return None
            return (
                f"Column {name!r} has {'mostly unknown ' * mostly}categories that the model never "
                f"{'or seldom ' * (unknown > 0)}saw, such as {listed([*labels.some_unknown])}, in "
                f"{counted(self.n_unlike, 'row')}. They count as missing."
            )
        if trained and trained.span and (mostly or self.n_far):
            return (
                f"Column {name!r} is far out of its range in training ({_spelled(trained.span)}) "
                f"in {counted(self.n_unlike if mostly else self.n_far, 'row')}, with values such "
                f"as {self.example:g}. Check its unit, and any numbers that mean no value."
            )
        return None


def notes_on(comparisons: Sequence[Comparison]) -> list[str]:
    """Those about the most rows come first."""
    notes = [each.note() for each in sorted(comparisons, key=lambda each: -each.n_unlike)]
    if blank := [each.column.name for each in comparisons if not each.n_filled]:
        subject = f"Columns {listed(blank)} are" if blank[1:] else f"Column {blank[0]!r} is"
        notes.insert(0, f"{subject} blank in every row, and so missing throughout.")
    return list(filter(None, notes))[:_MOST_NOTES]
