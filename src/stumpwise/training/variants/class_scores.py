"""Variants that keep a number for each row and class, and fit one least-squares tree a round
with a vector in each leaf."""

from abc import abstractmethod
from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE
from stumpwise.kernels.growing.rescoring import MOVE, WRITE, ScoredRows
from stumpwise.kernels.growing.reweighting import BLOCK, LIGHTEST
from stumpwise.model.ending import Cause
from stumpwise.model.model import Model
from stumpwise.threads import cached_property
from stumpwise.training.rows import Leaves, Rows, Statistics
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import (
    ATTEMPTS,
    NO_EDGE,
    Classifier,
    LabelWeighting,
    Round,
    one_way_weight,
)


class ClassScores(LabelWeighting):
    kernel: Any
    scores: Floats  # [row, output]
    multiples: Floats  # of each row's statistics; empty for 1
    _weighted: bool  # whether rows are drawn by their |g|

    @cached_property
    def _rows(self) -> ScoredRows:
        held, n_blocks = self.held, -(-len(self.labels) // BLOCK)
        shares = np.ones(held.data.n_classes)
        arrays = self.scores, self.labels, self.multiples, held.drawn, shares, held.statistics
        return ScoredRows(held.board, held.index, *arrays, np.empty(n_blocks))

    def draw_by(self, shares: Floats, weighted: bool) -> None:
        self._rows.shares[:], self._weighted = shares, weighted

    def move(self, leaves: Integers | None, factors: Floats) -> float:
        """Apply the last round's factors. Give the sum of |g|."""
        return self.kernel(self._rows, self.held.leaf_of_rows(leaves), factors, (MOVE, 0, 0.0))

    def update(self, leaves: Integers | None, factors: Floats, seed: int) -> float:
        """Likewise, and write the statistics of the next tree's rows, over which the sum is."""
        given = self._rows, self.held.leaf_of_rows(leaves), factors
        if not self._weighted:
            return self.kernel(*given, (MOVE | WRITE, seed, 0.0))
        mean_pull = self.kernel(*given, (MOVE, seed, 0.0)) / max(len(self.labels), 1)
        return self.kernel(*given, (WRITE, seed, mean_pull))


class ClassScored(Classifier):
    _leaves: Integers | None
    _factors: Floats

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        self._weighted = settings.sampling == "weighted"
        if self._weighted:
            self.sampled, self.attempts = True, ATTEMPTS
        self.n_outputs = 1 if n_classes == 2 else n_classes
        count = 2 * self.n_outputs if self.counting else NONE
        exact = settings.max_bins is None
        self.statistics = Statistics.least_squares(self.n_outputs, count, self.sampled, exact)

    def start(
        self, rows: Rows[ClassScores], model: Model | None, generator: np.random.RandomState
    ) -> None:
        super().start(rows, model, generator)
        rows.tell(ClassScores.draw_by, self.shares, self._weighted)
        self._unchanged = self.factors(np.zeros((1, self.n_outputs)), float(self.n_rows))
        self._clear_factors()

    def prepare(self, rows: Rows[ClassScores], seed: int, generator: np.random.RandomState) -> None:
        self._pull = sum(rows.ask(ClassScores.update, self._leaves, self._factors, seed))
        self._clear_factors()

    def weigh(self, rows: Rows[ClassScores], leaves: Leaves) -> Round:
        n = self.n_outputs
        sums, weights = leaves.sums[:, 0, :n], leaves.sums[:, 0, n : 2 * n]
        # The share of the weight, |g|, whose sign the leaves get wrong.
        edge = float(np.abs(sums).sum() / self._pull) if self._pull else 0.0
        flat = self._pull > 0 and edge <= NO_EDGE
        flaw = Cause.CHANCE if flat else None
        values, weight = self.leaf_values(sums, weights), self.settings.learning_rate
        if leaves.monotone:
            values = leaves.monotone(values[:, 0], weights[:, 0] + self.smoothing(0.0))[:, None]
            fitted = sums[:, 0].dot(sums[:, 0] / np.maximum(weights[:, 0], LIGHTEST))
            squares = max(leaves.sums[:, 0, -1].sum(), fitted, LIGHTEST)
            weight = one_way_weight(weight, fitted / squares)
        return Round(values, weight, max(1 - edge, 0) / 2, False, flaw)

    def reweight(self, rows: Rows[ClassScores], leaves: Leaves, outcome: Round) -> None:
        """The rows are changed in the next `prepare`, in the pass that writes their statistics."""
        self._leaves = leaves.nodes
        self._factors = self.factors(outcome.weight * outcome.values, self._pull or self.n_rows)

    def settle(self, rows: Rows[ClassScores]) -> None:
        rows.tell(ClassScores.move, self._leaves, self._factors)
        self._clear_factors()

    def _clear_factors(self) -> None:
        self._leaves, self._factors = None, self._unchanged

    @abstractmethod
    def leaf_values(self, sums: Floats, weights: Floats) -> Floats:
        """From each leaf's sums of g and of h."""

    @abstractmethod
    def factors(self, steps: Floats, pull: float) -> Floats:
        """What the kernel multiplies scores by, when votes move by `steps[leaf, output]`."""
