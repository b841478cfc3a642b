"""The additive losses whose leaves hold quantiles of the residuals (Friedman, 2001)."""

from typing import Any, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.growing.quantiles import group_quantiles
from stumpwise.model.model import Model
from stumpwise.training.rows import HeldRows, Leaves, Rows
from stumpwise.training.settings import Settings
from stumpwise.training.variants.additive import Additive, Residuals, power_of_two

_ROUNDING = 1e-12  # of the first residuals' median size: a smaller one counts as 0
_MOST_SENT = 2**14  # values, from each of several shards
# The share of the residuals whose loss is squared. For Gaussian noise that is Huber's own 1.345
# standard deviations, which keep 95% of the mean's efficiency.
_HUBER_LEVEL = 0.82
_SMALL_LEAF = 0.01  # of the weight. A leaf that is k times as heavy may move k times as far


def pinball_losses(predictions: Floats | float, targets: Floats, level: float) -> Floats:
    misses = targets - predictions
    return misses * (level - (misses < 0))


def predicted_quantile(model: Model) -> float | None:
    """The level, if the model was fitted to one. Misses are then no measure of it."""
    given = model.parameters
    return given.get("quantile") if str(given.get("loss")).lower() == "quantile" else None


class Grouped(NamedTuple):
    """Weighted values, in groups."""

    values: Floats
    weights: Floats
    groups: RowNumbers
    n_groups: int

    def quantiles(self, level: float) -> Floats:
        """[2, group]: the least and the greatest; NaN for a group of no weight."""
        found, scratch = np.full((2, self.n_groups), np.nan), np.empty((2, len(self.values)))
        group_quantiles(*self[:3], level, np.zeros(self.n_groups, np.int64), scratch, found)
        return found

    def summary(self, lows: Floats, highs: Floats) -> tuple[Floats, Floats, RowNumbers]:
        """Fewer values, with the same quantiles between each group's low and high.

        The rest are merged into those two. Only if many are left are neighbours merged as well.
        """
        values, weights, groups, n_groups = self
        below = values <= lows[groups]
        above = (values >= highs[groups]) & ~below
        inside = np.flatnonzero(~below & ~above & (weights > 0))
        inside = inside[np.lexsort((values[inside], groups[inside]))]
        is_first = np.diff(groups[inside], prepend=-1) > 0
        is_first[:: len(inside) // _MOST_SENT + 1] = True
        firsts = np.flatnonzero(is_first)
        middles = inside[(firsts + np.append(firsts[1:], len(inside))[: len(firsts)]) // 2]
        outside = [np.bincount(groups, weights * side, n_groups) for side in (below, above)]
        every = np.arange(n_groups, dtype=np.uint32)
        return (
            np.concatenate([lows, highs, values[middles]]),
            np.concatenate([*outside, np.add.reduceat(weights[inside], firsts)]),
            np.concatenate([every, every, groups[middles]]),
        )


class RankedResiduals(Residuals):
    """Each `group_` method says what the next questions are about."""

    def group_all(self) -> None:
        self._as_one_group(self.residuals, np.array(self.weights))

    def group_sizes(self, rounding: float) -> None:
        """Rows that are fitted already say nothing of the size of a miss."""
        sizes = np.abs(self.residuals)
        self._as_one_group(sizes, self.weights * (sizes > rounding))

    def group_by_leaf(self, leaves: Integers) -> None:
        """The rows that the tree saw."""
        weights, groups = self.held.statistics[:, 1].copy(), self.held.leaf_of_rows(leaves)
        self._grouped = Grouped(self.residuals, weights, groups, len(leaves))

    def quantiles(self, level: float) -> Floats:
        return self._grouped.quantiles(level)

    def summary(self, lows: Floats, highs: Floats) -> tuple[Floats, Floats, RowNumbers]:
        return self._grouped.summary(lows, highs)

    def clipped_sums(self, centres: Floats, reach: float) -> Floats:
        values, weights, groups, n_groups = self._grouped
        pulls = weights * (values - centres[groups]).clip(-reach, reach)
        return np.bincount(groups, pulls, n_groups).astype(np.float64)

    def _as_one_group(self, values: Floats, weights: Floats) -> None:
        self._grouped = Grouped(values, weights, np.zeros(len(values), np.uint32), 1)


def _quantiles(rows: Rows[RankedResiduals], level: float, *grouping: Any) -> Floats:
    """Each group's, over all the shards: it lies between the least and greatest of theirs."""
    rows.tell(*grouping)
    found, *others = rows.ask(RankedResiduals.quantiles, level)
    if others:
        every = np.concatenate([found, *others])
        parts = rows.ask(RankedResiduals.summary, np.fmin.reduce(every), np.fmax.reduce(every))
        values, weights, groups = map(np.concatenate, zip(*parts, strict=True))
        found = Grouped(values, weights, groups, found.shape[1]).quantiles(level)
    middles = (found[0] + found[1]) / 2
    return np.where(np.isnan(middles), 0.0, middles)


class Ranked(Additive):
    """An outlier's size changes nothing here, so it does not set the unit either."""

    level = 0.5

    def weighting(self, held: HeldRows) -> RankedResiduals:
        return RankedResiduals(held)

    def best_constant(self, rows: Rows[RankedResiduals]) -> float:
        return _quantiles(rows, self.level, RankedResiduals.group_all)[0]

    def begin(self, rows: Rows[RankedResiduals], constant: float, model: Model | None) -> None:
        super().begin(rows, constant, None)
        usual_size = _quantiles(rows, 0.5, RankedResiduals.group_sizes, 0.0)[0]
        self.unit *= power_of_two(usual_size or 1.0)
        super().begin(rows, constant, model)

    def leaf_values(
        self, rows: Rows[RankedResiduals], leaves: Leaves, newton_steps: Floats
    ) -> Floats:
        weights = leaves.sums[:, 0, 1]
        return self.best_steps(rows, leaves) * (weights / (weights + self.l2))

    def best_steps(self, rows: Rows[RankedResiduals], leaves: Leaves) -> Floats:
        return _quantiles(rows, self.level, RankedResiduals.group_by_leaf, leaves.nodes)


class Quantile(Ranked):
    title, reads_quantile = "quantile boosting", True

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        self.level = float(settings.quantile)
        self.shape = (self.level - 1, self.level, _ROUNDING)

    def row_losses(self, predictions: Floats, targets: Floats) -> Floats:
        return pinball_losses(predictions, targets, self.level)


class Huber(Ranked):
    """The loss is squared for all but the largest residuals, and absolute for those."""

    title = "Huber boosting"

    def prepare(
        self, rows: Rows[RankedResiduals], seed: int, generator: np.random.RandomState
    ) -> None:
        self.settle(rows)
        reach = _quantiles(rows, _HUBER_LEVEL, RankedResiduals.group_sizes, _ROUNDING)[0]
        self.shape = (-reach, reach, 0.0)
        super().prepare(rows, seed, generator)

    def best_steps(self, rows: Rows[RankedResiduals], leaves: Leaves) -> Floats:
        """One step from the median towards the least loss.

        A small leaf may hold only outliers, so it moves no further than an ordinary residual.
        """
        medians, weights = super().best_steps(rows, leaves), leaves.sums[:, 0, 1]
        reach = self.shape[1]
        sums = np.sum(rows.ask(RankedResiduals.clipped_sums, medians, reach), axis=0)
        limits = reach * np.maximum(weights / (_SMALL_LEAF * self.n_rows), 1)
        return (medians + sums / np.where(weights > 0, weights, 1)).clip(-limits, limits)
