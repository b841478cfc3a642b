"""The boosting loop, which every variant, learner and kind of rows goes through."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.errors import InputError
from stumpwise.kernels.runtime.team import helpers, idle_board
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.voting import winners
from stumpwise.training.dataset import Dataset
from stumpwise.training.grower import Grower, max_leaves
from stumpwise.training.local.coding import CodedRows, useful_threads
from stumpwise.training.local.first_run import share_compiling
from stumpwise.training.local.shard import Shard
from stumpwise.training.rows import Leaves, Rows
from stumpwise.training.settings import Settings
from stumpwise.training.variants import choose_variant
from stumpwise.training.variants.base import NO_EDGE, Round, Variant


class Learner(Protocol):
    """Fits each round's weak learner, and collects them."""

    def next_seed(self, generator: np.random.RandomState) -> int: ...

    def fit(self, seed: int) -> Leaves: ...

    def keep(self, values: Floats) -> None: ...

    def resume(self, forest: Any) -> None: ...

    def forest(self, first: int = 0) -> Any: ...


class Booster:
    """A run in progress. `step` adds a round, and `model` gives the rounds so far."""

    def __init__(
        self,
        data: Dataset,
        rows: Rows,
        variant: Variant,
        learner: Learner,
        generator: np.random.RandomState,
        earlier: Model | None = None,
    ) -> None:
        self.data, self.rows = data, rows
        self.stop_reason: str | None = None
        self._variant, self._learner, self._generator = variant, learner, generator
        self._weights: list[float] = []
        self._errors: list[float] = []
        variant.start(rows, earlier, generator)
        if earlier is not None:
            self._resume(earlier)

    @property
    def n_rounds(self) -> int:
        return len(self._weights)

    def step(self) -> bool:
        """Run a round, unless boosting has ended by itself. Say whether one was added."""
        if self.stop_reason:
            return False
        rows, variant, learner = self.rows, self._variant, self._learner
        seed = learner.next_seed(self._generator)
        for attempt in range(variant.attempts):
            variant.prepare(rows, seed + attempt, self._generator)
            leaves = learner.fit(seed + attempt)
            outcome = variant.weigh(rows, leaves)
            if not outcome.useless:
                break
        if outcome.useless:
            self.stop_reason = f"Stopped because round {self.n_rounds + 1} {outcome.useless}."
            if self.n_rounds:
                return False
            outcome = self._as_only_round(outcome, leaves)
        elif outcome.perfect:
            self.stop_reason = f"Stopped because round {self.n_rounds + 1} fitted every row."
            outcome = outcome._replace(weight=max(outcome.weight, 2 * sum(self._weights)))
        else:
            variant.reweight(rows, leaves, outcome)
        learner.keep(outcome.values)
        self._weights.append(outcome.weight)
        self._errors.append(outcome.error)
        return True

    def model(self, first: int = 0) -> Model:
        """The rounds from `first` on. It predicts on encoded rows, and classes are indices."""
        asked = (
            "the one round that was"
            if self.n_rounds == 1
            else f"all {self.n_rounds} rounds that were"
        )
        reason = self.stop_reason or f"Ran {asked} asked for."
        history = History(
            np.array(self._weights[first:]), np.array(self._errors[first:]), None, reason
        )
        classes = np.arange(self.data.n_classes) if self.data.n_classes else None
        forest = self._learner.forest(first)
        return Model(self.data.schema, forest, self._variant.voting, history, classes)

    def row_weights(self) -> Floats:
        """The weights after the latest round, in the order of `data`. They sum to 1."""
        self._variant.settle(self.rows)
        weights = np.concatenate(self.rows.ask(_weights_in_order))
        return weights / weights.sum()

    def _as_only_round(self, outcome: Round, leaves: Leaves) -> Round:
        """A model needs one round. If the columns allowed no split, a constant is the answer."""
        if not self.data.n_classes:
            return outcome
        if len(leaves.nodes) > 1:
            remedy = "try max_depth=2 or more" if leaves.predictions is None else "try another one"
            raise NoEdgeError(
                f"The first learner {outcome.useless}, so boosting cannot start. If the class "
                f"depends on columns only in combination, as in XOR, {remedy}."
            )
        return outcome._replace(weight=NO_EDGE)

    def _resume(self, earlier: Model) -> None:
        self._learner.resume(earlier.forest)
        self._weights, self._errors = (
            earlier.history.weights.tolist(),
            earlier.history.errors.tolist(),
        )
        for _ in self._weights:
            self._learner.next_seed(self._generator)
            self._variant.skip(self._generator)
        never_started = self._weights in ([0.0], [NO_EDGE])
        if never_started or (
            ended_perfectly(earlier) and all(self.data.attach(_fits, earlier).ask(np.all))
        ):
            self.stop_reason = earlier.history.stop_reason


def _weights_in_order(weighting: Any) -> Floats:
    weights = np.empty(len(weighting.held.order))
    weights[weighting.held.order] = weighting.row_weights()
    return weights


def _fits(data: Dataset, model: Model) -> NDArray[np.bool_]:
    if data.n_classes:
        return winners(model.votes(data.matrix)) == data.targets
    rounding = 1e-12 * np.abs(data.targets).max(initial=0)
    return np.abs(model.predict(data.matrix) - data.targets) <= rounding


def ended_perfectly(model: Model) -> bool:
    """Whether the last round fitted every row, and so outweighs all the others."""
    return model.history.stop_reason.endswith("every row.")


class NoEdgeError(InputError):
    """Not even the first learner beat chance."""


@contextmanager
def tree_booster(
    coded: CodedRows,
    settings: Settings,
    generator: np.random.RandomState,
    earlier: Model | None = None,
) -> Iterator[Booster]:
    """A booster of built-in trees on local rows, with its threads, for the length of the block."""
    board, n_threads = idle_board(), useful_threads(coded.data.matrix, settings.n_threads)
    variant = choose_variant(settings, coded.data.n_classes)
    shard = Shard(coded, variant, max_leaves(settings.tree), board)
    grower = Grower(shard, variant.statistics, settings.tree, board, n_threads)
    share_compiling(coded, settings, grower.compile_search)
    with helpers(board, n_threads):
        yield Booster(coded.data, shard, variant, grower, generator, earlier)
