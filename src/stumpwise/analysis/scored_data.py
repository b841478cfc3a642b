"""A file as rows to score a model on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.analysis.found_roles import with_split
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.matching import Expected, open_matched
from stumpwise.analysis.reading import as_quantities, usable_rows
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions
from stumpwise.tables.arrow import as_numpy
from stumpwise.tables.conversion import Wanted
from stumpwise.tables.labels import KnownLabels
from stumpwise.tables.reader import TableFile
from stumpwise.wording import listed


def read_scored_data(
    path: str,
    options: ReadOptions,
    expected: Expected,
    target: str | None = None,
    weight: str | None = None,
    allow_new_labels: bool = False,
) -> LabelledRows:
    """The rows of a file that have a target, to score a model on."""
    with open_matched(path, options, expected) as match:
        file, classes = match.file, expected.classes
        position = file.columns[file.find(target, "--target")] if target else match.target_position
        if position is None:
            raise InputError(
                f"{file.title} lacks the target{f' {expected.target!r}' if expected.target else ''}"
                ", so there is nothing to score against. Add it, or name it with --target."
            )
        target = next((n for n, j in file.columns.items() if j == position), "the target")
        if classes is None:
            trained = expected.profile.columns.get(expected.target or "")
            wanted = [Wanted(position, target, "number", trained=trained)]
        else:
            wanted = [Wanted(position, target, "category", KnownLabels(classes.tolist()))]
        weight = file.weight_column if weight is None else file.find(weight, "--weight")
        if weight is not None:
            wanted.append(Wanted(file.columns[weight], weight, "number"))
        table = match.read([*wanted, *match.splitting_columns()])
        answers = table.select(range(len(match.wanted), table.num_columns))
        rows, weights, notes = usable_rows(file, answers, target, weight)
        if classes is None:
            y = as_quantities(file, answers, target, rows)
        else:
            y = _as_known_classes(answers[target].take(rows), classes, file, allow_new_labels)
        table = table if len(rows) == len(table) else table.take(rows)
        task = Task.REGRESSION if classes is None else Task.CLASSIFICATION
        data = LabelledRows(match.features(table), y, weights, rows, target, task)
        return with_split(replace(data, notes=(*match.notes(), *notes)), expected.split, table)


def _as_known_classes(
    labels: pa.ChunkedArray, classes: NDArray[Any], file: TableFile, allow_new: bool
) -> NDArray[Any]:
    known = [str(label) for label in classes.tolist()]
    present = sorted(labels.unique().to_pylist())
    new = sorted(set(present) - set(known))
    if new and not allow_new:
        raise InputError(
            f"The target in {file.title} has labels that the model has never seen: {listed(new)}. "
            f"The file's labels are {listed(present, 30)}; the model's are {listed(known, 30)}. "
            "Respell them, or pass --allow-new-labels to count those rows as mistakes."
        )
    choices = np.array([*classes.tolist(), *new], dtype=object) if new else classes
    return choices[as_numpy(pc.index_in(labels, pa.array(known + new)))]
