"""Joining a column's levels into few steps, at the least cost in squared points."""

import numpy as np

from stumpwise.array_types import Floats, Positions
from stumpwise.model.scorecard.terms import Steps
from stumpwise.training.scorecard.levels import MOST_LEVELS, count_figures


def joined_levels(
    levels: Steps, points: Floats, shares: Floats, most: int, toll: float
) -> Positions:
    """Each level's step, given its `points` [levels, any] and its share of the rows.

    A further step must be worth `toll`, and more if its cut is not round. Missing numbers get a
    step of their own, or if there are none, the most neutral of the well-filled ones.
    """
    points = points - np.einsum("l,ld->d", shares, points)
    has_gaps = bool(shares[-1] > 0)
    order = np.flatnonzero(shares[: None if levels.cuts is None else -1])
    if not len(order):
        return np.zeros(len(shares), np.intp)
    if levels.cuts is None:
        order = order[np.argsort(_main_direction(points[order], shares[order]), kind="stable")]
        tolls = np.full(len(order) - 1, toll)
    else:
        figures = count_figures(levels.cuts[order[:-1]])
        tolls = toll * 2 ** (figures - np.min(figures, initial=2)).clip(max=3) / 2
        most -= has_gaps
    runs = _best_runs(points[order], shares[order], tolls, most)
    steps = np.zeros(len(shares), np.intp)
    steps[order] = runs
    if levels.cuts is not None:
        steps = np.maximum.accumulate(steps)
        steps[-1] += has_gaps
    if not has_gaps:
        sizes = np.bincount(runs, shares[order] * (points[order] ** 2).sum(axis=1))
        held = np.bincount(runs, shares[order])
        steps[-1] = np.argmin(np.where(held >= held.mean() / 2, sizes / held, np.inf))
    return steps


def _main_direction(points: Floats, shares: Floats) -> Floats:
    """Near each row's place along the first principal component."""
    places = points[:, np.argmax(np.einsum("l,ld->d", shares, points**2))]
    for _ in range(4 if points.shape[1] > 1 else 0):
        places = np.einsum("ld,d->l", points, np.einsum("l,ld->d", places * shares, points))
        places = places / (np.abs(places).max() or 1.0)
    return places


def _best_runs(points: Floats, shares: Floats, tolls: Floats, most: int) -> Positions:
    """Fisher's (1958) dynamic programme for at most `most` runs of neighbours."""
    ends = np.linspace(0, len(shares), min(len(shares), MOST_LEVELS + 1) + 1).round().astype(int)
    weights = np.append(0, shares.cumsum())[ends]
    sums = np.vstack([np.zeros(points.shape[1]), (points * shares[:, None]).cumsum(axis=0)])[ends]
    products = sums @ sums.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    spans = weights[:, None] - weights  # [end, start]
    worth = np.where(spans > 1e-12, squares / spans.clip(1e-12), -np.inf)
    worth[:, 1:-1] -= tolls[ends[1:-1] - 1]
    best, starts, every = worth[:, 0].copy(), [np.zeros(len(ends), np.intp)], np.arange(len(ends))
    for _ in range(most - 1):
        longer = worth + best
        start = longer.argmax(axis=1)
        gains = longer[every, start] > best
        if not gains[-1]:
            break
        starts.append(np.where(gains, start, every))
        best = np.maximum(longer[every, start], best)
    opens, end = np.zeros(len(shares) + 1, np.intp), len(ends) - 1
    for start in starts[:0:-1]:
        end = start[end]
        opens[ends[end]] = end > 0
    return opens[:-1].cumsum()
