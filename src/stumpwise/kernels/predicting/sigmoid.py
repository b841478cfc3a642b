"""Two classes' probabilities, before and after NumPy's `exp`, which works on whole vectors.

As NumPy calls, these steps would take longer than sending a row through hundreds of trees.
"""

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.runtime.compiler import short_loop_kernel

_ABOVE_HALF = float(np.nextafter(0.5, 1))


@short_loop_kernel
def fill_log_odds(
    votes: Floats, scale: float, offset: float, least_lead: float, largest: float, log_odds: Floats
) -> None:
    for row in range(len(votes)):
        scaled = votes[row] * scale
        shifted, least = scaled + offset, scaled * least_lead
        on_its_side = shifted if (shifted > least) == (votes[row] > 0) else least
        log_odds[row] = max(min(on_its_side, largest), -largest)


@short_loop_kernel
def fill_shares(odds: Floats, votes: Floats, shares: Floats) -> None:
    """Where rounding has levelled a lead in the votes, the winner gets its last bit back."""
    for row in range(len(votes)):
        first, second = 1 / (odds[row] + 1), odds[row] / (odds[row] + 1)
        levelled = (odds[row] == 1) & (votes[row] > 0)
        shares[row, 0], shares[row, 1] = first, _ABOVE_HALF if levelled else second
