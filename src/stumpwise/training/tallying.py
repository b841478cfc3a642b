"""Noting each tree's counts and weights, from the sums that it was grown with."""

from dataclasses import replace
from typing import Any

import numpy as np

from stumpwise.kernels.growing.arrays import MISSING_ABSENT, NODE
from stumpwise.model.model import Model
from stumpwise.model.tallies import Counts, Tallies
from stumpwise.training.boosting import Booster
from stumpwise.training.grower import Grower

_MAX_PENDING_BYTES = 2**18


class Tallier:
    """A watcher, for the one run of a fit whose trees a user will see."""

    def __init__(self, earlier: Model | None) -> None:
        self._batches = [] if earlier is None else list(earlier.history.tallies)
        self._next_round = 0 if earlier is None else earlier.n_rounds
        # Trees wait here to be packed many at a time, which costs no more than one.
        self._pending: list[tuple[int, bytes, bytes]] = []
        self._pending_bytes = 0

    def __call__(self, booster: Booster) -> None:
        if not isinstance(booster.learner, Grower):
            return
        if not self._pending:
            self._kept, self._unit = booster.variant.statistics, booster.variant.gradient_unit
        _, nodes, sums = latest = booster.learner.latest()
        self._pending.append(latest)
        self._pending_bytes += len(nodes) + len(sums)
        if self._pending_bytes > _MAX_PENDING_BYTES:
            self._pack()

    def added_to(self, model: Model) -> Model:
        if self._pending:
            self._pack()
        history = replace(model.history, tallies=tuple(self._batches))
        return replace(model, history=history.first(model.n_rounds))

    def _pack(self) -> None:
        seeds, records, tables = zip(*self._pending, strict=True)
        self._pending, self._pending_bytes = [], 0
        kept, nodes = self._kept, np.frombuffer(b"".join(records), NODE)
        sums = np.frombuffer(b"".join(tables)).reshape(len(nodes), -1, kept.n_groups, kept.size)
        alive, leaves = nodes["left"] >= 0, np.flatnonzero(nodes["left"] == 0)
        ends = np.cumsum([0, *map(len, records)]) // NODE.itemsize
        counts, variances = nodes["count"][leaves], None
        if kept.n_outputs:
            n, drawn = kept.n_outputs, sums[:, 0, 0]
            pulls, curvatures = drawn[:, :n], drawn[:, n : 2 * n].clip(np.finfo(float).tiny)
            weights = curvatures.sum(axis=1, keepdims=True)
            squares = drawn[:, -1] - (pulls * (pulls / curvatures)).sum(axis=1)
            with np.errstate(over="ignore"):
                variances = (squares.clip(0) / weights[:, 0] * self._unit * self._unit)[alive]
            weights = weights[leaves]
            if 0 < kept.count < 2 * n:  # a weight that counts each draw of a row
                counts = np.rint(weights[:, 0]).astype(np.int64)
        else:  # the rows that were not drawn have a say in the leaves' votes too
            weights = sums[leaves, 0, :, 0]
            weights = weights + sums[leaves, 1, :, 0] if kept.sampled else weights
        cells = np.flatnonzero(weights > 0)
        batch = Tallies(
            first_round=self._next_round,
            seeds=_narrowed(np.array(seeds)),
            leaf_starts=_narrowed(leaves.searchsorted(ends)),
            counts=_narrowed(counts),
            width=weights.shape[1],
            weights=weights.take(cells),
            gaps=_narrowed(np.diff(cells, prepend=0)),
            variances=variances,
            met_missing=np.packbits((nodes["missing_side"] != MISSING_ABSENT)[alive]),
        )
        self._batches.append(batch)
        self._next_round += len(seeds)


def _narrowed(numbers: Any) -> Counts:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
