"""Scoring a fit on its held-out rows, at several numbers of rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from stumpwise.estimators.intake import Intake
from stumpwise.estimators.tuned.folds import Split
from stumpwise.kernels.layout import Floats
from stumpwise.model.model import Model
from stumpwise.training.dataset import Dataset


@dataclass(frozen=True)
class DefaultJudge:
    """Accuracy, or R²."""

    held_out: Sequence[Dataset]

    def __call__(self, fold: int, model: Model, marks: Sequence[int]) -> Floats:
        data, scores = self.held_out[fold], []
        for n_rounds, predicted in enumerate(model.staged_predict(data.matrix), 1):
            if n_rounds in marks:
                if data.n_classes:
                    scores.append(np.average(predicted == data.targets, weights=data.weights))
                else:
                    missed = np.average((predicted - data.targets) ** 2, weights=data.weights)
                    scores.append(1 - missed / (data.targets.var() or 1))
        return np.column_stack([scores, scores])


class ScorerJudge:
    """Calls a scikit-learn scorer with a real estimator, and the rows as the user gave them."""

    def __init__(
        self, scorer: Any, plain: Any, X: Any, intake: Intake, splits: Sequence[Split]
    ) -> None:
        self._scorer, self._plain, self._intake = scorer, plain, intake
        given = np.arange(len(intake.data)) if intake.kept is None else np.flatnonzero(intake.kept)
        self._X = [_safe_indexing(X, given[split.held_out]) for split in splits]
        self._held_out = [intake.data.take(split.held_out) for split in splits]

    def __call__(self, fold: int, model: Model, marks: Sequence[int]) -> Floats:
        data, classes = self._held_out[fold], self._intake.classes
        model = replace(model, schema=self._intake.schema, classes=classes)
        y = data.targets if classes is None else classes[data.targets]
        weights = {} if data.sample_weights is None else {"sample_weight": data.sample_weights}
        estimator, scores = clone(self._plain), []
        for n_rounds in marks:
            estimator.model_ = model.truncate(n_rounds)
            scores.append(self._scorer(estimator, self._X[fold], y, **weights))
        return np.column_stack([scores, scores])
