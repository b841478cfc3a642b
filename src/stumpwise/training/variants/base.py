"""What the loop asks of a variant, and what the classifiers' variants share.

A variant has two halves. The variant itself sees only sums. Its *weighting* holds a value or a
few for each row, lives with the rows, and is reached through `rows.ask` and `rows.tell`.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.data.task import Task
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.model.ending import Cause
from stumpwise.model.model import Model
from stumpwise.model.outputs import ClassSum, Output
from stumpwise.training.dataset import is_even, weights_at
from stumpwise.training.rows import HeldRows, Leaves, Rows, Statistics, Weighting
from stumpwise.training.settings import Settings

LEAST_ERROR = 1e-16
NO_EDGE = 1e-12  # an error this close to chance is chance, whatever the rounding
MAX_EXPONENT = 100.0
# A draw may lead to no split, or to the last round's, which the new weights leave with no edge.
ATTEMPTS = 20
_MOST_OVERSHOOT = 0.15  # so a rate of up to twice this is never cut


class Round(NamedTuple):
    values: Floats  # [leaf, output]
    weight: float
    error: float
    perfect: bool = False
    flaw: Cause | None = None  # why the round adds nothing, if so


class Variant(ABC):
    """The class says what the variant is and needs. An instance serves one run."""

    task: ClassVar[Task]
    title: ClassVar[str]  # what a report calls it
    codes_by_column: ClassVar[bool] = True  # whether a second copy of the codes pays
    exact_up_to_rows: ClassVar[int] = 1000  # for max_bins="auto"
    descends: ClassVar[bool] = False  # every round lowers its loss, at a rate of up to 1
    remedy: ClassVar[str] = "a lower learning_rate"  # for a run that diverged
    discrete: ClassVar[bool] = False  # a leaf votes for one class, and holds no confidence
    reads_quantile: ClassVar[bool] = False  # whether `settings.quantile` counts
    positive_only: ClassVar[bool] = False  # whether it refuses negative targets
    two_classes_only: ClassVar[bool] = False  # whether more are refused

    output: Output
    statistics: Statistics
    attempts = 1  # learners to try in a round, each with new draws, for one that beats chance

    def __init__(self, settings: Settings, n_classes: int) -> None:
        self.settings, self.n_classes = settings, n_classes
        self.intercept = np.zeros(1)  # `start` may set it

    @classmethod
    def create(cls, settings: Settings, n_classes: int) -> "Variant":
        """Override this to hand some numbers of classes to another class."""
        return cls(settings, n_classes)

    def row_losses(self, predictions: Floats, targets: Floats) -> Floats:
        """The proper loss for what a regression predicts: unless overridden, for a median."""
        return np.abs(predictions - targets)

    @property
    def gradient_unit(self) -> float:
        """What 1 stands for, in the numbers that least-squares trees are fitted to."""
        return 1.0

    def smoothing(self, default: float) -> float:
        """What to add to a leaf's weight or curvature, in mean rows' weights."""
        given = self.settings.tree.l2_regularization
        return default if given is None else max(given, LIGHTEST)

    @abstractmethod
    def weighting(self, held: HeldRows) -> Weighting:
        """Make the half that lives with these rows."""

    @abstractmethod
    def start(self, rows: Rows, model: Model | None, generator: np.random.RandomState) -> None:
        """Set the weights, as they stand before the first round or after those of `model`."""

    @abstractmethod
    def prepare(self, rows: Rows, seed: int, generator: np.random.RandomState) -> None:
        """Make the next learner's rows and statistics ready."""

    @abstractmethod
    def weigh(self, rows: Rows, leaves: Leaves) -> Round:
        """Say what the learner's leaves hold, and what the round weighs."""

    @abstractmethod
    def reweight(self, rows: Rows, leaves: Leaves, outcome: Round) -> None:
        """Change the row weights after a round."""

    def settle(self, rows: Rows) -> None:  # noqa: B027
        """Make any change to the weights that `reweight` left for the next `prepare`."""

    def skip(self, generator: np.random.RandomState) -> None:  # noqa: B027
        """Use up the random numbers that `prepare` would."""


def one_way_weight(rate: float, explained: float) -> float:
    """For a tree that explains this share of the squared gradient, and cannot be taken back.

    A jump fitted to a slope is too steep where it stands. That does harm if the tree is large, and
    yet leaves much unexplained: a small tree, or one that fits exactly, is taken at the full rate.
    """
    overshoot = math.sqrt(max(explained * (1 - explained), 0.0))
    return _MOST_OVERSHOOT / overshoot if rate * overshoot > _MOST_OVERSHOOT else rate


def bounded_exp(exponents: Floats) -> Floats:
    """Keeps the weights finite at any learning rate."""
    return np.exp(np.maximum(np.minimum(exponents, MAX_EXPONENT), -MAX_EXPONENT))


class LabelWeighting(ABC):
    """A classifier's weighting."""

    def __init__(self, held: HeldRows) -> None:
        self.held, self.labels = held, held.data.targets[held.order]

    def count(self) -> tuple[Integers, float]:
        """The rows of each class, and their whole starting weight."""
        data = self.held.data
        return data.class_sizes(), float(len(data) if is_even(data.weights) else data.weights.sum())

    def start(self, mean_weight: float, model: Model | None) -> None:
        held = self.held
        votes = None if model is None else model.votes(held.data.matrix)[held.order]
        weights = weights_at(held.data.weights, held.order)
        if mean_weight != 1:
            weights = weights / mean_weight
        self.begin(weights, votes)

    @abstractmethod
    def begin(self, weights: Floats, votes: Floats | None) -> None:
        """Start from these weights, and the votes of any earlier rounds."""

    @abstractmethod
    def row_weights(self) -> Floats:
        """One weight for each held row."""


class Classifier(Variant):
    """A variant for labels."""

    task = Task.CLASSIFICATION

    def __init__(self, settings: Settings, n_classes: int) -> None:
        super().__init__(settings, n_classes)
        self.output = ClassSum(n_classes)
        self.sampled = settings.subsample < 1 or settings.undersample
        self.counting = settings.tree.min_samples_leaf > 1
        if self.sampled or settings.tree.max_features or settings.tree.splitter == "random":
            self.attempts = ATTEMPTS

    def start(self, rows: Rows, model: Model | None, generator: np.random.RandomState) -> None:
        counts, weights = zip(*rows.ask(LabelWeighting.count), strict=True)
        class_sizes = np.sum(counts, axis=0)
        self.n_rows = int(class_sizes.sum())
        self.shares = np.full(1, float(self.settings.subsample))  # of all rows, or of each class
        if self.settings.undersample:
            rarest = class_sizes[class_sizes > 0].min()
            self.shares = self.shares * np.minimum(rarest / class_sizes.clip(1), 1)
        rows.tell(LabelWeighting.start, sum(weights) / self.n_rows, model)
