"""Prediction intervals that are made true on out-of-fold rows.

1. The chosen recipes predict each fold's held-out rows.
2. A small model learns the usual size of those misses, the spread, from the columns.
3. The misses, each counted in its row's out-of-fold spread, say how far the interval must reach
   in each band of the predictions.
4. The reach is cut by as much as the final model misses less than one fold's models do.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from stumpwise.array_types import Floats, Positions
from stumpwise.data.splits import units_of
from stumpwise.errors import InputError
from stumpwise.estimators.tuned.folds import N_FOLDS, Split, dealt_splits, train_on_every_row
from stumpwise.estimators.tuned.plan import Plan
from stumpwise.estimators.tuned.spread import fit_spread
from stumpwise.model.prediction_interval import PredictionInterval, schema_with_prediction
from stumpwise.threads import thread_count
from stumpwise.training.dataset import Dataset
from stumpwise.training.tuning.ensemble import Ensemble
from stumpwise.training.tuning.side_by_side import SideBySide

_REHEARSAL_ROWS = 700  # held out
_MOST_BANDS = 8
_FEWEST_OUTSIDE = 50  # rows of a band, which are what place its bounds
_NEARBY = np.linspace(-0.5, 0.5, 11)  # of the way from the coverage to 0 or 1


def check_coverage(coverage: Any, splits: Sequence[Split]) -> None:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise InputError(
            f"interval must be None or a share between 0 and 1, such as 0.9; got {coverage!r}."
        )
    coverage = float(coverage)
    # Of n misses, even the largest is exceeded by one new row in n + 1, and so is the least.
    needed = math.ceil(round(2 / (1 - coverage), 4)) - 1
    new = [np.setdiff1d(split.held_out, split.training) for split in splits]
    if (found := len(np.unique(np.concatenate(new)))) < needed:
        raise InputError(
            f"An interval of {coverage:g} needs at least {needed:,} held-out rows, but the folds "
            f"have {found:,}. Give more rows, or ask for a lower coverage."
        )


@dataclass(frozen=True)
class SpansInTime:
    """A splitter that cuts any number of rows where some splits in time order cut theirs."""

    shares: Floats  # [split, side, start and end]

    def split(self, X: Any, y: Any, groups: Any = None) -> list[list[Positions]]:
        bounds = np.rint(self.shares * len(y)).astype(np.intp)
        return [[np.arange(*side) for side in sides] for sides in bounds]


def cv_for_other_rows(cv: Any, splits: Sequence[Split], n_rows: int) -> Any:
    """Listed splits name rows, so of those only an order in time can be carried over."""
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        return cv
    if _are_in_time_order(splits):
        bounds = [[(side.min(), side.max() + 1) for side in split] for split in splits]
        return SpansInTime(np.divide(bounds, n_rows))
    return len(splits) if len(splits) > 1 else None


def _predictions_of(ensemble: Ensemble) -> list[Floats]:
    """For the held-out rows of each fold that it has members on."""
    output = ensemble.parts[0].members[0].model.output
    votes = map(ensemble.votes_on, range(len(ensemble.folds)))
    return [output.from_votes(ensemble.scaled(each)) for each in votes]


@dataclass(frozen=True)
class IntervalPlan:
    """All that it takes to give an interval to the model that `plan` makes of some rows."""

    coverage: float
    plan: Plan
    common: Mapping[str, Any]
    cv: Any  # from `cv_for_other_rows`

    def fit(
        self, data: Dataset, splits: Sequence[Split], ensemble: Ensemble | None = None
    ) -> PredictionInterval:
        """The search's `ensemble` has predicted for the first splits already."""
        check_coverage(self.coverage, splits)
        known = _predictions_of(ensemble) if ensemble else []
        by_split = [*known, *self._predictions(data, splits[len(known) :])]
        # A row that several splits hold out counts once.
        held_out, firsts = np.unique(np.concatenate([each.held_out for each in splits]), True)
        rows, predicted = data.take(held_out), np.concatenate(by_split)[firsts]
        folds = np.repeat(np.arange(len(splits)) % N_FOLDS, list(map(len, by_split)))[firsts]
        folds = folds if np.ptp(folds) else _runs_of_units(rows)
        model, spreads = fit_spread(rows, predicted, folds, self.seed, self._pool())
        misses = (rows.targets - predicted) / spreads
        edges = _band_edges(predicted, rows.weights, self.coverage)
        bands = (edges.searchsorted(predicted) == k for k in range(len(edges) + 1))
        reaches = [_reaches(misses[band], rows.weights[band], self.coverage) for band in bands]
        interval = PredictionInterval(
            self.coverage,
            edges,
            np.array(reaches),
            bool(data.targets.min() >= 0),
            schema_with_prediction(data.schema),
            model.trees("An interval"),
            model.history.weights,
            float(model.intercept[0]),
        )
        if not train_on_every_row(splits, len(data)):  # in time, more rows need not be better
            return interval
        needed = self._share_needed(interval, data, splits, by_split)
        return replace(interval, reaches=interval.reaches * needed)

    def _share_needed(
        self,
        interval: PredictionInterval,
        data: Dataset,
        splits: Sequence[Split],
        by_split: Sequence[Floats],
    ) -> float:
        """How much of the reach that suits one fold's models the final model needs.

        It has more rows than they, or is the average of all the folds'. No rows are left to
        measure that gain on, so it is rehearsed inside a fold's training rows.
        """
        n_held_out = np.cumsum([len(split.held_out) for split in splits])
        n_rehearsed = min(int(n_held_out.searchsorted(_REHEARSAL_ROWS)) + 1, N_FOLDS)
        generator, finals, members = np.random.default_rng(self.seed), [], []
        for (training, held_out), on_all in zip(splits[:n_rehearsed], by_split, strict=False):
            inner = dealt_splits(data.take(training), len(splits), generator)
            inner = [Split(training[each.training], held_out) for each in inner]
            alone = self._predictions(data, inner if self.plan.n_folds else inner[:1])
            rows = data.take(held_out)
            finals.append((rows, np.mean(alone, axis=0) if self.plan.n_folds else on_all))
            members += [(rows, each) for each in alone]
        final, member = (_stretch_to_cover(interval, each) for each in (finals, members))
        return final / member if final < member else 1.0

    def _predictions(self, data: Dataset, splits: Sequence[Split]) -> list[Floats]:
        one_of_each = replace(self.plan, n_folds=None, stretch=1.0)

        def predict(job: tuple[int, Split], n_threads: int) -> Floats:
            k, (training, held_out) = job
            own = {"n_jobs": n_threads, "random_state": (self.seed + k) % 2**32}
            model = one_of_each.fit(data.take(training), {**self.common, **own})
            return model.predict(model.schema.extend(data.take(held_out).matrix), n_threads)

        return self._pool().map(predict, list(enumerate(splits)))

    @property
    def seed(self) -> int:
        return int(self.common["random_state"])

    def _pool(self) -> SideBySide:
        return SideBySide(thread_count(self.common["n_jobs"]))


