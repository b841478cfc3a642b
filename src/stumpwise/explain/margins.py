"""Voting margins (Schapire, Freund, Bartlett and Lee, 1998): by how much the true class leads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.table import open_table
from stumpwise.data.targets import class_positions
from stumpwise.errors import InputError
from stumpwise.model.model import Model


def margins(model: Model, X: Any, y: Any, n_threads: int = 1) -> NDArray[np.float64]:
    """The true class's lead over its strongest rival, as a share of the largest possible lead."""
    if model.classes is None:
        raise InputError("A regression model has no votes, so no margins. Use y - predict(X).")
    truth = class_positions(model.classes, y, open_table(X).shape[0])
    if model.n_classes == 1:
        return np.ones(len(truth))
    lead = leads(model.votes(X, n_threads), truth)
    most = model.output.voted().largest_lead(model.normaliser)
    return np.clip(lead / most, -1, 1) if most else lead  # only rounding is clipped


def leads(votes: NDArray[np.float64], truth: NDArray[np.intp]) -> NDArray[np.float64]:
    """Margins in votes. This overwrites `votes`."""
    if votes.ndim == 1:
        return np.where(truth == 1, votes, -votes)
    rows = np.arange(len(votes))
    own = votes[rows, truth]
    votes[rows, truth] = -np.inf
    return own - votes.max(axis=1)
