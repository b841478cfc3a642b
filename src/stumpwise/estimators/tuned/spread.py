"""A small boosted model of how far a regressor misses, which is itself scored out of fold."""

from dataclasses import replace

import numpy as np

from stumpwise.array_types import Floats, Positions
from stumpwise.estimators.parameters import as_settings, checked_parameters
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.estimators.tuned.judges import Judge
from stumpwise.estimators.tuned.race import Entry, Race
from stumpwise.estimators.tuned.recipes import Parameters
from stumpwise.model.model import Model
from stumpwise.model.prediction_interval import matrix_with_prediction, schema_with_prediction
from stumpwise.training.dataset import Dataset
from stumpwise.training.tuning.blending import VariantLoss
from stumpwise.training.tuning.members import Fold
from stumpwise.training.tuning.side_by_side import SideBySide
from stumpwise.training.variants import choose_variant

# The Poisson loss fits a mean on a log scale, so a spread is never 0 or negative.
_RECIPE: Parameters = {
    "loss": "poisson",
    "n_estimators": 128,
    "learning_rate": 0.15,
    "max_depth": 4,
    "min_samples_leaf": 30,
    "max_features": 0.5,
    "l2_regularization": 3.0,
    "max_bins": 63,
    "early_stopping": False,
    "derived": None,
}
_TAME_SHARE = 0.99
_LEAST_SIZE = 1e-3  # of the mean


def _tamed_sizes(misses: Floats) -> Floats:
    """Positive, and without the wildest, any of which could outweigh all of its neighbours."""
    sizes = np.abs(misses)
    sizes = sizes.clip(max=np.quantile(sizes, _TAME_SHARE, method="lower") or np.inf)
    return sizes.clip(min=_LEAST_SIZE * sizes.mean() or 1.0)


def fit_spread(
    rows: Dataset, predicted: Floats, fold_of_row: Positions, seed: int, pool: SideBySide
) -> tuple[Model, Floats]:
    """The folds' models as one, and each row's spread by the model that did not see it."""
    sizes = replace(
        rows,
        matrix=matrix_with_prediction(rows.matrix, predicted),
        schema=schema_with_prediction(rows.schema),
        targets=_tamed_sizes(rows.targets - predicted),
    )
    folds = [
        Fold(sizes, np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k), seed)
        for k in np.unique(fold_of_row)
    ]
    common, entry = checked_parameters(AdaBoostRegressor(**_RECIPE)), Entry(_RECIPE)
    variant = choose_variant(as_settings(common, 1, 1), 0)
    Race(common, VariantLoss(variant), Judge(False), pool, lambda: None).run([entry], folds)
    assert entry.best is not None  # an additive loss can always be fitted
    spreads = np.empty(len(rows))
    for k, fold in enumerate(folds):
        spreads[fold.positions] = variant.output.from_votes(entry.best.votes_on(k))
    return entry.best.model(), spreads
