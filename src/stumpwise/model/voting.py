"""How a classifier's rounds add up to votes, and votes become decisions and probabilities.

Votes are [rows] for two classes, positive for the second, and [rows, classes] otherwise.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Voting = Literal["sum", "plurality", "median"]

_LARGEST_LOG_ODDS = 700.0  # beyond this exp() gives 0, whose logarithm users cannot work with


def no_votes(n_rows: int, n_classes: int) -> NDArray[np.float64]:
    return np.zeros(n_rows if n_classes == 2 else (n_rows, n_classes))


def ballots(
    values: NDArray[np.float64], weights: NDArray[np.float64] | float, voting: Voting
) -> NDArray[np.float64]:
    """What leaves with these values add to the votes; for plurality, an amount and a class."""
    if voting == "plurality":
        return np.column_stack([np.broadcast_to(weights, len(values)), values[:, 0]])
    return np.ascontiguousarray(values * np.reshape(weights, (-1, 1)))


def cast(votes: NDArray[np.float64], row_ballots: NDArray[np.float64], voting: Voting) -> None:
    """Add one of `ballots` to each row's votes, in place."""
    if voting == "plurality":
        votes[np.arange(len(votes)), row_ballots[:, 1].astype(np.intp)] += row_ballots[:, 0]
    else:
        votes += row_ballots.reshape(votes.shape)


def winners(votes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each row's class, as an index. A tie goes to the first."""
    return (votes > 0).astype(np.intp) if votes.ndim == 1 else votes.argmax(axis=1)


def decisions(votes: NDArray[np.float64], normaliser: float, voting: Voting) -> NDArray[np.float64]:
    """scikit-learn's `decision_function`."""
    if normaliser == 0 or votes.shape[1:] == (1,):
        return np.zeros_like(votes)
    if votes.ndim == 1:
        return votes / (normaliser / 2)
    shares = votes / normaliser
    if voting == "plurality":  # a vote for one class is -1 / (K - 1) for each of the others
        n_classes = votes.shape[1]
        shares = (n_classes * shares - 1) / (n_classes - 1)
    return _keep_winners(shares, votes)


def sklearn_scale(normaliser: float, n_classes: int, voting: Voting) -> float:
    """The scale at which `probabilities` gives scikit-learn's formula."""
    if normaliser == 0 or n_classes == 1:
        return 0.0
    if n_classes == 2:
        return 2 / normaliser
    spread = n_classes / (n_classes - 1) if voting == "plurality" else 1.0
    return spread / (n_classes - 1) / normaliser


def probabilities(votes: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """The softmax of `scale * votes`; for two classes, the sigmoid."""
    if votes.ndim == 2:
        odds = votes - votes.max(axis=1, keepdims=True)
        odds *= scale
        np.exp(np.maximum(odds, -_LARGEST_LOG_ODDS, out=odds), out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return _keep_winners(odds, votes)
    # In place: for stumps, fresh temporaries would cost as much as the trees.
    odds, shares = votes * scale, np.empty((len(votes), 2))
    np.minimum(odds, _LARGEST_LOG_ODDS, out=odds)
    np.exp(np.maximum(odds, -_LARGEST_LOG_ODDS, out=odds), out=odds)
    whole = np.add(odds, 1, out=shares[:, 0])
    np.divide(odds, whole, out=shares[:, 1])
    np.divide(1, whole, out=whole)
    return _keep_winners(shares, votes) if (odds == 1).any() else shares


def _keep_winners(scores: NDArray[np.float64], votes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where rounding has levelled a lead in the votes, give the winner its last bit back."""
    leaders = winners(votes)
    levelled = np.flatnonzero(scores.argmax(axis=1) != leaders)
    if len(levelled):
        scores[levelled, leaders[levelled]] = np.nextafter(scores[levelled].max(axis=1), np.inf)
    return scores
