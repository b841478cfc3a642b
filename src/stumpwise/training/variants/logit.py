"""LogitBoost (Friedman, Hastie and Tibshirani, 2000): Newton steps on the log loss."""

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.reweighting import reweight_logit
from stumpwise.model.probabilities import probabilities
from stumpwise.training.dataset import is_even
from stumpwise.training.rows import HeldRows
from stumpwise.training.variants.base import bounded_exp
from stumpwise.training.variants.class_scores import ClassScored, ClassScores

SMOOTHING = 0.25  # added to a leaf's curvature: that of one row at even odds


class Probabilities(ClassScores):
    kernel = staticmethod(reweight_logit)

    def begin(self, weights: Floats, votes: Floats | None) -> None:
        n_classes = self.held.data.n_classes
        self.multiples = np.empty(0) if is_even(weights) else weights
        if votes is None:
            self.scores = np.full((len(weights), n_classes), 1 / n_classes)
        else:
            self.scores = probabilities(votes, 2.0 if n_classes == 2 else 1.0)

    def row_weights(self) -> Floats:
        misses = 1 - self.scores[np.arange(len(self.labels)), self.labels]
        return misses * self.multiples if len(self.multiples) else misses


class LogitBoost(ClassScored):
    title, codes_by_column = "LogitBoost", False

    def weighting(self, held: HeldRows) -> Probabilities:
        return Probabilities(held)

    def leaf_values(self, sums: Floats, weights: Floats) -> Floats:
        steps = sums / (weights + self.smoothing(SMOOTHING))
        if self.n_classes == 2:
            return steps / 2
        return (1 - 1 / self.n_classes) * (steps - steps.mean(axis=1, keepdims=True))

    def factors(self, steps: Floats, pull: float) -> Floats:
        return bounded_exp(np.hstack([-steps, steps]) if self.n_classes == 2 else steps)
