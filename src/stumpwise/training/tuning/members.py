"""One boosted model on one fold, with its votes on the held-out rows at several lengths."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Positions
from stumpwise.data.table import Matrix
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster, Watcher
from stumpwise.training.dataset import Dataset
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.local.coding import CodedRows, code_rows
from stumpwise.training.settings import Settings

Specs = Sequence[Any]  # the `derived` parameter

PATIENCE = 2  # times the best number of rounds so far
_FIRST_MARK = 8
_FIRST_LOOK = 32  # rounds: a handful of randomised trees is best only by luck


class Codings:
    """Some rows, derived and binned once for all the members that want them alike."""

    def __init__(self, rows: Dataset) -> None:
        self.rows = rows
        self._coded: dict[str, CodedRows] = {}
        self._making: dict[str, threading.Lock] = {}

    def coded(self, specs: Specs, settings: Settings) -> CodedRows:
        binning = settings.max_bins or settings.tree.splitter, settings.binning
        key = repr((specs, binning, settings.tree.most_leaves > 2))  # all that the codes follow
        with self._making.setdefault(key, threading.Lock()):
            if key not in self._coded:
                rows = self.rows.deriving(specs) if specs else self.rows
                self._coded[key] = code_rows(rows, settings)
            return self._coded[key]


class Features(NamedTuple):
    training: CodedRows
    held_out: Matrix


class Fold:
    """A split of the rows, with the features that its members have asked for."""

    def __init__(self, data: Dataset, training: Positions, held_out: Positions, seed: int) -> None:
        self.positions, self.seed = held_out, seed
        self.training, self.held_out = data.take(training), data.take(held_out)
        self.forget_features()

    def features(self, specs: Specs, settings: Settings) -> Features:
        """The held-out rows are to the training rows as new rows will be to all."""
        coded, key = self._codings.coded(specs, settings), repr(specs)
        if key not in self._extended:
            self._extended[key] = coded.data.schema.extend(self.held_out.matrix)
        return Features(coded, self._extended[key])

    def forget_features(self) -> None:
        self._codings = Codings(self.training)
        self._extended: dict[str, Matrix] = {}


@dataclass(frozen=True, eq=False)
class Member:
    fold: Fold
    model: Model
    votes: dict[int, Floats]  # on the held-out rows, by mark; predictions, if it has no votes
    seconds: float

    def at(self, mark: int) -> tuple[Floats, int]:
        """The votes and the rounds at a mark; the last ones, if the run ended before it."""
        reached = max(each for each in self.votes if each <= mark)
        return self.votes[reached], min(reached, self.model.n_rounds)


def marks_up_to(n_rounds: int) -> list[int]:
    """The lengths at which a run is scored: two for each doubling."""
    marks = (round(_FIRST_MARK * 2 ** (step / 2)) for step in range(2 * n_rounds.bit_length()))
    return [*(mark for mark in marks if mark < n_rounds), n_rounds]


def fit_member(
    fold: Fold,
    specs: Specs,
    settings: Settings,
    marks: Sequence[int],
    demerit: Callable[[Member, int], float] | None = None,
    watchers: Sequence[Watcher] = (),
) -> Member:
    """Boost to the last mark or, given each mark's `demerit`, to twice the best mark so far."""
    start, (coded, held_out) = time.perf_counter(), fold.features(specs, settings)
    votes: dict[int, Floats] = {}
    demerits: list[float] = []
    with tree_booster(coded, settings, np.random.RandomState(fold.seed)) as booster:
        wanted = marks[-1] if demerit is None else _FIRST_LOOK
        while due := [mark for mark in marks[len(votes) :] if mark <= max(wanted, marks[0])]:
            n_before, earlier = booster.n_rounds, votes[max(votes)] if votes else 0.0
            booster.run(due[-1], watchers)
            votes |= zip(due, _votes_at(due, booster, n_before, earlier, held_out), strict=True)
            member = Member(fold, booster.model(), votes, time.perf_counter() - start)
            if demerit is None or booster.ending:
                break
            demerits += [demerit(member, mark) for mark in due]
            wanted = PATIENCE * marks[int(np.argmin(demerits))] + 1
    return member


def _votes_at(
    marks: Sequence[int], booster: Booster, n_before: int, earlier: Floats | float, rows: Matrix
) -> Iterator[Floats]:
    """Only the rounds after `n_before` are read, if they add up to the `earlier` votes."""
    lengths = np.minimum(marks, booster.n_rounds).tolist()
    if not booster.variant.output.adds_up:
        model = booster.model()
        return (model.truncate(length).predict(rows) for length in lengths)
    if booster.n_rounds == n_before:
        return (np.asarray(earlier) for _ in marks)
    added = booster.model(n_before).votes_after([n - n_before for n in lengths], rows)
    return (votes + earlier for votes in added)
