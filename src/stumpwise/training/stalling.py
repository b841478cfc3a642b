"""Noticing that SAMME has stalled, as it does when a tree has too few leaves for the classes."""

from dataclasses import replace

import numpy as np

from stumpwise.model.ending import Cause, Event
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners
from stumpwise.training.boosting import NoEdgeError
from stumpwise.training.dataset import AnyDataset, votes_on
from stumpwise.training.settings import Settings
from stumpwise.training.trainer import Trainer
from stumpwise.training.variants import VARIANTS

_CHECKED_ROWS = 1500
_TRIAL_ROUNDS = 30
_NEAR_CHANCE = 0.5  # of the error of always naming the commonest class
_FAR_BETTER = 0.15  # a fall in the share of rows wrong


def find_stall(
    model: Model, data: AnyDataset, settings: Settings, trainer: Trainer
) -> Event | None:
    """Whether the model is near chance and the algorithm is to blame.

    Noisy labels look the same from the error alone. So a short run of Real AdaBoost is tried, and
    must do far better on rows that it did not see.
    """
    if not VARIANTS[settings.variant].discrete or not isinstance(model.forest, Forest):
        return None
    if settings.tree.most_leaves * 2 > data.n_classes:
        return None
    sample = data.sample(_CHECKED_ROWS)
    error = _error(model, sample)
    commonest = np.bincount(sample.targets, sample.weights).max() / sample.weights.sum()
    if error <= _NEAR_CHANCE * (1 - commonest) or len(sample) < 3 * data.n_classes:
        return None

    generator = np.random.RandomState(0)
    if not (sides := sample.hold_out(1 / 3, generator)):
        return None
    rest, held_out = sides
    trial = replace(settings, variant="real", max_bins=32, n_threads=1)
    try:
        with trainer.start(rest, trial, generator, None) as booster:
            booster.run(min(settings.n_rounds, _TRIAL_ROUNDS))
    except NoEdgeError:
        return None
    standard_error = 0.5 / np.sqrt(len(held_out))
    if _error(booster.model(), held_out) + standard_error > error - _FAR_BETTER:
        return None
    return Event(Cause.STALLED, {"accuracy": 1 - error, "classes": data.n_classes})


def _error(model: Model, rows: AnyDataset) -> float:
    wrong = winners(rows.map_rows(votes_on, model)) != rows.targets
    return float(np.average(wrong, weights=rows.weights))
