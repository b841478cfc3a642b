"""The settings that the search tries, as parameters of the plain estimators."""

import math
from collections.abc import Mapping
from typing import Any

from stumpwise.training.dataset import Dataset

Parameters = dict[str, Any]

# Each row is the best on some kind of table. `n_estimators` is the most rounds to try.
_SHARED = ("learning_rate", "n_estimators", "max_depth", "min_samples_leaf", "max_features")
_CLASSIFIER = ("algorithm", *_SHARED, "subsample")
_CLASSIFIERS = [
    ("real", 0.2, 900, 6, 1, "sqrt", 1.0),
    ("real", 0.1, 900, 6, 1, "sqrt", 0.5),
    ("real", 0.2, 1200, 4, 1, "sqrt", 1.0),
    ("real", 0.2, 480, 5, 5, None, 0.8),
    ("real", 0.15, 600, 9, 1, "sqrt", 0.7),
    ("gentle", 0.1, 1200, 2, 5, 0.5, 0.6),
    ("logit", 0.4, 1800, 1, 1, 0.3, 0.6),
    ("logit", 0.15, 900, 4, 20, 0.5, 1.0),
    ("logit", 0.1, 600, 6, 10, 0.5, 0.8),
    ("SAMME", 0.5, 720, 20, 1, "sqrt", 0.5),
]
_REGRESSOR = ("loss", *_SHARED, "subsample")
_REGRESSORS = [
    ("square", 0.7, 240, 12, 3, 0.7, 1.0),
    ("linear", 0.3, 192, 16, 2, 0.8, 1.0),
    ("linear", 0.1, 192, 20, 3, 0.5, 1.0),
    ("exponential", 2.0, 300, 10, 2, None, 0.5),
    ("linear", 0.5, 240, 12, 3, 0.34, 0.5),
    ("square", 1.0, 360, 7, 1, None, 1.0),
    ("exponential", 0.3, 480, 6, 5, 0.5, 0.3),
    ("square", 0.6, 900, 4, 5, 0.5, 0.2),
    ("robust", 0.5, 240, 12, 5, 0.7, 1.0),
    ("robust", 1.0, 360, 6, 10, 0.7, 0.5),
]

_SAMME_PACE = 4.0  # how much higher a learning rate SAMME wants than the others
_SMALL_TABLE = 300  # rows; fewer need fewer rounds
_MOST_WORK = 1e11  # for the final fit, in `row_work`
_FEWEST_ROUNDS = 100
_MOST_LEAVES = 8_000  # in a deep tree, or a large table's model would outgrow the table


def row_work(data: Dataset) -> float:
    """About how many additions a row costs a tree with a vector in each leaf."""
    return max(data.matrix.size / len(data), 1) * (data.n_classes if data.n_classes > 2 else 1)


def candidates(data: Dataset, fixed: Mapping[str, Any]) -> list[Parameters]:
    """Distinct settings that suit the size of the table, and respect `fixed`."""
    names, rows = (_CLASSIFIER, _CLASSIFIERS) if data.n_classes else (_REGRESSOR, _REGRESSORS)
    chosen = [_sized(dict(zip(names, row, strict=True)), data) for row in rows]
    if "algorithm" in fixed:
        chosen = [_paced(each, _pace(fixed) / _pace(each)) for each in chosen]
    if fixed.keys() & {"n_estimators", "max_depth", "max_leaf_nodes"}:  # it may need longer steps
        chosen += [_paced(each, 4.0) for each in chosen]
    distinct = {repr(each | dict(fixed)): each | dict(fixed) for each in chosen}
    return list(distinct.values())


def _sized(candidate: Parameters, data: Dataset) -> Parameters:
    n_rows, n_rounds = len(data), candidate["n_estimators"]
    affordable = max(int(_MOST_WORK / (n_rows * row_work(data))), _FEWEST_ROUNDS)
    if n_rounds > affordable:
        candidate = _paced(candidate, math.sqrt(n_rounds / affordable))
    needed = math.ceil(n_rounds * max(n_rows / _SMALL_TABLE, 0.1))
    leaf = min(candidate["min_samples_leaf"], max(n_rows // 15, 1))
    if 2 ** candidate["max_depth"] > _MOST_LEAVES // 2:
        leaf = max(leaf, n_rows // _MOST_LEAVES)
    return candidate | {"n_estimators": min(n_rounds, affordable, needed), "min_samples_leaf": leaf}


def _pace(parameters: Mapping[str, Any]) -> float:
    return _SAMME_PACE if parameters["algorithm"].upper() == "SAMME" else 1.0


def _paced(candidate: Parameters, factor: float) -> Parameters:
    """With the learning rate multiplied, but not taken past 1."""
    rate = candidate["learning_rate"]
    return candidate | {"learning_rate": round(min(rate * factor, max(rate, 1.0)), 2)}
