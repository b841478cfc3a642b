"""What a search chose, in a form that can be fitted to other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.estimators.tuned.budget import growth_in_rounds
from stumpwise.estimators.tuned.folds import dealt_splits
from stumpwise.estimators.tuned.race import member_settings
from stumpwise.estimators.tuned.recipes import Parameters
from stumpwise.estimators.tuned.search import Findings
from stumpwise.model.model import Model
from stumpwise.threads import thread_count
from stumpwise.training.dataset import Dataset
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.tuning.ensemble import Ensemble, averaged, staggered
from stumpwise.training.tuning.members import Codings
from stumpwise.training.tuning.side_by_side import SideBySide


@dataclass(frozen=True)
class Plan:
    recipes: list[Parameters]
    shares: list[float]
    offsets: Floats
    n_rows: int  # that each member of the search trained on
    n_folds: int | None  # None for one member of each recipe, on all the rows
    n_kept: int = 1  # members of each recipe
    stretch: float = 1.0  # a member takes this many times its rounds, in steps that much shorter

    @classmethod
    def of(cls, findings: Findings, ensemble: Ensemble) -> "Plan":
        return cls(
            [entry.parameters for entry in findings.survivors],
            ensemble.shares(),
            ensemble.scaling.offsets,
            max(len(fold.training) for fold in ensemble.folds),
            len(ensemble.folds) if findings.n_kept else None,
            findings.n_kept or 1,
            findings.stretch,
        )

    @property
    def derived(self) -> Sequence[Any]:
        """Each recipe's derived columns are the first of these."""
        return max((recipe["derived"] or () for recipe in self.recipes), key=len)

    def fit(self, data: Dataset, common: Mapping[str, Any]) -> Model:
        seed, sides = int(common["random_state"]), [np.arange(len(data))]
        if self.n_folds and self.n_folds > 1:
            splits = dealt_splits(data, self.n_folds, np.random.default_rng(seed))
            sides = [split.training for split in splits]
        n_kept = min(self.n_kept, len(sides))
        kept = staggered(len(self.recipes), n_kept, len(sides))
        jobs = [(recipe, k) for recipe, own in zip(self.recipes, kept, strict=True) for k in own]
        pool = SideBySide(thread_count(common["n_jobs"]))
        # Codings last as long as the fit, so only those that every recipe can use are kept.
        alike = all(recipe["derived"] == self.recipes[0]["derived"] for recipe in self.recipes)
        shared = Codings(data) if alike and len(sides) == 1 else None

        def fit_member(job: tuple[Parameters, int], n_threads: int) -> Model:
            recipe, k = job
            rows = data if len(sides[k]) == len(data) else data.take(sides[k])
            specs, settings = member_settings(common, recipe, rows, n_threads)
            coded = (shared or Codings(rows)).coded(specs, settings)
            growth = growth_in_rounds(len(rows) / self.n_rows)
            stretch = max(self.stretch, growth)
            settings = replace(settings, learning_rate=settings.learning_rate * (growth / stretch))
            generator = np.random.RandomState((seed + k) % 2**32)
            with tree_booster(coded, settings, generator) as booster:
                booster.run(round(settings.n_rounds * stretch), [pool.check_wanted])
                return booster.model()

        models = pool.map(fit_member, jobs)
        if not models[0].output.adds_up:  # it stands alone, and its leaves must not be rounded
            return models[0]
        by_recipe = [models[i : i + n_kept] for i in range(0, len(models), n_kept)]
        return averaged(by_recipe, self.shares, self.offsets)
