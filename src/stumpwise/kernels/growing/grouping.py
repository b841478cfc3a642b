"""Counting the rows of each class, and putting the rows in order of class."""

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Integers
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.runtime.compiler import short_loop_kernel

CLASS_INDEX = np.int16


def count_classes(targets: NDArray[np.int16], n_classes: int) -> Integers:
    """As `np.bincount`, which would first make a copy four times the size."""
    sizes = np.zeros(n_classes, np.int64)
    _place_rows(targets, sizes, np.empty(0, np.uint32))
    return sizes


def order_by_class(targets: NDArray[np.int16], sizes: Integers) -> RowNumbers:
    """As a stable `np.argsort`."""
    order = np.empty(len(targets), np.uint32)
    _place_rows(targets, np.cumsum(sizes) - sizes, order)
    return order


@short_loop_kernel
def _place_rows(targets: NDArray[np.int16], places: Integers, order: RowNumbers) -> None:
    for row, target in enumerate(targets):
        if len(order):
            order[np.uint64(places[np.uint64(target)])] = row
        places[np.uint64(target)] += 1
