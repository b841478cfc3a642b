"""Variants whose rows have one weight, which a round multiplies by one factor in each
(leaf, class). This is what lets the root's histogram be carried from round to round."""

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.growing.sampling import draw_subsample
from stumpwise.model.model import Model
from stumpwise.training.rows import HeldRows, Leaves, Rows, Statistics
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import Classifier, LabelWeighting


class ClassWeights(LabelWeighting):
    def begin(self, weights: Floats, votes: Floats | None) -> None:
        if votes is not None:
            labels = self.labels
            if votes.ndim == 1:
                leads = np.where(labels == 1, votes, -votes)
            else:
                leads = 2 * votes[np.arange(len(votes)), labels]
            self.log_weights = np.log(weights) - leads
        np.maximum(weights, LIGHTEST, out=self.held.statistics[:, 0])

    def log_total(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights))

    def resume(self, log_mean: float) -> None:
        self.held.statistics[:, 0] = np.maximum(np.exp(self.log_weights - log_mean), LIGHTEST)
        del self.log_weights

    def draw(self, shares: Floats, seed: int) -> None:
        draw_subsample(seed, self.held.index, shares, self.labels, self.held.drawn)
        self.held.inflation[:] = 1 / shares

    def row_weights(self) -> Floats:
        return self.held.class_weights()


class ClassWeighted(Classifier):
    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        self.statistics = Statistics.class_weights(n_classes, self.counting, self.sampled)

    def weighting(self, held: HeldRows) -> ClassWeights:
        return ClassWeights(held)

    def start(
        self, rows: Rows[ClassWeights], model: Model | None, generator: np.random.RandomState
    ) -> None:
        super().start(rows, model, generator)
        if model is not None:
            log_total = np.logaddexp.reduce(rows.ask(ClassWeights.log_total))
            rows.tell(ClassWeights.resume, log_total - np.log(self.n_rows))

    def prepare(
        self, rows: Rows[ClassWeights], seed: int, generator: np.random.RandomState
    ) -> None:
        if self.sampled:
            rows.tell(ClassWeights.draw, self.shares, seed)

    def multiply_weights(self, rows: Rows[ClassWeights], leaves: Leaves, factors: Floats) -> None:
        """Multiply by `factors[leaf, class]`, and bring the mean weight back to 1."""
        factors *= self.n_rows / np.einsum("ij,ij", factors, leaves.sums[:, :, 0])
        rows.scale_cells(leaves.nodes, factors)
