"""Columns that alone give the answer away, as one does that is filled in after the event."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.stats import rankdata

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.data.schema import learn_schema
from stumpwise.data.splits import surveyed_rows, units_of
from stumpwise.data.task import Task

_MOST_ROWS = 20_000
_FEWEST_DIFFERENCES = 15  # between neighbours in a random order: with fewer, chance could fool it
# The most of the target's variation that a leak leaves unexplained.
_LEFT_OF_CLASSES, _LEFT_OF_NUMBERS, _LEFT_BY_BLANKS = 0.05, 0.003, 0.2


def find_leaks(rows: LabelledRows) -> list[str]:
    """Sorted by such a column, neighbouring rows have the same target (Chatterjee, 2021)."""
    if not isinstance(rows.X, pa.Table) or rows.X.num_columns < 2:
        return []
    rows = rows.take(surveyed_rows(np.arange(len(rows)), _MOST_ROWS))
    schema = learn_schema(rows.features)
    matrix, targets = np.asarray(schema.encode(rows.X)), rows.targets()
    # A patient's rows share an age and a target, which is no leak. So one row of a group counts.
    keys = units_of(matrix, targets) if rows.groups is None else rows.group_keys()
    speakers = np.sort(np.unique(keys, return_index=True)[1])
    matrix, targets, n_rows = matrix[speakers], targets[speakers], len(speakers)
    are_classes = rows.task == Task.CLASSIFICATION
    if are_classes:
        by_chance = 1 - ((np.bincount(targets) / n_rows) ** 2).sum()
    else:
        targets = rankdata(targets)
        by_chance = 2 * targets.var()
    if not by_chance or n_rows * min(by_chance, 1) < _FEWEST_DIFFERENCES:
        return []

    def unexplained(values: NDArray[np.floating], are_labels: bool) -> float:
        order = np.argsort(values, kind="stable")
        steps, values = np.diff(targets[order]), values[order]
        if are_labels:  # which have no order, so only equal ones are neighbours
            steps = steps[values[1:] == values[:-1]]
        if len(steps) < n_rows / 2:
            return 1.0
        if not are_classes:
            return float((steps**2).mean() / by_chance)
        unavoidable = 0 if are_labels else len(np.unique(targets)) - 1
        return float((np.count_nonzero(steps) - unavoidable) / (len(steps) * by_chance))

    leaks = []
    for column, values in zip(schema.columns, matrix.T, strict=True):
        blank, is_category = np.isnan(values), column.kind == "category"
        left = unexplained(np.where(blank, np.inf, values), is_category)
        by_values = left <= (_LEFT_OF_CLASSES if are_classes else _LEFT_OF_NUMBERS)
        by_blanks = are_classes and unexplained(1.0 * blank, True) <= _LEFT_BY_BLANKS
        # A drifting target is alike in rows that are close in time, which is no leak.
        if (by_values or by_blanks) and column.name != rows.split.time:
            leaks.append(column.name)
    return leaks
