"""A model's predictions for a file, a batch of rows at a time."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from stumpwise.analysis.matching import Match
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.tables.reader import Wanted


def predictions(
    model: Model, match: Match, keep: Sequence[str], with_probabilities: bool, n_threads: int
) -> Iterator[pa.Table]:
    """The kept columns, `prediction` and, if asked for, `probability_LABEL` for each class."""
    if with_probabilities and model.classes is None:
        raise InputError("This is a regression model, so it has no probabilities. Omit --proba.")
    labels = [] if model.classes is None else model.classes.tolist()
    names = ["prediction", *(f"probability_{label}" for label in labels if with_probabilities)]
    file = match.file
    kept = [
        Wanted(file.columns[name], f"input_{name}" if name in names else name, verbatim=True)
        for name in dict.fromkeys(file.find(name, "--keep") for name in keep)
    ]
    # The probabilities of many classes can take far more room than the rows that they are for.
    rows_at_once = max(1_000, 2**21 // max(len(labels), 1))
    for batch in file.stream([*match.wanted, *kept]):
        for start in range(0, len(batch), rows_at_once):
            rows = batch.slice(start, rows_at_once)
            X = match.features(rows)
            if model.classes is None:
                columns = [pa.array(model.predict(X, n_threads))]
            else:
                votes = model.votes(X, n_threads)
                columns = [pa.array(map(str, labels), pa.string()).take(model.winners_of(votes))]
                if with_probabilities:
                    columns += map(pa.array, model.probabilities_of(votes).T)
            yield pa.table(
                [*rows.columns[len(match.wanted) :], *columns],
                names=[*(column.name for column in kept), *names],
            )
