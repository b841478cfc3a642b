"""The estimators that choose their own settings."""

from stumpwise.estimators.tuned.estimators import AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.estimators.tuned.scorecards import ScorecardClassifier, ScorecardRegressor

__all__ = [
    "AdaBoostClassifierCV",
    "AdaBoostRegressorCV",
    "ScorecardClassifier",
    "ScorecardRegressor",
]
