"""A whole run: the loop, with the watchers that its settings ask for."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from stumpwise.model.model import Model
from stumpwise.progress import progress_bar
from stumpwise.training.boosting import Booster, Watcher
from stumpwise.training.curves import CHECKED_ROWS, Curve, ErrorCurve
from stumpwise.training.dataset import AnyDataset, Data
from stumpwise.training.divergence import cut_divergence
from stumpwise.training.settings import Settings
from stumpwise.training.stopping import EarlyStopping, TargetError

_SECONDS_BETWEEN_UPDATES = 0.25


@dataclass(frozen=True)
class Trainer(Generic[Data]):
    """Boosts one kind of learner on one kind of rows: a fit's own, or any part of them."""

    start: Callable[
        [Data, Settings, np.random.RandomState, Model | None], AbstractContextManager[Booster]
    ]

    def boost(
        self,
        data: Data,
        settings: Settings,
        generator: np.random.RandomState | None = None,
        *,
        earlier: Model | None = None,
        held_out: Curve | None = None,
        watchers: Sequence[Watcher] = (),
    ) -> Model:
        """Give the rounds that are kept. Without a generator, the seed is always the same."""
        with self.start(data, settings, generator or np.random.RandomState(0), earlier) as booster:
            return run(booster, settings, held_out, watchers)


def run(
    booster: Booster,
    settings: Settings,
    held_out: Curve | None = None,
    watchers: Sequence[Watcher] = (),
) -> Model:
    """Boost until the settings say to stop, and give the rounds that are kept."""
    data, watchers, n_threads = booster.data, list(watchers), settings.n_threads
    if settings.target_error is not None:
        watchers.append(TargetError(data, settings.target_error, n_threads))
        if booster.n_rounds:  # a warm start may be there already
            booster.ask(watchers[-1:])
    early = None if held_out is None else EarlyStopping(held_out, settings.patience)
    watchers += [early] if early else []
    with progress_bar("Boosting", settings.n_rounds, " rounds", settings.verbose) as bar:
        watchers += [_Progress(bar, data)] if settings.verbose else []
        booster.run(settings.n_rounds, watchers)
    if early:
        return early.best_model(booster)
    return cut_divergence(booster) if settings.cut_divergence else booster.model()


class _Progress:
    """Moves the bar, and shows the training error beside it."""

    def __init__(self, bar: Any, data: AnyDataset) -> None:
        self._bar, self._curve, self._next_update = bar, ErrorCurve(data.sample(CHECKED_ROWS)), 0.0

    def __call__(self, booster: Booster) -> None:
        if time.monotonic() > self._next_update or booster.n_rounds == self._bar.total:
            error = self._curve.catch_up(booster)[-1]
            self._bar.set_postfix_str(f"training error {error:.4g}", False)
            self._bar.update(booster.n_rounds - self._bar.n)
            self._next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
