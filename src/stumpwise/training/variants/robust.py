"""AdaBoost.R2 with a loss that outliers in the target cannot capture.

Each row has a consensus: the median target at first, then a running mean of the trees'
predictions for it. A row whose target is further from that than the *fence* is a stray.

- Trees see a stray's target pulled in to the fence, so its size cannot choose a split.
- No row's weight grows beyond a few times its start, and a stray's not beyond its start.
- Strays may be a real pattern. So they weigh more in the first rounds, and a leaf in which they
  are too many for chance goes all the way to them.

In all else this is R2 with the linear loss.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.training.rows import HeldRows, Leaves, Rows
from stumpwise.training.variants.r2 import R2, Losses

_FENCE = 2.0  # times the spread: for Gaussian noise, 2.3 standard deviations
_SPREAD_QUANTILE = 0.75  # of the distances from the consensus, leaving out any that are 0
_LEAST_FENCE = 0.2  # of the first, or deep trees would shrink it to nothing
_MOST_GROWTH = 6.0
_PROBING_ROUNDS = 10
_PROBING_SHARE = 0.2  # of the weight, which the strays may reach in those rounds
_SURPRISE = 20.0  # the log of the odds against a leaf's strays having met by chance
_DROPPED_BITS = 48  # of a float64, which leaves 16 steps to each power of two


class FencedLosses(Losses):
    """Here `targets` are those pulled in to the fence."""

    def begin(self, centre: float) -> None:
        self._given, self._consensus = self.targets, np.full(len(self.targets), centre)

    def distances(self, unit: float) -> tuple[Integers, NDArray[Any]]:
        """A histogram of the rows' distances from the consensus, which shards can add up."""
        steps = (np.abs(self._given - self._consensus) / unit).view(np.int64) >> _DROPPED_BITS
        weights = np.bincount(steps, self.held.data.weights)
        used = np.flatnonzero(weights[1:]) + 1
        return used, weights[used]

    def pull_in(self, fence: float) -> int:
        """Give the number of strays."""
        self.targets = np.clip(self._given, self._consensus - fence, self._consensus + fence)
        self._fence, self._strays = fence, np.flatnonzero(self.targets != self._given)
        return len(self._strays)

    def tally(self, leaves: Integers) -> NDArray[Any]:
        """By leaf: its rows; its strays below, and above; and their sums of log excess."""
        strays, n_leaves, leaf_of_rows = self._strays, len(leaves), self.held.leaf_of_rows(leaves)
        excess = self._given[strays] - self.targets[strays]
        cells = leaf_of_rows[strays] + n_leaves * (excess > 0)
        tallies = [np.bincount(cells, t, 2 * n_leaves) for t in (None, np.log(np.abs(excess)))]
        return np.concatenate([np.bincount(leaf_of_rows, None, n_leaves), *tallies]).reshape(5, -1)

    def _miss(self, predictions: Floats) -> float:
        self._predictions, strays = predictions.copy(), self._strays
        super()._miss(predictions)
        outright = np.abs(self._predictions[strays] - self._given[strays])
        self._losses[strays] = np.minimum(self._losses[strays], outright)
        return float(self._losses.max())

    def agree(self, rate: float) -> None:
        """Move the consensus towards the latest tree, but never far past a row's own target."""
        reach = np.maximum(np.abs(self._given - self._consensus), self._fence)
        self._consensus += rate * np.clip(self._predictions - self._consensus, -reach, reach)

    def cap(self, growth: float, stray_growth: float) -> float:
        """Hold the weights to these multiples of the starting ones. Give their sum."""
        limits = self.held.data.weights * growth
        limits[self._strays] *= stray_growth / growth
        return float(np.minimum(self.weights, limits, out=self.weights).sum())


class RobustR2(R2):
    remedy = 'loss="huber" or, for counts, loss="poisson"'

    def weighting(self, held: HeldRows) -> FencedLosses:
        return FencedLosses(held)

    def _target_range(
        self, rows: Rows[FencedLosses], low: float, high: float
    ) -> tuple[float, float]:
        self._unit, self._first_total = high / 2 - low / 2 or 1.0, sum(self._totals)
        rows.tell(FencedLosses.begin, self._centre)
        self._n_rounds, self._first_fence = 0, _FENCE * self._spread(rows)
        rows.tell(FencedLosses.pull_in, self._first_fence)
        reach = self._first_fence
        return max(low, self._centre - reach), min(high, self._centre + reach)

    def _leaf_values(self, rows: Rows[FencedLosses], leaves: Leaves) -> Floats:
        """A leaf that goes to its strays moves by their geometric mean excess over the fence."""
        tallies = np.sum(rows.ask(FencedLosses.tally, leaves.nodes), axis=0)
        sizes, strays, logs = tallies[0], tallies[1:3], tallies[3:]
        surprise = strays * np.log(self._n_rows / max(strays.sum(), 1)) - (sizes - strays)
        goes = (strays > sizes / 2) & (surprise > _SURPRISE)
        down, up = goes * np.exp(logs / np.maximum(strays, 1))
        return super()._leaf_values(rows, leaves) + up - down

    def _reweight(self, rows: Rows[FencedLosses], round_weight: float) -> None:
        super()._reweight(rows, round_weight)
        self._n_rounds += 1
        rows.tell(FencedLosses.agree, 2 / (self._n_rounds + 1))
        fence = max(_FENCE * self._spread(rows), _LEAST_FENCE * self._first_fence)
        n_strays = sum(rows.ask(FencedLosses.pull_in, fence))

        stray_growth, level = 1.0, sum(self._totals) / self._first_total
        if self._n_rounds < _PROBING_ROUNDS and n_strays:
            stray_growth = min(max(_PROBING_SHARE * self._n_rows / n_strays, 1), _MOST_GROWTH)
        self._totals = rows.ask(FencedLosses.cap, level * _MOST_GROWTH, level * stray_growth)

    def _spread(self, rows: Rows[FencedLosses]) -> float:
        parts = rows.ask(FencedLosses.distances, self._unit)
        steps, weights = map(np.concatenate, zip(*parts, strict=True))
        if not len(steps):
            return 0.0
        order = np.argsort(steps, kind="stable")
        totals = np.cumsum(weights[order])
        step = steps[order[totals.searchsorted(_SPREAD_QUANTILE * totals[-1] * (1 - 1e-9))]]
        return self._unit * float((step << _DROPPED_BITS).view(np.float64))
