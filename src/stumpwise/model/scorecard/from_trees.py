"""Adding up a model's leaves, by the features that their paths test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Positions
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.model.scorecard.terms import Steps, Term

_NONE = -1
_LEAST_POINTS = 1e-13  # of the largest that a leaf adds: a term with less is rounding


class LeafPaths:
    """The splits on the way to each leaf. A leaf belongs to the term of the features they test."""

    def __init__(self, model: Model) -> None:
        if not model.output.adds_up:
            raise InputError(
                "A scorecard needs trees that add up, but this model takes their median. Fit a "
                'ScorecardRegressor, or stumps with loss="least_squares".'
            )
        forest = self._forest = model.trees("A scorecard")
        self._schema, trees = model.schema, forest.tree_of_node
        splits, self._lefts = np.flatnonzero(~forest.is_leaf), forest.starts[trees] + forest.left
        self._parents = np.full(len(trees), _NONE)
        self._parents[self._lefts[splits]] = self._parents[self._lefts[splits] + 1] = splits
        self._covers = forest.cover / forest.cover[forest.starts[trees]]
        self.leaves = np.flatnonzero(forest.is_leaf)
        weights = model.history.weights[trees[self.leaves]]
        self.votes = model.output.summed().dense_terms(forest.value[self.leaves], weights)
        self.shares = self._covers[self.leaves]  # of the training rows

    def by_term(self) -> dict[tuple[int, ...], Positions]:
        """Positions in `leaves`. A tree that never split has no features."""
        tested = np.full((2, len(self.leaves)), _NONE)
        for which, splits, _ in self._ascent(np.arange(len(self.leaves))):
            features, (first, second) = self._forest.feature[splits], tested[:, which]
            first = np.where(first == _NONE, features, first)
            second = np.where((second == _NONE) & (features != first), features, second)
            if ((features != first) & (features != second)).any():
                raise InputError(
                    "A scorecard needs trees whose paths use at most two columns, but some of "
                    "this model's use more. Fit a ScorecardClassifier or ScorecardRegressor, or "
                    'set max_depth to 1 or 2, or interaction_cst="pairwise".'
                )
            tested[:, which] = first, second
        low, high = np.sort(tested, axis=0)
        order = np.lexsort((high, low))
        starts = np.flatnonzero(np.diff(low[order]) | np.diff(high[order])) + 1
        return {
            tuple(int(j) for j in (low[own[0]], high[own[0]]) if j != _NONE): own
            for own in np.split(order, starts)
        }

    def finest_steps(self, leaves: Positions, feature: int) -> Steps:
        """As many as it takes to tell these leaves apart."""
        if self._schema.categorical[feature]:
            return Steps.finest(feature, None, int(self._schema.n_codes[feature]))
        splits = np.concatenate([splits for _, splits, _ in self._ascent(leaves)])
        cuts = np.unique(self._forest.threshold[splits[self._forest.feature[splits] == feature]])
        return Steps.finest(feature, cuts[cuts < np.inf], 0)

    def reach(self, leaves: Positions, steps: Steps) -> NDArray[np.bool_]:
        """Which of a feature's levels can get to each leaf: [leaves, levels]."""
        forest, reached = self._forest, np.ones((len(leaves), len(steps.of_level)), np.bool_)
        for which, splits, from_left in self._ascent(leaves):
            own = forest.feature[splits] == steps.feature
            splits, left = splits[own], np.zeros((own.sum(), reached.shape[1]), np.bool_)
            if steps.cuts is None:
                for row, split in zip(left, splits.tolist(), strict=True):
                    row[forest.categories_of(split)] = True
            else:
                left[:, :-1] = np.append(steps.cuts, np.inf) <= forest.threshold[splits, None]
            left[:, -1] = forest.missing_left[splits]
            reached[which[own]] &= left == from_left[own, None]
        return reached

    def level_shares(self, leaves: Positions, steps: Steps, missing: float) -> Floats:
        """Of a number that has a term to itself, from the rows that reached each leaf."""
        trees = self._forest.tree_of_node[self.leaves[leaves]]
        cuts, under = np.asarray(steps.cuts), np.zeros(len(steps.of_level) - 1)
        for tree in np.unique(trees).tolist():
            pending = [(int(self._forest.starts[tree]), 0.0, True)]
            while pending:
                node, below, has_missing = pending.pop()
                if self._forest.feature[node] != steps.feature:
                    continue
                left, to_left = self._lefts[node], bool(self._forest.missing_left[node])
                upto = below + self._covers[left] - missing * (has_missing and to_left)
                under[np.append(cuts, np.inf) == self._forest.threshold[node]] = upto
                pending += [(left, below, has_missing and to_left)]
                pending += [(left + 1, upto, has_missing and not to_left)]
        under[-1] = 1 - missing
        under = np.maximum.accumulate(under.clip(0, under[-1]))  # an average's trees differ in rows
        return np.append(np.diff(under, prepend=0), missing)

    def _ascent(
        self, leaves: Positions
    ) -> Iterator[tuple[Positions, Positions, NDArray[np.bool_]]]:
        """Level by level: which of `leaves` have a further split, it, and whether they go left."""
        which, nodes = np.arange(len(leaves)), self.leaves[leaves]
        while (going := self._parents[nodes] != _NONE).any():
            which, children = which[going], nodes[going]
            nodes = self._parents[children]
            yield which, nodes, self._lefts[nodes] == children


def spread(reached: Sequence[NDArray[np.bool_]], amounts: Floats) -> Floats:
    """The leaves' `amounts`, summed at each level, or pair of levels: [level, (level,) total]."""
    if len(reached) == 1:
        return np.einsum("lc,lt->ct", reached[0], amounts)
    first, second = reached[0].T, reached[1].astype(np.float64)
    return np.stack([(first * amount) @ second for amount in amounts.T], axis=-1)


def read_terms(model: Model) -> tuple[Floats, list[Term]]:
    """The intercept and the terms, in the units of the model's votes, centred on its rows."""
    paths, terms = LeafPaths(model), []
    intercept = model.intercept + np.zeros(paths.votes.shape[1])
    negligible = _LEAST_POINTS * np.abs(paths.votes).max()
    for features, leaves in paths.by_term().items():
        mean = np.einsum("l,lt->t", paths.shares[leaves], paths.votes[leaves])
        intercept = intercept + mean
        if not features:
            continue
        steps = tuple(paths.finest_steps(leaves, feature) for feature in features)
        reached = [paths.reach(leaves, each) for each in steps]
        term = Term(steps, spread(reached, paths.votes[leaves]) - mean)
        if model.step_errors is not None:  # then each leaf is one step
            shares = np.zeros(term.points.shape[:-1])
            np.add.at(shares, tuple(each.argmax(axis=1) for each in reached), paths.shares[leaves])
            term = replace(term, shares=shares, errors=spread(reached, model.step_errors[leaves]))
        elif len(features) == 1 and (counted := model.column_shares.get(features[0])):
            shares = np.array(counted)
            if steps[0].cuts is not None:
                shares = paths.level_shares(leaves, steps[0], counted[-1])
            term = replace(term, shares=shares)
        if np.abs(term.points).max() > negligible:
            terms.append(term.merged_where_equal())
    return intercept, terms
