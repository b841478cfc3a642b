"""Fast AdaBoost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stumpwise.version import __version__ as __version__

if TYPE_CHECKING:
    from stumpwise.estimators.classifier import AdaBoostClassifier
    from stumpwise.estimators.loading import load
    from stumpwise.estimators.regressor import AdaBoostRegressor
    from stumpwise.estimators.trace import trace
    from stumpwise.estimators.tuned import (
        AdaBoostClassifierCV,
        AdaBoostRegressorCV,
        ScorecardClassifier,
        ScorecardRegressor,
    )
    from stumpwise.tables import read_table

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostClassifierCV",
    "AdaBoostRegressor",
    "AdaBoostRegressorCV",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "load",
    "read_table",
    "trace",
]

# Imported on first use, so that `stumpwise predict` never waits for scikit-learn.
_HOMES = {
    "AdaBoostClassifier": "estimators.classifier",
    "AdaBoostClassifierCV": "estimators.tuned",
    "AdaBoostRegressor": "estimators.regressor",
    "AdaBoostRegressorCV": "estimators.tuned",
    "ScorecardClassifier": "estimators.tuned",
    "ScorecardRegressor": "estimators.tuned",
    "load": "estimators.loading",
    "read_table": "tables",
    "trace": "estimators.trace",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"stumpwise.{_HOMES[name]}"), name)
    if name in ("dask", "plot"):
        return import_module(f"stumpwise.{name}")
    raise AttributeError(f"module 'stumpwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
