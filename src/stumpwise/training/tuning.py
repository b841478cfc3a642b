"""A race between settings on held-out rows: short runs for all, longer ones for the best."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.model import Model
from stumpwise.progress import progress_bar
from stumpwise.training import trainer
from stumpwise.training.boosting import Booster, NoEdgeError
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.local.coding import CodedRows
from stumpwise.training.settings import Settings


class Heat(NamedTuple):
    share: float  # of each candidate's rounds
    n_entrants: int | None  # None for all


HEATS = (Heat(1 / 12, None), Heat(1 / 3, 4), Heat(1, 2))
_MARKS = 2.0 ** (np.arange(-9, 1) / 2)  # where a fit is scored, as shares of its length
_FEWEST_ROUNDS = 24  # a handful of randomised trees wins only by luck
_SHORTEST_FIXED_RUN = 200  # a short run would favour the learning rates that overfit in a long one
_CELLS_PER_THREAD = 10_000  # with fewer, a round is mostly Python, and threads wait for each other

# From a fold's number, a model and some numbers of rounds: [those rounds, (merit, score)].
# Merit decides the race, the score is what gets reported, and higher is better for both.
Judge = Callable[[int, Model, Sequence[int]], Floats]


@dataclass(frozen=True)
class Result:
    """A candidate at its best number of rounds, in the last heat that it reached."""

    heat: int
    n_rounds: int
    merits: Floats  # [fold]; NaN where it could not be fitted or scored
    scores: Floats
    seconds: Floats
    unfinished: bool  # whether a longer run could change the result

    @property
    def merit(self) -> float:
        return float(_overall(self.merits))


def mean_over_folds(values: Floats) -> Floats:
    """The mean along the first axis of those that are known; NaN if none is."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0, where=known) / known.sum(axis=0)


def _overall(merits: Floats) -> Floats:
    return np.fmax(mean_over_folds(merits), -np.inf)


def ranking(results: Sequence[Result]) -> list[int]:
    """Positions, best first. Of equals, the earlier candidate wins."""

    def standing(result: Result) -> tuple[int, int, float]:
        return -result.heat, int(np.isnan(result.merits).sum()), -result.merit

    return sorted(range(len(results)), key=lambda position: standing(results[position]))


@dataclass
class _Fit:
    """One candidate on one fold, as far as it has run."""

    settings: Settings
    fold: int
    model: Model | None = None
    seconds: float = 0.0
    marks: list[int] = field(init=False)
    curve: Floats = field(init=False)  # the judge's verdict at each mark


def _result(heat: int, fits: Sequence[_Fit]) -> Result:
    curves, marks = np.array([fit.curve for fit in fits]), fits[0].marks
    best = int(_overall(curves[:, :, 0]).argmax())
    unfinished = marks[-1] < min(fits[0].settings.n_rounds, 3 * marks[best])
    merits, scores = curves[:, best].T
    return Result(
        heat, marks[best], merits, scores, np.array([f.seconds for f in fits]), unfinished
    )


@dataclass(frozen=True)
class Race:
    folds: Sequence[CodedRows]  # the training rows, binned once for all candidates
    judge: Judge
    seed: int
    choose_rounds: bool  # False holds each candidate to its `n_rounds`
    n_threads: int = 1
    verbose: bool = False
    _abandoned: threading.Event = field(default_factory=threading.Event)

    def run(self, candidates: Sequence[Settings]) -> list[Result]:
        """A result for each candidate. None of them depends on the number of threads."""
        results: dict[int, Result] = {}
        fits = {
            i: [_Fit(each, k) for k in range(len(self.folds))] for i, each in enumerate(candidates)
        }
        n_fits = len(self.folds) * sum(len(candidates[: heat.n_entrants]) for heat in HEATS)
        with progress_bar("Choosing settings", n_fits, " fits", self.verbose) as bar:
            for number, heat in enumerate(HEATS):
                if results:
                    fits = {i: fits[i] for i in ranking(list(results.values()))[: heat.n_entrants]}
                    results |= {i: replace(results[i], heat=number) for i in fits}
                running = [i for i in fits if i not in results or results[i].unfinished]
                bar.update(len(self.folds) * (len(fits) - len(running)))
                self._run_heat(heat, [fit for i in running for fit in fits[i]], bar.update)
                results |= {i: _result(number, fits[i]) for i in running}
        return list(results.values())

    def _run_heat(self, heat: Heat, fits: Sequence[_Fit], tick: Callable[[], object]) -> None:
        n_threads = min(self.n_threads, self.folds[0].data.matrix.size // _CELLS_PER_THREAD + 1)
        threads_each = max(1, n_threads // max(len(fits), 1))
        with ThreadPoolExecutor(n_threads) as pool:
            try:
                for _ in pool.map(lambda fit: self._extend(fit, heat, threads_each), fits):
                    tick()
            except BaseException:  # Ctrl-C, for one, should not wait for the running fits
                self._abandoned.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _extend(self, fit: _Fit, heat: Heat, n_threads: int) -> None:
        start, fit.marks = time.perf_counter(), self._marks(fit.settings, heat)
        settings = replace(fit.settings, n_rounds=fit.marks[-1], n_threads=n_threads, verbose=False)
        generator = np.random.RandomState((self.seed + fit.fold) % 2**32)
        try:
            with tree_booster(self.folds[fit.fold], settings, generator, fit.model) as booster:
                model = trainer.run(booster, settings, watchers=[self._check_wanted])
        except NoEdgeError:
            fit.curve = np.full((len(fit.marks), 2), np.nan)
            return
        fit.seconds += time.perf_counter() - start
        fit.model = model if heat.share < 1 else None
        reached, positions = np.unique(np.minimum(fit.marks, model.n_rounds), return_inverse=True)
        fit.curve = self.judge(fit.fold, model, reached.tolist())[positions]

    def _marks(self, settings: Settings, heat: Heat) -> list[int]:
        """The numbers of rounds at which a fit is scored."""
        least = _FEWEST_ROUNDS if self.choose_rounds else _SHORTEST_FIXED_RUN
        least = min(least, settings.n_rounds)
        length = max(math.ceil(settings.n_rounds * heat.share), least)
        if not self.choose_rounds:
            return [length]
        return np.unique(np.ceil(length * _MARKS).clip(least)).astype(int).tolist()

    def _check_wanted(self, booster: Booster) -> None:
        if self._abandoned.is_set():
            raise CancelledError
