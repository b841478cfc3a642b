"""One set of round cuts for each column, which all the folds' trees must choose from."""

from collections.abc import Sequence
from dataclasses import replace
from math import floor, log10

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.table import is_sparse
from stumpwise.errors import InputError
from stumpwise.model.scorecard.terms import Steps
from stumpwise.training.dataset import Dataset

MOST_LEVELS = 255
_MOST_CELLS = 200_000_000  # of a sparse matrix, once it is dense
_DAY = 86_400.0


def in_levels(data: Dataset) -> tuple[Dataset, list[Steps]]:
    """The rows with each number replaced by its level's, and each column's levels."""
    matrix, schema = data.matrix, data.schema
    if is_sparse(matrix):
        if matrix.shape[0] * matrix.shape[1] > _MOST_CELLS:
            raise InputError(
                f"A scorecard has a table for each column, and X has {matrix.shape[1]:,} columns. "
                "Select fewer, or fit stumps with a plain estimator and call its scorecard()."
            )
        matrix = matrix.toarray()
    numbered, levels = np.array(matrix, order="F"), []
    for j, column in enumerate(schema.columns):
        cuts = None if column.kind == "category" else _cuts(matrix[:, j], column.kind == "date")
        levels.append(Steps.finest(j, cuts, column.n_codes))
        if cuts is not None:
            numbered[:, j] = np.where(np.isnan(matrix[:, j]), np.nan, levels[j].of(matrix[:, j]))
    return replace(data, matrix=numbered), levels


def as_numbered(levels: Sequence[Steps]) -> list[Steps]:
    """The same levels, for the rows that `in_levels` gives."""
    return [
        each if each.cuts is None else replace(each, cuts=np.arange(float(len(each.cuts))))
        for each in levels
    ]


def _cuts(cells: Floats, are_dates: bool) -> Floats:
    """The roundest number between each two neighbouring values, or quantiles if there are many."""
    values = np.sort(cells[np.isfinite(cells)]).astype(np.float64)
    distinct = np.unique(values)
    marks = np.arange(len(distinct))
    if len(distinct) > MOST_LEVELS:
        quantiles = values[np.linspace(0, len(values) - 1, MOST_LEVELS).astype(np.intp)]
        marks, counts = np.unique(distinct.searchsorted(quantiles), return_counts=True)
        common = marks[counts > 2]  # such as a 0 that stands for "none": it gets its own level
        marks = np.union1d(marks, np.append(common - 1, common + 1).clip(0, marks[-1]))
    lows, highs = distinct[marks[:-1]], distinct[marks[1:]]
    whole_days = are_dates and (not (distinct % _DAY).any() or np.ptp(distinct) > 100 * _DAY)
    unit = _DAY if whole_days else 1.0
    # Far from both sides of a gap, and never on a fraction that another precision would round.
    margins = (highs / 2 - lows / 2) * np.where(np.diff(marks) == 1, 0.5, 0.002)
    cuts = _roundest((lows + margins) / unit, (highs - margins) / unit, not are_dates) * unit
    # A whole number is the same in any precision, so a cut may lie on one.
    cuts = np.where((highs - unit <= lows) & (lows % unit == 0), lows, cuts)
    cuts = np.where((lows <= cuts) & (cuts < highs), cuts, lows)
    return _off_fractions(cuts, distinct, highs)


def _off_fractions(cuts: Floats, distinct: Floats, highs: Floats) -> Floats:
    """A cut on a value such as 0.1 would deal it one way as a float32, and the other as text."""
    with np.errstate(over="ignore"):
        singles, rounded = distinct.astype(np.float32), cuts.astype(np.float32)
    after = singles.searchsorted(rounded, side="right").clip(1, max(len(distinct) - 1, 1))
    risky = np.flatnonzero((singles[after - 1] == rounded) & (rounded != cuts) & (cuts % 1 != 0))
    lows, ends = distinct[after[risky] - 1], distinct[after[risky]]
    moved = _roundest(lows * 0.75 + ends * 0.25, lows * 0.25 + ends * 0.75, True)
    cuts[risky] = np.where((cuts[risky] < moved) & (moved < highs[risky]), moved, cuts[risky])
    return cuts


def _roundest(lows: Floats, highs: Floats, beyond_whole: bool) -> Floats:
    """In each range, a number with the fewest figures. Without `beyond_whole`, whole will do."""
    best = lows / 2 + highs / 2
    largest = np.abs([lows, highs]).max(initial=0)
    if not 1e-200 < largest < 1e200:
        return best
    middles, top = best.copy(), floor(log10(largest))
    for decimals in range(14 - top, -top - 1 if beyond_whole else 0, -1):
        for rounded in (np.round(middles * 2, decimals - 1) / 2, np.round(middles, decimals - 1)):
            best = np.where((lows <= rounded) & (rounded <= highs), rounded, best)
    return best + 0.0


def count_figures(cuts: Floats) -> Floats:
    """How many significant figures each has, where a last 5 counts for half."""
    digits = [f"{abs(cut):.11e}".partition("e")[0].replace(".", "").rstrip("0") for cut in cuts]
    return np.array([len(each) - each.endswith("5") / 2 for each in digits])
