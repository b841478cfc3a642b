"""From a classifier's votes to its winners and probabilities.

Votes are [rows] for two classes, positive for the second, and [rows, classes] otherwise.
"""

import numpy as np
from numpy.typing import NDArray

from stumpwise.kernels.predicting.sigmoid import fill_log_odds, fill_shares

# Where offsets would put the winner behind, it leads by this share of its scaled lead in votes.
LEAST_LEAD = 1e-3
LARGEST_LOG_ODDS = 700.0  # beyond this exp() gives 0, whose logarithm users cannot work with
# A few rounds' votes can tie, and then the order of adding decides the winner. Exports keep it.
ADDED_IN_ORDER_UP_TO = 32


def winners(votes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each row's class, as an index. A tie goes to the first."""
    return (votes > 0).astype(np.intp) if votes.ndim == 1 else votes.argmax(axis=1)


def probabilities(
    votes: NDArray[np.float64], scale: float, offsets: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The softmax of `scale * votes + offsets`; for two classes, the sigmoid.

    The winner's score is first raised, if need be, until it leads each other class's by
    `LEAST_LEAD * scale` times its lead in votes. So it stays the likeliest, and more votes always
    give a higher probability.
    """
    if votes.ndim == 2:
        odds = votes - votes.max(axis=1, keepdims=True)
        odds *= scale
        if offsets is not None:
            raised = (odds * (1 - LEAST_LEAD) + offsets).max(axis=1, keepdims=True)
            odds += offsets
            odds -= raised
            odds[np.arange(len(votes)), winners(votes)] = 0
        np.exp(np.maximum(odds, -LARGEST_LOG_ODDS, out=odds), out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return keep_winners(odds, votes)
    votes = np.ascontiguousarray(votes, np.float64)
    odds, shares = np.empty(len(votes)), np.empty((len(votes), 2))
    offset = 0.0 if offsets is None else offsets[0]
    fill_log_odds(votes, float(scale), offset, LEAST_LEAD, LARGEST_LOG_ODDS, odds)
    fill_shares(np.exp(odds, odds), votes, shares)
    return shares


def keep_winners(scores: NDArray[np.float64], votes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where rounding has levelled a lead in the votes, give the winner its last bit back."""
    leaders = winners(votes)
    levelled = np.flatnonzero(scores.argmax(axis=1) != leaders)
    if len(levelled):
        scores[levelled, leaders[levelled]] = np.nextafter(scores[levelled].max(axis=1), np.inf)
    return scores
