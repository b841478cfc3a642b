"""A model's predictions for a file, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.analysis.matching import Match
from stumpwise.errors import InputError
from stumpwise.formats.answer_names import PREDICTION, apart_from, probability_name
from stumpwise.model.model import Model
from stumpwise.tables.arrow import as_text
from stumpwise.tables.conversion import Wanted

_NUMBERS_AT_ONCE = 2**21


class Extras(NamedTuple):
    """What the user wants beside the prediction."""

    keep: Sequence[str] = ()
    keep_all: bool = False
    probabilities: bool = False
    n_reasons: int = 0
    typed_labels: bool = False  # as the model has them, where the output has types
    typed_kept: bool = False  # likewise the kept columns of a text file


def predictions(model: Model, match: Match, extras: Extras, n_threads: int) -> Iterator[pa.Table]:
    """The kept columns, those of `_answers`, and `reason_1`, `reason_2`, ..."""
    if extras.probabilities and model.classes is None:
        raise InputError("This is a regression model, so it has no probabilities. Omit --proba.")
    file, n_wanted = match.file, len(match.wanted)
    keep = list(file.columns) if extras.keep_all else file.find_all(extras.keep, "--keep")
    kept = [Wanted(file.columns[n], n, verbatim=True, typed=extras.typed_kept) for n in keep]
    as_typed = [Wanted(c.position, c.name, verbatim=True) for c in match.wanted if extras.n_reasons]
    # Probabilities and Shapley values can take far more room than the rows that they are for.
    n_explained = min(len(model.schema.columns), 1_000) if extras.n_reasons else 1
    rows_at_once = max(100, _NUMBERS_AT_ONCE // (max(model.n_classes, 1) * n_explained))
    for batch in match.stream([*kept, *as_typed]):
        for start in range(0, len(batch), rows_at_once):
            rows = batch.slice(start, rows_at_once)
            X = match.features(rows)
            columns, chosen = _answers(model, X, extras, n_threads)
            if extras.n_reasons:
                from stumpwise.analysis.reasons import reasons

                spell = partial(_spell, match, X, rows)
                found = reasons(model, X, chosen, extras.n_reasons, spell, n_threads)
                columns |= {f"reason_{rank}": texts for rank, texts in enumerate(found, 1)}
            yield pa.table(
                [*rows.columns[n_wanted : n_wanted + len(kept)], *columns.values()],
                names=[*apart_from(list(columns), keep), *columns],
            )


def _answers(
    model: Model, X: Any, extras: Extras, n_threads: int
) -> tuple[dict[str, pa.Array], NDArray[np.intp] | None]:
    """All that the model says of these rows, by column, and the classes that it chose."""
    if model.classes is None:
        numbers = {PREDICTION: model.predict(X, n_threads)}
        if model.interval is not None:
            bounds = model.interval_around(numbers[PREDICTION], X, n_threads)
            numbers["lower"], numbers["upper"] = bounds.T
        return {name: pa.array(values) for name, values in numbers.items()}, None
    votes, labels = model.votes(X, n_threads), model.classes.tolist()
    chosen = model.winners_of(votes)
    typed = extras.typed_labels and len(set(map(type, labels))) == 1
    columns = {PREDICTION: pa.array(labels if typed else list(map(str, labels))).take(chosen)}
    if extras.probabilities:
        for label, chances in zip(labels, model.probabilities_of(votes).T, strict=True):
            columns[probability_name(label)] = pa.array(chances)
    return columns, chosen


def _spell(
    match: Match, X: Any, batch: pa.Table, column: int, rows: NDArray[np.intp]
) -> tuple[str, pa.Array]:
    """A column's name and cells, as the file has them. `batch` ends with those."""
    if match.file.is_sparse:
        values = pa.array(X[:, [column]].toarray()[rows, 0], from_pandas=True)
        return f"index {column + match.first_index}", values.cast(pa.string())
    typed = as_text(batch.column(batch.num_columns - len(match.wanted) + column).take(rows))
    missing = pc.is_null(X.column(column).take(rows), nan_is_null=True)
    cells = pc.if_else(missing, None, pc.utf8_trim_whitespace(typed))
    if labels := match.wanted[column].labels:
        noted = pc.binary_join_element_wise(cells, "(new or rare)", " ")
        cells = pc.if_else(labels.are_known(X.column(column).take(rows)), cells, noted)
    return match.wanted[column].name, cells.combine_chunks()
