"""When a run ends, and which of its rounds are kept."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stumpwise.kernels.layout import Floats
from stumpwise.model.model import Model
from stumpwise.model.voting import winners
from stumpwise.progress import progress_bar
from stumpwise.training.booster import Booster
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings

_CHECKED_ROWS = 2000
_SECONDS_BETWEEN_UPDATES = 0.25


class _Mistakes:
    """The half of an `ErrorCurve` that lives with the rows."""

    def __init__(self, data: Dataset, n_threads: int) -> None:
        self._data, self._n_threads = data, n_threads
        self._votes: Floats | float = 0.0

    def extend(self, rounds: Model) -> Floats:
        """The rows' whole weight, and then their weighted error after each of these rounds."""
        data, earlier, sums = self._data, self._votes, [self._data.weights.sum()]
        if not data.n_classes:
            for predicted in rounds.staged_predict(data.matrix, self._n_threads):
                sums.append((np.abs(predicted - data.targets) * data.weights).sum())
            return np.array(sums)
        for votes in rounds.staged_votes(data.matrix, self._n_threads):
            self._votes = votes + earlier
            sums.append(data.weights.sum(where=winners(self._votes) != data.targets))
        return np.array(sums)


class ErrorCurve:
    """The ensemble's error on some rows after each round: a share, or a mean absolute error."""

    def __init__(self, data: Dataset, n_threads: int = 1) -> None:
        self.errors: list[float] = []
        self._data, self._mistakes = data, data.attach(_Mistakes, n_threads)

    def catch_up(self, booster: Booster) -> list[float]:
        if booster.n_rounds > len(self.errors):
            if not self._data.n_classes:  # a median cannot be continued from a total
                self.errors = []
            self.extend(booster.model(len(self.errors)))
        return self.errors

    def extend(self, rounds: Model) -> list[float]:
        sums = np.sum(self._mistakes.ask(_Mistakes.extend, rounds), axis=0)
        self.errors += (sums[1:] / sums[0]).tolist()
        return self.errors


def run(
    booster: Booster,
    settings: Settings,
    held_out: Dataset | None = None,
    after_round: Callable[[Booster], None] | None = None,
) -> Model:
    """Boost until the settings say to stop, and give the rounds that are kept."""
    data, patience = booster.data, settings.patience
    training = None if settings.target_error is None else ErrorCurve(data, settings.n_threads)
    validation = None if held_out is None else ErrorCurve(held_out, settings.n_threads)
    shown = ErrorCurve(data.sample(_CHECKED_ROWS)) if settings.verbose else None
    best_round, next_update = 0, 0.0

    def reached_target() -> str | None:
        if training and training.catch_up(booster)[-1] <= (settings.target_error or 0) + 1e-12:
            return f"Stopped because the training error reached {settings.target_error:g}."
        return None

    reason = reached_target() if booster.n_rounds else None  # a warm start may be there already
    with progress_bar("Boosting", settings.n_rounds, " rounds", settings.verbose) as bar:
        while not reason and booster.n_rounds < settings.n_rounds and booster.step():
            if after_round:
                after_round(booster)
            reason = reached_target()
            if not reason and validation and booster.n_rounds >= best_round + patience:
                best_round = _best_round(validation.catch_up(booster), patience)
                if booster.n_rounds >= best_round + patience:
                    reason = f"Stopped after {patience} rounds with no gain on the held-out rows."
            if shown and (time.monotonic() > next_update or booster.n_rounds == settings.n_rounds):
                bar.set_postfix_str(f"training error {shown.catch_up(booster)[-1]:.4g}", False)
                bar.update(booster.n_rounds - bar.n)
                next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

    model = booster.model()
    model = _with_reason(model, reason or model.history.stop_reason)
    if validation:
        best_round = _best_round(validation.catch_up(booster), patience)
        reason = f"{model.history.stop_reason} Round {best_round} was the best, and ends the model."
        model = _with_reason(model.truncate(best_round), reason)
    elif settings.cut_divergence:
        model = _cut_divergence(model, data, settings)
    return model


def _best_round(errors: list[float], patience: int) -> int:
    best = 0
    for index, error in enumerate(errors):
        if index > best + patience:
            break
        if error < errors[best] * (1 - 1e-12):
            best = index
    return best + 1


def _cut_divergence(model: Model, data: Dataset, settings: Settings) -> Model:
    if data.n_classes and settings.learning_rate <= 1 and settings.algorithm != "logit":
        return model  # every such round lowers the exponential loss
    errors = ErrorCurve(data.sample(_CHECKED_ROWS)).extend(model)
    best = _best_round(errors, len(errors))
    least, last = errors[best - 1], errors[-1]
    if last <= 1.25 * least + (0.02 if data.n_classes else 0.02 * errors[0]):
        return model
    remedy = (
        "a lower learning_rate" if data.n_classes or settings.learning_rate > 1 else 'loss="robust"'
    )
    return _with_reason(
        model.truncate(best),
        f"The run diverged: its training error rose from {least:.4g} in round {best} to {last:.4g} "
        f"in round {len(errors)}, so it was cut back to round {best}. Try {remedy}.",
    )


def _with_reason(model: Model, reason: str) -> Model:
    return replace(model, history=replace(model.history, stop_reason=reason))
