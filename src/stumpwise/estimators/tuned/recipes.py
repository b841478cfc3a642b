"""The settings that race, as parameters of the plain estimators.

`python -m benchmarks recipes` measures the recipes and the lengths against their rivals.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.task import Task
from stumpwise.estimators.parameters import directed_columns, variant_name
from stumpwise.estimators.tuned.budget import USUAL_DEPTH, growth_in_rounds, trees_affordable
from stumpwise.estimators.tuned.folds import N_FOLDS
from stumpwise.training.variants import VARIANTS

Parameters = dict[str, Any]

# No recipe is good everywhere: the gain is in having different ones. `derived` says whether one
# gets the derived columns. `learning_rate` multiplies the rate that suits the table, and
# `l2_regularization` counts in rows: of a regression, or at even odds.
_RANDOM: Parameters = {
    "max_depth": 6,
    "min_samples_leaf": 3,
    "max_features": 0.5,
    "l2_regularization": 3.0,
    "splitter": "random",
    "learning_rate": 1.0,
    "derived": True,
}
_BEST = _RANDOM | {"splitter": "best", "min_samples_leaf": 8}
# Trees that vote for one class, or whose median is taken, must each fit well alone.
_STRONG = _RANDOM | {"l2_regularization": None}
RECIPES: dict[str, Parameters] = {
    "thresholds": _BEST | {"derived": False},
    "smooth": _RANDOM,
    "own columns": _RANDOM | {"derived": False, "max_features": 0.8},
    "deep": _RANDOM | {"max_depth": 8, "min_samples_leaf": 8},
    "small": _RANDOM | {"max_depth": 3},
    "shallow": _RANDOM | {"max_depth": 2},
    "real": _RANDOM | {"algorithm": "real", "max_depth": 8, "max_features": "sqrt"},
    "huber": _BEST | {"loss": "huber"},
    "strong": _STRONG | {"max_depth": 20, "min_samples_leaf": 1, "max_features": "sqrt"},
    "stronger": _STRONG | {"max_depth": 12, "max_features": 0.7, "splitter": "best"},
}


class Effort(NamedTuple):
    for_classes: tuple[str, ...]  # the recipes that race
    for_numbers: tuple[str, ...]
    scout_rounds: int  # at most
    wanted_rounds: int  # the rate is set so that a run is at its best after about this many
    most_rounds: int


EFFORTS = {
    "full": Effort(
        ("thresholds", "smooth", "own columns", "small", "real"),
        ("thresholds", "smooth", "own columns", "small", "deep"),
        128,
        256,
        362,
    ),
    "quick": Effort(("smooth", "real"), ("thresholds", "smooth"), 64, 256, 512),
}
_USUAL_VARIANTS = {
    Task.CLASSIFICATION: {"algorithm": "logit"},
    Task.REGRESSION: {"loss": "least_squares"},
}

SCOUT_RATE = 0.3  # also the highest rate for a tree of the usual depth
LEAST_RATE = 0.04
_LEAST_CONSTRAINED_RATE = 0.07  # constraints put off a classifier's best round
HURRIED_RATE = 2 * LEAST_RATE
FEWEST_BINS, MOST_BINS = 63, 255
_FEW_ROWS = 20_000
_FEWEST_TO_DRAW_FROM, _AMPLE_ROWS = 1000, 10_000  # from the second on, a tree's share of them falls
_LEAST_SHARE = 0.3
_OUTLYING_SHARE = 0.4  # of the squared deviations, in the farthest hundredth of the rows
_SAMME_PACE = 4.0  # how much higher a learning rate a vote for one class wants
_EVEN_ODDS_CURVATURE = 0.25
_MOST_LEAVES = 4096  # in a tree, or a large table's model would outgrow the table


def has_outliers(targets: Floats) -> bool:
    deviations = targets / 2 - np.median(targets / 2)
    squares = np.sort((deviations / (np.abs(deviations).max() or 1.0)) ** 2)
    return bool(squares[-(len(squares) // 100 + 1) :].sum() > _OUTLYING_SHARE * squares.sum())


@dataclass(frozen=True)
class Cookbook:
    """Recipes for one table, which all respect `fixed`."""

    task: Task
    effort: Effort
    fixed: Mapping[str, Any]
    n_rows: int
    n_classes: int
    always_derived: Sequence[Any]
    outliers: bool = False  # among the targets

    @property
    def usual(self) -> Parameters:
        """The variant that is used unless a recipe names another, and all that is fixed."""
        return _USUAL_VARIANTS[self.task] | dict(self.fixed)

    def scout(self, derived: Sequence[Any] = (), n_rounds: int | None = None) -> Parameters:
        """A quick run, which shows how long boosting pays and which columns it uses."""
        recipe = self._sized(
            RECIPES["huber" if self.outliers else "thresholds"] | {"derived": True},
            SCOUT_RATE,
            derived,
        )
        return recipe | {"n_estimators": n_rounds or self.effort.scout_rounds}

    def lineup(self, scouted_rounds: int, derived: Sequence[Any]) -> list[Parameters]:
        """The distinct recipes to race, given after how many rounds the scout was at its best."""
        names = [
            *(self.effort.for_classes if self.n_classes else self.effort.for_numbers),
            *["thresholds"] * (self.n_classes == 2),  # a rare class is often a sharp rule
            *["huber"] * self.outliers,
        ]
        if self._needs_strong_trees(self.usual):
            names = ["thresholds", "shallow", "strong", "stronger"]
        rates = [self._rate(scouted_rounds)]
        if "n_estimators" in self.fixed:
            way = SCOUT_RATE * scouted_rounds
            rates = [way / self.fixed["n_estimators"] * factor for factor in (0.7, 2)]
        recipes = [self._sized(RECIPES[name], rate, derived) for rate in rates for name in names]
        return list({repr(each): each for each in recipes}.values())

    def hurries(self, scouted_rounds: int) -> bool:
        """Whether the race takes steps so long that shorter ones would be worth another fit."""
        return "learning_rate" not in self.fixed and self._rate(scouted_rounds) >= HURRIED_RATE

    def _rate(self, scouted_rounds: int) -> float:
        way = SCOUT_RATE * scouted_rounds
        given = {"monotonic_cst": None, "interaction_cst": None, **self.fixed}
        constrained = directed_columns(given) or given["interaction_cst"] is not None
        least = _LEAST_CONSTRAINED_RATE if constrained and self.n_classes else LEAST_RATE
        return float(np.clip(way / self.effort.wanted_rounds, least, SCOUT_RATE))

    def _n_bins(self, splitter: str) -> int:
        """On few rows, trying every threshold is most of the work, and each class adds to it."""
        costly = splitter == "best" and self.n_classes > 2 and self.n_rows <= _FEW_ROWS
        return FEWEST_BINS if costly else MOST_BINS

    def _drawing(self) -> Parameters:
        """With many classes a row is dear to read, and reading the well fitted ones is no help."""
        if self.n_rows <= _FEWEST_TO_DRAW_FROM or self.fixed.keys() & {"subsample", "sampling"}:
            return {}
        share = np.clip(np.sqrt(_AMPLE_ROWS / self.n_rows), _LEAST_SHARE, 1)
        return {"sampling": "weighted", "subsample": round(float(share), 1)}

    def _needs_strong_trees(self, parameters: Parameters) -> bool:
        variant = VARIANTS[variant_name(self.task, parameters)]
        return variant.discrete or (self.task is Task.REGRESSION and not variant.output.adds_up)

    def _sized(self, recipe: Parameters, rate: float, derived: Sequence[Any]) -> Parameters:
        """Smaller trees take longer steps, and more of them; bulky ones longer, and fewer."""
        specs = [*self.always_derived, *(derived if recipe["derived"] else ())]
        recipe = _USUAL_VARIANTS[self.task] | recipe
        whole = recipe | dict(self.fixed)
        depth = min(whole["max_depth"] or np.inf, np.log2(whole.get("max_leaf_nodes") or np.inf))
        smallness = max(USUAL_DEPTH / depth, 1)
        rate *= recipe["learning_rate"] * smallness**0.6
        rate *= _SAMME_PACE if self._needs_strong_trees(whole) else 1
        leaf = min(recipe["min_samples_leaf"], max(self.n_rows // 15, 1))
        leaf = max(leaf, self.n_rows // _MOST_LEAVES) if 2**depth > _MOST_LEAVES else leaf
        n_rounds = round(self.effort.most_rounds * smallness)
        if not self._needs_strong_trees(whole):
            leaf_size = self.n_classes if self.n_classes > 2 else 1
            room = trees_affordable(2 ** min(depth, recipe["max_depth"]), leaf_size)
            on_all_rows = n_rounds * growth_in_rounds(N_FOLDS / (N_FOLDS - 1))
            if (shortfall := on_all_rows / room) > 1:
                rate = max(rate, min(rate * shortfall, SCOUT_RATE))
                n_rounds = max(int(n_rounds / shortfall), 1)
        sized = {
            "learning_rate": float(f"{min(rate, 1.0):.2g}"),
            "n_estimators": n_rounds,
            "min_samples_leaf": leaf,
            "max_bins": self._n_bins(whole["splitter"]),
        }
        if whole.get("algorithm") == "logit" and recipe["l2_regularization"]:
            sized["l2_regularization"] = recipe["l2_regularization"] * _EVEN_ODDS_CURVATURE
        if self.n_classes > 2 and not self._needs_strong_trees(whole):
            sized |= self._drawing()
        return recipe | sized | dict(self.fixed) | {"derived": specs or None}
