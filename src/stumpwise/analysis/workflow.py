"""Hold out, tune, score, and fit on all the rows: the same for a file and for a folder."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.analysis.holdout import LevelCut, plan_cut
from stumpwise.analysis.identifiers import MANY_LEVELS, is_whole, names_entity
from stumpwise.analysis.influence import influences
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.leaks import find_leaks
from stumpwise.analysis.parts import Parts
from stumpwise.analysis.request import Request
from stumpwise.analysis.scores import Scores, answers, score_answers
from stumpwise.model.model import Model
from stumpwise.threads import thread_count

_ROUTINE = ("random_state", "early_stopping")
_LEANING = 0.1  # of the model's importances
_FEWEST_UNSEEN_ROWS = 5
_MOST_SCORED_ROWS = 5_000_000

Rows = TypeVar("Rows", bound=Parts)


@dataclass(frozen=True, eq=False)
class Outcome(Generic[Rows]):
    model: Model  # fitted on every row
    settings: dict[str, Any]  # those given and those chosen
    scores: Scores
    scored_on: str  # "test", "held-out" or, where there are too few rows for that, "training"
    unseen: dict[str, Scores]  # by column, on levels that the model never saw
    influences: dict[str, float]  # the leading columns' shares
    leaks: list[str]
    test_is_training: bool
    # The model that was scored and the rows on its two sides: what a report's figures need.
    scored_model: Model
    fitted_rows: Rows
    scored_rows: Rows


def fit_and_score(
    rows: Rows,
    test: Rows | None,
    request: Request,
    remembered: dict[str, Any],
) -> Outcome[Rows]:
    """`request` has been checked. `remembered` are the model's fields about its file."""
    n_threads = thread_count(request.n_jobs)

    def finished(model: Model) -> Model:
        """How it was run is no part of the model: the same data gives the same file."""
        parameters = model.parameters | {"n_jobs": None, "verbose": False}
        model = replace(model, parameters=parameters, **remembered)
        if request.positive is None or model.n_classes != 2:
            return model
        positive = np.asarray(model.classes).tolist().index(request.positive)
        if request.threshold is None:
            return replace(model, positive=positive)
        return model.with_threshold(request.threshold, positive)

    def scores_of(model: Model, some: Rows) -> Scores:
        answer = partial(answers, model, n_threads=n_threads)
        return some.reduce(answer, partial(score_answers, model), _MOST_SCORED_ROWS)

    training, scored, scored_on = rows, test or rows, "training" if test is None else "test"
    if test is None and (cut := rows.on_sample(partial(plan_cut, seed=request.seed))):
        (training, scored), scored_on = rows.split(cut), "held-out"
    tuned = training.tune(request)
    model = scored_model = finished(tuned.model)
    scores, unseen = scores_of(scored_model, scored), {}

    if scored_on == "held-out":
        for column in training.on_sample(partial(_leaned_on, importances=_importances(model))):
            levels = LevelCut(column, request.seed)
            (others, set_aside), (rest, new) = training.split(levels), scored.split(levels)
            if model.split.kind == "random":  # then any row of these levels is as good as new
                new = rows.split(levels)[1]
            if min(len(others), len(new)) >= _FEWEST_UNSEEN_ROWS:
                unseen[column] = scores_of(finished(tuned.refit(others)), new)
            for side in (others, set_aside, rest, new):
                side.release()
        training.release()
        scored.release()
        model = finished(tuned.refit(rows))

    def digest_of(some: Rows) -> int:
        return sum(some.reduce(partial(LabelledRows.digest, model=model), list)) % 2**64

    model = replace(model, training_digest=digest_of(rows))
    return Outcome(
        model,
        {name: value for name, value in tuned.settings.items() if name not in _ROUTINE},
        scores,
        scored_on,
        unseen,
        rows.on_sample(partial(influences, model=model, n_threads=n_threads)),
        rows.on_sample(find_leaks),
        test is not None and digest_of(test) == model.training_digest,
        scored_model,
        training,
        scored,
    )


def _importances(model: Model) -> dict[str, float]:
    shares = model.feature_importances()
    leading = (j for j in np.argsort(-shares, kind="stable") if shares[j] >= _LEANING)
    return {model.schema.columns[j].name: float(shares[j]) for j in leading}


def _leaned_on(rows: LabelledRows, importances: dict[str, float]) -> list[str]:
    """The group, if held-out rows share its levels; and the main other column of many levels."""

    def has_many_levels(name: str) -> bool:
        column = rows.X[name]
        are_labels = column.type == pa.string() or (names_entity(name) and is_whole(column))
        return are_labels and pc.count_distinct(column).as_py() >= MANY_LEVELS

    if not isinstance(rows.X, pa.Table):
        return []
    group, time = rows.split
    others = [name for name in importances if name not in rows.split and has_many_levels(name)]
    return [group, *others[:1]] if group is not None and time is not None else others[:1]
