"""Boosting a learner other than the built-in trees, through the same loop.

The rows that a classifier gives one label count as a leaf; for a regressor, each row does.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from stumpwise.array_types import Floats, Integers
from stumpwise.data.schema import Schema
from stumpwise.data.table import is_sparse, open_table
from stumpwise.errors import InputError
from stumpwise.kernels.growing.reweighting import LIGHTEST
from stumpwise.kernels.runtime.team import idle_board
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.rows import Answer, Arguments, Leaves
from stumpwise.training.settings import Settings
from stumpwise.training.variants import choose_variant
from stumpwise.training.variants.additive import Additive
from stumpwise.training.variants.base import Variant


def as_given(X: Any, schema: Schema) -> Any:
    """X as another learner gets it: frames stay frames, so that a pipeline can name columns."""
    positions = schema.locate(open_table(outline(X)))
    if is_sparse(X):
        return X if X.format == "csc" else X.tocsr()
    if not hasattr(X, "columns"):
        return np.asarray(X)
    if isinstance(positions, range):
        return X
    return nw.from_native(X, eager_only=True)[:, positions].to_native()


def outline(X: Any) -> Any:
    """X's rows and columns. Another learner may take further axes, as images have."""
    while isinstance(X, np.ndarray) and X.ndim > 2:
        X = X[..., 0]
    return X


@dataclass(frozen=True, eq=False)
class GivenRows(Dataset):
    """A data set whose matrix is not encoded, and may be a frame."""

    def _take_matrix(self, rows: NDArray[np.intp]) -> Any:
        X = self.matrix
        return X.take(rows) if hasattr(X, "columns") and hasattr(X, "take") else X[rows]


@dataclass(frozen=True, eq=False)
class FittedLearners:
    """Meets `model.learners.Learners`."""

    fitted: Sequence[Any]
    leaf_values: Sequence[Floats | None]  # [predicted class, output]; None in regression
    classes: NDArray[Any] | None
    schema: Schema

    def __getitem__(self, rounds: slice) -> "FittedLearners":
        return replace(self, fitted=self.fitted[rounds], leaf_values=self.leaf_values[rounds])

    def round_values(self, X: Any) -> Iterator[Floats]:
        X = as_given(X, self.schema)
        for learner, values in zip(self.fitted, self.leaf_values, strict=True):
            predicted = _predict(learner, X, self.classes)
            yield predicted[:, None] if values is None else values[predicted]

    def largest_values(self) -> Floats:
        return np.array([np.abs(values).max() for values in self.leaf_values if values is not None])


def _predict(learner: Any, X: Any, classes: NDArray[Any] | None) -> NDArray[Any]:
    predicted = np.ravel(learner.predict(X))
    if classes is None:
        return predicted.astype(np.float64)
    if not np.isin(predicted, classes).all():
        raise InputError(
            f"{type(learner).__name__} predicted values that are not among the classes. "
            "Give AdaBoostClassifier a classifier as its estimator."
        )
    return np.searchsorted(classes, predicted)


def _weight_argument(learner: Any) -> str | None:
    """The name under which `fit` takes weights, if it does. A pipeline's last step gets them."""
    if hasattr(learner, "steps"):
        name, last = learner.steps[-1]
        inner = _weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(learner, "sample_weight") else None


