"""Putting short lists in order, in place: sorted, or shuffled."""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats, Integers
from stumpwise.kernels.runtime.compiler import subroutine


@subroutine
def sort_by_key(keys: Floats, items: Any, n: int) -> None:
    """Shell sort: quick on a few hundred items, and quick to compile."""
    gap = 1
    while 7 * gap < n:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n):
            key, item, j = keys[i], items[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], items[j] = keys[j - gap], items[j - gap]
                j -= gap
            keys[j], items[j] = key, item
        gap //= 3


@subroutine
def draw_column(order: Integers, n_columns: int, turn: int, seed: int) -> int:
    """Step `turn` of a Fisher-Yates shuffle of the columns, with SplitMix64's numbers."""
    for column in range(0 if turn else n_columns):
        order[column] = column
    bits = np.uint64(seed) + np.uint64(turn + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    other = turn + np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)) % (n_columns - turn)
    order[turn], order[other] = order[other], order[turn]
    return order[turn]
