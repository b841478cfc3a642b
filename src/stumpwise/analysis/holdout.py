"""Which rows to hold out, so that their score says how the model will do on new rows."""

from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.analysis.labelled_rows import CLASSIFICATION, LabelledRows
from stumpwise.data.cells import read_cells
from stumpwise.data.fingerprints import fingerprints
from stumpwise.data.schema import learn_schema
from stumpwise.data.table import is_sparse

ONE_ROW_IN = 5
_FEWEST_GROUPS = 15


def held_out_rows(data: LabelledRows, seed: int) -> NDArray[np.bool_]:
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
        strata = read_cells(data.y[firsts[order]], exact_integers=True).values
    else:
        strata = np.zeros(len(order), dtype=np.int64)
    by_stratum = np.argsort(strata, kind="stable")
    order, strata = order[by_stratum], strata[by_stratum]
    rank = np.arange(len(order)) - np.searchsorted(strata, strata)
    # From each class's third on, so that the rarest classes stay in training.
    held_out[order[rank % ONE_ROW_IN == 2]] = True
    return held_out[groups]


def _row_keys(X: Any) -> NDArray[Any]:
    """Equal for rows that a model cannot tell apart."""
    matrix = learn_schema(X).encode(X)
    keys = fingerprints(matrix)
    n_distinct = len(np.unique(keys))
    if n_distinct > len(keys) / 2 or is_sparse(matrix):
        return keys
    # Where the columns allow few rows and most have come, new rows will be repeats as well.
    n_possible = accumulate((len(np.unique(column)) for column in matrix.T), mul)
    return keys if any(n > 2 * n_distinct for n in n_possible) else np.arange(len(keys))
