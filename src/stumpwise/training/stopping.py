"""The watchers that end a run before its last round."""

import math
from dataclasses import replace

import numpy as np

from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.curves import Curve, ErrorCurve
from stumpwise.training.dataset import AnyDataset

_ROUNDING = 1e-12


class TargetError:
    """Ends the run once the training error is at most `target`."""

    def __init__(self, data: AnyDataset, target: float, n_threads: int) -> None:
        self._curve, self._target = ErrorCurve(data, n_threads), float(target)

    def __call__(self, booster: Booster) -> Event | None:
        reached = self._curve.catch_up(booster)[-1] <= self._target + _ROUNDING
        return Event(Cause.TARGET_ERROR, {"error": self._target}) if reached else None


class EarlyStopping:
    """Ends the run after `patience` rounds with no gain on the held-out rows."""

    def __init__(self, held_out: Curve, patience: int) -> None:
        self._curve, self._patience = held_out, patience
        self._best, self._bar = 1, math.inf  # the best round, and the loss that would beat it

    def __call__(self, booster: Booster) -> Event | None:
        # The held-out rows are scored only when the answer could be to stop.
        if self._is_overdue(booster) and self._is_overdue(self._look(booster)):
            return Event(Cause.NO_GAIN, {"patience": self._patience})
        return None

    def best_model(self, booster: Booster) -> Model:
        model = self._look(booster).model()
        scores = np.where(np.isfinite(self._curve.losses), np.negative(self._curve.losses), -np.inf)
        history = replace(model.history, validation_scores=scores)
        best = Event(Cause.BEST_ROUND, {"kept": self._best})
        return replace(model, history=history).truncate(self._best).ended_by(*history.ending, best)

    def _is_overdue(self, booster: Booster) -> bool:
        return booster.n_rounds >= self._best + self._patience

    def _look(self, booster: Booster) -> Booster:
        """Patience also holds in the rounds of a warm start, which are all new at once."""
        first = max(len(self._curve.losses), 1)
        for number, loss in enumerate(self._curve.catch_up(booster)[first:], first):
            if loss < self._bar and number <= self._best + self._patience:
                self._best, self._bar = number, loss - _ROUNDING * abs(loss)
        return booster
