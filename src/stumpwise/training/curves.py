"""A model's loss on some rows as it stands after each round, worked out where the rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.model.model import Model
from stumpwise.model.probabilities import winners
from stumpwise.training.boosting import Booster
from stumpwise.training.calibration.samples import scored_sample
from stumpwise.training.calibration.scale import Scaling, Votes, fit_scaling
from stumpwise.training.dataset import AnyDataset, Dataset

CHECKED_ROWS = 2000  # enough for a curve that only informs or guards

RowLosses = Callable[[Floats, NDArray[Any]], NDArray[Any]]  # of predictions or votes, and targets


class NewRounds(NamedTuple):
    """The rounds that a curve has not seen yet."""

    model: Model
    n_seen: int = 0  # rounds to pass over, since a median needs the old rounds as well as the new
    start: Floats | None = None  # what stood before the first round, if that is new as well


class RunningVotes:
    """The half of a curve that lives with the rows."""

    def __init__(self, data: Dataset, n_threads: int) -> None:
        self._data, self._n_threads = data, n_threads
        self._votes: Floats | float = 0.0

    def stages(self, new: NewRounds) -> Iterator[Floats]:
        """A classifier's votes, or a regressor's predictions, after each of the new rounds."""
        model, matrix, earlier = new.model, self._data.matrix, self._votes
        if not model.output.adds_up:
            yield from () if new.start is None else [np.full(len(self._data), new.start)]
            yield from islice(model.staged_predict(matrix, self._n_threads), new.n_seen, None)
            return
        output = model.output.summed()
        read = np.asarray if model.n_classes else output.from_votes
        yield from (
            () if new.start is None else [read(output.start_votes(len(self._data), new.start))]
        )
        for votes in model.staged_votes(matrix, self._n_threads):
            self._votes = votes + earlier
            yield read(self._votes)

    def listed(self, new: NewRounds) -> list[Floats]:
        return list(self.stages(new))

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")  # in a run that diverges
    def sums(self, new: NewRounds, losses: list[RowLosses]) -> Floats:
        """The rows' whole weight, and then their weighted loss at each stage."""
        targets, weights = self._data.targets, self._data.weights
        pairs = zip(losses, self.stages(new), strict=True)
        return np.array(
            [weights.sum(), *((loss(at, targets) * weights).sum() for loss, at in pairs)]
        )


class Curve(ABC):
    """`losses[k]` is for the first k rounds. Lower is better."""

    def __init__(self) -> None:
        self.losses: list[float] = []

    def catch_up(self, booster: Booster) -> list[float]:
        n_seen, adds_up = max(len(self.losses) - 1, 0), booster.variant.output.adds_up
        if booster.n_rounds > n_seen:
            first, start = n_seen if adds_up else 0, None if self.losses else _start(booster)
            self.losses += self.measure(
                booster, NewRounds(booster.model(first), n_seen - first, start)
            )
        return self.losses

    @abstractmethod
    def measure(self, booster: Booster, new: NewRounds) -> list[float]: ...


def _start(booster: Booster) -> Floats:
    if booster.variant.output.adds_up:
        return booster.variant.intercept
    return np.median(booster.data.sample(CHECKED_ROWS).targets, keepdims=True)


class ErrorCurve(Curve):
    """A classifier's share of mistakes, or the mean of a regressor's own loss."""

    def __init__(self, data: AnyDataset, n_threads: int = 1) -> None:
        super().__init__()
        self._rows = data.attach(RunningVotes, n_threads)

    def measure(self, booster: Booster, new: NewRounds) -> list[float]:
        loss = _mistakes if new.model.n_classes else booster.variant.row_losses
        n_stages = new.model.n_rounds - new.n_seen + (new.start is not None)
        return self._means(new, [loss] * n_stages)

    def _means(self, new: NewRounds, losses: list[Any]) -> list[float]:
        sums = np.sum(self._rows.ask(RunningVotes.sums, new, losses), axis=0)
        return (sums[1:] / sums[0]).tolist()


def _mistakes(votes: Floats, targets: NDArray[Any]) -> NDArray[np.bool_]:
    return winners(votes) != targets


class LogLossCurve(ErrorCurve):
    """The log loss of each round's votes, calibrated: raw ones are no probabilities.

    A sample of the rows is enough to calibrate on, but all of them are scored.
    """

    def __init__(self, data: AnyDataset, n_threads: int) -> None:
        super().__init__(data, n_threads)
        self._sample = scored_sample(data)
        self._sampled = self._sample.data.attach(RunningVotes, n_threads)
        self._is_whole = self._sample.data is data
        self._latest: Scaling | None = None

    def measure(self, booster: Booster, new: NewRounds) -> list[float]:
        scalings, targets, weights = [], self._sample.targets, self._sample.weights
        for parts in zip(*self._sampled.ask(RunningVotes.listed, new), strict=True):
            self._latest = fit_scaling(
                Votes(np.concatenate(parts), targets, weights), self._latest, self._sample.n_even
            )
            scalings.append(self._latest)
        if self._is_whole:
            return [scaling.loss for scaling in scalings]
        return self._means(new, [_LogLosses(*scaling[:2]) for scaling in scalings])


class _LogLosses(NamedTuple):
    slope: float
    offsets: Floats

    def __call__(self, votes: Floats, targets: NDArray[Any]) -> Floats:
        scores = self.slope * votes + self.offsets
        if votes.ndim == 1:
            return np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - scores * targets
        scores -= scores.max(axis=1, keepdims=True)
        return np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(scores)), targets]


def loss_curve(data: AnyDataset, n_threads: int) -> Curve:
    """Of a proper loss: one that is least for the true probability, mean or quantile."""
    return (LogLossCurve if data.n_classes > 1 else ErrorCurve)(data, n_threads)
