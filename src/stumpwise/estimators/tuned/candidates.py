"""The settings that the search tries, as parameters of the plain estimators."""

from collections.abc import Mapping
from typing import Any

Parameters = dict[str, Any]

_TREE = ("max_depth", "min_samples_leaf", "max_features", "subsample")
_CLASSIFIER = ("algorithm", "learning_rate", "n_estimators", *_TREE)
_CLASSIFIERS = [
    ("SAMME", 1.0, 600, 20, 2, "sqrt", 1.0),
    ("SAMME", 1.0, 800, 8, 1, "sqrt", 1.0),
    ("real", 0.3, 1600, 1, 1, None, 1.0),
    ("gentle", 0.2, 800, 3, 5, 0.3, 1.0),
    ("logit", 0.1, 800, 3, 5, 0.3, 0.8),
    ("logit", 0.1, 600, 6, 10, 0.3, 0.8),
]
_REGRESSOR = ("loss", "resample", "learning_rate", "n_estimators", *_TREE)
_REGRESSORS = [
    ("linear", True, 1.0, 400, 20, 1, 0.5, 1.0),
    ("linear", True, 0.1, 400, 20, 3, 0.5, 1.0),
    ("square", True, 1.0, 400, 10, 3, 0.5, 1.0),
    ("exponential", True, 0.3, 400, 6, 5, 0.5, 0.5),
    ("linear", True, 0.3, 400, 3, 5, 0.5, 0.5),
]


def candidates(n_classes: int, fixed: Mapping[str, Any]) -> list[Parameters]:
    """Distinct settings that respect `fixed`. `n_estimators` is the most rounds to try."""
    names, rows = (_CLASSIFIER, _CLASSIFIERS) if n_classes else (_REGRESSOR, _REGRESSORS)
    chosen: list[Parameters] = []
    for row in rows:
        each = {**dict(zip(names, row, strict=True)), **fixed}
        if each not in chosen:
            chosen.append(each)
    return chosen
