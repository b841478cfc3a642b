"""The search behind the self-tuning estimators.

1. A scout is fitted on one fold. It sets the learning rate, and proposes columns to derive.
2. Every recipe is fitted on the pilot folds, with early stopping.
3. The few that blend best there are fitted on the other folds.
4. Their out-of-fold votes choose their rounds, their weights and the scaling.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stumpwise.estimators.tuned import recipes
from stumpwise.estimators.tuned.judges import Judge
from stumpwise.estimators.tuned.race import Entry, Race
from stumpwise.estimators.tuned.recipes import Cookbook
from stumpwise.model.model import Model
from stumpwise.training.tuning import proposals
from stumpwise.training.tuning.ensemble import Ensemble, blended
from stumpwise.training.tuning.members import Fold

MOST_SURVIVORS = 2
PILOT_ROWS = 700  # held out
_THINNING_ROUNDS = 16
_FEWEST_MEMBERS = 4
_MOST_TREES = 3600
_MOST_BYTES = 22_000_000
_BYTES_A_LEAF, _BYTES_A_VALUE = 60, 11  # in a model file


@dataclass(frozen=True)
class Findings:
    entries: list[Entry]
    survivors: list[Entry]  # the best first
    ensemble: Ensemble | None  # with a part for each survivor; None if nothing could be fitted


def pilot_folds(folds: Sequence[Fold]) -> list[Fold]:
    """Enough folds to tell the recipes apart."""
    n_held_out = np.cumsum([len(fold.held_out) for fold in folds])
    return list(folds[: int(n_held_out.searchsorted(PILOT_ROWS)) + 1])


def search(race: Race, cookbook: Cookbook, folds: Sequence[Fold], n_pilots: int) -> Findings:
    chooses_rounds = "n_estimators" not in cookbook.fixed
    largest = max(folds[:n_pilots], key=lambda fold: len(fold.training))
    entries = [Entry(each, chooses_rounds) for each in _lineup(race, cookbook, largest)]
    race.run(entries, folds[:n_pilots])
    survivors, ensemble = _weighed(race, entries)
    if (
        ensemble
        and race.judge.averaging
        and folds[n_pilots:]
        and members_to_keep(ensemble, len(folds))
    ):
        race.run(survivors, folds[n_pilots:])
        survivors, ensemble = _weighed(race, survivors)
    return Findings(entries, survivors, ensemble)


def _lineup(race: Race, cookbook: Cookbook, fold: Fold) -> list[recipes.Parameters]:
    scout = Entry(cookbook.scout())
    replace(race, judge=Judge(False)).run([scout], [fold])
    if scout.best is None:
        return cookbook.lineup(cookbook.effort.scout_rounds, ())
    derived: list[proposals.Spec] = []
    if "derived" not in cookbook.fixed:
        derived = proposals.proposed(fold, scout.best.parts[0].models()[0], cookbook.fixed)
    if derived:
        thinner = Entry(cookbook.scout(derived, min(scout.n_rounds, _THINNING_ROUNDS)), False)
        replace(race, judge=Judge(False)).run([thinner], [fold])
        derived = (
            proposals.most_useful(derived, thinner.members[0].model) if thinner.members else []
        )
        fold.forget_features()
    return cookbook.lineup(scout.n_rounds, derived)


def _weighed(race: Race, entries: Sequence[Entry]) -> tuple[list[Entry], Ensemble | None]:
    """The entries that are worth keeping, the best first, and their blend."""
    ranked = sorted(entries, key=lambda entry: -entry.merit)
    alone = [entry.best for entry in ranked if entry.best]
    if not (alone and race.judge.averaging):
        return ranked[: len(alone[:1])], alone[0] if alone else None
    for most in range(MOST_SURVIVORS, 1, -1):
        chosen, mixed = blended(alone, most)
        if _copies_affordable(mixed) >= 2 and race.judge.merit(mixed) > ranked[0].merit:
            return [ranked[i] for i in chosen], mixed
    return ranked[:1], alone[0]


def members_to_keep(ensemble: Ensemble, n_folds: int) -> int:
    """Of each recipe. 0 if so few would fit that one on all the rows is better."""
    n_kept = min(_copies_affordable(ensemble), n_folds)
    return n_kept if n_kept * len(ensemble.parts) >= min(n_folds, _FEWEST_MEMBERS) else 0


def _copies_affordable(ensemble: Ensemble) -> int:
    """How many members of each recipe leave the model quick to predict with and to save."""
    models = [part._replace(members=part.members[:1]).models()[0] for part in ensemble.parts]
    n_trees, n_bytes = sum(model.n_rounds for model in models), sum(map(_file_bytes, models))
    return int(min(_MOST_TREES / n_trees, _MOST_BYTES / n_bytes))


def _file_bytes(model: Model) -> float:
    n_leaves = len(model.trees("Averaging").feature) / 2
    return n_leaves * (_BYTES_A_LEAF + _BYTES_A_VALUE * model.output.leaf_size)
