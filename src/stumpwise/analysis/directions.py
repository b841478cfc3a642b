"""`--increasing` and `--decreasing`, as the estimators' `monotonic_cst`."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.data.schema import learn_schema
from stumpwise.errors import InputError
from stumpwise.tables.names import find_column, split_lists


def find_directions(
    increasing: Sequence[str], decreasing: Sequence[str], rows: LabelledRows
) -> dict[str, int]:
    """1 or -1 for each of the columns, named as the file names them."""
    directions = dict.fromkeys(_ordered_columns(increasing, "--increasing", rows), 1)
    for name in _ordered_columns(decreasing, "--decreasing", rows):
        if directions.setdefault(name, -1) == 1:
            raise InputError(
                f"Column {name!r} is given to both --increasing and --decreasing. Choose one."
            )
    return directions


def _ordered_columns(typed: Sequence[str], option: str, rows: LabelledRows) -> Iterator[str]:
    if typed and not isinstance(rows.X, pa.Table):
        raise InputError(
            f"{option} needs named columns, and LIBSVM's have no names. Leave it out, or give "
            "monotonic_cst in Python."
        )
    for each in split_lists(typed, rows.file_columns):
        name = find_column(each, rows.file_columns, option, "the data")
        if name in rows.dropped:
            raise InputError(
                f"{option} {name!r}: it was dropped ({rows.dropped[name]}). --use keeps it."
            )
        if name not in rows.X.column_names:
            raise InputError(
                f"{option} {name!r}: the model does not learn from that column, which is the "
                "target, the weight or dropped. Name another."
            )
        if learn_schema(rows.features.select([name])).categorical[0]:
            raise InputError(
                f"{option} {name!r}: that column holds categories, which have no order. Write them "
                "as numbers, or leave it free."
            )
        yield name
