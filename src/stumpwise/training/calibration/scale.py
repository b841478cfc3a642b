"""The one scale that turns some rows' votes into the likeliest probabilities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats

# Rows with no mistake among them would ask for certainty. This share of one more row, with a
# typical vote and any label, keeps the scale finite.
DOUBT = 0.5
_LEAST_LOG_ODDS = 1e-6  # for votes that say nothing; above 0, so that the winner stays ahead
_TOLERANCE = 0.02  # Newton's last step, which is still taken, leaves about its square
_MAX_STEPS = 60


class Votes(NamedTuple):
    """Raw votes on labelled rows."""

    votes: Floats  # [rows] for two classes, else [rows, classes]
    targets: NDArray[Any]  # each row's class, as an index
    weights: Floats

    @staticmethod
    def join(parts: Sequence["Votes"]) -> "Votes":
        return Votes(*map(np.concatenate, zip(*parts, strict=True)))


def best_scale(rows: Votes, n_rows: float | None = None, guess: float | None = None) -> float:
    """The scale of least weighted log loss: positive and finite, whatever the votes.

    `n_rows` is how many independent rows these are, if not all of them.
    """
    (lags, own_lags), shares = _lags(rows), rows.weights / rows.weights.sum()
    # At the best scale, the lag that the probabilities expect of the true class is the one it has.
    at_chance = _dot(lags.sum(axis=0), shares) / max(len(lags), 2)
    if not at_chance > 0:
        return 1.0
    doubt = DOUBT / ((n_rows or len(shares)) + DOUBT)
    wanted = (1 - doubt) * _dot(own_lags, shares) / at_chance + doubt
    if wanted >= 1 - _LEAST_LOG_ODDS:
        return _LEAST_LOG_ODDS / at_chance
    lags /= at_chance

    scale, low, high = min(guess * at_chance, 100.0) if guess else 1.0, 0.0, np.inf
    for _ in range(_MAX_STEPS):
        expected, variance = _lag_moments(lags, scale, shares)
        low, high = (scale, high) if expected > wanted else (low, scale)
        step = np.log(expected / wanted) * expected / variance if variance > 0 else np.inf
        if abs(step) < _TOLERANCE * scale and 0.5 < expected / wanted < 2:
            return float(scale + step) / at_chance
        scale = scale + step if low < scale + step < high else min((low + high) / 2, 4 * scale)
    return float(scale) / at_chance


def log_loss(rows: Votes, scale: float) -> float:
    lags, own_lags = _lags(rows)
    losses = scale * own_lags + np.log(_odds(lags, scale)[1])
    return _dot(losses, rows.weights) / rows.weights.sum()


def _lags(rows: Votes) -> tuple[Floats, Floats]:
    """How far each class is behind the winner, as [class, row], and how far the true class is.

    Of two classes, only the loser is listed.
    """
    votes, targets, _ = rows
    if votes.ndim == 1:
        lags = np.abs(votes)
        return lags[None], lags * ((votes > 0) != targets)
    lags = np.ascontiguousarray(votes.T)
    lags = lags.max(axis=0) - lags
    return lags, lags[targets, np.arange(len(targets))]


def _odds(lags: Floats, scale: float) -> tuple[Floats, Floats]:
    """Each class's odds against the winner, and their sum over all the classes."""
    odds = np.exp(np.maximum(lags * -scale, -300))
    return odds, odds[0] + 1 if len(lags) == 1 else odds.sum(axis=0)


def _lag_moments(lags: Floats, scale: float, shares: Floats) -> tuple[float, float]:
    """The mean and the variance of a row's lag under its probabilities, averaged over the rows."""
    odds, totals = _odds(lags, scale)
    odds *= lags
    means = odds.sum(axis=0) / totals
    variances = np.einsum("ki,ki->i", odds, lags) / totals - means * means
    return _dot(means, shares), _dot(variances, shares)


def _dot(left: Floats, right: Floats) -> float:
    """Not through BLAS, whose sums depend on the number of threads."""
    return float(np.einsum("i,i", left, right))
