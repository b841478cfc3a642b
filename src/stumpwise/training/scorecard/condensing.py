"""The folds' models as one card: their mean, in few steps, with their spread as its errors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stumpwise.array_types import Floats, Positions
from stumpwise.model.model import Model
from stumpwise.model.scorecard.from_trees import LeafPaths, spread
from stumpwise.model.scorecard.terms import Steps, Term, group_sums
from stumpwise.training.dataset import Dataset
from stumpwise.training.scorecard.levels import as_numbered
from stumpwise.training.scorecard.shortening import joined_levels

_MOST_STEPS, _MOST_STEPS_IN_A_PAIR = 128, 64
_TOLL = 0.0003  # of a term's variance between folds: what a step must be worth
_ROUNDING_TOLL = 0.02  # of the error that so many steps leave in a straight line
_LEAST_SIGNAL = 0.25  # a pair's variance, over that of its errors
_MOST_SWEEPS = 30  # columns that are much alike settle slowly
_SETTLED = 0.002  # of the error that few steps leave: a sweep that gains less is the last
_THIN = 1.0  # rows: a pair's cell with fewer takes its points from its surroundings


class Draft(NamedTuple):
    """A term on each fold."""

    groups: tuple[Positions, ...]  # for each feature, each level's step
    points: Floats  # [fold, step, (step,) total]


@dataclass(frozen=True)
class Condenser:
    data: Dataset  # all the rows, from `in_levels`
    levels: Sequence[Steps]
    stakes: Floats  # how much a change of each row's votes matters; they sum to 1
    max_steps: int | None
    directed: Collection[int]  # the columns whose points must go one way
    prunes: bool  # whether to drop the pairs on which the folds disagree

    def card(self, models: Sequence[Model]) -> tuple[Floats, list[Term]]:
        """The intercept and the centred terms, given a model for each fold."""
        paths = [LeafPaths(model) for model in models]
        leaves = [each.by_term() for each in paths]
        unit = max(np.abs(each.votes).max() for each in paths) or 1.0  # so squares are safe
        numbered, nothing = as_numbered(self.levels), np.zeros(0, np.intp)

        def on_levels(features: tuple[int, ...]) -> Floats:
            tables = []
            for own, by_term in zip(paths, leaves, strict=True):
                some = by_term.get(features, nothing)
                reached = [own.reach(some, numbered[j]) for j in features]
                tables.append(spread(reached, own.votes[some] / unit))
            return np.array(tables)

        used = sorted({features for by_term in leaves for features in by_term})
        singles = {j: on_levels((j,)) for j in sorted({j for features in used for j in features})}
        drafts: dict[tuple[int, ...], Draft] = {
            pair: self._pair(pair, on_levels(pair), singles) for pair in used if len(pair) == 2
        }
        drafts |= {(j,): draft for j, draft in self._singles(singles).items()}
        starts = [
            model.intercept + own.votes[by_term.get((), nothing)].sum(axis=0)
            for model, own, by_term in zip(models, paths, leaves, strict=True)
        ]
        intercept, terms = np.sum(np.divide(starts, len(starts)), axis=0), []
        for features, draft in drafts.items():
            mean, term = self._centred(features, draft, unit)
            intercept = intercept + mean
            terms += [term] * (term.points[..., 0].size > 1 and bool(term.points.any()))
        return intercept, terms

    @cached_property
    def _row_levels(self) -> list[Positions]:
        return [each.of(self.data.matrix[:, each.feature]) for each in as_numbered(self.levels)]

    @cached_property
    def _level_stakes(self) -> list[Floats]:
        pairs = zip(self._row_levels, self.levels, strict=True)
        return [np.bincount(rows, self.stakes, len(own)).astype(float) for rows, own in pairs]

    def _groups(self, j: int, points: Floats, noise: float, most: int) -> Positions:
        stakes = self._level_stakes[j]
        most = min(most, self.max_steps or most)
        toll = _TOLL * noise + _ROUNDING_TOLL * _variance(points, stakes) / most**2 + 1e-20
        return joined_levels(self.levels[j], points, stakes, most, toll)

    def _pair(self, pair: tuple[int, ...], points: Floats, singles: dict[int, Floats]) -> Draft:
        """What either column explains alone is moved to `singles`, which have finer steps."""
        a, b = pair
        down, across = self._level_stakes[a], self._level_stakes[b]
        own = np.einsum("b,kabt->kat", across, points)
        singles[a] += own
        points -= own[:, :, None]
        own = np.einsum("a,kabt->kbt", down, points)
        singles[b] += own
        points -= own[:, None]

        rows_a, rows_b = self._row_levels[a], self._row_levels[b]
        on_rows, mean = points[:, rows_a, rows_b], points.mean(axis=0)
        noise = _noise(on_rows, self.stakes)
        if self.prunes and _variance(on_rows.mean(axis=0), self.stakes) <= _LEAST_SIGNAL * noise:
            levels = [np.zeros(len(own), np.intp) for own in (down, across)]
            return Draft(tuple(levels), np.einsum("r,krt->kt", self.stakes, on_rows)[:, None, None])
        sides = (
            (a, mean * np.sqrt(across)[:, None]),
            (b, mean.swapaxes(0, 1) * np.sqrt(down)[:, None]),
        )
        first, second = (
            self._groups(j, side.reshape(len(side), -1), noise, _MOST_STEPS_IN_A_PAIR)
            for j, side in sides
        )
        filled = np.bincount(rows_a * len(across) + rows_b, self.stakes, mean[..., 0].size)
        apart = np.outer(
            down / np.bincount(first, down)[first], across / np.bincount(second, across)[second]
        )
        stakes = filled.reshape(apart.shape) + apart * (_THIN / len(self.data))
        one_hot = [np.equal.outer(np.arange(g.max() + 1), g).astype(float) for g in (first, second)]
        sums = one_hot[0] @ (np.moveaxis(points, -1, 1) * stakes) @ one_hot[1].T
        means = sums / (one_hot[0] @ stakes @ one_hot[1].T)
        return Draft((first, second), np.moveaxis(means, 1, -1))

    def _singles(self, singles: dict[int, Floats]) -> dict[int, Draft]:
        """With few steps, each column in turn also makes up for what the others have lost."""
        drafts: dict[int, Draft] = {}
        lost = {j: np.zeros_like(points[0]) for j, points in singles.items()}  # by level
        owed = np.zeros((len(self.data), next(iter(lost.values()), np.zeros((1, 1))).shape[1]))
        error = np.inf
        for _ in range(_MOST_SWEEPS if self.max_steps else 1):
            for j in singles:
                points, rows, stakes = singles[j], self._row_levels[j], self._level_stakes[j]
                owed -= lost[j][rows]
                wanted = points
                if self.max_steps and j not in self.directed:
                    sums = [np.bincount(rows, self.stakes * own, len(stakes)) for own in owed.T]
                    wanted = points + np.transpose(sums) / stakes.clip(1e-300)[:, None]
                groups = self._groups(j, wanted.mean(axis=0), _noise(points, stakes), _MOST_STEPS)
                sums_of_steps = group_sums(wanted * stakes[:, None], groups, 1)
                drafts[j] = Draft((groups,), sums_of_steps / np.bincount(groups, stakes)[:, None])
                lost[j] = points.mean(axis=0) - drafts[j].points.mean(axis=0)[groups]
                owed += lost[j][rows]
            before, error = error, _variance(owed, self.stakes)
            if error >= before * (1 - _SETTLED):
                break
        return drafts

    def _centred(self, features: tuple[int, ...], draft: Draft, unit: float) -> tuple[Floats, Term]:
        sides = list(zip(features, draft.groups, strict=True))
        shape = draft.points.shape[1:-1]
        places = np.ravel_multi_index([groups[self._row_levels[j]] for j, groups in sides], shape)
        shares = np.bincount(places, self.data.sample_weights, int(np.prod(shape)))
        shares = shares / shares.sum()
        points = draft.points.reshape(len(draft.points), len(shares), -1)
        means = np.einsum("s,kst->kt", shares, points)
        points = (points - means[:, None]).reshape(draft.points.shape)
        steps = tuple(self.levels[j].merged(groups) for j, groups in sides)
        mean, errors = points.mean(axis=0) * unit, _errors(points) * unit
        return means.mean(axis=0) * unit, Term(steps, mean, shares.reshape(shape), errors)


def _variance(points: Floats, stakes: Floats) -> float:
    centred = points - np.einsum("l,ld->d", stakes, points)
    return float(np.einsum("l,ld->", stakes, centred**2))


def _errors(points: Floats) -> Floats:
    """The jackknife's: the folds share most of their rows, so their spread is too small."""
    return points.std(axis=0) * np.sqrt(len(points) - 1)


def _noise(points: Floats, stakes: Floats) -> float:
    centred = points - np.einsum("l,klt->kt", stakes, points)[:, None]
    return float(np.einsum("l,lt->", stakes, _errors(centred) ** 2))
