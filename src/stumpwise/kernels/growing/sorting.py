"""Sorting a scan's items by their keys, with no branch that depends on the keys."""

import numpy as np

from stumpwise.kernels.growing.nodes import Scan
from stumpwise.kernels.runtime.compiler import inlined, subroutine
from stumpwise.kernels.runtime.intrinsics import count_ones, trailing_zeros
from stumpwise.kernels.runtime.lanes import LANES, above, load_at

_RUN = 56  # whole vectors, and fewer than the bits of a word


@subroutine
def sort_by_key(scan: Scan, n: int) -> None:
    """Stably, in place. Short runs are sorted by counting the smaller keys, and then merged."""
    keys, items, new_keys, new_items = scan.keys, scan.items, scan.spare_keys, scan.spare_items
    for i in range(n, n + LANES):
        keys[np.uint64(i)] = np.inf
    for start in range(0, n, _RUN):
        end, taken = min(start + _RUN, n), 0
        for i in range(np.uint64(start), np.uint64(end)):
            rank = 0
            for j in range(start, end, LANES):
                rank += count_ones(above(keys[i], load_at(keys, j)))
            rank += trailing_zeros(~(taken >> rank))  # past any equal keys
            taken |= 1 << rank
            new_keys[np.uint64(start + rank)], new_items[np.uint64(start + rank)] = (
                keys[i],
                items[i],
            )
    length = _RUN
    while True:
        for i in range(n):
            keys[i], items[i] = new_keys[i], new_items[i]
        if length >= n:
            return
        for start in range(0, n - length, 2 * length):
            _merge(scan, start, start + length, min(start + 2 * length, n))
        length *= 2


@inlined
def _merge(scan: Scan, start: int, middle: int, end: int) -> None:
    """Into the spare arrays, from both ends at once, since each step waits for the one before."""
    keys, low, high, last_low, last_high = scan.keys, start, middle, middle - 1, end - 1
    for step in range((end - start + 1) >> 1):
        in_order = keys[np.uint64(low)] <= keys[np.uint64(high)]
        takes_low = int((high == end) | in_order)
        _take(scan, high + takes_low * (low - high), start + step)
        low, high = low + takes_low, high + 1 - takes_low
        in_order = keys[np.uint64(last_low)] <= keys[np.uint64(last_high)]
        takes_high = int((last_high >= middle) & in_order)
        _take(scan, last_low + takes_high * (last_high - last_low), end - 1 - step)
        last_low, last_high = last_low - 1 + takes_high, last_high - takes_high


@inlined
def _take(scan: Scan, source: int, target: int) -> None:
    scan.spare_keys[np.uint64(target)] = scan.keys[np.uint64(source)]
    scan.spare_items[np.uint64(target)] = scan.items[np.uint64(source)]
