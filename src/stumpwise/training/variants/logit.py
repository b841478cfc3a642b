"""LogitBoost (Friedman, Hastie and Tibshirani, 2000): Newton steps on the log loss."""

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.rescoring import rescore_logit, rescore_odds
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities
from stumpwise.training.dataset import is_even
from stumpwise.training.rows import HeldRows, Rows
from stumpwise.training.variants.base import bounded_exp
from stumpwise.training.variants.class_scores import ClassScored, ClassScores

SMOOTHING = 0.25  # added to a leaf's curvature: that of one row at even odds
_ABSENT = 0.5  # rows, for a class that a fold lacks


class Probabilities(ClassScores):
    kernel = staticmethod(rescore_logit)

    def begin(self, weights: Floats, votes: Floats | None) -> None:
        self.multiples = np.empty(0) if is_even(weights) else weights
        self.scores = self.scores_at(votes, len(weights))

    def scores_at(self, votes: Floats | None, n_rows: int) -> Floats:
        n_classes = self.held.data.n_classes
        scores = aligned_zeros((n_rows, n_classes + -n_classes % LANES))
        scores[:, :n_classes] = 1 / n_classes if votes is None else probabilities(votes, 1.0)
        return scores

    def misses(self) -> Floats:
        return 1 - self.scores[np.arange(len(self.labels)), self.labels]

    def class_totals(self) -> Floats:
        if not len(self.multiples):
            return self.held.data.class_sizes().astype(np.float64)
        return np.bincount(self.labels, self.multiples, self.held.data.n_classes).astype(np.float64)

    def row_weights(self) -> Floats:
        return self.misses() * self.multiples if len(self.multiples) else self.misses()


class Odds(Probabilities):
    """Two classes need one number a row: the odds of the second."""

    kernel = staticmethod(rescore_odds)

    def scores_at(self, votes: Floats | None, n_rows: int) -> Floats:
        if votes is None:
            return np.ones((n_rows, 1))
        return np.exp(np.clip(2 * votes, np.log(LIGHTEST), -np.log(LIGHTEST)))[:, None]

    def misses(self) -> Floats:
        odds = self.scores[:, 0]
        return np.where(self.labels == 1, 1.0, odds) / (1 + odds)


class LogitBoost(ClassScored):
    title = "LogitBoost"

    def weighting(self, held: HeldRows) -> Probabilities:
        return Odds(held) if self.n_classes == 2 else Probabilities(held)

    def start(self, rows: Rows, model: Model | None, generator: np.random.RandomState) -> None:
        """The votes start from the base rates, as the first step of all rows."""
        super().start(rows, model, generator)
        if model is not None:
            self.intercept = model.intercept
            return
        totals = np.sum(rows.ask(Probabilities.class_totals), axis=0)
        logs = np.log(np.where(totals > 0, totals, _ABSENT))
        self.intercept = np.diff(logs) / 2 if self.n_classes == 2 else logs - logs.mean()
        self._factors = self.factors(self.intercept[None], self.n_rows)

    def leaf_values(self, sums: Floats, weights: Floats) -> Floats:
        steps = sums / (weights + self.smoothing(SMOOTHING))
        if self.n_classes == 2:
            return steps / 2
        return (1 - 1 / self.n_classes) * (steps - steps.mean(axis=1, keepdims=True))

    def factors(self, steps: Floats, pull: float) -> Floats:
        return bounded_exp(steps) ** 2 if self.n_classes == 2 else bounded_exp(steps)
