"""How large a self-tuned model may be, so that it is quick to predict with and to save."""

import math

from stumpwise.model.forest import Forest
from stumpwise.training.tuning.ensemble import Ensemble

MOST_TREES = 3600
USUAL_DEPTH, _USUAL_LEAVES = 6, 48
MOST_BYTES = 22_000_000
_BYTES_A_LEAF, _BYTES_A_VALUE = 60, 11  # in a model file
_MOST_GROWTH = 2.5


def growth_in_rounds(growth_in_rows: float) -> float:
    """How many times its rounds a recipe takes, on so many times the rows that it raced on."""
    return min(math.sqrt(max(growth_in_rows, 1.0)), _MOST_GROWTH)


def trees_affordable(n_leaves: float, leaf_size: int) -> float:
    """How many trees of this many leaves there is room for."""
    return min(MOST_TREES, MOST_BYTES / (n_leaves * (_BYTES_A_LEAF + _BYTES_A_VALUE * leaf_size)))


def _in_usual_trees(forest: Forest) -> float:
    """Deeper trees count for more: a row takes longer to walk them, and they outgrow the cache."""
    depth = forest.depths().max()
    if depth <= USUAL_DEPTH:
        return forest.n_trees
    return max(forest.n_trees * depth / USUAL_DEPTH, len(forest.feature) / 2 / _USUAL_LEAVES)


def copies_affordable(ensemble: Ensemble) -> float:
    """How many members of each recipe there is room for."""
    models = [part._replace(members=part.members[:1]).models()[0] for part in ensemble.parts]
    forests = [model.trees("Averaging") for model in models]
    n_leaves = sum(len(forest.feature) for forest in forests) / 2
    n_trees = sum(model.n_rounds for model in models)
    n_walked = sum(map(_in_usual_trees, forests))
    by_size = trees_affordable(n_leaves / n_trees, models[0].output.leaf_size) / n_trees
    return float(min(by_size, MOST_TREES / n_walked))
