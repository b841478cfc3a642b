"""What each round of boosting did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class History:
    """One entry for each round that the model keeps."""

    weights: NDArray[np.float64]  # what a round's leaf values count for: the textbooks' alpha
    errors: NDArray[np.float64]  # the round's own weighted error, or R2's average loss
    # Probabilities after round t are the softmax of scales[t] * votes (for two classes, the
    # sigmoid). None selects scikit-learn's formula, and in regression.
    scales: NDArray[np.float64] | None
    stop_reason: str

    def first(self, n_rounds: int, stop_reason: str) -> "History":
        scales = None if self.scales is None else self.scales[:n_rounds]
        return History(self.weights[:n_rounds], self.errors[:n_rounds], scales, stop_reason)
