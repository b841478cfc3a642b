"""Noticing that SAMME has stalled, as it does when a tree has too few leaves for the classes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.model.voting import winners
from stumpwise.training.booster import Booster, NoEdgeError
from stumpwise.training.dataset import Dataset, votes_on
from stumpwise.training.grower import max_leaves
from stumpwise.training.settings import Settings

_CHECKED_ROWS = 1500
_TRIAL_ROUNDS = 30
_NEAR_CHANCE = 0.5  # of the error of always naming the commonest class
_FAR_BETTER = 0.15  # a fall in the share of rows wrong

Start = Callable[[Dataset, Settings, np.random.RandomState], AbstractContextManager[Booster]]


def describe_stall(model: Model, data: Dataset, settings: Settings, start: Start) -> str | None:
    """What to tell the user, if the model is near chance and the algorithm is to blame.

    Noisy labels look the same from the error alone. So a short run of Real AdaBoost is tried, and
    must do far better on rows that it did not see.
    """
    if model.voting != "plurality" or not isinstance(model.forest, Forest):
        return None
    if max_leaves(settings.tree) * 2 > data.n_classes:
        return None
    sample = data.sample(_CHECKED_ROWS)
    error = _error(model, sample)
    commonest = np.bincount(sample.targets, sample.weights).max() / sample.weights.sum()
    if error <= _NEAR_CHANCE * (1 - commonest) or len(sample) < 3 * data.n_classes:
        return None

    generator = np.random.RandomState(0)
    rest, held_out = sample.hold_out(sample.class_sizes() // 3, generator)
    trial = replace(settings, algorithm="real", max_bins=32, n_threads=1)
    try:
        with start(rest, trial, generator) as booster:
            for _ in range(min(settings.n_rounds, _TRIAL_ROUNDS)):
                booster.step()
    except NoEdgeError:
        return None
    standard_error = 0.5 / np.sqrt(len(held_out))
    if _error(booster.model(), held_out) + standard_error > error - _FAR_BETTER:
        return None
    return (
        f"The model is nearer to chance than to a good fit ({1 - error:.0%} of training rows "
        f"right), as SAMME often is with {data.n_classes} classes and small trees. "
        'Try algorithm="real", or a larger max_depth.'
    )


def _error(model: Model, rows: Dataset) -> float:
    wrong = winners(rows.map_rows(votes_on, model)) != rows.targets
    return float(np.average(wrong, weights=rows.weights))
