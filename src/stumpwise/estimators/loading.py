"""A saved model, back as a fitted estimator."""

import os

from stumpwise.data.task import Task
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.regressor import AdaBoostRegressor
from stumpwise.formats.model_file import read_model
from stumpwise.model.model import Model


def load(path: str | os.PathLike[str]) -> AdaBoostClassifier | AdaBoostRegressor:
    """Read a file that `save` or `stumpwise fit` wrote. It holds data only: no code is run."""
    return as_estimator(read_model(path))


def as_estimator(model: Model) -> AdaBoostClassifier | AdaBoostRegressor:
    estimator = AdaBoostRegressor() if model.task is Task.REGRESSION else AdaBoostClassifier()
    known = estimator.get_params()  # a later release may have recorded more
    estimator.set_params(**{name: v for name, v in model.parameters.items() if name in known})
    estimator.model_ = model
    return estimator
