"""A scale for each round's votes, so that probabilities hold on rows that the model never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stumpwise.model.model import Model
from stumpwise.training.calibration_scale import Votes, best_scale
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings

# Boosts as the model was boosted, on these rows and settings, from a generator with a fixed seed.
FitTwin = Callable[[Dataset, Settings], Model]


class Twin(NamedTuple):
    """A model boosted like the one to calibrate, on a part of its rows."""

    model: Model
    trained_on: Dataset  # or a sample of those rows
    held_out: Dataset


def calibrate(
    model: Model,
    data: Dataset,
    settings: Settings,
    fit_twin: FitTwin,
    held_out: Dataset | None = None,
    n_rows: int | None = None,
) -> Model:
    """`model` with its scales. It was trained on `data`, or on `n_rows` that `data` samples."""
    if held_out is not None:
        return calibrate_by_twins(model, data, [Twin(model, data, held_out)])
    data = data.sample(20_000)
    folds = np.random.default_rng(0).permutation(len(data)) % 4
    settings = replace(settings, n_rounds=model.n_rounds, verbose=False, cut_divergence=False)
    twins = []
    for fold in range(min(len(data), 4 if len(data) < 4000 else 1)):
        rows = data.take(np.flatnonzero(folds != fold))
        try:
            if len(rows):
                held = data.take(np.flatnonzero(folds == fold))
                twins.append(Twin(fit_twin(rows, settings), rows, held))
        except ValueError:
            continue
    return calibrate_by_twins(model, data, twins or [Twin(model, data, data)])


def calibrate_by_twins(model: Model, data: Dataset, twins: Sequence[Twin]) -> Model:
    """`model` with scales from twins that are already fitted, such as a search's folds."""
    rounds = np.unique(np.geomspace(1, model.n_rounds, 8).round().astype(int))
    scales = []
    for n in rounds:
        parts = [
            Votes(m.truncate(min(n, m.n_rounds)).votes(held.matrix), held.targets, held.weights)
            for m, _, held in twins
        ]
        scales.append(best_scale(Votes.join(parts)))
    every = np.exp(np.interp(np.arange(1, model.n_rounds + 1), rounds, np.log(scales)))
    return replace(model, history=replace(model.history, scales=every))
