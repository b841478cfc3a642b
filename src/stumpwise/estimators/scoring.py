"""What early stopping watches on the held-out rows: a proper loss, or a scikit-learn scorer."""

import copy
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners
from stumpwise.training.boosting import Booster
from stumpwise.training.calibration.scale import Votes, fit_scaling
from stumpwise.training.curves import Curve, NewRounds, RunningVotes, loss_curve
from stumpwise.training.dataset import AnyDataset, Dataset
from stumpwise.training.settings import Settings


def held_out_curve(
    estimator: Any, held_out: AnyDataset, classes: NDArray[Any] | None, settings: Settings
) -> Curve:
    if estimator.scoring == "loss":
        return loss_curve(held_out, settings.n_threads)
    if not isinstance(held_out, Dataset):
        raise InputError(
            "A scorer needs all the held-out rows in one process, but these are on a cluster. "
            'Use scoring="loss".'
        )
    return _ScorerCurve(estimator, held_out, classes, settings)


@dataclass(frozen=True, eq=False)
class _ModelAtRound(Model):
    """Knows its answers on the held-out rows, so scoring them sends none through the trees."""

    held_out: Any = None
    answers: Any = None  # a classifier's votes, or a regressor's predictions

    def votes(self, X: Any, n_threads: int = 1) -> Floats:
        known = X is self.held_out and self.n_classes
        return self.answers.copy() if known else super().votes(X, n_threads)

    def predict(self, X: Any, n_threads: int = 1) -> NDArray[Any]:
        if X is not self.held_out:
            return super().predict(X, n_threads)
        return self.answers.copy() if self.classes is None else self.classes[winners(self.answers)]


class _ScorerCurve(Curve):
    """Minus the score. The scorer gets a fitted estimator, and the rows as its trees read them."""

    def __init__(
        self, estimator: Any, data: Dataset, classes: NDArray[Any] | None, settings: Settings
    ) -> None:
        from sklearn.metrics import check_scoring

        super().__init__()
        self._estimator, self._scorer = estimator, check_scoring(estimator, estimator.scoring)
        self._data, self._classes, self._calibrates = data, classes, settings.calibrate
        self._rows = RunningVotes(data, settings.n_threads)

    def measure(self, booster: Booster, new: NewRounds) -> list[float]:
        whole, stages = replace(booster.model(), classes=self._classes), self._rows.stages(new)
        return [
            -self._score(whole.truncate(max(n_rounds, 1)), answers)
            for n_rounds, answers in enumerate(stages, len(self.losses))
        ]

    def _score(self, model: Model, answers: Floats) -> float:
        data, fitted = self._data, copy.copy(self._estimator)
        parts = {part.name: getattr(model, part.name) for part in fields(model)}
        if self._calibrates and model.n_classes > 1:
            slope, offsets, _ = fit_scaling(Votes(answers, data.targets, data.weights))
            scales, every = np.full(model.n_rounds, slope), np.tile(offsets, (model.n_rounds, 1))
            parts["history"] = replace(model.history, scales=scales, offsets=every)
        fitted.model_ = _ModelAtRound(**parts, held_out=data.matrix, answers=answers)
        y = data.targets if self._classes is None else self._classes[data.targets]
        weighted = {"sample_weight": data.weights} if np.ptp(data.weights) else {}
        return float(self._scorer(fitted, data.matrix, y, **weighted))
