"""Labelled rows wherever they are: in this process, or file by file on a cluster."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from stumpwise.analysis.holdout import Cut, forward_splits, in_time_order
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.request import Request
from stumpwise.data.task import Task
from stumpwise.estimators.tuned import AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.estimators.tuned.scorecards import CARD_ESTIMATORS, card_settings
from stumpwise.model.model import Model

_SEARCHES = {Task.CLASSIFICATION: AdaBoostClassifierCV, Task.REGRESSION: AdaBoostRegressorCV}

Answer = TypeVar("Answer")
Combined = TypeVar("Combined")


class Tuned(NamedTuple):
    model: Model
    settings: dict[str, Any]
    refit: Callable[[Any], Model]  # the same choices, on other `Parts` of the same kind


class Parts(Protocol):
    """The functions that it is given must be picklable."""

    def __len__(self) -> int: ...

    def split(self, cut: Cut) -> tuple[Self, Self]:
        """The rows that the cut leaves, and those that it holds out."""

    def reduce(
        self,
        each: Callable[[LabelledRows], Answer],
        combine: Callable[[list[Answer]], Combined],
        most_rows: int | None = None,
    ) -> Combined:
        """Ask each part that has rows, and combine the answers.

        Where answers must travel, about `most_rows` of the rows will do.
        """

    def on_sample(self, job: Callable[[LabelledRows], Answer]) -> Answer:
        """Run a job on as many of the rows as fit in one place, with some of every class."""

    def tune(self, request: Request) -> Tuned:
        """Choose the settings on these rows, and fit them."""

    def release(self) -> None:
        """These rows will not be used again."""


class LocalRows:
    """`Parts` of one part."""

    def __init__(self, rows: LabelledRows) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def split(self, cut: Cut) -> tuple["LocalRows", "LocalRows"]:
        left, held_out = sides(self.rows, cut)
        return LocalRows(left), LocalRows(held_out)

    def reduce(
        self,
        each: Callable[[LabelledRows], Answer],
        combine: Callable[[list[Answer]], Combined],
        most_rows: int | None = None,
    ) -> Combined:
        return combine([each(self.rows)])

    def on_sample(self, job: Callable[[LabelledRows], Answer]) -> Answer:
        return job(self.rows)

    def tune(self, request: Request) -> Tuned:
        search = fitted_search(self.rows, request)

        def refit(other: LocalRows) -> Model:
            rows = in_time_order(other.rows)
            given = rows.features, rows.y, rows.weights, rows.groups_to_keep_whole()
            return search.refitted(*given).model_

        settings = card_settings(search.model_) or search.best_params_
        return Tuned(search.model_, settings, refit)

    def release(self) -> None:
        """A report may still want them."""


def sides(rows: LabelledRows, cut: Cut) -> tuple[LabelledRows, LabelledRows]:
    held_out = cut(rows) if len(rows) else np.zeros(0, np.bool_)
    return rows.take(np.flatnonzero(~held_out)), rows.take(np.flatnonzero(held_out))


def fitted_search(rows: LabelledRows, request: Request) -> Any:
    """The search validates as the final score does: on later rows, or on other groups."""
    rows = in_time_order(rows)
    fixed = dict(request.fixed)
    if request.scorecard:
        kind: Any = CARD_ESTIMATORS[rows.task]
        own = {"max_steps": request.max_steps, "monotonic_cst": fixed.pop("monotonic_cst", None)}
        own |= {} if request.pairs is None else {"pairs": request.pairs}
    else:
        kind, own = _SEARCHES[rows.task], {"effort": request.effort or "full"}
        own |= {} if request.interval is None else {"interval": request.interval}
    search = kind(
        cv=None if rows.times is None else forward_splits(rows.times),
        fixed=fixed,
        random_state=request.seed,
        n_jobs=request.n_jobs,
        verbose=request.verbose,
        **own,
    )
    return search.fit(rows.features, rows.y, rows.weights, rows.groups_to_keep_whole())
