"""A scale for each round's votes, so that probabilities hold on rows that the model never saw.

The scale that fits the training rows is too large, by as much as the model has overfitted. A
*twin* measures that: it is boosted alike on a share of the rows, and the others are held out.
After that share of the rounds it has overfitted about as much as the model, so

    model's scale = its scale on training rows * twin's on held-out rows / twin's on training rows

and the twin costs only the square of its share. A model that is small beside its training loss
cannot have overfitted much, and needs no twin. docs/probabilities.md says what is done when.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.training.boosting import NoEdgeError
from stumpwise.training.calibration.samples import (
    Positions,
    Sample,
    count_observations,
    deal_folds,
    group_copies,
    pooled,
    scored_sample,
)
from stumpwise.training.calibration.scale import Votes, best_scale, log_loss
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings

# Boosts as the model was boosted, on these rows and settings, from a generator with a fixed seed.
FitTwin = Callable[[Dataset, Settings], Model]

_ENOUGH_HELD_OUT_ROWS = 200
_SHARED_OUT_ROWS = 1_000_000  # between a twin and its held-out rows
_ROWS_FOR_ONE_TWIN = 4000  # with fewer, three take turns, so that every row is held out once
_MOST_PARTS = 8  # of the rows, of which a twin trains on one
_LEAST_TWIN_ROWS = 2000
_LEAST_TWIN_ROUNDS = 8
_LEAST_LOSS = 0.05
_SLIGHT_STRAIN = 0.02  # strain: the numbers fitted, for each nat of the whole training loss
_SHRINKAGE = 3.0  # of the scale's logarithm for each unit of a slight strain, as measured
_LEAST_SCALE = 0.05  # of votes whose size is 1: held-out rows can miss a weak signal by luck


class _Twin(NamedTuple):
    """A twin's votes at each of the model's checkpoints, in units of its training votes' size."""

    share: float
    training: list[Votes]
    held_out: list[Votes]


def calibrate(
    model: Model,
    data: Dataset,
    settings: Settings,
    fit_twin: FitTwin,
    held_out: Dataset | None = None,
) -> Model:
    """`model`, which was boosted on `data` and watched on `held_out`, with its scales."""
    rounds = _checkpoints(model)
    if data.n_classes == 1:
        scales = np.ones(len(rounds))
    elif held_out is not None and len(held_out) >= _ENOUGH_HELD_OUT_ROWS:
        scored = scored_sample(pooled(held_out))
        scales = _best_scales(_votes(model, scored, rounds))
    else:
        scales = _corrected_scales(model, rounds, data, settings, fit_twin)
    # Between checkpoints, a power of the rounds' total weight: 0 if nothing overfits, -1 at worst.
    totals = np.log(np.cumsum(model.history.weights).clip(1e-300))
    every = np.exp(np.interp(totals, totals[np.subtract(rounds, 1)], np.log(scales)))
    return replace(model, history=replace(model.history, scales=every))


def _checkpoints(model: Model) -> list[int]:
    """Numbers of rounds, each about twice the last. A perfect round is a case of its own."""
    last = max(model.n_rounds - model.history.ended_perfectly, 1)
    return sorted({1, model.n_rounds, *(last >> shift for shift in range(last.bit_length()))})


def _corrected_scales(
    model: Model, rounds: list[int], data: Dataset, settings: Settings, fit_twin: FitTwin
) -> Floats:
    pool = pooled(data)
    scored = scored_sample(pool)
    groups = group_copies(scored.data)
    n_scored = int(groups.max()) + 1
    stages = _votes(model, scored, rounds)
    sizes = np.array([_size(stage) for stage in stages])
    stages = [_divided(stage, size) for stage, size in zip(stages, sizes, strict=True)]
    own = _best_scales(stages, n_scored)

    # Copies and uneven weights both leave fewer rows to learn from.
    weights = np.bincount(groups, scored.weights) if scored.data is pool else pool.weights
    n_even = len(data) / len(pool) * weights.sum() ** 2 / (weights * weights).sum()
    n_rows = min(count_observations(groups, len(data)), n_even)
    losses = np.array(list(map(log_loss, stages, own)))
    strains = _freedom(model, rounds) / (n_rows * (losses + _LEAST_LOSS))
    scales = own * np.exp(-_SHRINKAGE * np.minimum(strains, 0.25))
    strained = np.flatnonzero(strains > _SLIGHT_STRAIN)
    if not len(strained):
        return scales / sizes

    # The more strain, the larger the twin.
    parts = min(n_rows / _LEAST_TWIN_ROWS, model.n_rounds / _LEAST_TWIN_ROUNDS, _MOST_PARTS)
    parts = max(min(parts, 3 * strains.max() ** -0.4), 2)
    pool = data.sample(min(round(2 * len(data) / parts), _SHARED_OUT_ROWS))
    if pool is not scored.data:
        groups = group_copies(pool) if n_scored < len(groups) else np.arange(len(pool))
    twins, wanted = [], [rounds[index] for index in strained]
    for trains, share in _twin_rows(groups, pool.targets, len(data), parts):
        # Another learner may refuse a part of the rows, or a category that it has not seen.
        with suppress(NoEdgeError if isinstance(model.forest, Forest) else Exception):
            twin = _fit_alike(model, pool.take(np.flatnonzero(trains)), share, settings, fit_twin)
            twins.append(_score_twin(twin, share, pool, trains, model, wanted))
    if twins:
        scales[strained] = _as_twins_show(own[strained], twins, n_scored)
    return scales / sizes


