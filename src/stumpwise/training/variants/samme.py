"""SAMME (Zhu, Zou, Rosset and Hastie, 2009). With two classes it is discrete AdaBoost."""

import math

import numpy as np

from stumpwise.kernels.layout import TIE
from stumpwise.training.rows import Leaves, Rows
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import LEAST_ERROR, MAX_EXPONENT, NO_EDGE, Round
from stumpwise.training.variants.class_weights import ClassWeighted


class Samme(ClassWeighted):
    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        self.voting = "sum" if n_classes == 2 else "plurality"
        self._classes = np.arange(n_classes)

    def weigh(self, rows: Rows, leaves: Leaves) -> Round:
        weights, labels = leaves.sums[:, :, 0], leaves.predictions
        if labels is None:  # the heaviest class; of equals, the first
            labels = (weights >= (1 - TIE) * weights.max(axis=1, keepdims=True)).argmax(axis=1)
        self._wrong = labels[:, None] != self._classes
        error = float((weights * self._wrong).sum() / weights.sum())

        floored = min(max(error, LEAST_ERROR), 1 - LEAST_ERROR)
        log_odds = math.log((1 - floored) / floored) + math.log(max(self.n_classes - 1, 1))
        values = (2.0 * labels - 1 if self.n_classes == 2 else 1.0 * labels)[:, None]
        at_chance = error > 0 and error >= 1 - 1 / self.n_classes - NO_EDGE
        useless = f"was no better than chance (weighted error {error:.4g})" if at_chance else None
        return Round(values, self.settings.learning_rate * log_odds / 2, error, error == 0, useless)

    def reweight(self, rows: Rows, leaves: Leaves, outcome: Round) -> None:
        factor = math.exp(min(2 * outcome.weight, 2 * MAX_EXPONENT))
        self.multiply_weights(rows, leaves, np.where(self._wrong, factor, 1.0))
