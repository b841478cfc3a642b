"""A race between settings on held-out rows: short runs for all, longer ones for the best."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stumpwise.kernels.layout import Floats
from stumpwise.model.model import Model
from stumpwise.progress import progress_bar
from stumpwise.threads import map_on_threads
from stumpwise.training import stopping
from stumpwise.training.booster import NoEdgeError, tree_booster
from stumpwise.training.coding import CodedRows
from stumpwise.training.settings import Settings


class Heat(NamedTuple):
    share: float  # of each candidate's rounds
    n_entrants: int | None  # None for all


HEATS = (Heat(1 / 16, None), Heat(1 / 4, 5), Heat(1, 2))
_MARKS_PER_DOUBLING = 2

# From a fold's number, a model and some numbers of rounds: [those rounds, (merit, score)].
# Merit decides the race, the score is what gets reported, and higher is better for both.
Judge = Callable[[int, Model, Sequence[int]], Floats]


@dataclass(frozen=True)
class Result:
    """A candidate at its best number of rounds, in the last heat that it ran."""

    heat: int
    n_rounds: int
    merits: Floats  # [fold]; NaN where it could not be fitted or scored
    scores: Floats
    seconds: Floats
    improving: bool  # whether more rounds might do better

    @property
    def merit(self) -> float:
        return float(np.nan_to_num(mean_over_folds(self.merits), nan=-np.inf))


def mean_over_folds(values: Floats) -> Floats:
    """The mean along the first axis of those that are known; NaN if none is."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=known) / known.sum(axis=0)


def ranking(results: Sequence[Result]) -> list[int]:
    """Positions, best first. Of equals, the earlier candidate wins."""
    return sorted(range(len(results)), key=lambda i: (-results[i].heat, -results[i].merit))


@dataclass(frozen=True)
class Race:
    folds: Sequence[CodedRows]  # the training rows, binned once for all candidates
    judge: Judge
    seed: int
    choose_rounds: bool  # False holds each candidate to its `n_rounds`
    n_threads: int = 1
    verbose: bool = False

    def run(self, candidates: Sequence[Settings]) -> list[Result]:
        results: dict[int, Result] = {}
        entrants = list(range(len(candidates)))
        n_fits = len(self.folds) * sum(len(entrants[: heat.n_entrants]) for heat in HEATS)
        with progress_bar("Choosing settings", n_fits, " fits", self.verbose) as bar:
            for number, heat in enumerate(HEATS):
                entrants = entrants[: heat.n_entrants]
                running = [i for i in entrants if i not in results or results[i].improving]
                bar.update(len(self.folds) * (len(entrants) - len(running)))
                ran = self._run_heat(number, [candidates[i] for i in running], bar.update)
                results |= dict(zip(running, ran, strict=True))
                results |= {i: replace(results[i], heat=number) for i in entrants}
                entrants = ranking(list(results.values()))
        return list(results.values())

    def _run_heat(
        self, number: int, candidates: Sequence[Settings], tick: Callable[[], object]
    ) -> list[Result]:
        """Each fit starts afresh: a paused one would hold its histograms and all of its trees."""
        jobs = [(each, fold) for each in candidates for fold in range(len(self.folds))]
        threads_each = max(1, self.n_threads // max(len(jobs), 1))

        def fit(job: tuple[Settings, int]) -> tuple[Floats, float]:
            settings, fold = job
            marks, start = self._marks(settings, number), time.perf_counter()
            settings = replace(settings, n_rounds=marks[-1], n_threads=threads_each, verbose=False)
            curve = self._curve(settings, fold, marks)
            tick()
            return curve, time.perf_counter() - start

        fits, results = iter(map_on_threads(fit, jobs, self.n_threads)), []
        for settings in candidates:
            curves, seconds = map(np.array, zip(*(next(fits) for _ in self.folds), strict=True))
            marks = self._marks(settings, number)
            best = int(np.nan_to_num(mean_over_folds(curves[:, :, 0]), nan=-np.inf).argmax())
            improving = not self.choose_rounds or 3 * marks[best] > marks[-1]
            results.append(Result(number, marks[best], *curves[:, best].T, seconds, improving))
        return results

    def _marks(self, settings: Settings, heat: int) -> list[int]:
        """The numbers of rounds at which a fit is scored."""
        last = math.ceil(settings.n_rounds * HEATS[heat].share)
        if not self.choose_rounds:
            return [last]
        steps = np.arange(math.log2(last) * _MARKS_PER_DOUBLING + 1) / _MARKS_PER_DOUBLING
        return sorted({max(round(last / 2**step), 1) for step in steps.tolist()})

    def _curve(self, settings: Settings, fold: int, marks: list[int]) -> Floats:
        generator = np.random.RandomState((self.seed + fold) % 2**32)
        try:
            with tree_booster(self.folds[fold], settings, generator) as booster:
                model = stopping.run(booster, settings)
        except NoEdgeError:
            return np.full((len(marks), 2), np.nan)
        reached, positions = np.unique(np.minimum(marks, model.n_rounds), return_inverse=True)
        return self.judge(fold, model, reached.tolist())[positions]
