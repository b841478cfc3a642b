"""Which pairs of columns explain what single columns leave, on held-out rows."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from stumpwise.array_types import Floats, Positions
from stumpwise.training.dataset import Dataset, spread_rows

Pair = tuple[int, int]

_BANDS = 8  # of a column's values; missing ones are one more
_MOST_ROWS, _MOST_COLUMNS = 20_000, 40


def ranked_pairs(data: Dataset, misses: Floats, columns: Sequence[int]) -> dict[Pair, float]:
    """The pairs among the first of `columns`, by how many standard errors they beat chance.

    As in FAST (Lou and others, 2013), the rows' `misses` [rows, totals] are summed on a coarse
    grid. What each column explains alone is taken out first.
    """
    rows = spread_rows(len(data), min(len(data), _MOST_ROWS))
    misses = misses[rows] * data.weights[rows, None]
    misses = misses / (np.abs(misses).max() or 1.0)
    bands = {
        j: _bands(data.matrix[rows, j], data.schema.categorical[j]) for j in columns[:_MOST_COLUMNS]
    }
    pairs, size = list(combinations(sorted(bands), 2)), _BANDS + 1
    squares, sums = np.zeros((2, len(pairs), misses.shape[1], size * size))
    for total, own in enumerate(misses.T):
        squared = own**2
        for place, (a, b) in enumerate(pairs):
            cells = bands[a] * size + bands[b]
            sums[place, total] = np.bincount(cells, own, size * size)
            squares[place, total] = np.bincount(cells, squared, size * size)
    grids = [each.reshape(len(pairs), misses.shape[1], size, size) for each in (sums, squares)]
    evidence = np.max([_evidence(*(_pooled(g, n) for g in grids)) for n in (1, 2, 4)], axis=0)
    return {pairs[i]: float(evidence[i]) for i in np.argsort(-evidence, kind="stable")}


def _bands(values: Floats, categorical: bool) -> Positions:
    """Equal shares of a number; the commonest categories, and the rest."""
    present, bands = ~np.isnan(values), np.full(len(values), _BANDS)
    _, places, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    if categorical:
        own = np.argsort(np.argsort(-counts, kind="stable")).clip(max=_BANDS - 1)
    elif len(counts) <= _BANDS:
        own = np.arange(len(counts)) * _BANDS // max(len(counts), 1)
    else:
        own = (2 * counts.cumsum() - counts) * _BANDS // (2 * counts.sum())
    bands[present] = own[places]
    return bands


def _pooled(grids: Floats, width: int) -> Floats:
    starts = np.arange(0, _BANDS + 1, width)
    return np.add.reduceat(np.add.reduceat(grids, starts, -1), starts, -2)


def _evidence(sums: Floats, squares: Floats) -> Floats:
    """A chi-squared statistic for each pair, as a standard normal one (Wilson and Hilferty)."""
    for axis in (-1, -2) * 2:
        spreads = squares.sum(axis, keepdims=True).clip(1e-300)
        sums = sums - squares / spreads * sums.sum(axis, keepdims=True)
    filled = squares > 0
    freedom = filled.sum((-1, -2)) - filled.any(-1).sum(-1) - filled.any(-2).sum(-1) + 1
    freedom = freedom.clip(1).sum(-1)
    statistic = (sums**2 / squares.clip(1e-300)).sum((1, 2, 3))
    return (np.cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
