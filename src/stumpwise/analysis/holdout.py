"""Which rows to hold out, so that their score says how the model will do on new rows."""

from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stumpwise.analysis.dataset import CLASSIFICATION, Dataset
from stumpwise.tables.readings import as_numpy

ONE_ROW_IN = 5
_FEWEST_GROUPS = 15


def held_out_rows(data: Dataset, seed: int) -> NDArray[np.bool_]:
    """About a fifth of each class, with all the copies of a row on one side; none of a few rows."""
    _, firsts, groups, sizes = np.unique(
        _row_keys(data.X), return_index=True, return_inverse=True, return_counts=True
    )
    held_out = np.zeros(len(firsts), dtype=np.bool_)
    if len(firsts) < _FEWEST_GROUPS:
        return held_out[groups]
    order = np.argsort(firsts)[np.random.default_rng(seed).permutation(len(firsts))]
    # One row with very many copies would decide the score alone.
    order = order[sizes[order] <= max(len(data) / 50, 5 * np.median(sizes))]
    if data.task == CLASSIFICATION:
        strata = _codes(pa.chunked_array([data.y[firsts[order]]]))
    else:
        strata = np.zeros(len(order), dtype=np.int64)
    by_stratum = np.argsort(strata, kind="stable")
    order, strata = order[by_stratum], strata[by_stratum]
    rank = np.arange(len(order)) - np.searchsorted(strata, strata)
    # From each class's third on, so that the rarest classes stay in training.
    held_out[order[rank % ONE_ROW_IN == 2]] = True
    return held_out[groups]


def _row_keys(X: Any) -> NDArray[Any]:
    """Equal for rows that are copies of each other."""
    rng = np.random.default_rng(0)
    if not isinstance(X, pa.Table):
        terms = _mixed(_mixed(X.data.view(np.uint64)) + X.indices.astype(np.uint64))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms * (X.data != 0))])
        return np.diff(sums[X.indptr])
    keys, n_values = np.zeros(len(X), dtype=np.uint64), []
    for column in X.columns:
        codes = _codes(column)
        keys += _mixed(codes.astype(np.uint64) + rng.integers(2**63, dtype=np.uint64))
        n_values.append(int(codes.max()) + 1)
    # Where the columns allow few rows and most have come, new rows will be repeats as well.
    n_distinct = len(np.unique(keys))
    if n_distinct <= len(X) / 2 and prod(n_values) <= 2 * n_distinct:
        return np.arange(len(X))
    return keys


def _codes(column: pa.ChunkedArray) -> NDArray[np.int32]:
    encoded = column.dictionary_encode(null_encoding="encode")
    return np.concatenate([as_numpy(chunk.indices) for chunk in encoded.chunks])


def _mixed(bits: NDArray[Any]) -> NDArray[Any]:
    """SplitMix64's finaliser."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
