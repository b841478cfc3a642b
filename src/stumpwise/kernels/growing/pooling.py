"""Adding up the histograms of several shards, for a search that cannot read their rows."""

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import NONE, HistogramSource
from stumpwise.kernels.growing.segments import extent, group_segments
from stumpwise.kernels.runtime.compiler import kernel, subroutine


@subroutine
def _add_row(source: HistogramSource, row: int, scale: float, histogram: Floats) -> None:
    codes, width = source.codes, source.hists.width
    sparse = len(source.bins.zero_bins) > 0
    first = codes.entry_starts[row] if sparse else 0
    end = codes.entry_starts[row + 1] if sparse else codes.by_row.shape[1]
    for i in range(first, end):
        bin_ = codes.entries[i] if sparse else source.bins.starts[i] + codes.by_row[row, i]
        for statistic in range(width):
            histogram[bin_ * width + statistic] += scale * source.place.statistics[row, statistic]


@kernel
def add_histograms(source: HistogramSource, first: int, targets: Integers, pooled: Floats) -> None:
    """Add each group's histogram or raw rows in node `first + i` to `pooled[targets[i, group]]`."""
    place, hists = source.place, source.hists
    for node in range(first, first + len(targets)):
        for group in range(targets.shape[1]):
            if place.counts[node, group] == 0:
                continue
            target, scale = pooled[targets[node - first, group]], place.scales[group]
            if hists.slots[node, group] != NONE:
                histogram = hists.pool[hists.slots[node, group]]
                for cell in range(len(target)):
                    target[cell] += scale * histogram[cell]
                continue
            for segment in range(*group_segments(place, node, group, group + 1)):
                for row in place.rows[extent(place, segment)]:
                    _add_row(source, row, scale, target)
