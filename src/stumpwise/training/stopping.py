"""The watchers that end a run before its last round."""

from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.curves import ErrorCurve, best_round
from stumpwise.training.dataset import Dataset


class TargetError:
    """Ends the run once the training error is at most `target`."""

    def __init__(self, data: Dataset, target: float, n_threads: int) -> None:
        self._curve, self._target = ErrorCurve(data, n_threads), float(target)

    def __call__(self, booster: Booster) -> Event | None:
        reached = self._curve.catch_up(booster)[-1] <= self._target + 1e-12
        return Event(Cause.TARGET_ERROR, {"error": self._target}) if reached else None


class EarlyStopping:
    """Ends the run after `patience` rounds with no gain on the held-out rows."""

    def __init__(self, held_out: Dataset, patience: int, n_threads: int) -> None:
        self._curve, self._patience, self._best = ErrorCurve(held_out, n_threads), patience, 0

    def __call__(self, booster: Booster) -> Event | None:
        # The held-out rows are scored only when the answer could be to stop.
        if self._is_overdue(booster) and self._is_overdue(self._look(booster)):
            return Event(Cause.NO_GAIN, {"patience": self._patience})
        return None

    def best_model(self, booster: Booster) -> Model:
        model = self._look(booster).model()
        best = Event(Cause.BEST_ROUND, {"kept": self._best})
        return model.truncate(self._best).ended_by(*model.history.ending, best)

    def _is_overdue(self, booster: Booster) -> bool:
        return booster.n_rounds >= self._best + self._patience

    def _look(self, booster: Booster) -> Booster:
        self._best = best_round(self._curve.catch_up(booster), self._patience)
        return booster
