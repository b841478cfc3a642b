"""Additive regression (Friedman, 2001): AdaBoost's stagewise scheme with a loss for numbers.

    1. Start from the constant with the least loss.                     Additive.start
    2. Fit a least-squares tree to the loss's negative gradient.        Additive.prepare
    3. Give each leaf the value that lowers its rows' loss.             Additive.leaf_values
    4. Add the tree, times the learning rate, and go to 2.              Additive.reweight

Rows hold their numbers in a `unit` of the target's own size, so no offset or scale is too large.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.task import Task
from stumpwise.kernels.growing.arrays import NONE
from stumpwise.kernels.growing.gradients import LARGEST, step_residuals
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.growing.sampling import draw_subsample
from stumpwise.model.model import Model
from stumpwise.model.outputs import Sum
from stumpwise.training.dataset import is_even
from stumpwise.training.rows import HeldRows, Leaves, Rows, Statistics
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import Round, Variant, one_way_weight

_NO_STEP = np.zeros(1)
_NO_LABELS = np.empty(0, np.int16)


def power_of_two(size: float) -> float:
    """One close to `size`. Dividing by it rounds nothing."""
    return math.ldexp(0.5, math.frexp(size)[1])


class Residuals:
    """The additive losses' weighting."""

    def __init__(self, held: HeldRows) -> None:
        self.held, self.weights = held, held.data.weights

    def describe(self) -> tuple[int, float, float, float]:
        """The number of rows, their weight, and the least and greatest target."""
        targets = self.held.data.targets
        return len(targets), self.weights.sum(), targets.min(), targets.max()

    def begin(self, mean_weight: float, unit: float, origin: float, model: Model | None) -> None:
        """The predictions are `origin`, plus any earlier rounds."""
        data = self.held.data
        self._multiples = np.empty(0) if is_even(data.weights) else data.weights / mean_weight
        self.weights = self._multiples if len(self._multiples) else data.weights
        self.residuals = data.targets / unit - origin / unit
        if model is not None:
            self.residuals -= replace(model, intercept=np.zeros(1)).votes(data.matrix) / unit

    def total(self) -> float:
        return float((self.residuals * self.weights).sum())

    def update(
        self, leaves: Integers | None, steps: Floats, shape: Any, share: float, seed: int
    ) -> None:
        """Take the last round's steps, draw a `share` of the rows, and write the statistics."""
        held = self.held
        leaf_of_row = held.leaf_of_rows(leaves)
        drawn = held.drawn if share < 1 else held.drawn[:0]
        if share < 1:
            draw_subsample(seed, held.index, np.array([share]), _NO_LABELS, drawn)
        self.step(steps, shape, leaf_of_row, self._multiples, drawn, held.statistics)
        if leaves is not None:
            held.shift_targets(leaves, steps)

    def step(self, steps: Floats, shape: Any, leaf_of_row: Any, *rest: Any) -> None:
        step_residuals(self.held.board, self.residuals, shape, leaf_of_row, steps, *rest)

    def row_weights(self) -> Floats:
        """How hard each row pulls on the next tree."""
        return np.abs(self.held.statistics[:, 0]) + LIGHTEST


class Additive(Variant):
    """A round's error is the share of the squared gradient that its tree leaves unexplained."""

    task, descends = Task.REGRESSION, True
    output = Sum()
    shape = (-LARGEST, LARGEST, 0.0)  # of the gradient: see `step_residuals`
    hessian_is_weight = True

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        count = 2 if settings.tree.min_samples_leaf > 1 else NONE
        if settings.even_weights and self.hessian_is_weight:
            count = 1  # which halves a histogram that must count rows
        sampled, exact = settings.subsample < 1, settings.max_bins is None
        self.statistics = Statistics.least_squares(1, count, sampled, exact)
        self.l2 = self.smoothing(LIGHTEST)
        self._leaves: Integers | None = None
        self._steps = _NO_STEP

    @property
    def gradient_unit(self) -> float:
        return 1.0 if self.shape[2] else self.unit  # a gradient with a kink is only a sign

    def weighting(self, held: HeldRows) -> Residuals:
        return Residuals(held)

    def start(
        self, rows: Rows[Residuals], model: Model | None, generator: np.random.RandomState
    ) -> None:
        counts, weights, lows, highs = zip(*rows.ask(Residuals.describe), strict=True)
        self.n_rows, self.low, self.high = sum(counts), min(lows), max(highs)
        self.mean_weight = sum(weights) / self.n_rows
        self.unit = power_of_two(self.high / 2 - self.low / 2 or abs(self.high))
        rows.tell(Residuals.begin, self.mean_weight, self.unit, 0.0, None)
        self.begin(rows, min(max(self.unit * self.best_constant(rows), self.low), self.high), model)

    def best_constant(self, rows: Rows) -> float:
        """The number to add to all the residuals' predictions."""
        return sum(rows.ask(Residuals.total)) / self.n_rows

    def begin(self, rows: Rows, constant: float, model: Model | None) -> None:
        self.intercept = np.array([constant]) if model is None else model.intercept
        rows.tell(Residuals.begin, self.mean_weight, self.unit, self.intercept[0], model)

    def prepare(self, rows: Rows, seed: int, generator: np.random.RandomState) -> None:
        self._update(rows, self.settings.subsample, seed)

    def weigh(self, rows: Rows[Residuals], leaves: Leaves) -> Round:
        sums = leaves.sums[:, 0]
        gradients, squares = sums[:, 0], sums[:, -1].sum()
        newton_steps = gradients / (sums[:, 1] + self.l2)
        error = max(1 - float(gradients.dot(newton_steps) / squares), 0.0) if squares else 0.0
        values = self.leaf_values(rows, leaves, newton_steps)
        weight = self.settings.learning_rate
        if leaves.monotone:
            values = leaves.monotone(values, sums[:, 1] + self.l2)
            weight = one_way_weight(weight, 1 - error)
        return Round((values * self.unit)[:, None], weight, error)

    def reweight(self, rows: Rows[Residuals], leaves: Leaves, outcome: Round) -> None:
        """The rows are changed in the next `prepare`, in the pass that writes their statistics."""
        self._leaves, self._steps = leaves.nodes, outcome.values[:, 0] / self.unit * outcome.weight

    def settle(self, rows: Rows[Residuals]) -> None:
        self._update(rows, 1.0, 0)

    @abstractmethod
    def leaf_values(self, rows: Rows, leaves: Leaves, newton_steps: Floats) -> Floats:
        """In the rows' unit."""

    def _update(self, rows: Rows[Residuals], share: float, seed: int) -> None:
        rows.tell(Residuals.update, self._leaves, self._steps, self.shape, share, seed)
        self._leaves, self._steps = None, _NO_STEP


class LeastSquares(Additive):
    title = "least-squares boosting"

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        shifted = settings.subsample == 1 and settings.max_bins is not None
        self.statistics = replace(self.statistics, shifted=shifted)

    def leaf_values(self, rows: Rows, leaves: Leaves, newton_steps: Floats) -> Floats:
        return newton_steps

    def row_losses(self, predictions: Floats, targets: Floats) -> Floats:
        return (predictions - targets) ** 2
