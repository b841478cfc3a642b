"""The rows that a report asks someone to check, with what the other rows lead one to expect."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.explain.suspects import suspects
from stumpwise.report.evidence import Evidence, fit_again, known_rows

_MOST_LISTED = 15
_MOST_SET_ASIDE = 200


class SuspectRows(NamedTuple):
    rows: LabelledRows
    expected: NDArray[Any]
    by_refit: bool  # whether `expected` comes from a model that was fitted without these rows
    by_likeness: bool  # whether it ignores how common each class is


def suspect_rows(evidence: Evidence) -> SuspectRows:
    """Deep trees learn every training row by heart, so those are judged by a refit."""
    model, n_threads = evidence.model, evidence.n_threads
    data = known_rows(model, evidence.rows)
    # Labels that the refit agrees with are not listed, so classes need some rows to spare.
    most = _MOST_LISTED if model.classes is None else _MOST_SET_ASIDE
    hardest = suspects(model, data.X, data.y, n_threads)[:most]
    by_refit = evidence.trained_on_rows and evidence.scored_on != "training" and len(data) >= 20
    if by_refit:
        hardest = hardest[: max(len(data) // 20, 3)]
        if model.classes is not None:  # the refit needs some rows of every class
            left = set(np.delete(data.y, hardest).tolist())
            hardest = hardest[[label in left for label in data.y[hardest].tolist()]]
        model = fit_again(model, data.take(np.delete(np.arange(len(data)), hardest)), n_threads)
    rows = data.take(hardest)
    if not len(rows):
        return SuspectRows(rows, rows.y, by_refit, False)
    expected, by_likeness = model.predict(rows.X, n_threads), evidence.scores.has_rare_class
    if by_likeness and model.n_classes == 2:  # or every row of the rare class would be unexpected
        sizes = np.bincount(data.targets(model.classes), minlength=2).clip(1)
        typical = (model.probabilities(rows.X, n_threads) / sizes).argmax(axis=1)
        expected = np.asarray(model.classes)[typical]
    listed = np.flatnonzero(expected != rows.y)[:_MOST_LISTED]
    if model.classes is None:
        misses = np.abs(expected - rows.y)
        # Three figures of the largest miss: more would be false precision.
        expected = expected.round(2 - int(np.floor(np.log10(misses.max() or 1))))
    return SuspectRows(rows.take(listed), expected[listed], by_refit, by_likeness)
