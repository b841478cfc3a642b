"""Whether boosting another learner has only learned the training rows by heart.

A strong learner, such as an SVC or k-NN, leaves few mistakes, and many of those are noise. Later
rounds chase them, so the training error falls while the model gets worse. Twins show it.
"""

import math
from dataclasses import replace

import numpy as np

from stumpwise.kernels.layout import Floats
from stumpwise.model.model import Model
from stumpwise.model.voting import winners
from stumpwise.training.calibration import FitTwin
from stumpwise.training.calibration_rows import deal_folds, group_copies
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings
from stumpwise.training.stopping import with_reason

_CHECKED_ROWS = 3000
_LEAST_ROWS = 100  # fewer cannot tell two models apart
_FOLDS = 3


def cut_overfitting(model: Model, data: Dataset, settings: Settings, fit_twin: FitTwin) -> Model:
    """The classifier `model`, or its first round if that does better on rows left out."""
    if model.n_rounds == 1 or len(data) < _LEAST_ROWS:
        return model
    rows = data.sample(_CHECKED_ROWS)
    if _mistakes(model, rows).sum() > _mistakes(model.truncate(1), rows).sum() / 2:
        return model
    settings = replace(settings, n_rounds=model.n_rounds, verbose=False)
    folds, gains = deal_folds(group_copies(rows), rows.targets, _FOLDS), np.empty(0)
    for fold in range(_FOLDS):
        try:
            twin = fit_twin(rows.take(np.flatnonzero(folds != fold)), settings)
            held = rows.take(np.flatnonzero(folds == fold))
            gains = np.append(gains, _mistakes(twin.truncate(1), held) - _mistakes(twin, held))
        except Exception:  # a learner may refuse a part of the rows, or an unseen category
            return model
        if gains.sum() > 2 * math.sqrt(np.square(gains).sum()):
            return model  # two standard errors ahead already
    if gains.sum() >= 0:
        return model
    return with_reason(
        model.truncate(1),
        f"In cross-validation, {model.n_rounds} rounds made more mistakes than the learner alone, "
        "so the model was cut back to round 1. Try a weaker learner, or early_stopping=False.",
    )


def _mistakes(model: Model, rows: Dataset) -> Floats:
    return rows.weights * (winners(model.votes(rows.matrix)) != rows.targets)
