"""The slope and offsets that turn some rows' votes into the likeliest probabilities."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.kernels.calibrating import newton

# Rows with no mistake among them would ask for certainty. This share of one more row, with a
# typical vote and any label, keeps the slope finite.
DOUBT = 0.5
_LEAST_LOG_ODDS = 1e-6  # for votes that say nothing; above 0, so that the winner stays ahead
_MAX_STEPS = 60
_SETTLED = 1e-3  # of the loss: the gain of Newton's last step, which leaves about its square
_ROUNDING = 1e-12


class Votes(NamedTuple):
    """Raw votes on labelled rows."""

    votes: Floats  # [rows] for two classes, else [rows, classes]
    targets: NDArray[Any]  # each row's class, as an index
    weights: Floats

    def divided(self, size: float) -> "Votes":
        return self._replace(votes=self.votes / size)

    @staticmethod
    def join(parts: Sequence["Votes"]) -> "Votes":
        return Votes(*map(np.concatenate, zip(*parts, strict=True)))


class Scaling(NamedTuple):
    """Probabilities are the softmax of `slope * votes + offsets`; for two classes, the sigmoid."""

    slope: float
    offsets: Floats  # one for two classes, else one for each
    loss: float  # the weighted mean log loss of the rows that it was fitted on


def fit_scaling(rows: Votes, guess: Scaling | None = None, n_rows: float | None = None) -> Scaling:
    """The slope and offsets of least weighted log loss: finite, and the slope above 0.

    `n_rows` is how many independent rows these are, if not all of them.
    """
    problem = _Regression(rows, n_rows)
    if not problem.informative:
        return problem.solve(_LEAST_LOG_ODDS / problem.unit, None, free_slope=False)
    if guess is None:
        return problem.solve(0.0, None, free_slope=True)
    return problem.solve(guess.slope, guess.offsets, free_slope=True)


def fit_offsets(rows: Votes, slope: float, n_rows: float | None = None) -> Scaling:
    """The offsets under which, at this slope, each class is as likely as it is common."""
    return _Regression(rows, n_rows).solve(slope, np.zeros(1), free_slope=False)


class _Regression:
    """Logistic regression on standardised votes, which are held as [class, row].

    A point is the slope, then each class's score at the mean vote.
    """

    def __init__(self, rows: Votes, n_rows: float | None) -> None:
        self.binary = rows.votes.ndim == 1
        shares = rows.weights / rows.weights.sum()
        largest = float(np.abs(rows.votes).max()) or 1.0
        given = np.outer([-0.5, 0.5], rows.votes) if self.binary else rows.votes.T
        # The last row is the mean vote, where each class has half a row of its own (Jeffreys).
        votes = np.zeros((len(given), len(shares) + 1))
        real = np.divide(given, largest, out=votes[:, :-1])
        real -= real.mean(axis=0)
        means = _sums(real, shares)
        real -= means[:, None]
        spread = math.sqrt(_sums(real * real, shares).sum() * 2 / (len(votes) - 1 or 1))
        spread = spread if spread > _ROUNDING else math.inf
        real /= spread
        self.votes, self.means = votes, means * largest
        self.unit = largest * (spread if spread < math.inf else 1.0)

        self.seen = np.append(
            _dot(real[rows.targets, np.arange(len(shares))], shares),
            np.bincount(rows.targets, shares, len(votes)),
        )
        # A sample stands for all `n_rows` only if it has at least as many rows as classes.
        doubt = DOUBT / (n_rows if n_rows and len(shares) >= len(votes) else len(shares))
        self.shares = shares
        self.weights = np.append(shares * (1 + doubt), doubt * len(votes))
        self.wanted = np.append(self.seen[0], self.seen[1:] + doubt * (1 + 1 / len(votes)))
        self.informative = self.seen[0] > _LEAST_LOG_ODDS

    def solve(self, slope: float, offsets: Floats | None, free_slope: bool) -> Scaling:
        """Newton's method, from the guess unless the base rates alone do better."""
        rates = np.log(self.wanted[1:] / self.wanted[1:].sum())
        start, at = np.append(0.0 if free_slope else slope * self.unit, rates), None
        if offsets is not None:
            scores = slope * self.means + (offsets * [-0.5, 0.5] if self.binary else offsets)
            at = self._evaluate(np.append(slope * self.unit, scores))
        if at is None or at.objective > -_dot(rates, self.wanted[1:]):
            at = self._evaluate(start)
        for _ in range(_MAX_STEPS):
            step, gain = self._newton_step(at.chances, free_slope)
            for _ in range(_MAX_STEPS):
                tried = self._evaluate(at.point + step)
                if tried.objective <= at.objective + _ROUNDING:
                    at = tried
                    break
                step /= 4
            if gain < _SETTLED * at.objective:
                break
        slope = max(float(at.point[0]), _LEAST_LOG_ODDS) / self.unit if free_slope else slope
        offsets = at.point[1:] - slope * self.means
        loss = _dot(at.log_totals[:-1], self.shares) - _dot(at.point, self.seen)
        return Scaling(slope, np.diff(offsets) if self.binary else offsets - offsets.mean(), loss)

    def _evaluate(self, point: Floats) -> "_Evaluation":
        odds = point[0] * self.votes
        odds += point[1:, None]
        tops = odds.max(axis=0)
        odds -= tops
        totals = np.exp(np.maximum(odds, -300, out=odds), out=odds).sum(axis=0)
        odds /= totals
        log_totals = np.log(totals) + tops
        objective = _dot(log_totals, self.weights) - _dot(point, self.wanted)
        return _Evaluation(point, objective, odds, log_totals)

    def _newton_step(self, chances: Floats, free_slope: bool) -> tuple[Floats, float]:
        work, means = np.empty((newton.N_VECTORS, len(self.wanted))), np.empty(len(self.weights))
        problem = self.votes, chances, self.weights, self.wanted, _ROUNDING * self.weights[-1]
        return work[newton.STEP], newton.newton_step(*problem, free_slope, work, means)


class _Evaluation(NamedTuple):
    point: Floats
    objective: float  # the log loss, with the rows of doubt
    chances: Floats
    log_totals: Floats


def _sums(table: Floats, weights: Floats) -> Floats:
    return np.einsum("ki,i->k", table, weights)


def _dot(left: Floats, right: Floats) -> float:
    """Not through BLAS, whose sums depend on the number of threads."""
    return float(np.einsum("i,i", left, right))
