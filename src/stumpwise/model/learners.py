"""What a model asks of boosted learners that are not our trees."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Learners(Protocol):
    """Stands where a `Forest` would, with one fitted learner for each round."""

    @property
    def fitted(self) -> Sequence[Any]:
        """The learners themselves."""

    def __getitem__(self, rounds: slice) -> "Learners":
        """The same for some consecutive rounds."""

    def round_values(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """For X as the user passed it, what each round's leaves would hold: [rows, n_outputs]."""

    def largest_values(self) -> NDArray[np.float64]:
        """Each round's largest absolute value. Asked for only where the votes are summed."""
