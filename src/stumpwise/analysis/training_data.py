"""A file as training data: its target, its task, and the columns worth learning from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.analysis.found_roles import (
    Overview,
    choose_split,
    headings_of,
    split_note,
    useless_columns,
    with_split,
)
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.analysis.reading import as_quantities, kinds_note, reading_notes, usable_rows
from stumpwise.analysis.roles import Roles, nothing_left, read_columns, resolve_roles
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions, libsvm, open_file
from stumpwise.tables.arrow import as_float64, as_numpy, is_numeric
from stumpwise.tables.limits import MAX_FILE_CLASSES
from stumpwise.tables.reader import TableFile
from stumpwise.wording import counted, listed

MOST_NUMBERED_CLASSES = 20


def read_training_data(path: str, options: ReadOptions, roles: Roles) -> LabelledRows:
    with open_file(path, options) as file:
        return training_data(file, roles)


def training_data(file: TableFile, roles: Roles, overview: Overview | None = None) -> LabelledRows:
    """`overview` is of all the rows, where `file` is only a sample of them."""
    target, roles = resolve_roles(file, roles)
    table, weight = read_columns(file, file.columns, roles), roles.weight
    rows, weights, row_notes = usable_rows(file, table, target, weight)
    answers = table[target].take(rows)
    task = Task(roles.task) if roles.task else _likely_task(answers, roles.for_quantity)
    if task == Task.REGRESSION:
        y = as_quantities(file, table, target, rows)
        what = f"regression, from {y.min():g} to {y.max():g}"
    else:
        y, classes = _as_classes(answers, target)
        what = f"classification into {len(classes):,} classes ({listed(classes, 6)})"
    default = "" if roles.target or file.is_sparse else " (the last column; --target names another)"
    notes = [*reading_notes(file), *row_notes, f"The target is {target!r}{default}."]
    guessed = is_numeric(answers) and not roles.task
    notes.append(f"The task is {what}{'; --task overrides this' * guessed}.")

    features = table.drop_columns([name for name in (target, weight) if name is not None])
    usable = features if len(rows) == len(table) else features.take(rows)
    data = LabelledRows(usable, y, weights, rows, target, task, tuple(file.columns))
    if file.is_sparse:
        X = libsvm.training_matrix(usable)
        notes.append(f"Learning from sparse columns, up to index {X.shape[1] - 1:,}.")
        return replace(data, X=X, profile=file.profile(usable), notes=tuple(notes))

    dropped = {}
    if roles.drop_identifiers:
        headings = headings_of(file, {name: file.columns[name] for name in features.column_names})
        overview = overview or Overview.of(features, headings, roles)
        data = with_split(data, choose_split(usable, roles, overview), usable)
        dropped = useless_columns(features, headings, roles, data.split, overview)
        notes.append(split_note(data.split, roles))
    left_out = [*dropped, *roles.drop]
    X = usable.drop_columns(left_out)
    if not X.num_columns:
        raise InputError(nothing_left(file, dropped))
    if dropped:
        reasons = [f"{name!r} ({reason})" for name, reason in dropped.items()]
        more = f" and {counted(len(reasons) - 20, 'other')}" if len(reasons) > 20 else ""
        notes.append(f"Dropped {', '.join(reasons[:20])}{more}; --use COL keeps a column.")
    notes += [kinds_note(X), *islice(_likely_typos(table.drop_columns(left_out)), 5)]
    read_later = {*X.column_names, data.split.time, target if task == Task.REGRESSION else None}
    profile = file.profile(
        table.select([name for name in table.column_names if name in read_later])
    )
    return replace(data, X=X, profile=profile, dropped=dropped, notes=tuple(notes))


def _likely_task(answers: pa.ChunkedArray, for_quantity: bool) -> Task:
    """Numbers are classes if there are two of them, or a few whole ones that each recur."""
    if not is_numeric(answers):
        return Task.CLASSIFICATION
    values = as_float64(answers.unique())
    few = not for_quantity and len(values) <= min(MOST_NUMBERED_CLASSES, len(answers) / 2)
    return Task.CLASSIFICATION if len(values) <= 2 or (few and _whole(values)) else Task.REGRESSION


def _whole(values: NDArray[np.float64]) -> bool:
    return bool(((np.abs(values) < 2**63) & (values == np.floor(values))).all())


def _as_classes(answers: pa.ChunkedArray, target: str) -> tuple[NDArray[Any], list[Any]]:
    if pa.types.is_nested(answers.type) or pa.types.is_temporal(answers.type):
        held = "lists" if answers.type.num_fields else "dates or times"
        raise InputError(
            f"The target {target!r} holds {held}, not classes or a quantity. "
            "Name another column with --target."
        )
    if is_numeric(answers) and _whole(as_float64(answers)):
        answers = answers.cast(pa.int64())
    elif answers.type != pa.bool_():
        answers = answers.cast(pa.string())
    n_classes = pc.count_distinct(answers).as_py()
    remedy = "Name another column with --target or, for a quantity, pass --task regression."
    if n_classes > MAX_FILE_CLASSES:
        raise InputError(
            f"The target {target!r} has {n_classes:,} classes, and the limit is "
            f"{MAX_FILE_CLASSES:,}. {remedy}"
        )
    if n_classes > max(20, 0.8 * len(answers)):
        raise InputError(
            f"The target {target!r} has {n_classes:,} classes in {len(answers):,} rows, so hardly "
            f"any comes twice. {remedy}"
        )
    classes = sorted(answers.unique().to_pylist())
    if n_classes == 1:
        raise InputError(
            f"The target {target!r} is {classes[0]!r} in every row, so there is only one class "
            "and nothing to learn. Name another column with --target."
        )
    return as_numpy(answers), classes


def _likely_typos(table: pa.Table) -> Iterator[str]:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.string():
            labels = column.unique()
            dotted = labels.filter(pc.ends_with(labels, "."))
            doubled = dotted.filter(pc.is_in(pc.utf8_rtrim(dotted, "."), labels))
            for label in doubled[:1].to_pylist():
                yield (
                    f"Column {name!r} has both {label.rstrip('.')!r} and {label!r}, which count "
                    "as different labels. If they are one, respell it."
                )
