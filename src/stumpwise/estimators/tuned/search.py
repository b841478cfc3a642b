"""The search behind the self-tuning estimators.

1. A scout is fitted on one fold. It sets the learning rate, and proposes columns to derive.
2. Every recipe is fitted on the pilot folds, with early stopping.
3. The few that blend best there are fitted on the other folds.
4. Their out-of-fold votes choose their rounds, their weights and the scaling.

Where boosting pays for long, the race must take long steps, and every row counts. The trees that
the folds' models would have taken then go to one run of each recipe on all rows, in short steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stumpwise.estimators.tuned.budget import copies_affordable
from stumpwise.estimators.tuned.folds import N_FOLDS
from stumpwise.estimators.tuned.judges import Judge
from stumpwise.estimators.tuned.race import Entry, Race
from stumpwise.estimators.tuned.recipes import Cookbook
from stumpwise.training.tuning import proposals
from stumpwise.training.tuning.ensemble import Ensemble, blended
from stumpwise.training.tuning.members import Fold

MOST_SURVIVORS = 2
PILOT_ROWS = 700  # held out
# What held-out rows can show of a classifier grows with their total loss, and not their number.
CHOOSING_NATS = 100  # with fewer, a few mistakes would choose the recipe
CALIBRATING_NATS = 1000  # with so many, luck in a slope and an offset costs 0.1%
_SLIGHT_LOSS = 0.02  # for a row: below it, a wrong choice costs too little to wait for
_THINNING_ROUNDS = 16
_FEWEST_MEMBERS = 4


@dataclass(frozen=True)
class Findings:
    entries: list[Entry]
    survivors: list[Entry]  # the best first
    ensemble: Ensemble | None  # with a part for each survivor; None if nothing could be fitted
    n_kept: int = 0  # of each survivor's members; 0 if it is to be fitted on all rows
    stretch: float = 1.0  # how many times its rounds such a fit may take


def pilot_folds(folds: Sequence[Fold]) -> list[Fold]:
    """Enough folds to tell the recipes apart."""
    n_held_out = np.cumsum([len(fold.held_out) for fold in folds])
    return list(folds[: int(n_held_out.searchsorted(PILOT_ROWS)) + 1])


def search(
    race: Race, cookbook: Cookbook, folds: Sequence[Fold], n_pilots: int, covering: bool
) -> Findings:
    """`covering` says whether each row is among some fold's training rows."""
    largest = max(folds[:n_pilots], key=lambda fold: len(fold.training))
    scouted_rounds, derived = _scouted(race, cookbook, largest)
    chooses_rounds = "n_estimators" not in cookbook.fixed
    entries = [Entry(each, chooses_rounds) for each in cookbook.lineup(scouted_rounds, derived)]
    race.run(entries, folds[:n_pilots])
    survivors, ensemble = _weighed(race, entries)
    if not (ensemble and race.judge.averaging):
        return Findings(entries, survivors, ensemble)
    hurried = cookbook.hurries(scouted_rounds)
    keeping = covering and not hurried and _members_to_keep(ensemble, len(folds)) > 0
    nats = _nats(ensemble) if cookbook.n_classes else np.inf
    if folds[n_pilots:] and (keeping or nats < CALIBRATING_NATS):
        rivals = [entry for entry in entries if entry.best] if nats < CHOOSING_NATS else survivors
        race.run(rivals, folds[n_pilots:])
        survivors, ensemble = _weighed(race, rivals)
        if not ensemble:
            return Findings(entries, survivors, ensemble)
    n_kept = _members_to_keep(ensemble, len(folds)) if keeping else 0
    stretch = min(copies_affordable(ensemble), len(folds), N_FOLDS) if hurried else 1.0
    return Findings(entries, survivors, ensemble, n_kept, stretch)


def _scouted(race: Race, cookbook: Cookbook, fold: Fold) -> tuple[int, list[proposals.Spec]]:
    """After how many rounds the scout was at its best, and the columns to derive."""
    scout = Entry(cookbook.scout())
    replace(race, judge=Judge(averaging=True)).run([scout], [fold])
    if scout.best is None:
        return cookbook.effort.scout_rounds, []
    derived: list[proposals.Spec] = []
    if "derived" not in cookbook.fixed:
        derived = proposals.proposed(fold, scout.best.parts[0].models()[0], cookbook.fixed)
    if derived:
        thinner = Entry(cookbook.scout(derived, min(scout.n_rounds, _THINNING_ROUNDS)), False)
        replace(race, judge=Judge(averaging=True)).run([thinner], [fold])
        derived = (
            proposals.most_useful(derived, thinner.members[0].model) if thinner.members else []
        )
        fold.forget_features()
    return scout.n_rounds, derived


def _weighed(race: Race, entries: Sequence[Entry]) -> tuple[list[Entry], Ensemble | None]:
    """The entries that are worth keeping, the best first, and their blend."""
    ranked = sorted(entries, key=lambda entry: -entry.merit)
    alone = [entry.best for entry in ranked if entry.best]
    if not (alone and race.judge.averaging):
        return ranked[: len(alone[:1])], alone[0] if alone else None
    for most in range(MOST_SURVIVORS, 1, -1):
        chosen, mixed = blended(alone, most)
        if copies_affordable(mixed) >= 2 and race.judge.merit(mixed) > ranked[0].merit:
            return [ranked[i] for i in chosen], mixed
    return ranked[:1], alone[0]


def _nats(ensemble: Ensemble) -> float:
    return max(ensemble.scaling.loss, _SLIGHT_LOSS) * len(ensemble.out_of_fold.targets)


def _members_to_keep(ensemble: Ensemble, n_folds: int) -> int:
    """Of each recipe. 0 if so few would fit that one on all the rows is better."""
    n_kept = min(int(copies_affordable(ensemble)), n_folds)
    return n_kept if n_kept * len(ensemble.parts) >= min(n_folds, _FEWEST_MEMBERS) else 0