def _freedom(model: Model, rounds: Sequence[int]) -> Floats:
    """About how many numbers the first rounds have fitted, with a split among 30 columns as 1.5."""
    forest = model.forest
    if not isinstance(forest, Forest):
        return np.full(len(rounds), np.inf)
    ends = forest.starts[rounds]
    n_splits, n_categories = (ends - rounds) / 2, forest.category_starts[ends]
    choice = math.log(100 * len(model.schema.columns)) / math.log(100 * 30)
    per_split = choice + (forest.value.shape[1] - 1) / 8
    return (n_splits + np.minimum(rounds, n_splits) / 2) * per_split + n_categories / 4


def _twin_rows(
    groups: Positions, targets: NDArray[Any], n_rows: int, parts: float
) -> Iterator[tuple[NDArray[np.bool_], float]]:
    """For each twin, a mask of its rows, and their share of all the observations."""
    n_groups, n_observations = int(groups.max()) + 1, count_observations(groups, n_rows)
    if n_observations < _ROWS_FOR_ONE_TWIN:
        folds = deal_folds(groups, targets, 3)
        masks = [folds != fold for fold in range(3)]
    else:
        masks = [deal_folds(groups, targets, max(round(parts * n_groups / n_observations), 2)) <= 0]
    for mask in masks:
        if mask.any() and not mask.all():
            yield mask, np.count_nonzero(np.bincount(groups[mask])) / n_observations


def _fit_alike(
    model: Model, rows: Dataset, share: float, settings: Settings, fit_twin: FitTwin
) -> Model:
    def rows_in_share(n_rows: int) -> int:
        return max(min(n_rows, 5), round(n_rows * share))

    tree = replace(
        settings.tree,
        min_samples_leaf=rows_in_share(settings.tree.min_samples_leaf),
        min_samples_split=rows_in_share(settings.tree.min_samples_split),
    )
    n_ordinary = model.n_rounds - model.history.ended_perfectly
    n_rounds = math.ceil(share * max(n_ordinary, 1))
    settings = replace(settings, n_rounds=n_rounds, target_error=None, verbose=False)
    twin = fit_twin(rows, replace(settings, tree=tree))
    # On fewer rows a tree is sooner perfect, which ends the run. Shallower ones let it go on.
    for _ in range(3):
        cut_short = twin.history.ended_perfectly and twin.n_rounds <= min(n_rounds / 2, 20)
        if not (cut_short and isinstance(twin.forest, Forest)):
            break
        depth = int(twin.forest.tree(-1).depths().max())
        if depth < 2:
            break
        twin = fit_twin(rows, replace(settings, tree=replace(tree, max_depth=depth - 1)))
    return twin


def _score_twin(
    twin: Model,
    share: float,
    pool: Dataset,
    trains: NDArray[np.bool_],
    model: Model,
    rounds: list[int],
) -> _Twin:
    last = max(twin.n_rounds - twin.history.ended_perfectly, 1)
    matching = [min(math.ceil(share * n_rounds), last) for n_rounds in rounds]
    # A perfect last tree outvotes all the others. The twin's first tree can play that part.
    outvoted = model.history.ended_perfectly and rounds[-1] == model.n_rounds
    weights = twin.history.weights
    extra = 2 * weights[: matching[-1]].sum() / weights[0] if outvoted else 0

    sides = []
    for mask in (trains, ~trains):
        first, *stages = _votes(twin, scored_sample(pool, np.flatnonzero(mask)), [1, *matching])
        stages[-1] = stages[-1]._replace(votes=stages[-1].votes + extra * first.votes)
        sides.append(stages)
    sizes = list(map(_size, sides[0]))
    return _Twin(share, *(list(map(_divided, stages, sizes)) for stages in sides))


def _as_twins_show(own: Floats, twins: Sequence[_Twin], n_scored: int) -> Floats:
    """The scales for held-out rows, from the model's `own` for its training rows."""
    shares, *sides = zip(*twins, strict=True)
    training, held_out = (list(map(Votes.join, zip(*side, strict=True))) for side in sides)
    held = _best_scales(held_out, n_scored).clip(_LEAST_SCALE)
    scales = own * held / _best_scales(training, n_scored)
    # With more rows the model deserves the twin's confidence at least, and not many times more.
    bounded = np.clip(scales, held, held / np.mean(shares) ** 0.8)
    # Its own scale is a limit too, unless the twin shows that new rows get smaller votes but are
    # as surely right, as with deep trees.
    return np.minimum(bounded, np.maximum(own, np.minimum(scales, held)))


def _votes(model: Model, rows: Sample, rounds: Sequence[int]) -> list[Votes]:
    stacked = rows.data.map_rows(_stacked_votes, model, rounds)
    return [Votes(votes, rows.targets, rows.weights) for votes in stacked.swapaxes(0, 1)]


def _stacked_votes(data: Dataset, model: Model, rounds: Sequence[int]) -> Floats:
    return np.array(list(model.votes_after(rounds, data.matrix))).swapaxes(0, 1)


def _best_scales(stages: Sequence[Votes], n_rows: int | None = None) -> Floats:
    scales: list[float] = []
    for stage in stages:
        scales.append(best_scale(stage, n_rows, guess=scales[-1] if scales else None))
    return np.array(scales)


def _size(rows: Votes) -> float:
    """The root mean square of the votes, or of their spread over the classes."""
    largest = np.abs(rows.votes).max() or 1.0
    votes = rows.votes / largest
    squares = votes * votes if votes.ndim == 1 else votes.var(axis=1)
    return largest * math.sqrt(np.average(squares, weights=rows.weights)) or 1.0


def _divided(rows: Votes, size: float) -> Votes:
    return rows._replace(votes=rows.votes / size)
