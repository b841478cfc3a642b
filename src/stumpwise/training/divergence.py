"""Cutting a run that clearly diverged back to its best round."""

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.ending import Cause, Event
from stumpwise.model.model import Model
from stumpwise.training.curves import CHECKED_ROWS, ErrorCurve, best_round
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import Variant


def cut_divergence(model: Model, data: Dataset, variant: Variant) -> Model:
    settings = variant.settings
    if variant.descends and settings.learning_rate <= 1:
        return model
    sample = data.sample(CHECKED_ROWS)
    errors = ErrorCurve(sample).extend(model)
    best = best_round(errors, len(errors))
    least, last = errors[best - 1], errors[-1]
    if data.n_classes:
        diverged = last > 1.25 * least + 0.02
    else:
        diverged = _regression_diverged(model, best, errors, sample, settings)
        stalled = last > 0.9 * errors[0] and not variant.resists_outliers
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
    remedy = "a lower learning_rate" if settings.learning_rate > 1 else variant.remedy
    facts: dict[str, int | float | str] = {"least": least, "kept": best, "error": last}
    event = Event(Cause.DIVERGED, facts | {"round": len(errors), "remedy": remedy})
    return model.truncate(best).ended_by(event)


def _cut_to_bulk(model: Model, errors: list[float], clipped: Floats) -> Model:
    """For a run whose only gain over its first tree is on the most extreme targets."""
    best = int(np.where(clipped <= clipped[0], errors + 2 * clipped, np.inf).argmin()) + 1
    event = Event(Cause.CHASED_OUTLIERS, {"round": len(errors), "kept": best})
    return model.truncate(best).ended_by(event)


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
