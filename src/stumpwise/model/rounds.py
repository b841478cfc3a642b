"""Sending rows through a model's rounds: its own trees, or other learners."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.schema import EncodedSchema, Schema
from stumpwise.data.table import Matrix
from stumpwise.model import median
from stumpwise.model.forest import Forest
from stumpwise.model.learners import Learners
from stumpwise.model.outputs import Output
from stumpwise.model.predictor import Predictor
from stumpwise.threads import cached_property, row_blocks

_STAGED_LEAVES_HELD = 2**22


@dataclass(eq=False)
class TreeRounds:
    """Meets `outputs.Rounds` with the compiled predictor."""

    forest: Forest
    schema: Schema
    output: Output
    weights: Floats
    intercept: Floats

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        return self.schema.encode(X, n_threads, self._used_columns)

    def votes(self, X: Any, n_threads: int) -> Floats:
        matrix = self.encode(X, n_threads)
        votes = self.output.summed().start_votes(matrix.shape[0], self.intercept)
        self._add(matrix, votes, n_threads)
        return votes

    def votes_after(self, rounds: Sequence[int], X: Any) -> Iterator[Floats]:
        matrix = self.encode(X)
        votes = self.output.summed().start_votes(matrix.shape[0], self.intercept)
        for some in map(slice, [0, *rounds], rounds):
            self._add(matrix, votes, 1, some)
            yield votes.copy()

    def running_votes(self, X: Any, n_threads: int) -> Iterator[Floats]:
        output, matrix = self.output.summed(), self.encode(X, n_threads)
        votes = output.start_votes(matrix.shape[0], self.intercept)
        at_once = max(4, _STAGED_LEAVES_HELD // max(matrix.shape[0], 1))
        for some in row_blocks(len(self.weights), at_once):
            for leaves in self._predictor.leaves(matrix, range(some.start, some.stop), n_threads):
                output.add(votes, self._terms.take(leaves, axis=0))
                yield votes

    def one_by_one(self, X: Any, n_threads: int) -> tuple[median.Predict, int]:
        matrix, predictor, values = self.encode(X, n_threads), self._predictor, self._values
        return lambda rows, n: predictor.record(matrix, rows, values, range(n)), matrix.shape[0]

    def importances(self, shares: Floats) -> Floats:
        """Each column's share of the gain, in all or in each tree, by the rounds' `shares`."""
        splits = np.flatnonzero(self.forest.gain > 0)
        parts = self.forest.gain_shares(shares, self.output.pools_gains)[splits]
        features, places = np.unique(self.forest.feature[splits], return_inverse=True)
        importances = np.zeros(len(self.schema.columns))
        columns = self.schema.columns_behind(features)
        totals = np.bincount(places, parts).astype(np.float64)  # integers, if no tree splits
        importances[columns] = self.schema.by_column(features, totals)
        return importances

    @cached_property
    def median_candidates(self) -> Floats | None:
        return median.search_table(self.forest.value[self.forest.is_leaf, 0])

    def _add(
        self, matrix: Matrix, votes: Floats, n_threads: int, rounds: slice | None = None
    ) -> None:
        totals = votes if votes.ndim == 2 else votes[:, None]
        to_class = self.output.summed().leaf_names_class
        self._predictor.add(matrix, self._terms, totals, to_class, n_threads, rounds)

    @cached_property
    def _used_columns(self) -> frozenset[int]:
        """Those whose labels are worth checking."""
        if self.schema.all_numbers or isinstance(self.schema, EncodedSchema):
            return frozenset()
        return frozenset(self.schema.columns_behind(self.forest.used_features()))

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.schema.categorical)

    @cached_property
    def _terms(self) -> Floats:
        weights = self.weights[self.forest.tree_of_node]
        return self.output.summed().packed_terms(self.forest.value, weights)

    @cached_property
    def _values(self) -> Floats:
        return np.array(self.forest.value, order="C")


@dataclass(eq=False)
class LearnerRounds:
    """Meets `outputs.Rounds` by asking each learner in turn."""

    learners: Learners
    output: Output
    weights: Floats
    intercept: Floats
    median_candidates: Floats | None = None

    def votes(self, X: Any, n_threads: int) -> Floats:
        return deque(self.running_votes(X, n_threads), maxlen=1)[0]

    def votes_after(self, rounds: Sequence[int], X: Any) -> Iterator[Floats]:
        for n_rounds, votes in enumerate(self.running_votes(X, 1), 1):
            yield from (votes.copy() for wanted in rounds if wanted == n_rounds)

    def running_votes(self, X: Any, n_threads: int) -> Iterator[Floats]:
        output, votes = self.output.summed(), None
        for values, weight in zip(self.learners.round_values(X), self.weights, strict=True):
            if votes is None:
                votes = output.start_votes(len(values), self.intercept)
            output.add(votes, output.packed_terms(values, weight))
            yield votes

    def one_by_one(self, X: Any, n_threads: int) -> tuple[median.Predict, int]:
        every = np.array([values[:, 0] for values in self.learners.round_values(X)], np.float64)
        return lambda rows, n_rounds: every[:n_rounds, rows], every.shape[1]

    def importances(self, shares: Floats) -> Floats:
        return shares @ [learner.feature_importances_ for learner in self.learners.fitted]
