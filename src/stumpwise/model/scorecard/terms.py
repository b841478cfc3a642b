"""A term of a scorecard: points for each step of one column, or for each pair of steps of two."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Positions

_ROUNDING = 1e-13  # of a term's largest points: closer ones are equal


@dataclass(frozen=True, eq=False)
class Steps:
    """How one feature's values are dealt into steps.

    Its *levels* are its category codes, or the intervals that `cuts` close from above; and last,
    missing. A step is some levels. Those of a number are adjacent, and its steps ascend.
    """

    feature: int
    cuts: Floats | None  # None for categories
    of_level: Positions

    @classmethod
    def finest(cls, feature: int, cuts: Floats | None, n_codes: int) -> "Steps":
        """A step for each level."""
        return cls(feature, cuts, np.arange(n_codes + 1 if cuts is None else len(cuts) + 2))

    def __len__(self) -> int:
        return int(self.of_level.max()) + 1

    @property
    def missing(self) -> int:
        """The step that missing values and unseen categories get."""
        return int(self.of_level[-1])

    @property
    def bounds(self) -> Floats:
        """The cuts between a number's steps."""
        return np.empty(0) if self.cuts is None else self.cuts[np.diff(self.of_level[:-1]) > 0]

    def of(self, values: NDArray[Any]) -> Positions:
        """The step of each encoded value."""
        levels = values if self.cuts is None else self.cuts.searchsorted(values.astype(np.float64))
        return self.of_level[np.where(np.isnan(values), -1, levels).astype(np.intp)]

    def codes_in(self, step: int) -> Positions:
        return np.flatnonzero(self.of_level[:-1] == step)

    def merged(self, groups: Positions) -> "Steps":
        """Step `i` becomes step `groups[i]`."""
        return replace(self, of_level=groups[self.of_level])


@dataclass(frozen=True, eq=False)
class Term:
    steps: tuple[Steps, ...]  # of each of its features
    points: Floats  # [step, (step,) total]
    shares: Floats | None = None  # of the rows: [step, (step)]
    errors: Floats | None = None  # the points' standard errors

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(steps.feature for steps in self.steps)

    def places(self, matrix: Any) -> tuple[Positions, ...]:
        """Where in `points` each encoded row is."""
        return tuple(steps.of(feature_values(matrix, steps.feature)) for steps in self.steps)

    def counted_on(self, matrix: Any, weights: Floats | None = None) -> "Term":
        """With the shares of these rows."""
        shape = self.points.shape[:-1]
        places = np.ravel_multi_index(self.places(matrix), shape)
        counts = np.bincount(places, weights, int(np.prod(shape))).reshape(shape)
        return replace(self, shares=counts / (counts.sum() or 1))

    def merged_where_equal(self) -> "Term":
        """Of a term with a step for each level. Categories come in the order of their points."""
        term = self
        for axis, steps in enumerate(self.steps):
            groups = _equal_groups(np.moveaxis(term.points, axis, 0), steps.cuts is None)
            firsts = np.unique(groups, return_index=True)[1]
            term = Term(
                (*term.steps[:axis], steps.merged(groups), *term.steps[axis + 1 :]),
                term.points.take(firsts, axis),
                None if term.shares is None else group_sums(term.shares, groups, axis),
                None if term.errors is None else term.errors.take(firsts, axis),
            )
        return term


def feature_values(matrix: Any, feature: int) -> NDArray[Any]:
    if isinstance(matrix, np.ndarray):
        return matrix[:, feature]
    return matrix[:, [feature]].toarray()[:, 0]


def group_sums(amounts: Floats, groups: Positions, axis: int) -> Floats:
    """Along `axis`, the sum for each of the groups 0, 1, ..., of which none is empty."""
    order = np.argsort(groups, kind="stable")
    starts = groups[order].searchsorted(np.arange(groups.max() + 1))
    return np.add.reduceat(amounts.take(order, axis), starts, axis)


def _equal_groups(points: Floats, categorical: bool) -> Positions:
    rows, slack = points.reshape(len(points), -1), _ROUNDING * np.abs(points).max()
    order = np.arange(len(rows) - 1)
    if categorical:
        order = np.lexsort(np.round(rows[:-1] / (1000 * slack or 1.0)).T[::-1])
    groups = np.zeros(len(rows), np.intp)
    groups[order[1:]] = np.cumsum(np.abs(np.diff(rows[order], axis=0)).max(axis=1) > slack)
    like_missing = np.flatnonzero(np.abs(rows[:-1] - rows[-1]).max(axis=1) <= slack)
    groups[-1] = groups[like_missing[0]] if len(like_missing) else groups.max() + bool(len(order))
    return groups
