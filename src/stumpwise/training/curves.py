"""A model's error after each round, worked out where the rows are."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset

CHECKED_ROWS = 2000  # enough for a curve that only informs or guards


class _Mistakes:
    """The half of an `ErrorCurve` that lives with the rows."""

    def __init__(self, data: Dataset, n_threads: int, limits: Floats | None) -> None:
        self._data = data if limits is None else replace(data, targets=data.targets.clip(*limits))
        self._n_threads = n_threads
        self._votes: Floats | float = 0.0

    def extend(self, rounds: Model) -> Floats:
        """The rows' whole weight, and then their weighted error after each of these rounds."""
        data, sums = self._data, [self._data.weights.sum()]
        for predicted in self._staged_predict(rounds):
            if data.n_classes:
                sums.append(data.weights.sum(where=predicted != data.targets))
            else:
                sums.append((np.abs(predicted - data.targets) * data.weights).sum())
        return np.array(sums)

    def _staged_predict(self, rounds: Model) -> Iterator[NDArray[Any]]:
        matrix, earlier = self._data.matrix, self._votes
        if not rounds.output.adds_up:
            yield from rounds.staged_predict(matrix, self._n_threads)
            return
        for votes in rounds.staged_votes(matrix, self._n_threads):
            self._votes = votes + earlier
            yield rounds.output.summed().from_votes(self._votes)


class ErrorCurve:
    """The ensemble's error on some rows after each round: a share, or a mean absolute error.

    `limits` are a low and a high to clip the targets to.
    """

    def __init__(self, data: Dataset, n_threads: int = 1, limits: Floats | None = None) -> None:
        self.errors: list[float] = []
        self._mistakes = data.attach(_Mistakes, n_threads, limits)

    def catch_up(self, booster: Booster) -> list[float]:
        if booster.n_rounds > len(self.errors):
            if not booster.variant.output.adds_up:  # so it cannot go on from a total
                self.errors = []
            self.extend(booster.model(len(self.errors)))
        return self.errors

    def extend(self, rounds: Model) -> list[float]:
        sums = np.sum(self._mistakes.ask(_Mistakes.extend, rounds), axis=0)
        self.errors += (sums[1:] / sums[0]).tolist()
        return self.errors


def best_round(errors: list[float], patience: int) -> int:
    best = 0
    for index, error in enumerate(errors):
        if index > best + patience:
            break
        if error < errors[best] * (1 - 1e-12):
            best = index
    return best + 1
