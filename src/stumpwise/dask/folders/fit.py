"""Fit on all of a folder's rows, and score on rows that took no part in the fit or its settings."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Future

from stumpwise.analysis.fitting import SEARCHES, Outcome, as_fitted_on, notable_settings
from stumpwise.analysis.holdout import held_out_rows
from stumpwise.analysis.labelled_rows import CLASSIFICATION, LabelledRows
from stumpwise.analysis.scores import Scores, answers, score_answers
from stumpwise.dask.estimators import AdaBoostClassifier, AdaBoostRegressor, check_for_cluster
from stumpwise.dask.folders.training_files import FolderData, joined_tables
from stumpwise.dask.partitions import Blocks, InTable
from stumpwise.dask.tasks import Tasks
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.training.dataset import spread_rows

_MOST_SCORED_ROWS = 5_000_000
_DEEPEST_CHOSEN = 8  # each further level doubles the histograms that travel
_TARGET, _WEIGHT = InTable("__stumpwise_y__"), InTable("__stumpwise_sample_weight__")


def fit_and_score(
    tasks: Tasks,
    folder: FolderData,
    files: list[Future],
    test: list[Future] | None,
    fixed: dict[str, Any],
    seed: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Outcome:
    """As for one file. `files` and `test` are `LabelledRows`s on the workers."""
    estimator = AdaBoostClassifier if folder.task == CLASSIFICATION else AdaBoostRegressor
    check_for_cluster(estimator(**fixed))

    def count(parts: list[Future]) -> int:
        return sum(tasks.client.gather(tasks.map(_count, parts)))

    def fitted(parts: list[Future]) -> Model:
        unfitted = estimator(**chosen, n_jobs=n_jobs, verbose=verbose)
        tables, weights = tasks.map(_as_table, parts), folder.weight and _WEIGHT
        model = unfitted.fit(Blocks(tables), _TARGET, weights).model_
        return as_fitted_on(model, folder.target, tuple(folder.expected.file_columns))

    training, scored, scored_on = files, test or files, "training" if test is None else "test"
    if test is None and count(held_out := tasks.map(_side, files, seed, True)):
        training, scored, scored_on = tasks.map(_side, files, seed, False), held_out, "held-out"
    n_scored = count(scored)
    if not n_scored:
        raise InputError("The data given to --test has no rows. Check that the export had them.")

    samples = tasks.map(_thinned, training, math.ceil(count(training) / folder.n_sampled))
    chosen = tasks.submit(_choose_settings, tasks.ship(fixed), seed, n_jobs, *samples).result()
    scored_model = fitted(training)
    model = tasks.ship(scored_model)
    answered = tasks.map(_answer, scored, model, math.ceil(n_scored / _MOST_SCORED_ROWS))
    scores = tasks.submit(_score, model, *answered).result()
    final = scored_model
    if training is not files:
        for future in (*training, *scored):
            future.release()
        final = fitted(files)
    return Outcome(final, notable_settings(chosen), scores, scored_on)


def _count(data: LabelledRows | None) -> int:
    return 0 if data is None else len(data)


def _side(data: LabelledRows, seed: int, held: bool) -> LabelledRows:
    return data.take(np.flatnonzero(held_out_rows(data, seed) == held))


def _as_table(data: LabelledRows) -> pa.Table:
    table = data.X.append_column(_TARGET.heading, pa.array(data.y))
    if data.weights is None:
        return table
    return table.append_column(_WEIGHT.heading, pa.array(data.weights))


def _thinned(data: LabelledRows, step: int) -> LabelledRows:
    """About one row in `step`, and at least one."""
    return data if step == 1 else data.take(spread_rows(len(data), math.ceil(len(data) / step)))


def _joined(arrays: list[Any]) -> Any:
    return None if arrays[0] is None else np.concatenate(arrays)


def _choose_settings(
    fixed: dict[str, Any], seed: int, n_jobs: int | None, *samples: LabelledRows
) -> dict[str, Any]:
    """Race the candidates on a sample, on one worker."""
    X = joined_tables({str(number): sample.X for number, sample in enumerate(samples)})
    y, weights = (_joined([getattr(s, name) for s in samples]) for name in ("y", "weights"))
    search = SEARCHES[samples[0].task](fixed=fixed, random_state=seed, n_jobs=n_jobs)
    chosen = search.fit(X, y, weights).best_params_
    if "max_depth" in fixed or chosen["max_depth"] <= _DEEPEST_CHOSEN:
        return chosen
    return _choose_settings(fixed | {"max_depth": _DEEPEST_CHOSEN}, seed, n_jobs, *samples)


def _answer(data: LabelledRows | None, model: Model, step: int) -> tuple[Any, Any, Any] | None:
    if data is None or not len(data):
        return None
    data = _thinned(data, step)
    return data.y, answers(model, data.X), data.weights


def _score(model: Model, *parts: tuple[Any, Any, Any] | None) -> Scores:
    y, answered, weights = (_joined(list(each)) for each in zip(*filter(None, parts), strict=True))
    return score_answers(model, y, answered, weights)
