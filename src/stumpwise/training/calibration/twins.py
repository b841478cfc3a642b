"""A slope and offsets for each round's votes, so that probabilities hold on new rows.

The slope that fits the training rows is too steep, by as much as the model has overfitted. A
*twin* measures that: it is boosted alike on a share of the rows, and the others are held out.
After that share of the rounds it has overfitted about as much as the model, and it costs only the
square of its share. The model takes the twin's slope on held-out rows, and is surer than that as
far as the training rows say so and can be trusted:

    slope = held_out * (model's on training / twin's on training) ** (held_out / twin's on training)

The offsets then give each class its base rate.
docs/probabilities.md says what is done when, and how to measure the constants.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.splits import ALWAYS_TRAINED_ON
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.training.boosting import NoEdgeError
from stumpwise.training.calibration import samples
from stumpwise.training.calibration.samples import Sample, scored_sample
from stumpwise.training.calibration.scale import Scaling, Votes, fit_offsets, fit_scaling
from stumpwise.training.dataset import AnyDataset, Dataset, row_units
from stumpwise.training.settings import Settings
from stumpwise.training.trainer import Trainer

# Measured by benchmarks/calibration_constants.py. A model's *complexity* is its leaves for each
# nat of its whole training loss: by Akaike's argument, about the share by which that loss flatters.
HARMLESS_COMPLEXITY = 0.025  # up to this, there is no twin
COMPLEXITY_PER_COST = 9.0  # a twin's cost, as a share of the fit's, is the complexity over this
LEAST_SHARE = 1 / 8
LEAST_TWIN_ROWS = 2000  # of a table without twice as many, every row is held out in turn
LEAST_TWIN_ROUNDS = 8
LEAST_LOSS = 0.05  # added to the training loss, which may be 0

_MOST_TWIN_ROWS = 500_000
_ENOUGH_HELD_OUT_ROWS = 200, 20  # in all, and of each class


class _Twin(NamedTuple):
    """A twin's votes at the model's checkpoints, in units of its training votes' size."""

    share: float
    training: list[Votes]
    held_out: list[Votes]


def calibrate(
    model: Model,
    data: AnyDataset,
    settings: Settings,
    trainer: Trainer,
    held_out: AnyDataset | None = None,
) -> Model:
    """`model`, which was boosted on `data` and watched on `held_out`, with slopes and offsets."""
    if data.n_classes == 1:
        return model
    rounds = _checkpoints(model)
    if held_out is not None and _is_enough(held_out):
        fits = _fit_stages(_votes(model, scored_sample(held_out), rounds), len(held_out))
    else:
        fits = _fit_without_held_out_rows(model, rounds, data, settings, trainer)
    return with_scalings(model, rounds, fits)


def with_scalings(model: Model, rounds: Sequence[int], fits: Sequence[Scaling]) -> Model:
    """`fits` hold after these numbers of rounds, and the other rounds' lie in between."""
    totals = np.log(np.cumsum(model.history.weights).clip(1e-300))
    known = np.transpose([[fit.slope, *fit.offsets] for fit in fits])
    slopes, *offsets = (np.interp(totals, totals[np.subtract(rounds, 1)], k) for k in known)
    history = replace(model.history, scales=slopes, offsets=np.column_stack(offsets))
    return replace(model, history=history)


def _is_enough(held_out: AnyDataset) -> bool:
    in_all, of_each = _ENOUGH_HELD_OUT_ROWS
    return len(held_out) >= in_all and held_out.class_sizes().min() >= of_each


def _checkpoints(model: Model) -> list[int]:
    """Numbers of rounds, each about twice the last. A perfect round is a case of its own."""
    last = _ordinary_rounds(model)
    return sorted({model.n_rounds, *(last >> shift for shift in range(last.bit_length()))})


def _ordinary_rounds(model: Model) -> int:
    return max(model.n_rounds - model.history.ended_perfectly, 1)


def _fit_without_held_out_rows(
    model: Model, rounds: list[int], data: AnyDataset, settings: Settings, trainer: Trainer
) -> list[Scaling]:
    scored = scored_sample(data)
    units, stages = row_units(scored.data), _votes(model, scored, rounds)
    n_units = samples.count_units(units, len(data))
    n_observed = len(data) if data.grouped else n_units  # a group's labels differ, unlike copies'
    fits = _fit_stages(stages, n_observed)

    # Copies, groups and uneven weights all leave fewer rows to learn from.
    whole = scored.data is data
    n_even = samples.even_rows(np.bincount(units, scored.weights)) if whole else scored.n_even
    n_rows = min(n_units, n_even)
    losses = np.array([fit.loss for fit in fits])
    complexities = _count_leaves(model, rounds) / (n_rows * (losses + LEAST_LOSS))
    overfitted = np.flatnonzero(complexities > HARMLESS_COMPLEXITY).tolist()
    if not overfitted:
        return fits

    n_rows *= _bits_per_label(scored)  # a table with a rare class is as small as its information
    wanted = math.sqrt(complexities.max() / COMPLEXITY_PER_COST)
    share = max(wanted, LEAST_SHARE, LEAST_TWIN_ROWS / n_rows, LEAST_TWIN_ROUNDS / model.n_rounds)
    n_trained = min(math.ceil(min(share, 0.5) * len(data)), _MOST_TWIN_ROWS)
    pool, in_turn = samples.random_rows(data, 2 * n_trained), n_rows < 2 * LEAST_TWIN_ROWS
    twins, their_rounds = [], [rounds[index] for index in overfitted]
    for trains, share in _twin_rows(pool, n_units, n_units < len(data), in_turn):
        # Another learner may refuse a part of the rows, or a category that it has not seen.
        with suppress(NoEdgeError if isinstance(model.forest, Forest) else Exception):
            rows = pool.taught_by(trains)
            twin = _boost_alike(model, rows.take(np.flatnonzero(trains)), share, settings, trainer)
            twins.append(_score_twin(twin, share, rows, trains, model, their_rounds))

    sizes = np.array([_size(stages[index]) for index in overfitted])
    own = np.array([fits[index].slope for index in overfitted]) * sizes
    slopes = _corrected_slopes(own, twins, n_observed) / sizes
    for index, slope in zip(overfitted, slopes, strict=True):
        fits[index] = fit_offsets(stages[index], slope, n_observed)
    return fits


