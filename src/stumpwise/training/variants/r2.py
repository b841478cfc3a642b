"""AdaBoost.R2 (Drucker, 1997)."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.task import Task
from stumpwise.kernels.growing.arrays import NONE
from stumpwise.kernels.growing.resampling import (
    count_draws,
    draw_counts,
    draw_rows,
    prepare_draws,
    write_targets,
)
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.model.ending import Cause
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.model.outputs import Median
from stumpwise.threads import row_blocks
from stumpwise.training.rows import HeldRows, Leaves, Rows, Statistics
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import LEAST_ERROR, NO_EDGE, Round, Variant

_ROWS_FOR_THE_MIDDLE = 4096
_FEW_DRAWS = 10_000
_ROWS_AT_ONCE = 2**15  # keeps temporary arrays small


class Losses:
    """R2's weighting. A shard with no rows has none."""

    def __init__(self, held: HeldRows) -> None:
        self.held, self.targets, n_rows = held, held.data.targets, len(held.order)
        self.weights = held.data.weights.copy()
        self.picks = np.empty(0, np.uint32)  # the latest draw, in order
        self._losses = np.empty(n_rows)  # and, between rounds, scratch space for the draw

    def describe(self) -> tuple[int, float, float, float]:
        """The number of rows, their weight, and the least and greatest target."""
        targets = self.targets
        return len(targets), self.weights.sum(), targets.min(), targets.max()

    def every_nth(self, step: int, first_rows: Integers) -> Floats:
        """Every `step`th target, counting through all shards, which begin at `first_rows`."""
        return self.targets[-first_rows[self.held.index] % step :: step]

    def standardise(self, centre: float, scale: float) -> None:
        self._units = centre, scale

    def draw(
        self, mean_weight: float, counts: Integers, seed: Any, resample: bool, share: float
    ) -> None:
        """`counts` has each shard's draws. `seed` is a number, or the user's own generator."""
        held, n_draws, generator = self.held, counts[self.held.index], seed
        if not isinstance(seed, np.random.RandomState):
            generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[held.index]))
        self.weights /= mean_weight
        seen = self.weights
        if resample:
            seen = self._resample(generator, n_draws)
        elif share < 1:
            seen = self.weights * (generator.random(len(seen)) < share)
        write_targets(held.board, self.targets, self._units, seen, held.statistics, held.drawn)

    def draw_apart(self, mean_weight: float, seed: int, share: float) -> None:
        """Resample by the Poisson bootstrap."""
        held, counts = self.held, self._losses
        self.weights /= mean_weight
        np.exp(np.multiply(self.weights, -share, out=counts), out=counts)
        draw_counts(held.board, self.weights, share, seed, held.index, counts)
        write_targets(held.board, self.targets, self._units, counts, held.statistics, held.drawn)

    def _resample(self, generator: Any, n_draws: int) -> Floats:
        """How often each row is drawn."""
        scratch, guide = self._losses, np.empty(len(self.weights) + 1, np.uint32)
        if len(self.picks) != n_draws:
            self.picks = np.empty(n_draws, np.uint32)
        prepare_draws(self.weights, scratch, guide)
        for draws in row_blocks(n_draws, _ROWS_AT_ONCE):
            picks = self.picks[draws]
            draw_rows(self.held.board, scratch, guide, generator.random(len(picks)), picks)
        count_draws(self.picks, scratch)
        return scratch

    def miss(self, leaves: Integers, values: Floats) -> float:
        """Note by how much the latest tree misses each target. Give the largest miss."""
        leaf_of_rows = self.held.leaf_of_rows(leaves)
        for rows in row_blocks(len(leaf_of_rows), _ROWS_AT_ONCE):
            self._losses[rows] = values.take(leaf_of_rows[rows])
        return self._miss(self._losses)

    def replay(self, model: Model, round_index: int) -> float:
        """As `miss`, for each of the model's rounds in turn."""
        if round_index == 0:
            self._earlier = _round_predictions(model, self.held.data.matrix)
        return self._miss(next(self._earlier))

    def _miss(self, predictions: Floats) -> float:
        np.subtract(predictions, self.targets, out=self._losses)
        return float(np.abs(self._losses, out=self._losses).max())

    def lose(self, loss: Callable[[Floats], object], largest: float) -> tuple[float, float]:
        """Turn the misses into losses in [0, 1]. Give their weighted sum, and the weights'."""
        losses = self._losses
        losses /= largest
        loss(losses)
        return float(np.einsum("i,i", losses, self.weights)), float(self.weights.sum())

    def reweight(self, round_weight: float, top_loss: float) -> float:
        """beta ** (1 - loss), but for a constant that keeps the worst row's weight as it is."""
        factors = self._losses
        factors -= top_loss
        factors *= round_weight
        self.weights *= np.exp(factors, out=factors)
        return float(np.maximum(self.weights, LIGHTEST, out=self.weights).sum())

    def row_weights(self) -> Floats:
        return self.weights


def _round_predictions(model: Model, matrix: Any) -> Iterator[Floats]:
    if not isinstance(model.forest, Forest):
        return (values[:, 0] for values in model.forest.round_values(matrix))
    trees = map(model.forest.tree, range(model.n_rounds))
    return (tree.value[tree.leaves(matrix, model.schema.categorical)[:, 0], 0] for tree in trees)


def _respread(pooled: Floats, free: Floats, weights: Floats) -> Floats:
    """Give back the spread that pooling took, as a median of flattened trees is flat too."""
    low, high = free.min(), free.max()
    unit = high / 2 - low / 2 or 1.0
    new, old = (pooled / 2 - low / 2) / unit, (free / 2 - low / 2) / unit
    mean = weights.dot(old) / max(weights.sum(), LIGHTEST)
    lost = weights.dot((new - old) ** 2) / max(weights.dot((old - mean) ** 2), LIGHTEST)
    return (pooled + 2 * min(lost, 1.0) * (new - mean) * unit).clip(low, high)


