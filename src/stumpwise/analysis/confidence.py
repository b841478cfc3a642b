"""How far a score might be from the truth, where the rows of one unit do not vary independently.

Each score is a weighted mean, or is near one. Its variance comes from how each unit's sum of
deviations differs from the others' (Liang and Zeger, 1986).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from stumpwise.array_types import Floats

ConfidenceInterval = tuple[float, float]

FEW_EVENTS = 30
_MOST_LEVERAGE = 0.3  # beyond it, a few groups would give an interval too wide to use


class Sampling(NamedTuple):
    """How the scored rows came to be."""

    weights: Floats
    units: NDArray[np.intp]  # numbered from 0, without gaps

    @property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def effective_units(self) -> float:
        """As many equal units would tell as much (Kish, 1965)."""
        return float(1 / (np.bincount(self.units, self.shares) ** 2).sum())

    @property
    def multiple(self) -> float:
        """How many standard errors reach 95%."""
        return float(stdtrit(max(self.effective_units - 1, 1), 0.975))

    def mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weights))

    def variance(self, values: NDArray[Any]) -> float:
        """Of their mean."""
        if self.n_units < 2:
            return np.inf
        sums = np.bincount(self.units, self.shares * (values - self.mean(values)))
        return float((sums**2).sum()) * self.n_units / (self.n_units - 1)

    def is_clearly_positive(self, values: Floats) -> bool:
        return self.mean(values) > self.multiple * self.variance(values) ** 0.5


def share_interval(happened: NDArray[np.bool_], sampling: Sampling) -> ConfidenceInterval:
    """Wilson's, for as many independent rows as would vary this much (Korn and Graubard, 1998)."""
    share, variance = sampling.mean(happened), sampling.variance(happened)
    size, multiple = sampling.effective_units, 1.96
    if happened.any() and not happened.all() and sampling.n_units < len(happened):
        most = 1 / float((sampling.shares**2).sum())
        independent = share * (1 - share) / max(variance, 1e-300)
        size = max(size, min(most, independent * (multiple / sampling.multiple) ** 2))
    spread = multiple**2 / size
    middle = (share + spread / 2) / (1 + spread)
    reach = (spread * share * max(1 - share, 0) + spread**2 / 4) ** 0.5 / (1 + spread)
    return (middle - reach if happened.any() else 0.0), min(middle + reach, 1.0)


def r2_interval(misses: Floats, deviations: Floats, sampling: Sampling) -> ConfidenceInterval:
    """From squared misses and squared deviations. The logarithm of their ratio is near normal."""
    unexplained, total = sampling.mean(misses), sampling.mean(deviations)
    if not total or sampling.n_units < 2:
        return np.nan, np.nan
    if not unexplained:
        return 1.0, 1.0

    def influences(squares: Floats) -> Floats:
        """Each unit's share, enlarged by its leverage (MacKinnon and White, 1985)."""
        sums = np.bincount(sampling.units, sampling.weights * squares)
        shares = sums / sums.sum()
        return shares / np.sqrt(1 - shares.clip(max=_MOST_LEVERAGE))

    spread = (influences(misses) - influences(deviations)).std() * sampling.n_units**0.5
    reach = sampling.multiple * spread
    high, low = 1 - unexplained / total * np.exp([-reach, reach])
    return float(low), float(high)


def area_under_roc(
    is_positive: NDArray[np.bool_], scores: Floats, sampling: Sampling
) -> tuple[float, ConfidenceInterval]:
    """The area, and its interval (DeLong and others, 1988)."""
    ranks = np.unique(scores, return_inverse=True)[1]
    share = sampling.mean(is_positive)

    def below(side: NDArray[np.bool_]) -> Floats:
        """For each row, the share of that side that scores lower, with ties as halves."""
        at = np.bincount(ranks, sampling.weights * side)
        return ((np.cumsum(at) - at / 2) / at.sum())[ranks]

    won = np.where(is_positive, below(~is_positive), 1 - below(is_positive))
    area = sampling.mean(won * is_positive) / share
    variance = sampling.variance((won - area) / np.where(is_positive, share, 1 - share))
    # A few events that all rank first show no spread, though chance could have put them there.
    n_events = [len(np.unique(sampling.units[side])) for side in (is_positive, ~is_positive)]
    by_chance = sum(1 / (12 * n) for n in n_events) if min(n_events) < FEW_EVENTS else 0
    reach = sampling.multiple * max(variance, by_chance) ** 0.5
    return area, (max(area - reach, 0.0), min(area + reach, 1.0))
