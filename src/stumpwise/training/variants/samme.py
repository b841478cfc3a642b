"""SAMME (Zhu, Zou, Rosset and Hastie, 2009). With two classes it is discrete AdaBoost."""

import math

import numpy as np

from stumpwise.kernels.growing.arrays import NONE, TIE
from stumpwise.kernels.growing.reweighting import LIGHTEST, weigh_mistakes
from stumpwise.model.ending import Cause
from stumpwise.model.outputs import Plurality
from stumpwise.training.rows import Leaves, Rows
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import LEAST_ERROR, MAX_EXPONENT, NO_EDGE, Round
from stumpwise.training.variants.class_weights import ClassWeighted


class Samme(ClassWeighted):
    """Alpha is the textbooks': half of the paper's, and of scikit-learn's `estimator_weights_`.

    They raise the wrong rows by exp(alpha) and lower the right ones by as much. Here the wrong
    ones alone are raised, by exp(2 alpha), which is the same once the weights are normalised.
    """

    exact_up_to_rows = 10_000  # where users compare with scikit-learn
    title, descends, discrete = "AdaBoost (SAMME)", True, True

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        if n_classes != 2:
            self.output = Plurality(n_classes)

    def weigh(self, rows: Rows, leaves: Leaves) -> Round:
        given = NONE if leaves.predictions is None else leaves.predictions
        self._labels = labels = np.full(len(leaves.nodes), given, np.int64)
        if leaves.monotone:
            weights = leaves.sums[:, 0, 0] + leaves.sums[:, 1, 0] + LIGHTEST
            labels[:] = leaves.monotone(leaves.sums[:, 1, 0] / weights, weights) > 0.5 + TIE
        error = weigh_mistakes(leaves.sums, labels)

        floored = min(max(error, LEAST_ERROR), 1 - LEAST_ERROR)
        log_odds = math.log((1 - floored) / floored) + math.log(max(self.n_classes - 1, 1))
        values = np.asarray(2 * labels - 1 if self.n_classes == 2 else labels, np.float64)[:, None]
        at_chance = error > 0 and error >= 1 - 1 / self.n_classes - NO_EDGE
        flaw = Cause.CHANCE if at_chance else None
        return Round(values, self.settings.learning_rate * log_odds / 2, error, error == 0, flaw)

    def reweight(self, rows: Rows, leaves: Leaves, outcome: Round) -> None:
        factor = math.exp(min(2 * outcome.weight, 2 * MAX_EXPONENT))
        factors = np.full(leaves.sums.shape[:2], factor)
        factors[np.arange(len(factors)), self._labels] = 1.0
        self.multiply_weights(rows, leaves, factors)
