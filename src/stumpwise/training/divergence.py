"""Cutting a run that clearly diverged back to its best round, judged on its training rows."""

from functools import partial

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.curves import CHECKED_ROWS, ErrorCurve, RowLosses
from stumpwise.training.dataset import Dataset

# A classifier's error swings from round to round. A clear rise is by this factor, plus this share.
_CLEAR_FACTOR, _CLEAR_SHARE = 1.25, 0.02
_CLEAR_LOSS = 0.01  # of a constant's loss: for squared error, that much of R²
_CAPPED_SHARE = 0.05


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


def _rise(booster: Booster, sample: Dataset) -> Event | None:
    """A classifier must not end clearly above its least error."""
    errors = np.array(ErrorCurve(sample).catch_up(booster)[1:])
    least, last = float(errors.min()), float(errors[-1])
    if last <= _CLEAR_FACTOR * least + _CLEAR_SHARE:
        return None
    kept = int(np.isclose(errors, least, 1e-12, 0).argmax()) + 1
    return Event(Cause.DIVERGED, {"least": least, "kept": kept, "error": last})


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _fall_behind(booster: Booster, model: Model, sample: Dataset) -> Event | None:
    """A regressor must not end clearly worse than its first tree, by any of its losses.

    AdaBoost.R2 lowers no one loss, and can gain on one by giving up another: it may learn a few
    outliers by heart, or shift all its predictions towards a long tail. So it answers to three.
    The best round is the one whose worst loss is least.
    """
    losses: list[RowLosses] = [booster.variant.row_losses]
    if not booster.variant.descends:
        losses += [_squares, _capped_squares]
    unit = np.abs(sample.targets).max() or 1.0
    targets, mean = sample.targets / unit, partial(np.average, weights=sample.weights)

    def measure(predictions: Floats) -> Floats:
        return np.array([mean(loss(predictions, targets)) for loss in losses])

    first, last = (
        measure(sample.map_rows(_predictions, m) / unit) for m in (model.truncate(1), model)
    )
    of_constant = measure(np.full(len(targets), mean(targets)))
    if not np.ptp(targets) or (last <= first + _CLEAR_LOSS * of_constant).all():
        return None
    stages = sample.map_rows(_staged_predictions, model).T
    worst = [((measure(stage / unit) - first) / of_constant).max() for stage in stages]
    kept = int(np.where(np.isnan(worst), np.inf, worst).argmin()) + 1
    return Event(Cause.FELL_BEHIND, {"kept": kept})


def _squares(predictions: Floats, targets: Floats) -> Floats:
    return (predictions - targets) ** 2


def _capped_squares(predictions: Floats, targets: Floats) -> Floats:
    """The largest count for no more than the next, so an outlier learned by heart gains nothing."""
    squares = _squares(predictions, targets)
    return np.minimum(squares, np.quantile(squares, 1 - _CAPPED_SHARE))


def _predictions(data: Dataset, model: Model) -> Floats:
    return model.predict(data.matrix)


def _staged_predictions(data: Dataset, model: Model) -> Floats:
    return np.array(list(model.staged_predict(data.matrix))).T