def _bits_per_label(rows: Sample) -> float:
    """The entropy of the classes, up to that of two even ones."""
    shares = np.bincount(rows.targets, rows.weights) / rows.weights.sum()
    return min(-shares @ np.log2(shares.clip(1e-300)), 1.0) or 1.0


def _count_leaves(model: Model, rounds: Sequence[int]) -> Floats:
    """In the first rounds. A split by category counts a leaf for every four that it lists."""
    forest = model.forest
    if not isinstance(forest, Forest):
        return np.full(len(rounds), np.inf)
    n_nodes = forest.starts[rounds]
    return (n_nodes + rounds) / 2 + forest.category_starts[n_nodes] / 4


def _twin_rows(
    pool: AnyDataset, n_units: float, has_copies: bool, in_turn: bool
) -> Iterator[tuple[NDArray[np.bool_], float]]:
    """For each twin, a mask of its rows, and their share of all `n_units` units."""
    units = row_units(pool) if has_copies or pool.grouped else np.arange(len(pool))
    if in_turn:
        if n_units < 2 * LEAST_TWIN_ROWS and not pool.grouped:
            units = samples.in_order_of_value(units, pool)
        folds = samples.twin_folds(units, pool.targets, 3)
        masks = [folds != fold for fold in np.setdiff1d(folds, ALWAYS_TRAINED_ON)]
    else:
        masks = [samples.twin_folds(units, pool.targets, 2) != 1]
    for mask in masks:
        if mask.any() and not mask.all():
            yield mask, np.count_nonzero(np.bincount(units[mask])) / max(n_units, units.max() + 1)


def _boost_alike(
    model: Model, rows: AnyDataset, share: float, settings: Settings, trainer: Trainer
) -> Model:
    def rows_in_share(n_rows: int) -> int:
        return max(min(n_rows, 5), round(n_rows * share))

    tree = replace(
        settings.tree,
        min_samples_leaf=rows_in_share(settings.tree.min_samples_leaf),
        min_samples_split=rows_in_share(settings.tree.min_samples_split),
    )
    n_rounds = math.ceil(share * _ordinary_rounds(model))
    settings = replace(settings, n_rounds=n_rounds, target_error=None, verbose=False)
    twin = trainer.boost(rows, replace(settings, tree=tree))
    # On fewer rows a tree is sooner perfect, which ends the run. Shallower ones let it go on.
    for _ in range(3):
        cut_short = twin.history.ended_perfectly and twin.n_rounds <= min(n_rounds / 2, 20)
        if not (cut_short and isinstance(twin.forest, Forest)):
            break
        depth = int(twin.forest.tree(-1).depths().max())
        if depth < 2:
            break
        twin = trainer.boost(rows, replace(settings, tree=replace(tree, max_depth=depth - 1)))
    return twin


def _score_twin(
    twin: Model,
    share: float,
    pool: AnyDataset,
    trains: NDArray[np.bool_],
    model: Model,
    rounds: list[int],
) -> _Twin:
    matching = [min(math.ceil(share * n_rounds), _ordinary_rounds(twin)) for n_rounds in rounds]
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
    return _Twin(share, *(list(map(Votes.divided, stages, sizes)) for stages in sides))


def _corrected_slopes(own: Floats, twins: Sequence[_Twin], n_observed: float) -> Floats:
    """The slopes for new rows, from the model's `own` for its training rows."""
    if not twins:
        return own / 2  # how far the model has overfitted is unknown
    shares, *sides = zip(*twins, strict=True)
    training, held_out = (list(map(Votes.join, zip(*side, strict=True))) for side in sides)
    on_training = np.array([fit.slope for fit in _fit_stages(training, n_observed)])
    n_held_out = min(n_observed, samples.MOST_SCORED_ROWS)
    on_held_out = np.array([fit.slope for fit in _fit_stages(held_out, n_held_out)])
    # Having k times the twin's rows, the model may be from 1 to k times as sure.
    surer = np.clip(own / on_training, 1, 1 / np.mean(shares))
    return on_held_out * surer ** np.minimum(on_held_out / on_training, 1)


def _votes(model: Model, rows: Sample, rounds: Sequence[int]) -> list[Votes]:
    stacked = rows.data.map_rows(_stacked_votes, model, rounds)
    return [Votes(votes, rows.targets, rows.weights) for votes in stacked.swapaxes(0, 1)]


def _stacked_votes(data: Dataset, model: Model, rounds: Sequence[int]) -> Floats:
    return np.array(list(model.votes_after(rounds, data.matrix))).swapaxes(0, 1)


def _fit_stages(stages: Sequence[Votes], n_rows: float) -> list[Scaling]:
    fits: list[Scaling] = []
    for stage in stages:
        fits.append(fit_scaling(stage, fits[-1] if fits else None, n_rows))
    return fits


def _size(rows: Votes) -> float:
    """The root mean square of the votes, or of their spread over the classes."""
    largest = np.abs(rows.votes).max() or 1.0
    votes = rows.votes / largest
    squares = votes * votes if votes.ndim == 1 else votes.var(axis=1)
    return largest * math.sqrt(np.average(squares, weights=rows.weights)) or 1.0
