"""The loop over rounds, which every variant, learner and kind of rows goes through.

AdaBoost, as in Li Hang's *Statistical Learning Methods*, algorithm 8.1:

    1. Start the row weights: D_1 = (1/N, ..., 1/N).                    Variant.start
    2. For m = 1, ..., M:                                               Booster.run
       a. Fit a weak learner G_m to the rows, under D_m.                Variant.prepare, Learner.fit
       b. Its error is e_m = sum_i w_mi [G_m(x_i) != y_i].              Variant.weigh
       c. Its weight is alpha_m = 1/2 ln((1 - e_m) / e_m).              Variant.weigh
       d. w_(m+1)i = w_mi exp(-alpha_m y_i G_m(x_i)) / Z_m.             Variant.reweight
    3. The model is f(x) = sum_m alpha_m G_m(x); predict its sign.      Booster.model

Each variant has its own b, c and d, and its `output` is its step 3.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.ending import FLAWS, Cause, Event
from stumpwise.model.history import History, RoundKind
from stumpwise.model.model import Model
from stumpwise.training.dataset import AnyDataset, Dataset
from stumpwise.training.rows import Leaves, Rows, Weighting
from stumpwise.training.variants.base import NO_EDGE, Round, Variant

# Looks at the run after each round, and may end it by saying why.
Watcher = Callable[["Booster"], Event | None]


class Learner(Protocol):
    """Fits each round's weak learner, and collects them."""

    def next_seed(self, generator: np.random.RandomState) -> int: ...

    def fit(self, seed: int) -> Leaves: ...

    def keep(self, values: Floats) -> None: ...

    def resume(self, forest: Any) -> None: ...

    def forest(self, first: int = 0) -> Any: ...


class NoEdgeError(InputError):
    """Not even the first learner beat chance."""


class Booster:
    """A run in progress."""

    def __init__(
        self,
        data: AnyDataset,
        rows: Rows[Weighting],
        variant: Variant,
        learner: Learner,
        generator: np.random.RandomState,
        earlier: Model | None = None,
    ) -> None:
        self.data, self.rows, self.variant = data, rows, variant
        self.ending: tuple[Event, ...] = ()  # empty while the run can go on
        self.learner, self._generator = learner, generator
        self._weights: list[float] = []
        self._errors: list[float] = []
        self._last_round: RoundKind = "ordinary"
        variant.start(rows, earlier, generator)
        if earlier is not None:
            self._resume(earlier)

    @property
    def n_rounds(self) -> int:
        return len(self._weights)

    def run(self, n_rounds: int, watchers: Sequence[Watcher] = ()) -> None:
        """Boost until there are `n_rounds`, or the run ends by itself, or a watcher ends it."""
        while self.n_rounds < n_rounds and self.step():
            self.ask(watchers)

    def ask(self, watchers: Sequence[Watcher]) -> None:
        for watcher in watchers:
            if event := watcher(self):
                self.ending = (event,)
                return

    def step(self) -> bool:
        """Run a round, unless the run has ended. Say whether one was added."""
        if self.ending:
            return False
        rows, variant, learner = self.rows, self.variant, self.learner
        seed = learner.next_seed(self._generator)
        for attempt in range(variant.attempts):
            variant.prepare(rows, seed + attempt, self._generator)
            leaves = learner.fit(seed + attempt)
            outcome = variant.weigh(rows, leaves)
            if not outcome.flaw:
                break
        if outcome.flaw:
            facts = {"round": self.n_rounds + 1, "error": float(outcome.error)}
            self.ending = (Event(outcome.flaw, facts),)
            if self.n_rounds:
                return False
            outcome, self._last_round = self._as_only_round(outcome, leaves), "useless"
        elif outcome.perfect:
            self.ending = (Event(Cause.PERFECT, {"round": self.n_rounds + 1}),)
            outcome = outcome._replace(weight=max(outcome.weight, 2 * sum(self._weights)))
            self._last_round = "perfect"
        else:
            variant.reweight(rows, leaves, outcome)
        learner.keep(outcome.values)
        self._weights.append(outcome.weight)
        self._errors.append(outcome.error)
        return True

    def model(self, first: int = 0) -> Model:
        """The rounds from `first` on. It predicts on encoded rows, and classes are indices.

        The intercept goes with round 0, so the votes of consecutive parts add up to the whole's.
        """
        cause = Cause.ONE_ROUND if self.n_rounds == 1 else Cause.ALL_ROUNDS
        history = History(
            np.array(self._weights[first:]),
            np.array(self._errors[first:]),
            ending=self.ending or (Event(cause, {"round": self.n_rounds}),),
            last_round=self._last_round,
        )
        output, forest = self.variant.output, self.learner.forest(first)
        classes = np.arange(output.n_classes) if output.n_classes else None
        intercept = np.zeros(1) if first else self.variant.intercept
        return Model(self.data.schema, forest, output, history, classes, intercept)

    def row_weights(self) -> Floats:
        """The weights after the latest round, in the order of `data`. They sum to 1."""
        self.variant.settle(self.rows)
        weights = np.concatenate(self.rows.ask(_weights_in_order))
        return weights / weights.sum()

    def _as_only_round(self, outcome: Round, leaves: Leaves) -> Round:
        """A model needs one round. If the columns allowed no split, a constant is the answer."""
        if self.variant.task is Task.REGRESSION:
            return outcome._replace(error=1.0)  # as scikit-learn records it
        knows_base_rate = np.abs(self.variant.intercept).max() > NO_EDGE
        if outcome.flaw and len(leaves.nodes) > 1 and not knows_base_rate:
            remedy = "try max_depth=2 or more" if leaves.predictions is None else "try another one"
            raise NoEdgeError(
                f"The first learner {FLAWS[outcome.flaw].format(error=outcome.error)}, and "
                "boosting cannot start from one that is random or worse than random. If the class "
                f"depends on columns only in combination, as in XOR, {remedy}."
            )
        return outcome._replace(weight=NO_EDGE)

    def _resume(self, earlier: Model) -> None:
        history = earlier.history
        self.learner.resume(earlier.forest)
        self._weights, self._errors = history.weights.tolist(), history.errors.tolist()
        for _ in self._weights:
            self.learner.next_seed(self._generator)
            self.variant.skip(self._generator)
        if history.last_round == "useless" or (
            history.ended_perfectly and all(self.data.attach(_fits, earlier).ask(np.all))
        ):
            self.ending, self._last_round = history.ending, history.last_round


def _weights_in_order(weighting: Weighting) -> Floats:
    weights = np.empty(len(weighting.held.order))
    weights[weighting.held.order] = weighting.row_weights()
    return weights


def _fits(data: Dataset, model: Model) -> NDArray[np.bool_]:
    if data.n_classes:
        return model.output.voted().from_votes(model.votes(data.matrix)) == data.targets
    rounding = 1e-12 * np.abs(data.targets).max(initial=0)
    return np.abs(model.predict(data.matrix) - data.targets) <= rounding
