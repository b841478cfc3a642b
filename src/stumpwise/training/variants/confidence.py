"""Real and Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000): a leaf holds a confidence.

With more than two classes they run as AdaBoost.MH (Schapire and Singer, 1999), which asks of each
row and class, "is it this one?", and answers all of those with one tree.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.rescoring import rescore_pairs
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.model.ending import Cause
from stumpwise.training.rows import HeldRows, Leaves, Rows
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import (
    MAX_EXPONENT,
    NO_EDGE,
    Round,
    Variant,
    bounded_exp,
    one_way_weight,
)
from stumpwise.training.variants.class_scores import ClassScored, ClassScores
from stumpwise.training.variants.class_weights import ClassWeighted

SMOOTHING = 1.0  # mean weights, shared between a leaf's two sides, so that a pure one stays finite
_SIGNS = np.array([1.0, -1.0])


class ConfidenceRated(ClassWeighted):
    """Two classes. More go to `AdaBoostMH`, with the same confidence."""

    descends = True

    @staticmethod
    @abstractmethod
    def confidence(positive: Floats, negative: Floats) -> Floats:
        """What a leaf holds, from the weights on its two sides."""

    @staticmethod
    def curvature(positive: Floats, negative: Floats) -> Floats:
        """How much a leaf loses by holding something else."""
        return positive + negative

    @classmethod
    def create(cls, settings: Settings, n_classes: int) -> Variant:
        if n_classes == 2:
            return cls(settings, n_classes)
        return AdaBoostMH(settings, n_classes, cls.confidence)

    def weigh(self, rows: Rows, leaves: Leaves) -> Round:
        negative, positive = leaves.sums[:, 0, :1], leaves.sums[:, 1, :1]
        extra = self.smoothing(SMOOTHING) / 2
        values = self.confidence(positive + extra, negative + extra)
        wrong, weight = np.minimum(positive, negative), self.settings.learning_rate
        if leaves.monotone:
            weights = self.curvature(positive[:, 0] + extra, negative[:, 0] + extra)
            values = leaves.monotone(values[:, 0], weights)[:, None]
            wrong = np.where(values > 0, negative, positive)
            edges = positive[:, 0] - negative[:, 0]
            fitted = edges.dot(edges / np.maximum(positive[:, 0] + negative[:, 0], LIGHTEST))
            weight = one_way_weight(weight, fitted / self.n_rows)
        error = float(wrong.sum()) / self.n_rows
        flaw = Cause.CHANCE if error >= 0.5 - NO_EDGE else None
        return Round(values, weight, error, False, flaw)

    def reweight(self, rows: Rows, leaves: Leaves, outcome: Round) -> None:
        self.multiply_weights(rows, leaves, bounded_exp(outcome.values * (outcome.weight * _SIGNS)))


class Real(ConfidenceRated):
    title = "Real AdaBoost"

    @staticmethod
    def confidence(positive: Floats, negative: Floats) -> Floats:
        return np.log(positive / negative) / 2

    @staticmethod
    def curvature(positive: Floats, negative: Floats) -> Floats:
        return np.sqrt(positive * negative)


class Gentle(ConfidenceRated):
    title = "Gentle AdaBoost"

    @staticmethod
    def confidence(positive: Floats, negative: Floats) -> Floats:
        return (positive - negative) / (positive + negative)


class PairWeights(ClassScores):
    kernel = staticmethod(rescore_pairs)

    def begin(self, weights: Floats, votes: Floats | None) -> None:
        """A row's own class starts with half of its weight, and the others share the rest."""
        n_classes = self.held.data.n_classes
        own = self.labels[:, None] == np.arange(n_classes)
        self.scores = np.where(own, 0.5, 0.5 / (n_classes - 1))
        self.scores *= weights[:, None]
        if votes is not None:
            exponents = np.minimum(np.where(own, -votes, votes), 3 * MAX_EXPONENT)
            self.scores = np.maximum(self.scores * np.exp(exponents), LIGHTEST)
        self.multiples = np.empty(0)

    def row_weights(self) -> Floats:
        return self.scores.sum(axis=1)


class AdaBoostMH(ClassScored):
    """More than two classes."""

    descends = True

    def __init__(
        self, settings: Settings, n_classes: int, confidence: Callable[[Floats, Floats], Floats]
    ) -> None:
        super().__init__(settings, n_classes)
        self._confidence = confidence
        self.statistics = replace(self.statistics, mean_weight=1 / n_classes)

    def weighting(self, held: HeldRows) -> PairWeights:
        return PairWeights(held)

    def leaf_values(self, sums: Floats, weights: Floats) -> Floats:
        positive, negative = np.maximum(weights + sums, 0) / 2, np.maximum(weights - sums, 0) / 2
        mean_weight = max(weights.sum() / (self.n_rows * self.n_classes), LIGHTEST)
        extra = max(self.smoothing(SMOOTHING) / 2 * mean_weight, LIGHTEST)
        return self._confidence(positive + extra, negative + extra)

    def factors(self, steps: Floats, pull: float) -> Floats:
        return bounded_exp(steps[:, None, :] * _SIGNS[:, None]) * (self.n_rows / pull)
