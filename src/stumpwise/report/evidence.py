"""The models and rows that a report rests on, so that no score comes from training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpwise.analysis.holdout import plan_cut
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.leaks import find_leaks
from stumpwise.analysis.parts import LocalRows, sides
from stumpwise.analysis.recognition import are_training_rows
from stumpwise.analysis.scores import Scores, score
from stumpwise.analysis.workflow import Outcome
from stumpwise.errors import InputError
from stumpwise.estimators.loading import as_estimator
from stumpwise.estimators.tuned.scorecards import CARD_ESTIMATORS, card_settings
from stumpwise.explain.effects import sample_rows
from stumpwise.model.model import Model


@dataclass(frozen=True, eq=False)
class Evidence:
    model: Model
    rows: LabelledRows  # the file's
    trained_on_rows: bool
    scored_model: Model  # `model`, or its like, fitted without `scored_rows`
    scored_rows: LabelledRows
    fitted_rows: LabelledRows | None  # `scored_model`'s training rows, if they are at hand
    scored_on: str  # as in `Outcome`; "refitted" by the report; or "given", and perhaps seen
    scores: Scores
    unseen: dict[str, Scores]
    leaks: list[str]
    n_threads: int

    def estimator(self, model: Model) -> Any:
        return as_estimator(model).set_params(n_jobs=self.n_threads)


def evidence_from_fit(fit: Outcome[LocalRows], data: LabelledRows, n_threads: int) -> Evidence:
    if fit.test_is_training:
        return evidence_from_rows(fit.model, data, 0, n_threads)
    scoring = fit.scored_model, fit.scored_rows.rows, fit.fitted_rows.rows, fit.scored_on
    return Evidence(fit.model, data, True, *scoring, fit.scores, fit.unseen, fit.leaks, n_threads)


def evidence_from_rows(model: Model, data: LabelledRows, seed: int, n_threads: int) -> Evidence:
    """Given the model's own training rows, hold some out and score a refit on them."""
    is_training = are_training_rows(model, data, n_threads)
    refit, scored, fitted, scored_on = model, data, None, "given"
    if is_training and (cut := plan_cut(data, seed)):
        fitted, scored = sides(data, cut)
        refit, scored_on = fit_again(model, fitted, n_threads), "refitted"
    elif is_training:
        fitted, scored_on = data, "training"
    scoring = refit, scored, fitted, scored_on, score(refit, scored, n_threads)
    return Evidence(model, data, is_training, *scoring, {}, find_leaks(data), n_threads)


def fit_again(model: Model, rows: LabelledRows, n_threads: int) -> Model:
    """The same settings, fitted on other rows. An average's refit is one run of its best recipe."""
    card = card_settings(model)
    refit = clone(as_estimator(model)) if card is None else CARD_ESTIMATORS[model.task](**card)
    if (n_members := model.history.n_members) > 1:
        refit.set_params(n_estimators=-(-model.n_rounds // n_members))
    refit.set_params(n_jobs=n_threads, verbose=False, random_state=refit.random_state or 0)
    fitted = refit.fit(
        rows.features, rows.y, rows.weights, groups=rows.groups_to_keep_whole()
    ).model_
    return replace(fitted, target=model.target, positive=model.positive, rule=model.rule)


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
