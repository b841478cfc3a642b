"""Sorting a scan's items by their keys, with no branch that depends on the keys."""

import numpy as np

from stumpwise.kernels.growing.nodes import Scan
from stumpwise.kernels.runtime.compiler import subroutine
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
    while True:  # a last run with no partner is copied, so this also brings one run home
        for start in range(0, n, 2 * length):
            middle, end = min(start + length, n), min(start + 2 * length, n)
            low, high = start, middle
            for i in range(np.uint64(start), np.uint64(end)):
                in_order = new_keys[np.uint64(low)] <= new_keys[np.uint64(high)]
                takes_low = np.int64((low < middle) & ((high == end) | in_order))
                taken_from = np.uint64(high + takes_low * (low - high))
                keys[i], items[i] = new_keys[taken_from], new_items[taken_from]
                low, high = low + takes_low, high + 1 - takes_low
        length *= 2
        if length >= n:
            return
        for i in range(n):
            new_keys[i], new_items[i] = keys[i], items[i]
