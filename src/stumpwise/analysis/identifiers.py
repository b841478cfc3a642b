"""Columns that name rows instead of describing them. A model could only memorise them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_MOSTLY_DISTINCT = 0.9
_ENOUGH_ROWS = 8
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|uid|uuid|guid))$|[a-z]I[Dd]$|^(?i:id)[\W_]|编号")
# These also name measurements, such as a price index, so the values must count up as well.
_COUNTER = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:index|idx|key|row|no|nr|num|number|serial|#)\.?$"
    r"|(?i:^unnamed|^rownames$|(?:row|user|record|customer|passenger)id$)|序号|^$"
)


def reason_to_drop(heading: str | None, column: pa.ChunkedArray) -> str | None:
    """`heading` is None in a file without a header, where only text can be judged."""
    n_filled = len(column) - column.null_count
    if n_filled == 0:
        return "empty"
    if pa.types.is_nested(column.type):
        return "lists or records"
    if n_filled < _ENOUGH_ROWS:
        return None
    if column.type == pa.string():
        distinct = column.drop_null().unique()
        wordy = pc.mean(pc.count_substring(distinct, " ")).as_py() >= 3
        if wordy and len(distinct) > max(20, n_filled / 2):
            return "free text"
        return "a different text in nearly every row" if _all_differ(column, n_filled) else None
    if heading is None or not (_IDENTIFIER.search(heading) or _COUNTER.search(heading)):
        return None
    whole = pa.types.is_integer(column.type) or (
        pa.types.is_floating(column.type) and pc.all(pc.equal(pc.floor(column), column)).as_py()
    )
    if not whole or not _all_differ(column, n_filled):
        return None
    low, high = pc.min_max(column).as_py().values()
    counts_up = high - low < 1.25 * n_filled
    return "a row identifier" if counts_up or _IDENTIFIER.search(heading) or not heading else None


def _all_differ(column: pa.ChunkedArray, n_filled: int) -> bool:
    return pc.count_distinct(column).as_py() >= _MOSTLY_DISTINCT * n_filled
