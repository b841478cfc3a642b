"""Fitting recipes on folds, side by side, and choosing each one's rounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stumpwise.estimators.parameters import as_settings
from stumpwise.estimators.tuned.judges import Judge
from stumpwise.estimators.tuned.recipes import Parameters
from stumpwise.training.boosting import NoEdgeError
from stumpwise.training.dataset import Dataset
from stumpwise.training.settings import Settings
from stumpwise.training.tuning.blending import Loss
from stumpwise.training.tuning.ensemble import Ensemble, Part
from stumpwise.training.tuning.members import Fold, Member, Specs, fit_member, marks_up_to
from stumpwise.training.tuning.side_by_side import SideBySide


def member_settings(
    common: Mapping[str, Any], recipe: Parameters, rows: Dataset, n_threads: int
) -> tuple[Specs, Settings]:
    """The columns that a recipe derives, and its settings for these rows."""
    specs = recipe["derived"] or ()
    settings = as_settings({**common, **recipe}, len(rows), rows.matrix.shape[1] + len(specs))
    return specs, replace(settings, n_threads=n_threads)


@dataclass(eq=False)
class Entry:
    """A recipe in the race."""

    recipe: Parameters  # its `n_estimators` is the most rounds to try
    chooses_rounds: bool = True
    members: list[Member] = field(default_factory=list)  # none, if it could not be fitted
    best: Ensemble | None = None  # its members at their best mark
    merit: float = -np.inf

    @property
    def n_rounds(self) -> int:
        return self.recipe["n_estimators"] if self.best is None else self.best.parts[0].mark

    @property
    def parameters(self) -> Parameters:
        return self.recipe | {"n_estimators": self.n_rounds}


@dataclass(frozen=True)
class Race:
    """No result depends on the number of threads."""

    common: Mapping[str, Any]  # the checked parameters that a recipe overrides
    loss: Loss
    judge: Judge
    pool: SideBySide
    after_fit: Callable[[], object]

    def run(self, entries: Sequence[Entry], folds: Sequence[Fold]) -> None:
        """Give each entry a member on each of these folds, and judge it on all that it has."""
        jobs = [(entry, fold) for entry in entries for fold in folds]
        fitted = self.pool.map(lambda job, n_threads: self._fit(*job, n_threads), jobs)
        for index, entry in enumerate(entries):
            own = fitted[index * len(folds) : (index + 1) * len(folds)]
            entry.members = [*entry.members, *filter(None, own)] if all(own) else []
            self._choose_rounds(entry)

    def _fit(self, entry: Entry, fold: Fold, n_threads: int) -> Member | None:
        """An entry's first members stop early. Later ones go one mark past their best."""
        most = entry.recipe["n_estimators"]
        marks = marks_up_to(most) if entry.chooses_rounds else [most]
        if entry.best is not None:
            place = marks.index(entry.n_rounds)
            marks = marks[max(place - 1, 0) : place + 2]

        def demerit(member: Member, mark: int) -> float:
            return -self.judge.merit(Ensemble([Part([member], mark)], self.loss))

        watched = demerit if entry.best is None and entry.chooses_rounds else None
        specs, settings = member_settings(self.common, entry.recipe, fold.training, n_threads)
        try:
            member = fit_member(fold, specs, settings, marks, watched, [self.pool.check_wanted])
        except NoEdgeError:
            return None
        self.after_fit()
        return member

    def _choose_rounds(self, entry: Entry) -> None:
        if not entry.members:
            entry.best, entry.merit = None, -np.inf
            return
        first = max(min(member.votes) for member in entry.members)
        last = max(entry.members[-1].votes) if entry.best else np.inf
        marks = sorted({n for each in entry.members for n in each.votes if first <= n <= last})
        tried = [Ensemble([Part(entry.members, mark)], self.loss) for mark in marks]
        merits = [self.judge.merit(each) for each in tried]
        best = int(np.argmax(merits))
        entry.best, entry.merit = tried[best], merits[best]
