"""The estimators that choose their own settings."""

from stumpwise.estimators.tuned.estimators import AdaBoostClassifierCV, AdaBoostRegressorCV

__all__ = ["AdaBoostClassifierCV", "AdaBoostRegressorCV"]