def _stretch_to_cover(
    interval: PredictionInterval, predictions: Sequence[tuple[Dataset, Floats]]
) -> float:
    """By what factor to reach further, to cover these rows. A mean of quantiles is steadier."""
    misses = np.concatenate([rows.targets - predicted for rows, predicted in predictions])
    below, above = np.concatenate([interval.extents(p, rows.matrix) for rows, p in predictions]).T
    extents = np.where(misses < 0, below, above)
    stretches = np.abs(misses) / np.where(extents > 0, extents, np.inf)
    weights = np.concatenate([rows.weights for rows, _ in predictions])
    levels = interval.coverage + min(interval.coverage, 1 - interval.coverage) * _NEARBY
    return float(np.quantile(stretches, levels, weights=weights, method="inverted_cdf").mean())


def _are_in_time_order(splits: Sequence[Split]) -> bool:
    return all(split.training.max() < split.held_out.min() for split in splits)


def _runs_of_units(rows: Dataset) -> Positions:
    """Folds that keep groups and copies together, and also neighbours, which may be so in time."""
    _, firsts, units = np.unique(units_of(rows.matrix, rows.targets, rows.groups), True, True)
    order = np.argsort(np.argsort(firsts))[units] if len(firsts) > 1 else np.arange(len(rows))
    return order * N_FOLDS // (order.max() + 1)


def _band_edges(predicted: Floats, weights: Floats, coverage: float) -> Floats:
    """Misses are skewed near a target's floor or ceiling, so each band gets its own reaches."""
    shares = weights / weights.sum()
    n_outside = (1 - coverage) / (shares**2).sum()
    n_bands = int(np.clip(n_outside / _FEWEST_OUTSIDE, 1, _MOST_BANDS))
    levels = np.arange(1, n_bands) / n_bands
    edges = [-np.inf]
    for edge in np.quantile(predicted, levels, weights=shares, method="inverted_cdf"):
        under, over = (edges[-1] < predicted) & (predicted <= edge), edge < predicted
        if min(shares[under].sum(), shares[over].sum()) * n_bands >= 0.5:  # ties can starve one
            edges.append(edge)
    return np.array(edges[1:])


def _reaches(misses: Floats, weights: Floats, coverage: float) -> tuple[float, float]:
    """How far below and above 0 to reach, for a new miss to fall inside with this chance.

    The two tails are equal, unless that would leave the prediction itself outside.
    """
    shares = weights / weights.sum()
    negative = float(shares[misses < 0].sum())
    low_tail = np.clip((1 - coverage) / 2, negative - coverage, negative)
    with_new_row = 1 + (shares**2).sum()  # for n rows of one weight, (n + 1) / n
    levels = np.clip(np.array([1 - low_tail, low_tail + coverage]) * with_new_row, 0, 1)
    below, above = (
        max(float(np.quantile(side, level, weights=shares, method="inverted_cdf")), 0.0)
        for side, level in zip((-misses, misses), levels, strict=True)
    )
    return below, above
