"""The search behind the scorecard estimators.

1. Stumps, and small trees on one column, race on the folds and are blended.
2. Their out-of-fold misses rank the pairs of columns.
3. Small trees that may mix only the best pairs join the race, and the blend if they improve it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.estimators.tuned.race import Entry, Race
from stumpwise.estimators.tuned.recipes import Parameters
from stumpwise.estimators.tuned.search import pilot_folds
from stumpwise.model.model import Model
from stumpwise.model.probabilities import probabilities
from stumpwise.training.dataset import Dataset
from stumpwise.training.scorecard.levels import MOST_LEVELS
from stumpwise.training.scorecard.pairs import Pair, ranked_pairs
from stumpwise.training.tuning.ensemble import Ensemble, Part, blended
from stumpwise.training.tuning.members import Fold

Pairs = Literal["auto"] | int | Sequence[Pair]

_SHARED: Parameters = {"max_bins": MOST_LEVELS, "derived": None, "l2_regularization": 3.0}
_SHARED |= {"min_samples_leaf": 3, "n_estimators": 4096, "interaction_cst": "no_interactions"}
# Random thresholds average into smooth curves, and the best ones find jumps.
SINGLE_RECIPES: list[Parameters] = [
    {"max_depth": 1, "splitter": "random", "learning_rate": 0.25},
    {"max_depth": 1, "splitter": "best", "learning_rate": 0.2, "max_features": 0.5},
    {"max_depth": 3, "splitter": "best", "learning_rate": 0.1, "max_features": 0.5},
]
PAIR_RECIPES: list[Parameters] = [
    {"max_depth": 4, "splitter": "random", "learning_rate": 0.12},
    {"max_depth": 3, "splitter": "best", "learning_rate": 0.1, "max_features": 0.5},
]
_USUAL_PAIRS, MOST_PAIRS = 60, 150
_TRIED_FOR_EACH_SURE = 3
_MANY_PAIRS = 3
_FEWEST_RIVALS = 10  # so that even a lone pair needs two standard errors
_MOST_BLENDED = 3


@dataclass(frozen=True)
class CardSearch:
    race: Race
    data: Dataset
    folds: Sequence[Fold]
    fixed: Parameters

    def run(self, pairs: Pairs, pairable: Collection[int]) -> tuple[list[Entry], Ensemble]:
        """The entries that are kept, and their blend."""
        entries = self._singles()
        kept, ensemble = self._blended(entries)
        chosen = list(pairs) if not isinstance(pairs, str | int) else []
        if isinstance(pairs, str | int) and pairs:
            ranked = self._ranked(ensemble, pairable)
            chosen = list(ranked)[:pairs] if isinstance(pairs, int) else likely_pairs(ranked)
        if not chosen:
            return kept, ensemble
        alone = set(range(len(self.data.schema.columns))).difference(*chosen)
        sets = [*map(list, chosen), *([j] for j in sorted(alone))]
        recipes = [recipe | {"interaction_cst": sets} for recipe in PAIR_RECIPES]
        paired = self._completed(self._piloted(recipes))
        kept, ensemble = self._blended([*entries, *paired])
        if pairs != "auto" and not set(kept) & set(paired) and any(e.best for e in paired):
            return self._blended(paired)
        return kept, ensemble

    def _singles(self) -> list[Entry]:
        """Only those that blend best on the pilot folds go on: the others seldom come back."""
        pool = self.race.pool.for_stumps(self.folds[0].training.matrix.size)
        search = replace(self, race=replace(self.race, pool=pool))
        entries = search._piloted(SINGLE_RECIPES)
        return search._completed(self._blended(entries)[0] if entries else [])

    def _piloted(self, recipes: Sequence[Parameters]) -> list[Entry]:
        leaf = min(_SHARED["min_samples_leaf"], max(len(self.data) // 15, 1))
        shared = _SHARED | {"min_samples_leaf": leaf}
        entries = [Entry(shared | recipe | self.fixed) for recipe in recipes]
        self.race.run(entries, pilot_folds(self.folds))
        return [entry for entry in entries if entry.best]

    def _completed(self, entries: list[Entry]) -> list[Entry]:
        if others := self.folds[len(pilot_folds(self.folds)) :]:
            self.race.run(entries, others)
        return entries

    def _blended(self, entries: Sequence[Entry]) -> tuple[list[Entry], Ensemble]:
        ranked = sorted(entries, key=lambda entry: -entry.merit)
        alone = [entry.best for entry in ranked if entry.best]
        if not alone:
            return constant(self.race, self.folds)
        chosen, ensemble = blended(alone, _MOST_BLENDED)
        return [ranked[i] for i in chosen], ensemble

    def _ranked(self, ensemble: Ensemble, pairable: Collection[int]) -> dict[Pair, float]:
        model, held_out = ensemble.model_on(0), [fold.positions for fold in ensemble.folds]
        rows = self.data.take(np.concatenate(held_out))
        expected = expectations(model, ensemble.scaled(ensemble.out_of_fold.votes))
        if rows.n_classes:
            misses = (np.eye(rows.n_classes)[rows.targets] - expected)[:, rows.n_classes == 2 :]
        else:
            misses = rows.targets[:, None] / 2 - expected / 2
        order = np.argsort(-model.feature_importances(), kind="stable").tolist()
        return ranked_pairs(rows, misses, [j for j in order if j in pairable])


def likely_pairs(evidence: dict[Pair, float]) -> list[Pair]:
    """The pairs that beat the luckiest one's evidence, in standard errors.

    Where many do, interactions are the rule. Any evidence is then enough, and the folds prune.
    """
    luck = np.sqrt(2 * np.log(max(len(evidence), _FEWEST_RIVALS)))
    sure = [pair for pair, each in evidence.items() if each > luck]
    if len(sure) < _MANY_PAIRS:
        return sure
    most = min(max(_TRIED_FOR_EACH_SURE * len(sure), _USUAL_PAIRS), MOST_PAIRS)
    return [pair for pair, each in evidence.items() if each > 0][:most]


def constant(race: Race, folds: Sequence[Fold]) -> tuple[list[Entry], Ensemble]:
    """For rows on which no stump beats chance: a tree that may not split."""
    entry = Entry(_SHARED | {"n_estimators": 1, "min_samples_split": 2**31 - 1}, False)
    race.run([entry], folds)
    return [entry], Ensemble([Part(entry.members, 1)], race.loss)


def expectations(model: Model, votes: Floats) -> Floats:
    """For scaled votes: the probabilities, or the prediction as one column."""
    return probabilities(votes, 1.0) if model.n_classes else model.output.from_votes(votes)[:, None]
