"""Cutting a run that clearly diverged back to its best round, judged on its training rows."""

from functools import partial

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.curves import CHECKED_ROWS, ErrorCurve
from stumpwise.training.dataset import AnyDataset, Dataset

# A classifier's error swings from round to round. A clear rise is by this factor, plus this share.
_CLEAR_FACTOR, _CLEAR_SHARE = 1.25, 0.02
# A regressor is clearly worse by this share of a constant's loss: for squared error, that much R².
_CLEAR_LOSS = 0.01
# The share of the rows on which later trees get no credit: see `_fall_behind`. With less, a run
# that memorises outliers is not cut; with more, sound runs are.
_MOST_MISSED = 0.035


def cut_divergence(booster: Booster) -> Model:
    variant, model = booster.variant, booster.model()
    too_fast = variant.settings.learning_rate > 1
    if variant.descends and not too_fast:
        return model
    sample = booster.data.sample(CHECKED_ROWS)
    event = _rise(booster, sample) if model.n_classes else _fall_behind(booster, model, sample)
    if event is None:
        return model
    remedy = "a lower learning_rate" if too_fast else variant.remedy
    event = event._replace(facts={**event.facts, "round": model.n_rounds, "remedy": remedy})
    return model.truncate(int(event.facts["kept"])).ended_by(event)


def _rise(booster: Booster, sample: AnyDataset) -> Event | None:
    """A classifier must not end clearly above its least error."""
    errors = np.array(ErrorCurve(sample).catch_up(booster)[1:])
    least, last = float(errors.min()), float(errors[-1])
    if last <= _CLEAR_FACTOR * least + _CLEAR_SHARE:
        return None
    kept = int(np.isclose(errors, least, 1e-12, 0).argmax()) + 1
    return Event(Cause.DIVERGED, {"least": least, "kept": kept, "error": last})


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _fall_behind(booster: Booster, model: Model, sample: AnyDataset) -> Event | None:
    """A regressor must not end clearly worse than its first tree.

    It gets no credit for the rows that the first tree missed most, as it may have learned those
    by heart. AdaBoost.R2 lowers no one loss, and answers to the squared error.
    """
    row_losses = booster.variant.row_losses if booster.variant.descends else _squares
    unit = np.abs(sample.targets).max() or 1.0
    targets, mean = sample.targets / unit, partial(np.average, weights=sample.weights)
    first = row_losses(sample.map_rows(_predictions, model.truncate(1)) / unit, targets)
    floors = first * (first > np.quantile(first, 1 - _MOST_MISSED))

    def loss(predictions: Floats) -> float:
        return mean(np.maximum(row_losses(predictions / unit, targets), floors))

    bar = mean(first) + _CLEAR_LOSS * mean(row_losses(np.array(mean(targets)), targets))
    if not np.ptp(targets) or loss(sample.map_rows(_predictions, model)) <= bar:
        return None
    losses = np.array([loss(stage) for stage in sample.map_rows(_staged_predictions, model).T])
    kept = int(np.where(np.isnan(losses), np.inf, losses).argmin()) + 1
    return Event(Cause.FELL_BEHIND, {"kept": kept})


def _squares(predictions: Floats, targets: Floats) -> Floats:
    return (predictions - targets) ** 2


def _predictions(data: Dataset, model: Model) -> Floats:
    return model.predict(data.matrix)


def _staged_predictions(data: Dataset, model: Model) -> Floats:
    return np.array(list(model.staged_predict(data.matrix))).T
