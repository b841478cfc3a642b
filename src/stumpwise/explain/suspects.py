"""The rows that boosting found hardest, which are the likeliest to be wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.explain.margins import leads
from stumpwise.explain.truth import class_positions, numeric_targets
from stumpwise.model.model import Model
from stumpwise.model.table import open_table

_CHECKPOINTS = 10


def suspects(model: Model, X: Any, y: Any, n_threads: int = 1) -> NDArray[np.intp]:
    """Every row's position, the most likely mislabelled or outlying first.

    Boosting bends towards a wrong row until it fits, so the finished model alone can hide one.
    Rows are ranked by their mean margin, or mean absolute error, over the course of the run.
    """
    n_rows = open_table(X).shape[0]
    ends = np.ceil(np.arange(1, _CHECKPOINTS + 1) * model.n_rounds / _CHECKPOINTS).astype(int)
    stages = (model.truncate(end) for end in np.unique(ends))
    fit = np.zeros(n_rows)
    if model.classes is None:
        targets = numeric_targets(y, n_rows)
        for stage in stages:
            fit -= np.abs(stage.predict(X, n_threads) - targets)
    else:
        truth = class_positions(model.classes, y, n_rows)
        for stage in stages:
            fit += leads(stage.votes(X, n_threads), truth)
    return np.argsort(fit, kind="stable")
