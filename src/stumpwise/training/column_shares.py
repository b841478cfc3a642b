"""The counts that a scorecard's shares of the rows need, and that the trees' own do not give."""

from collections.abc import Sequence

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.table import is_sparse
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.model.scorecard.terms import feature_values
from stumpwise.training.dataset import AnyDataset, Dataset


def count_column_shares(model: Model, data: AnyDataset) -> dict[int, tuple[float, ...]]:
    """For each used column, the share of the rows in each category, if any, and then missing."""
    forest = model.forest
    if not (isinstance(forest, Forest) and model.output.adds_up):
        return {}
    columns = [j for j in forest.used_features().tolist() if j < len(data.schema.columns)]
    parts = data.attach(_counts, columns).ask(list)
    total = sum(part[0][0] for part in parts)
    sums = (sum(part[place] for part in parts) for place in range(1, len(columns) + 1))
    return {j: tuple(np.divide(own, total).tolist()) for j, own in zip(columns, sums, strict=True)}


def _counts(data: Dataset, columns: Sequence[int]) -> list[Floats]:
    """The weight of all the rows, and then each column's."""
    matrix, weights, schema = data.matrix, data.sample_weights, data.schema
    has_gaps = np.isnan((matrix.data if is_sparse(matrix) else matrix).min(initial=0))
    counts, none = [np.array([len(data) if weights is None else weights.sum()])], np.zeros(1)
    for j in columns:
        if schema.categorical[j]:
            codes = np.nan_to_num(feature_values(matrix, j), nan=schema.n_codes[j])
            counts.append(np.bincount(codes.astype(np.intp), weights, schema.n_codes[j] + 1))
        elif has_gaps:
            counts.append(np.bincount(np.isnan(feature_values(matrix, j)), weights, 2)[1:])
        else:
            counts.append(none)
    return counts
