"""Weighted quantiles of groups of values, by selection and without sorting."""

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.runtime.compiler import short_loop_kernel, subroutine


@subroutine
def _select(values: Floats, weights: Floats, wanted: float, slack: float) -> tuple[float, float]:
    """The first values at which the running weight passes `wanted` - slack, and + slack.

    Each pass keeps only the side of a pivot on which the first lies, in place.
    """
    n, following = len(values), np.inf
    while True:
        a, b, c = values[n >> 2], values[n >> 1], values[3 * n >> 2]
        pivot, below, equal = max(min(a, b), min(max(a, b), c)), 0.0, 0.0
        n_above = 0
        for i in range(n):
            below += weights[i] * (values[i] < pivot)
            equal += weights[i] * (values[i] == pivot)
            n_above += values[i] > pivot
        if below > max(wanted - slack, 0.0):
            side, following = -1.0, pivot
        elif n_above and below + equal <= wanted - slack:
            side, wanted = 1.0, wanted - below - equal
        elif below + equal > wanted + slack:
            return pivot, pivot
        else:
            for i in range(n):
                following = min(following, values[i] if values[i] > pivot else np.inf)
            return pivot, following if following < np.inf else pivot
        kept = np.uint64(0)
        for i in range(n):
            value = values[i]
            values[kept], weights[kept] = value, weights[i]
            kept += np.uint64(side * value > side * pivot)
        n = int(np.int64(kept))


@short_loop_kernel
def group_quantiles(
    values: Floats,
    weights: Floats,
    groups: RowNumbers,
    level: float,
    ends: Integers,
    scratch: Floats,
    quantiles: Floats,
) -> None:
    """Write each group's least and greatest quantile at `level` to `quantiles[0]` and `[1]`.

    They differ where the level falls between two values. Values of no weight are left out, and a
    group with none is not written. `ends` has a 0 for each group; `scratch` is [2, values].
    """
    for i in range(len(values)):
        ends[groups[i]] += weights[i] > 0
    start = 0
    for group in range(len(ends)):
        start, ends[group] = start + ends[group], start
    for i in range(len(values)):
        if weights[i] > 0:
            at = np.uint64(ends[groups[i]])
            scratch[0, at], scratch[1, at] = values[i], weights[i]
            ends[groups[i]] += 1
    start = 0
    for group in range(len(ends)):
        own, total = scratch[1, start : ends[group]], 0.0
        for weight in own:
            total += weight
        if len(own):
            found = _select(scratch[0, start : ends[group]], own, level * total, 1e-10 * total)
            quantiles[0, group], quantiles[1, group] = found
        start = ends[group]
