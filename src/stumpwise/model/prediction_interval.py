"""The range around a regressor's prediction in which a new row's target should fall."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.schema import Column, EncodedSchema, NumberedColumns, Schema
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.model.forest import Forest
from stumpwise.model.outputs import LogSum
from stumpwise.model.rounds import TreeRounds
from stumpwise.threads import cached_property


def schema_with_prediction(schema: Schema) -> EncodedSchema:
    """What the spread's trees read: the given columns, and then the model's prediction."""
    if schema.all_numbers:
        return EncodedSchema(NumberedColumns(len(schema.columns) + 1), named=False)
    return EncodedSchema((*schema.columns, Column("prediction")), named=False)


def matrix_with_prediction(given: Matrix, predicted: Floats) -> Matrix:
    if not is_sparse(given):
        return np.column_stack([given, predicted])
    from scipy import sparse

    return sparse.hstack([given, sparse.csr_matrix(predicted[:, None])], format="csr")


@dataclass(frozen=True, eq=False)
class PredictionInterval:
    """It reaches some number of spreads below the prediction, and some above.

    A row's *spread* is the usual size of a miss there. The trees add up to its logarithm.
    """

    coverage: float
    edges: Floats  # the highest prediction in each band but the last, ascending
    reaches: Floats  # [band, below and above]
    never_negative: bool  # the target was not, so the interval stops at 0
    schema: EncodedSchema  # from `schema_with_prediction`
    trees: Forest
    weights: Floats
    intercept: float

    def around(self, predicted: Floats, given: Matrix, n_threads: int = 1) -> Floats:
        """[rows, 2], for rows whose given columns are encoded."""
        below, above = self.extents(predicted, given, n_threads).T
        lower, upper = predicted - below, predicted + above
        if self.never_negative:
            lower = np.maximum(lower, np.minimum(predicted, 0))
        return np.column_stack([lower, upper])

    def extents(self, predicted: Floats, given: Matrix, n_threads: int = 1) -> Floats:
        """[rows, below and above], in the target's units."""
        matrix = matrix_with_prediction(given, predicted)
        spreads = LogSum().predict(self._rounds, matrix, n_threads)
        return self.reaches[self.edges.searchsorted(predicted)] * spreads[:, None]

    def used_columns(self) -> list[int]:
        """The given columns that some split tests."""
        used = self.trees.used_features()
        return used[used < len(self.schema.columns) - 1].tolist()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached layouts out of a pickle."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    @cached_property
    def _rounds(self) -> TreeRounds:
        intercept = np.array([self.intercept])
        return TreeRounds(self.trees, self.schema, LogSum(), self.weights, intercept)
