"""The boosting algorithms. Each says what a leaf holds, what a round weighs, and how the row
weights change."""

from stumpwise.training.settings import Settings
from stumpwise.training.variants.base import Variant
from stumpwise.training.variants.confidence import ConfidenceRated, MultiLabel
from stumpwise.training.variants.logit import LogitBoost
from stumpwise.training.variants.r2 import R2
from stumpwise.training.variants.robust import RobustR2
from stumpwise.training.variants.samme import Samme


def choose_variant(settings: Settings, n_classes: int) -> Variant:
    if n_classes == 0:
        return (RobustR2 if settings.loss == "robust" else R2)(settings)
    if settings.algorithm == "samme" or n_classes == 1:
        return Samme(settings, n_classes)
    if settings.algorithm == "logit":
        return LogitBoost(settings, n_classes)
    return (ConfidenceRated if n_classes == 2 else MultiLabel)(settings, n_classes)
