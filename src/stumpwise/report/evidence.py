"""The models and rows that a report rests on, so that no score comes from training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpwise.analysis.fitting import Fit
from stumpwise.analysis.holdout import held_out_rows
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.scores import Scores, score
from stumpwise.errors import InputError
from stumpwise.estimators.loading import as_estimator
from stumpwise.explain.effects import sample_rows
from stumpwise.model.model import Model

_TREES_COMPARED = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    model: Model
    rows: LabelledRows  # the file's
    trained_on_rows: bool
    scored_model: Model  # `model`, or a twin that was fitted without `scored_rows`
    scored_rows: LabelledRows
    fitted_rows: LabelledRows | None  # `scored_model`'s training rows, if they are at hand
    scored_on: str  # as in `Fit`; "refitted" by the report; or "given", and perhaps seen
    scores: Scores
    n_threads: int

    def estimator(self, model: Model) -> Any:
        return as_estimator(model).set_params(n_jobs=self.n_threads)


def evidence_from_fit(fit: Fit, data: LabelledRows, n_threads: int) -> Evidence:
    scoring = fit.scored_model, fit.scored_rows, fit.fitted_rows, fit.scored_on, fit.scores
    return Evidence(fit.model, data, True, *scoring, n_threads)


def evidence_from_rows(model: Model, data: LabelledRows, seed: int, n_threads: int) -> Evidence:
    """Given the model's own training rows, hold some out and score a twin on them."""
    is_training = _are_training_rows(model, data, n_threads)
    twin, scored, fitted, scored_on = model, data, None, "given"
    if is_training and (held_out := held_out_rows(data, seed)).any():
        fitted, scored = data.take(np.flatnonzero(~held_out)), data.take(np.flatnonzero(held_out))
        twin, scored_on = fit_twin(model, fitted, n_threads), "refitted"
    elif is_training:
        fitted, scored_on = data, "training"
    scores = score(twin, scored, n_threads)
    return Evidence(model, data, is_training, twin, scored, fitted, scored_on, scores, n_threads)


def fit_twin(model: Model, rows: LabelledRows, n_threads: int) -> Model:
    """A model with the same settings, fitted on other rows."""
    twin = clone(as_estimator(model))
    twin.set_params(n_jobs=n_threads, verbose=False, random_state=twin.random_state or 0)
    return replace(twin.fit(rows.X, rows.y, rows.weights).model_, target=model.target)


def known_rows(model: Model, data: LabelledRows, most: int | None = None) -> LabelledRows:
    """The rows whose label the model knows, or a repeatable draw of `most` of them."""
    positions = np.arange(len(data))
    if model.classes is not None:
        known = set(model.classes.tolist())
        positions = positions[[label in known for label in data.y.tolist()]]
    if not len(positions):
        raise InputError(
            "No row has a label that the model knows, so there is nothing to report on. "
            "Spell the labels as in the training file."
        )
    positions = positions[sample_rows(len(positions), most or len(data))]
    return data if len(positions) == len(data) else data.take(positions)


def _are_training_rows(model: Model, data: LabelledRows, n_threads: int) -> bool:
    """A model keeps no rows, but it does keep how many reached each leaf."""
    trees = model.trees("A report")[:_TREES_COMPARED]
    if not np.isclose(trees.cover[0], len(data)):
        return False
    weights = None if data.weights is None else data.weights / data.weights.mean()
    leaves = trees.leaves(model.schema.encode(data.X), model.schema.categorical, n_threads)
    covers = sum(np.bincount(reached, weights, len(trees.cover)) for reached in leaves.T)
    return bool(np.allclose(covers, trees.cover * trees.is_leaf, atol=1e-6))