class R2(Variant):
    """With the linear loss."""

    task, title, codes_by_column = Task.REGRESSION, "AdaBoost.R2", False
    exact_up_to_rows = 10_000  # where users compare with scikit-learn
    remedy = (
        'loss="least_squares"; for counts, loss="poisson"; or, if there are outliers, '
        'loss="huber" or loss="robust"'
    )
    output = Median()
    top_loss = 1.0  # that of the largest miss

    @staticmethod
    def loss(misses: Floats) -> None:
        """Turn misses, as shares of the largest, into losses, in place."""

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        # In a resample, a row's weight is the number of times that it was drawn.
        count = 1 if settings.resample else 2 if settings.tree.min_samples_leaf > 1 else NONE
        sampled = settings.resample or settings.subsample < 1
        self.statistics = Statistics.least_squares(1, count, sampled, settings.max_bins is None)
        self._totals: Sequence[float] = ()  # each shard's weight

    @property
    def gradient_unit(self) -> float:
        return self._scale

    def weighting(self, held: HeldRows) -> Losses:
        return Losses(held)

    def start(
        self, rows: Rows[Losses], model: Model | None, generator: np.random.RandomState
    ) -> None:
        """Trees see targets near 0 and at most 1 or so, whatever the offset and the units."""
        counts, self._totals, lows, highs = zip(*rows.ask(Losses.describe), strict=True)
        self._n_rows = sum(counts)
        step, first_rows = self._n_rows // _ROWS_FOR_THE_MIDDLE + 1, np.cumsum([0, *counts])
        sample = np.concatenate(rows.ask(Losses.every_nth, step, first_rows))
        self._centre = float(np.partition(sample, len(sample) // 2)[len(sample) // 2])
        low, high = self._target_range(rows, min(lows), max(highs))
        self._scale = math.ldexp(0.5, math.frexp(high / 2 - low / 2)[1])
        self._rounding = 1e-13 * (high / 2 - low / 2) + 4 * math.ulp(max(-low, high))
        # Local rows are drawn from the user's generator, as scikit-learn does, unless they are many
        # and binned: the model is then not scikit-learn's anyway, and there is a quicker draw.
        resample, binned = self.settings.resample, self.settings.max_bins is not None
        self._n_draws = max(1, round(self.settings.subsample * self._n_rows))
        self._draws_apart = resample and binned and self._n_draws > _FEW_DRAWS
        self._uses_generator = resample and rows.in_process and not self._draws_apart
        rows.tell(Losses.standardise, self._centre, self._scale)
        if model is None:
            return
        for index, weight in enumerate(model.history.weights):
            self._average_loss(rows, max(rows.ask(Losses.replay, model, index)))
            self._reweight(rows, weight)

    def skip(self, generator: np.random.RandomState) -> None:
        if self._uses_generator:
            generator.random(self._n_draws)

    def prepare(self, rows: Rows[Losses], seed: int, generator: np.random.RandomState) -> None:
        settings, total = self.settings, sum(self._totals)
        mean_weight = total / self._n_rows
        if self._draws_apart:
            rows.tell(Losses.draw_apart, mean_weight, seed, settings.subsample)
            return
        counts, source = np.array([self._n_draws]), generator if self._uses_generator else seed
        if len(self._totals) > 1:
            shares = np.array(self._totals) / total
            counts = np.random.default_rng(seed).multinomial(self._n_draws, shares)
        rows.tell(Losses.draw, mean_weight, counts, source, settings.resample, settings.subsample)

    def weigh(self, rows: Rows[Losses], leaves: Leaves) -> Round:
        values = leaves.predictions
        if values is None:
            values = self._leaf_values(rows, leaves)
        if leaves.monotone:
            weights = leaves.sums[:, 0, 1]
            values = _respread(leaves.monotone(values, weights), values, weights)
        loss = self._average_loss(rows, max(rows.ask(Losses.miss, leaves.nodes, values)))
        if loss >= 0.5 - NO_EDGE:
            return Round(values[:, None], 0.0, loss, False, Cause.HIGH_LOSS)
        beta = max(loss, LEAST_ERROR) / (1 - loss)
        return Round(
            values[:, None], self.settings.learning_rate * -math.log(beta), loss, loss == 0
        )

    def reweight(self, rows: Rows[Losses], leaves: Leaves, outcome: Round) -> None:
        self._reweight(rows, outcome.weight)

    def _target_range(self, rows: Rows, low: float, high: float) -> tuple[float, float]:
        """The extremes of the targets that the first tree sees."""
        return low, high

    def _leaf_values(self, rows: Rows, leaves: Leaves) -> Floats:
        weights = np.maximum(leaves.sums[:, 0, 1] + self.smoothing(0.0), LIGHTEST)
        means = leaves.sums[:, 0, 0] / weights
        return self._centre + self._scale * means

    def _reweight(self, rows: Rows, round_weight: float) -> None:
        self._totals = rows.ask(Losses.reweight, round_weight, self.top_loss)

    def _average_loss(self, rows: Rows[Losses], largest_miss: float) -> float:
        if largest_miss <= self._rounding:
            return 0.0
        lost, weights = zip(*rows.ask(Losses.lose, self.loss, largest_miss), strict=True)
        return sum(lost) / sum(weights)


class SquareR2(R2):
    @staticmethod
    def loss(misses: Floats) -> None:
        misses *= misses


class ExponentialR2(R2):
    top_loss = 1 - math.exp(-1)

    @staticmethod
    def loss(misses: Floats) -> None:
        np.subtract(1, np.exp(-misses), out=misses)
