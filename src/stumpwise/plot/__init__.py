"""Figures of a fitted estimator.

Each function returns its matplotlib figure and never calls `show`. Those that draw one panel take
`ax=`. Series differ in line style or marker as well as in colour.
"""

from stumpwise.plot.columns import effect, effects, importances
from stumpwise.plot.fitting import against_one_tree, under_and_overfitting, validation_curve
from stumpwise.plot.rounds import error_by_round, margins
from stumpwise.plot.scorecards import scorecard
from stumpwise.plot.scores import (
    calibration,
    confusion_matrix,
    precision_recall,
    predicted_against_true,
    roc,
)
from stumpwise.plot.traces import error_bound, row_weights
from stumpwise.plot.weak_learners import boosting_in_1d, boosting_in_2d

__all__ = [
    "against_one_tree",
    "boosting_in_1d",
    "boosting_in_2d",
    "calibration",
    "confusion_matrix",
    "effect",
    "effects",
    "error_bound",
    "error_by_round",
    "importances",
    "margins",
    "precision_recall",
    "predicted_against_true",
    "roc",
    "row_weights",
    "scorecard",
    "under_and_overfitting",
    "validation_curve",
]
