"""Sorting short lists in place."""

from typing import Any

from stumpwise.array_types import Floats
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
