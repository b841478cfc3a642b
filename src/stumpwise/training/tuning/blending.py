"""Judging out-of-fold votes, and weighing several recipes by them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.training.calibration.scale import Scaling, Votes, fit_scaling
from stumpwise.training.variants.base import Variant

_STEPS = 6  # so the weights are sixths, or coarser
_TOLL = 0.003  # a further recipe must lower the loss by this share, to be worth its size and time


class Loss(Protocol):
    def of(self, rows: Votes) -> float:
        """The loss of the votes as they are."""

    def scaling(self, rows: Votes) -> Scaling:
        """The slope and the offsets that the votes should get, and their loss then."""


class LogLoss:
    def of(self, rows: Votes) -> float:
        votes, targets, weights = rows
        if votes.ndim == 1:
            return _mean(np.logaddexp(0, np.where(targets == 1, -votes, votes)), weights)
        lags = votes - votes.max(axis=1, keepdims=True)
        return _mean(
            np.log(np.exp(lags).sum(axis=1)) - lags[np.arange(len(lags)), targets], weights
        )

    def scaling(self, rows: Votes) -> Scaling:
        return _as_it_is(0.0) if rows.votes.shape[1:] == (1,) else fit_scaling(rows)


class SquaredError:
    """Save for wild misses, which count linearly (Huber's loss).

    Otherwise one outlier, guessed by luck, would outweigh all the ordinary rows.
    """

    def __init__(self, targets: Floats, shrinks: bool) -> None:
        self._unit, self._shrinks = target_unit(targets), shrinks
        self._wild = np.ptp(np.quantile(targets / self._unit, [0.05, 0.95])) or np.inf

    def of(self, rows: Votes) -> float:
        misses = np.abs(rows.votes / self._unit - rows.targets / self._unit)
        tamed = np.minimum(misses, self._wild)
        return _mean(tamed * (2 * misses - tamed), rows.weights)

    def scaling(self, rows: Votes) -> Scaling:
        """The predictions get the targets' mean, and shrink to it as far as held-out rows ask."""
        if not self._shrinks:
            return _as_it_is(self.of(rows))
        votes, targets, weights = rows.votes / self._unit, rows.targets / self._unit, rows.weights
        centre, wanted = _mean(votes, weights), _mean(targets, weights)
        spread = _mean((votes - centre) ** 2, weights)
        agreement = _mean((votes - centre) * (targets - wanted), weights)
        slope = float(np.clip(agreement / spread, 0, 1)) if spread else 1.0
        offsets = np.array([(wanted - slope * centre) * self._unit])
        return Scaling(slope, offsets, self.of(rows._replace(votes=slope * rows.votes + offsets)))


class VariantLoss:
    """For a regression that was told which loss to use."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant

    def of(self, rows: Votes) -> float:
        predicted = self._variant.output.from_votes(rows.votes)
        return _mean(self._variant.row_losses(predicted, rows.targets), rows.weights)

    def scaling(self, rows: Votes) -> Scaling:
        return _as_it_is(self.of(rows))


def blend(candidates: Sequence[Floats], loss_of: Callable[[Floats], float], most: int) -> Floats:
    """Weights that sum to 1, for at most `most` of the candidates' votes.

    Greedy selection with replacement (Caruana and others, 2004) overfits less than the best
    weights would.
    """
    counts, total = np.zeros(len(candidates)), np.zeros_like(candidates[0])
    best, least = np.eye(len(counts))[0], np.inf
    for step in range(1, _STEPS + 1 if min(most, len(counts)) > 1 else 2):
        n_used = np.count_nonzero(counts) + (counts == 0)
        losses = [
            loss_of((total + votes) / step) * (1 + _TOLL * n) if n <= most else np.inf
            for votes, n in zip(candidates, n_used, strict=True)
        ]
        chosen = int(np.argmin(losses))
        counts[chosen] += 1
        total = total + candidates[chosen]
        if losses[chosen] < least:
            best, least = counts / step, losses[chosen]
    return best


def target_unit(targets: Floats) -> float:
    """In this unit, no squared miss overflows or vanishes."""
    return float(np.ptp(targets / 2)) or 1.0


def _as_it_is(loss: float) -> Scaling:
    return Scaling(1.0, np.zeros(1), loss)


def _mean(values: NDArray[Any], weights: Floats) -> float:
    """Not through BLAS, whose sums depend on the number of threads."""
    return float(np.einsum("i,i", values, weights) / weights.sum())
