"""A fitted model, and its predictions. Every X here is a table as the user passes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.fingerprints import digest
from stumpwise.data.schema import Schema
from stumpwise.data.table import Matrix
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.decision import Costs, Rule, Threshold
from stumpwise.model.ending import Cause, Event
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.forest import Forest
from stumpwise.model.history import History
from stumpwise.model.learners import Learners
from stumpwise.model.outputs import Output
from stumpwise.model.prediction_interval import PredictionInterval
from stumpwise.model.probabilities import probabilities, winners
from stumpwise.model.rounds import LearnerRounds, TreeRounds
from stumpwise.model.split_columns import SplitColumns
from stumpwise.threads import cached_property

_COLUMNS_DIGESTED = 4


@dataclass(frozen=True, eq=False)
class Model:
    """The rounds of a boosting run, and the `output` that says how they combine."""

    schema: Schema
    forest: Forest | Learners
    output: Output
    history: History
    classes: NDArray[Any] | None
    # Where the votes start, in a model that adds up: one number, or one for each total.
    intercept: Floats = field(default_factory=lambda: np.zeros(1))
    target: str | None = None  # the name of the column that it predicts
    parameters: dict[str, Any] = field(default_factory=dict)  # the estimator's, as plain data
    file_columns: tuple[str, ...] = ()  # every column of the file it was fitted on, in order
    rule: Rule | None = None  # chooses the class; None for the one with most votes
    positive: int = 1  # of two classes, the position of the one that a threshold is about
    profile: FileProfile = field(default_factory=FileProfile)  # how that file was read
    split: SplitColumns = field(default_factory=SplitColumns)
    training_digest: int | None = None  # by which its training rows are recognised
    interval: PredictionInterval | None = None  # true of these rounds and no others
    # By column, for a scorecard: the training rows' share in each category, and then missing.
    column_shares: Mapping[int, tuple[float, ...]] = field(default_factory=dict)
    # Where each tree is a scorecard's term and each leaf a step: [leaves, totals].
    step_errors: Floats | None = None

    @property
    def task(self) -> Task:
        return self.output.task

    @property
    def n_rounds(self) -> int:
        return len(self.history.weights)

    @property
    def n_classes(self) -> int:
        """0 in regression."""
        return self.output.n_classes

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
        return replace(
            self,
            forest=self.forest[:n_rounds],
            history=self.history.first(n_rounds),
            parameters={**self.parameters, "n_estimators": int(n_rounds)},
            interval=self.interval if n_rounds == self.n_rounds else None,
        ).ended_by(Event(Cause.TRUNCATED, {"kept": int(n_rounds), "round": self.n_rounds}))

    def ended_by(self, *ending: Event) -> "Model":
        return replace(self, history=replace(self.history, ending=ending))

    def with_threshold(self, probability: float, positive: int) -> "Model":
        rule = Threshold.checked(probability, self.output.voted().n_classes)
        return replace(self, rule=rule, positive=positive)

    def with_costs(self, costs: Any) -> "Model":
        return replace(self, rule=Costs.checked(costs, self.output.voted().n_classes))

    def predict(self, X: Any, n_threads: int = 1) -> NDArray[Any]:
        """Labels, or in regression numbers."""
        if self.rule is not None:
            return self._labelled(self.winners_of(self.votes(X, n_threads)))
        return self._labelled(self.output.predict(self._rounds, X, n_threads))

    def interval_around(self, predicted: Floats, X: Any, n_threads: int = 1) -> Floats:
        """The lower and upper bound of each row, given `predict(X)`."""
        if self.interval is None:
            raise InputError(
                "This model has no prediction interval. Fit AdaBoostRegressorCV(interval=0.9), "
                "and do not truncate it."
            )
        given = self.schema.encode_given(X, n_threads, self.interval.used_columns())
        return self.interval.around(predicted, given, n_threads)

    def columns_read(self) -> list[int]:
        """The given columns that the prediction or its interval depends on, ascending."""
        own = self.schema.columns_behind(self.trees("Listing columns").used_features())
        return sorted({*own, *(self.interval.used_columns() if self.interval else ())})

    def digest_of(self, given: Matrix, targets: NDArray[np.number]) -> int:
        """Of rows whose given columns are encoded.

        A few columns will do: the first tree's first, and the table's first that need no labels.
        """
        first = self.trees("Recognising rows").tree(0)
        read = self.schema.columns_behind(first.feature[~first.is_leaf][:_COLUMNS_DIGESTED])
        plain = np.flatnonzero(~self.schema.categorical[: len(self.schema.columns)])
        return digest(given[:, sorted({*read, *plain[:_COLUMNS_DIGESTED].tolist()})], targets)

    def staged_predict(self, X: Any, n_threads: int = 1) -> Iterator[NDArray[Any]]:
        if self.rule is not None:
            stages = self._rounds.running_votes(X, n_threads)
            return map(self._labelled, map(self.winners_of, stages, range(self.n_rounds)))
        return map(self._labelled, self.output.staged_predict(self._rounds, X, n_threads))

    def winners_of(self, votes: Floats, round_index: int = -1) -> NDArray[np.intp]:
        """The position of the class that is predicted for the votes after that round."""
        if self.rule is None:
            return winners(votes)
        return self.rule.choose(self.probabilities_of(votes, round_index), self.positive)

    def votes(self, X: Any, n_threads: int = 1) -> Floats:
        """The intercept plus the rounds, in a model that adds up."""
        return self._rounds.votes(X, n_threads)

    def staged_votes(self, X: Any, n_threads: int = 1) -> Iterator[Floats]:
        return (votes.copy() for votes in self._rounds.running_votes(X, n_threads))

    def votes_after(self, rounds: Sequence[int], X: Any) -> Iterator[Floats]:
        """The votes after each of these numbers of rounds, which never fall."""
        return self._rounds.votes_after(rounds, X)

    def decision_function(self, X: Any, n_threads: int = 1) -> Floats:
        return self.output.voted().decisions(self.votes(X, n_threads), self.normaliser)

    def staged_decision_function(self, X: Any, n_threads: int = 1) -> Iterator[Floats]:
        stages = self._rounds.running_votes(X, n_threads)
        return map(self.output.voted().decisions, stages, self._normalisers)

    def probabilities(self, X: Any, n_threads: int = 1) -> Floats:
        self.output.voted()
        return self.probabilities_of(self.votes(X, n_threads))

    def staged_probabilities(self, X: Any, n_threads: int = 1) -> Iterator[Floats]:
        stages = self._rounds.running_votes(X, n_threads)
        return map(self.probabilities_of, stages, range(self.n_rounds))

    def probabilities_of(self, votes: Floats, round_index: int = -1) -> Floats:
        """The probabilities for the votes that stood after that round."""
        offsets = None if self.history.offsets is None else self.history.offsets[round_index]
        return probabilities(votes, self.scale(round_index), offsets)

    def log_odds(self, X: Any, n_threads: int = 1) -> Floats:
        return self.log_odds_of(self.votes(X, n_threads))

    def log_odds_of(self, votes: Floats) -> Floats:
        """What the probabilities are the softmax (sigmoid) of, before the winner is kept ahead."""
        offsets = 0.0 if self.history.offsets is None else self.history.offsets[-1]
        return self.scale() * votes + offsets

    def scale(self, round_index: int = -1) -> float:
        """The log odds that each vote is worth after that round."""
        if self.history.scales is not None:
            return float(self.history.scales[round_index])
        return self.output.voted().sklearn_scale(self._normalisers[round_index])

    def feature_importances(self) -> Floats:
        """Each column's share of a tree's gain, averaged over the rounds by their weights."""
        weights = self.history.weights if self.history.weights.any() else np.ones(self.n_rounds)
        return self._rounds.importances(weights / weights.sum())

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached layouts out of a pickle."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def _labelled(self, predicted: NDArray[Any]) -> NDArray[Any]:
        return predicted if self.classes is None else self.classes[predicted]

    @cached_property
    def _rounds(self) -> TreeRounds | LearnerRounds:
        combining = (self.output, self.history.weights, self.intercept)
        if isinstance(self.forest, Forest):
            return TreeRounds(self.forest, self.schema, *combining)
        return LearnerRounds(self.forest, *combining)

    @cached_property
    def _normalisers(self) -> Floats:
        largest = self.output.largest_votes(self.forest.largest_values)
        return np.cumsum(self.history.weights * largest) + np.abs(self.intercept).max()
