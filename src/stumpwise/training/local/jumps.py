"""Moving the edges of bins to where the target jumps.

Bins of equal count would blur an event that is narrower than a bin, such as a short outage in a
year of times. So where the mean target differs most between two neighbouring bins, their edge moves
to the best split of their rows. An event within a bin draws both of its edges in.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import Bins
from stumpwise.kernels.growing.binning import midpoint, tally_bins
from stumpwise.training.dataset import AnyDataset, Dataset

_LEAST_JUMP = 4.0  # in standard errors
_MOST_MOVED = 16
_MOST_OUTPUTS = 8  # the rarest classes are told apart, and the others count as one
_MOST_ROWS = 200_000


class Standardiser(NamedTuple):
    """Turns a row's target into an amount in one output, with a variance of about 1."""

    outputs: Integers  # [class]; empty in regression
    scales: Floats  # [output]
    centre: float = 0.0

    @classmethod
    def of(cls, sample: AnyDataset) -> "Standardiser":
        if sample.n_classes:
            sizes = sample.class_sizes()
            outputs = np.minimum(sizes.argsort(kind="stable").argsort(), _MOST_OUTPUTS - 1)
            return cls(outputs, np.sqrt(np.bincount(outputs, sizes).clip(1) / len(sample)))
        targets = sample.targets
        size = np.abs(targets).max() or 1.0  # so that no square overflows
        spread = size * (targets / size).std() or 1.0
        return cls(np.empty(0, np.int64), np.array([spread]), size * (targets / size).mean())

    def __call__(self, targets: NDArray[Any]) -> tuple[Integers, Floats]:
        if len(self.outputs):
            outputs = self.outputs[targets.astype(np.intp)]
            return outputs, 1 / self.scales[outputs]
        scale = self.scales[0]
        return np.zeros(len(targets), np.int64), targets / scale - self.centre / scale


def movable_edges(bins: Bins) -> Integers:
    """The edges between two bins that may each hold several values."""
    mixed = np.isnan(bins.values)
    mixed[bins.starts[1:] - 1] = False  # the bins of missing values
    return np.flatnonzero(mixed[:-1] & mixed[1:])


def tally(
    codes: NDArray[Any], targets: NDArray[Any], bins: Bins, standardise: Standardiser
) -> Floats:
    """For each bin, a count of these rows and the sums of their outputs."""
    sums = np.zeros((bins.starts[-1], 1 + len(standardise.scales)))
    tally_bins(codes, bins.starts, *standardise(targets), sums)
    return sums


def moved_to_jumps(bins: Bins, data: AnyDataset, sums: Floats, standardise: Standardiser) -> Bins:
    """`sums` is the `tally` of a sample of the rows."""
    movable, sizes = movable_edges(bins), (_jumps(sums[:-1], sums[1:]) ** 2).sum(axis=1)
    large = movable[sizes[movable] > _LEAST_JUMP**2]
    chosen = np.sort(large[np.argsort(-sizes[large], kind="stable")[:_MOST_MOVED]])
    if not len(chosen):
        return bins
    edges, beside = bins.edges.copy(), data.sample(_MOST_ROWS).map_rows(_beside, bins, chosen)
    for edge in chosen:
        own = beside[beside[:, 0] == edge]
        if edge not in bins.starts:
            own = own[own[:, 1] > edges[edge - 1]]  # which may have moved up
        _, values, targets = own[own[:, 1].argsort()].T
        edges[edge] = _best_edge(float(edges[edge]), values, targets, standardise)
    return bins.replace(edges=edges)


def _best_edge(edge: float, values: Floats, targets: Floats, standardise: Standardiser) -> float:
    """The split of these rows with the largest jump in the direction of that at `edge`.

    A jump the other way is an event's other end, which is the next edge's to find.
    """
    cuts = np.flatnonzero(values[:-1] < values[1:])
    now = cuts.searchsorted(values.searchsorted(edge, side="right") - 1)
    if now == len(cuts):
        return edge
    outputs, amounts = standardise(targets)
    table = np.zeros((len(values), 1 + len(standardise.scales)))
    table[:, 0], table[np.arange(len(values)), 1 + outputs] = 1, amounts
    left = table.cumsum(axis=0)
    jumps = _jumps(left[cuts], left[-1] - left[cuts])
    along = (jumps * jumps[now]).sum(axis=1)
    if along[now] < 1:  # the last edge's move has explained it
        return edge
    best = cuts[np.argmax(along >= along.max() * (1 - 1e-9))]
    return midpoint.py_func(values[best], values[best + 1])


def _jumps(left: Floats, right: Floats) -> Floats:
    """Differences of two sides' means, in standard errors. A side has a count, and then sums."""
    n_left, n_right = left[:, :1], right[:, :1]
    excess = left[:, 1:] * n_right - right[:, 1:] * n_left
    return excess / np.sqrt((n_left * n_right * (n_left + n_right)).clip(1))


def _beside(data: Dataset, bins: Bins, edges: Integers) -> Floats:
    """An edge, a value and a target for each row in the two bins beside each of these edges."""
    columns, parts = bins.starts.searchsorted(edges, side="right") - 1, []
    for column in np.unique(columns):
        values = data.matrix[:, column].astype(np.float64)
        for edge in edges[columns == column]:
            near = values <= bins.edges[edge + 1]
            if edge > bins.starts[column]:
                near &= values > bins.edges[edge - 1]
            rows = np.flatnonzero(near)
            rows = rows[values[rows].argsort()]  # which leaves no trace of the rows' order
            parts.append([np.full(len(rows), edge), values[rows], data.targets[rows]])
    return np.concatenate(parts, axis=1).T
