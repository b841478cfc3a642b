"""What each tree saw of its round's weights. Nothing predicts with it, and no file holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats

Counts = NDArray[np.unsignedinteger]


class Tally(NamedTuple):
    """One tree's figures. Leaves and nodes are in the forest's order."""

    seed: int
    counts: Counts  # [leaf]: the rows that the tree was grown on
    weights: Floats  # [leaf, class]; for least squares, [leaf, 1]
    variances: Floats | None  # [node], for least squares
    met_missing: NDArray[np.bool_]  # [node]: whether the split's column had missing values there


@dataclass(frozen=True, eq=False)
class Tallies:
    """The tallies of consecutive rounds, packed: a deep tree's leaf has few of the classes."""

    first_round: int
    seeds: Counts
    leaf_starts: Counts  # [trees + 1]
    counts: Counts
    width: int
    weights: Floats  # the cells of a [leaf, width] table that are above zero
    gaps: Counts  # how far each of those lies beyond the one before
    variances: Floats | None
    met_missing: NDArray[np.uint8]  # as bits

    def __getitem__(self, tree: int) -> Tally:
        first, end = self.leaf_starts[tree : tree + 2].tolist()
        nodes = slice(2 * first - tree, 2 * end - tree - 1)
        table = np.zeros((len(self.counts), self.width))
        table.flat[np.cumsum(self.gaps, dtype=np.intp)] = self.weights
        return Tally(
            int(self.seeds[tree]),
            self.counts[first:end],
            table[first:end],
            None if self.variances is None else self.variances[nodes],
            np.unpackbits(self.met_missing)[nodes].view(np.bool_),
        )


def tally_of(batches: Sequence[Tallies], round_index: int) -> Tally | None:
    """The latest batch counts, as a warm start may follow a truncation."""
    for batch in reversed(batches):
        if 0 <= round_index - batch.first_round < len(batch.seeds):
            return batch[round_index - batch.first_round]
    return None
