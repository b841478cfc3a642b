"""Random draws of rows, columns and thresholds.

Each number is a hash of a seed and a counter, so it is the same whichever thread asks for it.
"""

from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.kernels.growing.arrays import RowNumbers
from stumpwise.kernels.runtime.compiler import brief_kernel, inlined, subroutine

_SPAN = 2**32


@inlined
def _random_bits(seed: int, counter: int) -> Any:
    """32 bits of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(32))


@inlined
def random_below(n: int, seed: int, counter: int) -> int:
    return _random_bits(seed, counter) * n >> 32


@inlined
def random_share(seed: int, counter: int) -> float:
    return _random_bits(seed, counter) / _SPAN


@inlined
def shard_seed(tree_seed: int, shard: int) -> int:
    return tree_seed - (1 + shard) * _SPAN


@inlined
def node_seed(tree_seed: int, node: int) -> int:
    return tree_seed + node * _SPAN


@subroutine
def shuffle_columns(columns: RowNumbers, first: int, end: int, seed: int) -> None:
    """Steps `first:end` of a Fisher-Yates shuffle, which draws `columns[first:end]`."""
    if first == 0:
        for column in range(len(columns)):
            columns[column] = column
    for turn in range(first, end):
        other = turn + random_below(len(columns) - turn, seed, turn)
        columns[turn], columns[other] = columns[other], columns[turn]


@brief_kernel
def draw_subsample(seed: int, shard: int, shares: Floats, labels: Any, drawn: Any) -> None:
    """Flag each row with the chance `shares[label]`. With one share, `labels` are not read."""
    own_seed = shard_seed(seed, shard)
    if len(shares) == 1:
        limit = np.int64(shares[0] * _SPAN)
        for row in range(len(drawn)):
            drawn[row] = _random_bits(own_seed, row) < limit
    else:
        for row in range(len(drawn)):
            drawn[row] = _random_bits(own_seed, row) < shares[labels[row]] * _SPAN
