"""When a run ends, and which of its rounds are kept."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stumpwise.array_types import Floats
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

    def __init__(self, data: Dataset, n_threads: int, limits: Floats | None) -> None:
        self._data = data if limits is None else replace(data, targets=data.targets.clip(*limits))
        self._n_threads = n_threads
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
    """The ensemble's error on some rows after each round: a share, or a mean absolute error.

    `limits` are a low and a high to clip the targets to.
    """

    def __init__(self, data: Dataset, n_threads: int = 1, limits: Floats | None = None) -> None:
        self.errors: list[float] = []
        self._data, self._mistakes = data, data.attach(_Mistakes, n_threads, limits)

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
    model = with_reason(model, reason or model.history.stop_reason)
    if validation:
        best_round = _best_round(validation.catch_up(booster), patience)
        reason = f"{model.history.stop_reason} Round {best_round} was the best, and ends the model."
        model = with_reason(model.truncate(best_round), reason)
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
    sample = data.sample(_CHECKED_ROWS)
    errors = ErrorCurve(sample).extend(model)
    best = _best_round(errors, len(errors))
    least, last = errors[best - 1], errors[-1]
    if data.n_classes:
        diverged = last > 1.25 * least + 0.02
    else:
        diverged = _regression_diverged(model, best, errors, sample, settings)
        stalled = last > 0.9 * errors[0] and settings.loss != "robust"
        if diverged or (stalled and _has_heavy_tails(sample.targets, sample.weights)):
            # Against clipped targets a round loses what it gained by learning an outlier by heart.
            limits = np.quantile(sample.targets, [0.02, 0.98])
            clipped = np.array(ErrorCurve(sample, limits=limits).extend(model))
            if not diverged and clipped[-1] > clipped[0]:
                return _cut_to_bulk(model, errors, clipped)
            fair = np.where(np.less(errors, last), errors + 2 * clipped, np.inf)
            best = int(fair.argmin()) + 1
            least = errors[best - 1]
    if not diverged:
        return model
    remedy = "a lower learning_rate"
    if not data.n_classes and settings.learning_rate <= 1:
        remedy = "a larger max_depth" if settings.loss == "robust" else 'loss="robust"'
    return with_reason(
        model.truncate(best),
        f"The run diverged: its training error rose from {least:.4g} in round {best} to {last:.4g} "
        f"in round {len(errors)}, so it was cut back to round {best}. Try {remedy}.",
    )


def _cut_to_bulk(model: Model, errors: list[float], clipped: Floats) -> Model:
    """For a run whose only gain over its first tree is on the most extreme targets."""
    best = int(np.where(clipped <= clipped[0], errors + 2 * clipped, np.inf).argmin()) + 1
    return with_reason(
        model.truncate(best),
        f"The run diverged: it followed a few extreme targets, and round {len(errors)} fitted the "
        f'rest worse than round 1, so it was cut back to round {best}. Try loss="robust".',
    )


def _regression_diverged(
    model: Model, best: int, errors: list[float], sample: Dataset, settings: Settings
) -> bool:
    """R2 trades small misses for large ones, so its mean miss often rises in an ordinary run.

    Less of a rise is clear where there is a known cause: outliers, or a rate above 1.
    """
    first, least, last = errors[0], errors[best - 1], errors[-1]
    if last <= 1.05 * least + 0.02 * first:
        return False
    targets, weights = sample.targets, sample.weights
    predicted = [sample.map_rows(_predictions, each) for each in (model.truncate(best), model)]
    misses = np.abs(predicted - targets) / last
    # Learning a few outliers by heart is no good trade, so the largest misses count for less.
    misses = np.minimum(misses, max(np.quantile(misses[0], 0.99, method="lower"), misses[1].mean()))
    best_squares, last_squares = np.average(misses**2, axis=1, weights=weights)
    if settings.learning_rate > 1:
        return last_squares > 1.25 * best_squares or last > 1.4 * least
    if last <= first or last_squares < best_squares:
        return False
    return last > 1.4 * least or _has_heavy_tails(targets, weights)


def _has_heavy_tails(targets: Floats, weights: Floats) -> bool:
    """Whether their kurtosis is over twice a Gaussian's."""
    scaled = targets / (np.abs(targets).max() or 1.0)
    squares = (scaled - np.average(scaled, weights=weights)) ** 2
    return np.average(squares**2, weights=weights) > 6 * np.average(squares, weights=weights) ** 2


def _predictions(data: Dataset, model: Model) -> Floats:
    return model.predict(data.matrix)


def with_reason(model: Model, reason: str) -> Model:
    return replace(model, history=replace(model.history, stop_reason=reason))