class ForeignLearner:
    """Both the `Learner` and its rows (`Rows` and `HeldRows`), in plain NumPy."""

    in_process = True

    def __init__(
        self,
        template: Any,
        data: Dataset,
        classes: NDArray[Any] | None,
        variant: Variant,
        drawn_by_variant: bool,
    ) -> None:
        self._drawn_by_variant = drawn_by_variant  # as R2's resample is
        self._template, self._classes, self._kept = template, classes, variant.statistics
        self._rounds = FittedLearners([], [], classes, data.schema)
        self.index, self.data, self.board = 0, data, idle_board()
        self.order = np.arange(len(data), dtype=np.uint32)
        self.statistics = self._kept.new_table(len(data))
        self.drawn = np.ones(len(data) if self._kept.sampled else 0, np.uint8)
        self.inflation = np.ones(self._kept.n_groups)
        self.weighting: Any = variant.weighting(self)

    def ask(
        self, question: Callable[[Any, *Arguments], Answer], *arguments: *Arguments
    ) -> list[Answer]:
        return [question(self.weighting, *arguments)]

    def tell(self, order: Callable[[Any, *Arguments], object], *arguments: *Arguments) -> None:
        order(self.weighting, *arguments)

    def next_seed(self, generator: np.random.RandomState) -> int:
        """Seed a new learner with the draws that scikit-learn would make."""
        self._learner = clone(self._template)
        names = sorted(n for n in self._learner.get_params() if n.split("__")[-1] == "random_state")
        seeds = {name: generator.randint(2**31 - 1) for name in names}
        if seeds:
            self._learner.set_params(**seeds)
            return seeds[names[0]]
        return 0 if self._drawn_by_variant else generator.randint(2**31 - 1)

    def fit(self, seed: int) -> Leaves:
        data, learner = self.data, self._learner
        rows, options = self._choose_rows(seed)
        seen = data if np.array_equal(rows, self.order) else data.take(rows)
        classes = self._classes
        labels = self.weighting.targets[rows] if classes is None else classes[seen.targets]
        # The weights go where `_weight_argument` says, whatever the learner's steps request.
        with config_context(enable_metadata_routing=False if options else None):
            learner.fit(seen.matrix, labels, **options)

        predicted = _predict(learner, data.matrix, self._classes)
        if self._classes is None:
            self._leaf_of_rows = self.order
            return Leaves(np.arange(len(data)), np.empty((0, 1, 2)), predicted)
        self._leaf_of_rows, leaves = predicted.astype(np.uint32), np.arange(data.n_classes)
        sums = np.zeros((data.n_classes, self._kept.n_groups, self._kept.size))
        groups = np.zeros_like(predicted) if self._kept.n_outputs else data.targets
        counted = self.drawn > 0 if self._kept.n_outputs and len(self.drawn) else slice(None)
        np.add.at(sums, (predicted[counted], groups[counted]), self.statistics[counted])
        return Leaves(leaves, sums, leaves)

    def _choose_rows(self, seed: int) -> tuple[NDArray[np.intp], dict[str, Floats]]:
        """The rows for this round's learner and, if it takes them, their weights with mean 1."""
        if self._drawn_by_variant:
            return self.weighting.picks.astype(np.intp), {}
        weights, argument = self.weighting.row_weights(), _weight_argument(self._learner)
        drawn = np.flatnonzero(self.drawn) if len(self.drawn) else np.arange(len(weights))
        if len(self.inflation) > 1:
            weights = weights * self.inflation[self.data.targets]
        rows = self._with_every_class(drawn, weights)
        weights = np.maximum(weights, LIGHTEST)
        if argument:
            return rows, {argument: weights[rows] / weights[rows].mean()}
        # Systematic resampling: each row is drawn its expected number of times, rounded up or down.
        # So even weights give the rows as they are, and the first round is the learner alone.
        ends = np.cumsum(weights[rows] / weights[rows].mean())
        points = np.arange(len(rows)) + np.random.default_rng(seed).random()
        return self._with_every_class(rows[ends[:-1].searchsorted(points, "right")], weights), {}

    def _with_every_class(self, rows: NDArray[np.intp], weights: Floats) -> NDArray[np.intp]:
        """Add the heaviest row of any class that a draw missed, as many learners need them all."""
        labels = self.data.targets if self.data.n_classes else np.zeros(len(weights))
        missed = np.setdiff1d(labels, labels[rows])
        extra = [np.argmax(np.where(labels == label, weights, -1)) for label in missed]
        return np.append(rows, np.array(extra, np.intp))

    def keep(self, values: Floats) -> None:
        kept, own = self._rounds, None if self._classes is None else values
        self._rounds = replace(
            kept, fitted=[*kept.fitted, self._learner], leaf_values=[*kept.leaf_values, own]
        )

    def resume(self, forest: FittedLearners) -> None:
        self._rounds = forest

    def forest(self, first: int = 0) -> FittedLearners:
        return self._rounds[first:]

    def leaf_of_rows(self, leaves: Integers | None) -> NDArray[np.uint32]:
        return np.zeros_like(self.order) if leaves is None else self._leaf_of_rows

    def shift_targets(self, leaves: Integers, steps: Floats) -> None:
        """There are no histograms to bring up to date."""

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        weights = self.statistics[:, 0] * factors[self._leaf_of_rows, self.data.targets]
        self.statistics[:, 0] = np.maximum(weights, LIGHTEST)

    def class_weights(self) -> Floats:
        return self.statistics[:, 0]


def foreign_booster(
    template: Any,
    classes: NDArray[Any] | None,
    data: Dataset,
    settings: Settings,
    generator: np.random.RandomState,
    earlier: Model | None = None,
) -> AbstractContextManager[Booster]:
    variant = choose_variant(replace(settings, max_bins=None), data.n_classes)
    if isinstance(variant, Additive):
        raise InputError(
            f'loss="{settings.variant}" sets the values in the leaves of the built-in trees, so it '
            f"cannot boost this {type(template).__name__}. Leave out `estimator`, or use "
            'loss="linear".'
        )
    learner = ForeignLearner(
        template, data, classes, variant, classes is None and settings.resample
    )
    return nullcontext(Booster(data, learner, variant, learner, generator, earlier))
