"""The seam between the algorithms and wherever the rows live.

The loop, the variants and the grower see only sums. A `Shard` answers for rows in this process;
on a cluster, the answers of many shards are added up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, HistogramSource, RowNumbers, Tree
from stumpwise.kernels.runtime.lanes import LANES, aligned_zeros
from stumpwise.kernels.runtime.stages import Stage
from stumpwise.kernels.runtime.team import Board
from stumpwise.training.dataset import Dataset
from stumpwise.training.local.coding import CodedRows

Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Statistics:
    """What a variant keeps for each row, for trees to sum. See `kernels.growing.arrays`."""

    n_groups: int
    n_outputs: int  # for least squares; 0 for class weights
    size: int
    width: int  # how many of them enter histograms
    count: int  # the one that counts rows, or NONE
    sampled: bool  # whether trees see only some rows
    mean_weight: float = 1.0  # of a row, in each output: the unit of L2 regularisation
    shifted: bool = False  # whether a round only takes a step from each leaf's targets

    @classmethod
    def class_weights(cls, n_classes: int, counting: bool, sampled: bool) -> "Statistics":
        return cls(n_classes, 0, 1 + counting, 1 + counting, 1 if counting else NONE, sampled)

    @classmethod
    def least_squares(cls, n_outputs: int, count: int, sampled: bool, exact: bool) -> "Statistics":
        """Exact splits bound the gain within a bin by its sum of squares, the last statistic."""
        used = max(2 * n_outputs, count + 1)
        width = next((w for w in (2, 4) if used + exact <= w), -(-(used + exact) // LANES) * LANES)
        return cls(1, n_outputs, max(width, used + 1), width, count, sampled)

    def new_table(self, n_rows: int) -> Floats:
        """With a vector's worth of room after it, which kernels may read."""
        n_cells = n_rows * self.size
        table = aligned_zeros((n_cells + LANES,))[:n_cells].reshape(n_rows, self.size)
        if self.count != NONE:
            table[:, self.count] = 1
        return table


class Leaves(NamedTuple):
    """How one round's learner divided the rows."""

    nodes: Integers
    sums: Floats  # [leaf, group, statistic]: class weights of all rows, and others of those drawn
    predictions: NDArray[Any] | None = None  # for each leaf, if the learner makes its own
    # If a split's column has a direction: turns the leaves' values and weights into ones that obey.
    monotone: Callable[[Floats, Floats], Floats] | None = None


class Stages(NamedTuple):
    """The steps that grow a tree. Each is called with a range of nodes, and one more number."""

    plant: Stage  # fills in the root's sums, count and cover
    search: Stage  # finds the nodes' best splits; the number is the tree's seed
    split: Stage  # fills in new nodes; the number says whether they will be searched


Search = Callable[[HistogramSource], Stage]


class HeldRows(Protocol):
    """The rows in one process, as a variant's weighting sees them."""

    index: int  # among all the shards
    data: Dataset
    order: RowNumbers  # where each held row is in `data`
    board: Board
    statistics: Floats  # [held row, statistic]
    drawn: NDArray[np.uint8]  # whether the next tree sees each row; empty if it sees all
    inflation: Floats  # [group]: what makes up for the rows that were not drawn

    def leaf_of_rows(self, leaves: Integers | None) -> NDArray[np.uint32]:
        """Each row's leaf in the latest round, as a position in `leaves`, or 0. It is reused."""

    def shift_targets(self, leaves: Integers, steps: Floats) -> None:
        """Learn that the `shifted` statistics have changed by just these steps."""

    def class_weights(self) -> Floats:
        """Each row's weight, when the statistics are class weights."""


class Weighting(Protocol):
    """The half of a variant that lives with some rows."""

    held: HeldRows

    def row_weights(self) -> Floats:
        """One weight for each held row."""


Own = TypeVar("Own", bound=Weighting, covariant=True)


class Rows(Protocol[Own]):
    """All the training rows, as a variant whose weighting is of the type `Own` sees them."""

    in_process: bool  # or else a question's arguments are copies

    def ask(
        self, question: Callable[[Own, *Arguments], Answer], *arguments: *Arguments
    ) -> list[Answer]:
        """Call `question(weighting, *arguments)` at each shard."""

    def tell(self, order: Callable[[Own, *Arguments], object], *arguments: *Arguments) -> None:
        """As `ask`, but with no answer, so that on a cluster it can travel with the next call."""

    def scale_cells(self, leaves: Integers, factors: Floats) -> None:
        """Multiply class weights by `factors[leaf, class]`."""


class TreeRows(Rows[Any], Protocol):
    """All the training rows, as the grower sees them."""

    coded: CodedRows  # the bins, and any rows that the search may read directly
    max_raw_rows: int

    def stages(self, tree: Tree, search: Search) -> Stages:
        """The stages that grow this tree, given the search of any histograms."""

    def covers(self, leaves: Integers) -> Floats | None:
        """The leaves' sums of sample weights, or None if those are their row counts."""
