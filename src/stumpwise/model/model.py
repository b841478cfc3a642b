"""A fitted model, and its predictions. Every X here is a table as the user passes it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import Schema
from stumpwise.errors import InputError
from stumpwise.model import median
from stumpwise.model import voting as rules
from stumpwise.model.forest import Forest
from stumpwise.model.history import History
from stumpwise.model.learners import Learners
from stumpwise.model.predictor import Predictor
from stumpwise.threads import row_blocks

_STAGED_LEAVES_HELD = 2**22


@dataclass(frozen=True, eq=False)
class Model:
    """The rounds of a boosting run, and how they combine.

    - "sum": the votes are the sum of each round's weight times its leaf's value. Two classes have
      one output, positive for `classes[1]`; more have one each.
    - "plurality": a leaf's one value is the index of the class that gets the round's weight.
    - "median": the prediction is the weighted median of the leaves' values.
    """

    schema: Schema
    forest: Forest | Learners
    voting: rules.Voting
    history: History
    classes: NDArray[Any] | None
    target: str | None = None  # the name of the column that it predicts
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's, as plain data
    file_columns: tuple[str, ...] = ()  # every column of the file it was fitted on, in order

    @property
    def n_rounds(self) -> int:
        return len(self.history.weights)

    @property
    def n_classes(self) -> int:
        """0 in regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def normaliser(self) -> float:
        """The most votes that a class could get."""
        return float(self._normalisers[-1])

    def trees(self, purpose: str) -> Forest:
        """The forest, or a refusal that opens with `purpose`, such as "Saving"."""
        if isinstance(self.forest, Forest):
            return self.forest
        raise InputError(
            f"{purpose} needs the built-in trees, but this model boosts "
            f"{type(self.forest.fitted[0]).__name__} as it is. Fit without `estimator`, or with a "
            "plain decision tree. The model can still predict, and be pickled."
        )

    def truncate(self, n_rounds: int) -> "Model":
        """The model as it was after its first `n_rounds` rounds."""
        if not isinstance(n_rounds, Integral) or not 1 <= n_rounds <= self.n_rounds:
            raise InputError(
                f"The model has {self.n_rounds} rounds, so truncate takes a whole number from 1 "
                f"to {self.n_rounds}; got {n_rounds!r}."
            )
        reason = f"Truncated to the first {n_rounds} of {self.n_rounds} rounds."
        return replace(
            self,
            forest=self.forest[:n_rounds],
            history=self.history.first(n_rounds, reason),
            parameters={**self.parameters, "n_estimators": int(n_rounds)},
        )

    def votes(self, X: Any, n_threads: int = 1) -> NDArray[np.float64]:
        """The raw vote: [rows] for two classes, else [rows, classes]."""
        if not isinstance(self.forest, Forest):
            return deque(self._running_votes(X, n_threads), maxlen=1)[0]
        matrix = self.schema.encode(X, n_threads)
        votes = rules.no_votes(matrix.shape[0], self._classes_to_vote_on())
        totals = votes if votes.ndim == 2 else votes[:, None]
        self._predictor.add(matrix, self._ballots, totals, self.voting == "plurality", n_threads)
        return votes

    def decision_function(self, X: Any, n_threads: int = 1) -> NDArray[np.float64]:
        return rules.decisions(self.votes(X, n_threads), self.normaliser, self.voting)

    def probabilities(self, X: Any, n_threads: int = 1) -> NDArray[np.float64]:
        return rules.probabilities(self.votes(X, n_threads), self.scale())

    def predict(self, X: Any, n_threads: int = 1) -> NDArray[Any]:
        """Labels, or in regression numbers."""
        if self.classes is not None:
            return self.classes[rules.winners(self.votes(X, n_threads))]
        predict, n_rows = self._round_predictions(X, n_threads)
        return median.medians(predict, n_rows, self.history.weights, self._candidates, n_threads)

    def staged_votes(self, X: Any, n_threads: int = 1) -> Iterator[NDArray[np.float64]]:
        for votes in self._running_votes(X, n_threads):
            yield votes.copy()

    def votes_after(self, rounds: Sequence[int], X: Any) -> Iterator[NDArray[np.float64]]:
        """The votes after each of these numbers of rounds, which never fall."""
        if not isinstance(self.forest, Forest):
            for n_rounds, votes in enumerate(self._running_votes(X, 1), 1):
                yield from (votes.copy() for wanted in rounds if wanted == n_rounds)
            return
        matrix, to_class = self.schema.encode(X), self.voting == "plurality"
        votes = rules.no_votes(matrix.shape[0], self._classes_to_vote_on())
        totals = votes if votes.ndim == 2 else votes[:, None]
        for some in map(slice, [0, *rounds], rounds):
            self._predictor.add(matrix, self._ballots, totals, to_class, rounds=some)
            yield votes.copy()

    def staged_decision_function(self, X: Any, n_threads: int = 1) -> Iterator[NDArray[np.float64]]:
        for index, votes in enumerate(self._running_votes(X, n_threads)):
            yield rules.decisions(votes, self._normalisers[index], self.voting)

    def staged_probabilities(self, X: Any, n_threads: int = 1) -> Iterator[NDArray[np.float64]]:
        for index, votes in enumerate(self._running_votes(X, n_threads)):
            yield rules.probabilities(votes, self.scale(index))

    def staged_predict(self, X: Any, n_threads: int = 1) -> Iterator[NDArray[Any]]:
        if self.classes is None:
            predict, n_rows = self._round_predictions(X, n_threads)
            yield from median.medians_by_stage(predict, n_rows, self.history.weights, n_threads)
        else:
            for votes in self._running_votes(X, n_threads):
                yield self.classes[rules.winners(votes)]

    def scale(self, round_index: int = -1) -> float:
        """The probabilities after that round are the softmax (sigmoid) of this times the votes."""
        if self.history.scales is not None:
            return float(self.history.scales[round_index])
        return rules.sklearn_scale(self._normalisers[round_index], self.n_classes, self.voting)

    def feature_importances(self) -> NDArray[np.float64]:
        """Each column's share of a tree's gain, averaged over the rounds by their weights."""
        weights = self.history.weights if self.history.weights.any() else np.ones(self.n_rounds)
        weights = weights / weights.sum()
        if not isinstance(self.forest, Forest):
            return weights @ [learner.feature_importances_ for learner in self.forest.fitted]
        splits = np.flatnonzero(self.forest.gain > 0)
        gains, trees = self.forest.gain[splits], self.forest.tree_of_node[splits]
        shares = gains / np.bincount(trees, gains)[trees] * weights[trees]
        importances = np.bincount(self.forest.feature[splits], shares, len(self.schema.columns))
        return importances.astype(np.float64)  # with no splits at all, they are integers

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached layouts out of a pickle."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def _classes_to_vote_on(self) -> int:
        if self.classes is None:
            raise InputError("A regression model has no votes or probabilities. Use predict.")
        return len(self.classes)

    def _running_votes(self, X: Any, n_threads: int) -> Iterator[NDArray[np.float64]]:
        """One array, changed in place after each round."""
        n_classes, votes = self._classes_to_vote_on(), None
        for row_ballots in self._round_ballots(X, n_threads):
            if votes is None:
                votes = rules.no_votes(len(row_ballots), n_classes)
            rules.cast(votes, row_ballots, self.voting)
            yield votes

    def _round_ballots(self, X: Any, n_threads: int) -> Iterator[NDArray[np.float64]]:
        if not isinstance(self.forest, Forest):
            rounds = zip(self.forest.round_values(X), self.history.weights, strict=True)
            yield from (rules.ballots(values, weight, self.voting) for values, weight in rounds)
            return
        matrix = self.schema.encode(X, n_threads)
        at_once = max(4, _STAGED_LEAVES_HELD // max(matrix.shape[0], 1))
        for some in row_blocks(self.n_rounds, at_once):
            for leaves in self._predictor.leaves(matrix, range(some.start, some.stop), n_threads):
                yield self._ballots.take(leaves, axis=0)

    def _round_predictions(self, X: Any, n_threads: int) -> tuple[median.Predict, int]:
        if not isinstance(self.forest, Forest):
            every = np.array([values[:, 0] for values in self.forest.round_values(X)], np.float64)
            return lambda rows, n_rounds: every[:n_rounds, rows], every.shape[1]
        matrix, predictor, values = self.schema.encode(X, n_threads), self._predictor, self._ballots
        return lambda rows, n: predictor.record(matrix, rows, values, range(n)), matrix.shape[0]

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.trees("Compiled prediction"), self.schema.categorical)

    @cached_property
    def _ballots(self) -> NDArray[np.float64]:
        forest = self.trees("Compiled prediction")
        if self.voting == "median":
            return np.array(forest.value, order="C")
        return rules.ballots(forest.value, self.history.weights[forest.tree_of_node], self.voting)

    @cached_property
    def _candidates(self) -> NDArray[np.float64] | None:
        if not isinstance(self.forest, Forest):
            return None
        return median.search_table(self.forest.value[self.forest.is_leaf, 0])

    @cached_property
    def _normalisers(self) -> NDArray[np.float64]:
        largest = self.forest.largest_values() if self.voting == "sum" else 1.0
        return np.cumsum(self.history.weights * largest)
