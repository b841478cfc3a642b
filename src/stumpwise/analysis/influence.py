"""Which columns matter most: how far the answers move when one is shuffled (Breiman, 2001).

The gains of the splits will not do. A derived column's go to its sources in equal parts, so a weak
column that is added to a strong one would take half of the credit.
"""

from dataclasses import replace

import numpy as np

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.array_types import Floats
from stumpwise.data.schema import EncodedSchema
from stumpwise.data.splits import surveyed_rows
from stumpwise.data.table import with_column_shuffled
from stumpwise.model.model import Model

_MOST_SHUFFLED = 12  # columns: those with the most gain
_MOST_ROWS = 500


def influences(rows: LabelledRows, model: Model, n_threads: int) -> dict[str, float]:
    """The leading columns' shares, largest first. The others keep their share of the gain."""
    schema, gains = model.schema, model.feature_importances()
    tried = np.argsort(-gains, kind="stable")[: min(_MOST_SHUFFLED, np.count_nonzero(gains))]
    given = schema.encode_given(rows.take(surveyed_rows(np.arange(len(rows)), _MOST_ROWS)).X)
    order = np.roll(np.arange(given.shape[0]), 1)  # the rows are in random order
    encoded = replace(model, schema=EncodedSchema.of(schema))
    respond = encoded.predict if model.classes is None else encoded.probabilities
    usual = respond(schema.extend(given), n_threads)

    def answers_without(column: int) -> Floats:
        return respond(schema.extend(with_column_shuffled(given, column, order)), n_threads)

    moves = np.array([np.abs(answers_without(column) - usual).mean() for column in tried])
    shares = moves / (moves.sum() or 1) * gains[tried].sum() / (gains.sum() or 1)
    ranked = np.argsort(-shares, kind="stable")
    return {schema.columns[tried[k]].name: float(shares[k]) for k in ranked}
