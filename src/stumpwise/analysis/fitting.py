"""Fit on all the rows, and score on rows that took no part in the fit or its settings."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpwise.analysis.holdout import held_out_rows
from stumpwise.analysis.labelled_rows import CLASSIFICATION, REGRESSION, LabelledRows
from stumpwise.analysis.scores import Scores, score
from stumpwise.errors import InputError
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.parameters import checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned import AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.model.model import Model
from stumpwise.threads import thread_count

_ESTIMATORS = {CLASSIFICATION: AdaBoostClassifier, REGRESSION: AdaBoostRegressor}
SEARCHES = {CLASSIFICATION: AdaBoostClassifierCV, REGRESSION: AdaBoostRegressorCV}
_ROUTINE = ("random_state", "early_stopping")


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model  # fitted on every row
    settings: dict[str, Any]  # those given and those chosen
    scores: Scores
    scored_on: str  # "test", "held-out" or, where there are too few rows for that, "training"


@dataclass(frozen=True, eq=False)
class Fit(Outcome):
    # The model that was scored and the rows on its two sides: what a report's figures need.
    scored_model: Model
    fitted_rows: LabelledRows
    scored_rows: LabelledRows


def check_settings(fixed: dict[str, Any], task: str) -> None:
    estimator = _ESTIMATORS[task]()
    if foreign := sorted(set(fixed) - set(estimator.get_params())):
        raise InputError(
            f"--{foreign[0].replace('_', '-')} does not apply to {task}. "
            "Leave it out, or change the task with --task."
        )
    checked_parameters(estimator.set_params(**fixed))


def notable_settings(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in _ROUTINE}


def as_fitted_on(model: Model, target: str, file_columns: tuple[str, ...]) -> Model:
    """How it was run is no part of the model: the same data gives the same file."""
    parameters = model.parameters | {"n_jobs": None, "verbose": False}
    return replace(model, target=target, file_columns=file_columns, parameters=parameters)


def fit_and_score(
    data: LabelledRows,
    test: LabelledRows | None,
    fixed: dict[str, Any],
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Fit:
    """`fixed` are the estimator's parameters that the user has set."""

    def as_saved(estimator: Any) -> Model:
        return as_fitted_on(estimator.model_, data.target, data.file_columns)

    training, scored, scored_on = data, test or data, "training" if test is None else "test"
    if test is None and (held_out := held_out_rows(data, seed)).any():
        training, scored = data.take(np.flatnonzero(~held_out)), data.take(np.flatnonzero(held_out))
        scored_on = "held-out"
    search = SEARCHES[data.task](fixed=fixed, random_state=seed, n_jobs=n_jobs, verbose=verbose)
    model = scored_model = as_saved(search.fit(training.X, training.y, training.weights))
    if training is not data:
        model = as_saved(clone(search.best_estimator_).fit(data.X, data.y, data.weights))
    settings = notable_settings(search.best_params_)
    scores = score(scored_model, scored, thread_count(n_jobs))
    return Fit(model, settings, scores, scored_on, scored_model, training, scored)
