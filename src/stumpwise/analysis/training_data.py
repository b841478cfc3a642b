"""A file as training data: its target, its task, and the columns worth learning from."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.analysis.identifiers import reason_to_drop
from stumpwise.analysis.labelled_rows import (
    CLASSIFICATION,
    REGRESSION,
    LabelledRows,
    as_quantities,
    is_numeric,
    kinds_note,
    reading_notes,
    usable_rows,
)
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions, libsvm, open_file
from stumpwise.tables.limits import MAX_CLASSES
from stumpwise.tables.reader import TableFile, Wanted
from stumpwise.tables.readings import as_numpy
from stumpwise.tables.wording import counted, listed

MOST_NUMBERED_CLASSES = 20


class Roles(NamedTuple):
    """What the user said about the columns."""

    target: str | None = None
    task: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    use: Sequence[str] = ()
    drop_identifiers: bool = True


def read_training_data(path: str, options: ReadOptions, roles: Roles) -> LabelledRows:
    with open_file(path, options) as file:
        return training_data(file, roles)


def training_data(file: TableFile, roles: Roles) -> LabelledRows:
    target, weight, unwanted, kept = resolve_roles(file, roles)
    table = file.read([Wanted(j, name) for name, j in file.columns.items() if name not in unwanted])
    rows, weights, row_notes = usable_rows(file, table, target, weight)
    answers = table[target].take(rows)
    task = roles.task or _likely_task(answers)
    if task == REGRESSION:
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
    judged = roles.drop_identifiers and not file.is_sparse
    dropped = useless_columns(file, features, kept) if judged else {}
    features = features if len(rows) == len(table) else features.take(rows)
    if file.is_sparse:
        X = libsvm.as_matrix(features, libsvm.largest_index(features) + 1)
        notes.append(f"Learning from sparse columns, up to index {X.shape[1] - 1:,}.")
    else:
        X = features.drop_columns(list(dropped))
        if not X.num_columns:
            raise InputError(_nothing_left(file, dropped))
        if dropped:
            reasons = [f"{name!r} ({reason})" for name, reason in dropped.items()]
            more = f" and {counted(len(reasons) - 20, 'other')}" if len(reasons) > 20 else ""
            notes.append(f"Dropped {', '.join(reasons[:20])}{more}; --use COL keeps a column.")
        notes += [kinds_note(X), *islice(_likely_typos(table.drop_columns(list(dropped))), 5)]
    return LabelledRows(
        X, y, weights, rows, target, task, tuple(file.columns), dropped, tuple(notes)
    )


def resolve_roles(file: TableFile, roles: Roles) -> tuple[str, str | None, set[str], set[str]]:
    """The names of the target, the weight, the columns to drop and the columns to keep."""
    if file.is_sparse:
        if roles.weight or roles.drop or roles.target not in (None, libsvm.LABEL, "1"):
            raise InputError(
                f"{file.title} is in LIBSVM format, where the target is each line's first field "
                "and columns have no names. Leave out --target, --drop and --weight."
            )
        return libsvm.LABEL, None, set(), set()
    weight = None if roles.weight is None else file.find(roles.weight, "--weight")
    unwanted = {file.find(name, "--drop") for name in roles.drop}
    kept = {file.find(name, "--use") for name in roles.use}
    if roles.target is not None:
        target = file.find(roles.target, "--target")
    else:
        others = [name for name in file.columns if name not in unwanted and name != weight]
        if not others:
            raise InputError(_nothing_left(file, {}))
        target = others[-1]
    given = [target, *filter(None, [weight]), *unwanted, *kept]
    if twice := [name for name in given if given.count(name) > 1]:
        raise InputError(
            f"Column {twice[0]!r} has two roles. Give it to only one of --target, --weight, "
            "--drop and --use; the target is the last column unless you name it."
        )
    return target, weight, unwanted, kept


def _likely_task(answers: pa.ChunkedArray) -> str:
    """Numbers are classes if there are two of them, or a few whole ones that each recur."""
    if not is_numeric(answers):
        return CLASSIFICATION
    values = as_numpy(answers.unique().cast(pa.float64(), safe=False))
    few = len(values) <= min(MOST_NUMBERED_CLASSES, len(answers) / 2)
    return CLASSIFICATION if len(values) <= 2 or (few and _whole(values)) else REGRESSION


def _whole(values: NDArray[np.float64]) -> bool:
    return bool(((np.abs(values) < 2**63) & (values == np.floor(values))).all())


def _as_classes(answers: pa.ChunkedArray, target: str) -> tuple[NDArray[Any], list[Any]]:
    if pa.types.is_nested(answers.type) or pa.types.is_temporal(answers.type):
        raise InputError(
            f"The target {target!r} holds {'lists' if answers.type.num_fields else 'dates'}, not "
            "classes or a quantity. Name another column with --target."
        )
    if is_numeric(answers) and _whole(as_numpy(answers.cast(pa.float64(), safe=False))):
        answers = answers.cast(pa.int64())
    elif answers.type != pa.bool_():
        answers = answers.cast(pa.string())
    n_classes = pc.count_distinct(answers).as_py()
    remedy = "Name another column with --target or, for a quantity, pass --task regression."
    if n_classes > MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. "
            + remedy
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


def useless_columns(file: TableFile, features: pa.Table, kept: set[str]) -> dict[str, str]:
    header = file.grid.header
    reasons = {
        name: reason_to_drop(None if header is None else header[file.columns[name]], column)
        for name, column in zip(features.column_names, features.columns, strict=True)
        if name not in kept
    }
    return {name: reason for name, reason in reasons.items() if reason}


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


def _nothing_left(file: TableFile, dropped: dict[str, str]) -> str:
    if dropped:
        return (
            f"No column of {file.title} is left to learn from: {listed(list(dropped))} only name "
            "the rows, or are empty. --use COL keeps a column."
        )
    return (
        f"There is no column to learn from in {file.title} besides the target; it has "
        f"{listed(list(file.columns))}. If its separator was missed, pass --delimiter."
    )
