"""Columns that name rows, or their groups, instead of describing them."""

import re
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.analysis.labelled_rows import NO_LABEL
from stumpwise.tables.arrow import as_float64, as_numpy, is_numeric

MANY_LEVELS = 15
ENOUGH_ROWS = 8  # to judge a column by

_MOSTLY_DISTINCT = 0.9
_NEARLY_ALL_DISTINCT = 0.98
_LARGEST_GROUP = 0.1  # as a share of the rows
_SKETCHED_VALUES = 4000

_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*|#")
_ENTITY = (
    "(account|acct|applicant|borrower|card|case|client|company|cust|customer|device|donor|driver|"
    "emp|employee|encounter|engine|family|firm|guest|hospital|household|invoice|item|loan|machine|"
    "member|order|participant|passenger|patient|person|player|policy|product|record|respondent|"
    "row|school|seller|sensor|serial|session|shop|site|speaker|store|student|u?subj|subject|"
    "subscriber|ticket|transaction|user|vehicle)"
)
# These match a heading's words, in lower case and with a space between them.
_IDENTIFIER = re.compile(
    rf"(^| )(id|uid|uuid|guid|identifier|pid|mrn)$|^id |编号"
    rf"|(^| ){_ENTITY} ?(id|no|nr|nbr|num|number|#|key|code|ref)$"
)
_CODE = re.compile(
    r"(^| )(type|category|cat|class|status|source|reason|kind|disposition|method|level)( id)?$"
)
# These also name measurements, such as a price index, so the values must count up as well.
_COUNTER = re.compile(
    r"(^| )(index|idx|key|row|no|nr|num|number|serial|#)$|^unnamed|^rownames$|序号|^$"
)
_POSITION = re.compile(r"(?i)(index|idx|id|row|rownames|#|no\.?|level_0|unnamed.*|序号)?")


def words_of(heading: str) -> str:
    """PatientID, patient_id and "Patient id" all give "patient id"."""
    return " ".join(_WORD.findall(heading)).lower()


def names_identifier(heading: str) -> bool:
    words = words_of(heading)
    return bool(_IDENTIFIER.search(words)) and not _CODE.search(words)


def names_entity(heading: str) -> bool:
    """Whether numbers under this heading would be labels, as under "store"."""
    return names_identifier(heading) or bool(re.fullmatch(_ENTITY, words_of(heading)))


def names_counter(heading: str) -> bool:
    return names_identifier(heading) or bool(_COUNTER.search(words_of(heading)))


def names_position(heading: str | None) -> bool:
    """Whether it says no more than "which row", so that even repeated values mean nothing."""
    return heading is not None and bool(_POSITION.fullmatch(heading))


def reason_to_drop(heading: str | None, column: pa.ChunkedArray) -> str | None:
    """`heading` is None in a file without a header, where only text can be judged."""
    n_filled = len(column) - column.null_count
    if n_filled == 0:
        return "empty"
    if pa.types.is_nested(column.type):
        return "lists or records"
    if n_filled < ENOUGH_ROWS:
        return None
    if column.type == pa.string():
        distinct = column.drop_null().unique()
        wordy = pc.mean(pc.count_substring(distinct, " ")).as_py() >= 3
        if wordy and len(distinct) > max(20, n_filled / 2):
            return "free text"
        return "a different text in nearly every row" if mostly_distinct(column) else None
    # A heading without words, such as 2024, is not a blank one.
    if heading is None or not names_counter(heading) or (heading and not words_of(heading)):
        return None
    if not is_whole(column) or not mostly_distinct(column):
        return None
    low, high = pc.min_max(column).as_py().values()
    counts_up = high - low < 1.25 * n_filled
    return "a row identifier" if counts_up or names_identifier(heading) or not heading else None


def counts_rows(heading: str | None, column: pa.ChunkedArray) -> bool:
    """Whether it goes up or down by one from row to row, but for a few rows that were deleted.

    Under a name such as "index" it may start again, as where tables were stacked.
    """
    if len(column) < ENOUGH_ROWS or column.null_count or not is_numeric(column):
        return False
    if not is_whole(column[:ENOUGH_ROWS]):
        return False
    steps = np.diff(as_float64(column))
    steps = steps if (steps > 0).mean() > 0.5 else -steps
    return bool((steps == 1).mean() >= 0.8 and (names_position(heading) or (steps > 0).all()))


def is_whole(column: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(column.type):
        return True
    numbers = column.cast(pa.float64(), safe=False) if is_numeric(column) else None
    return numbers is not None and not pc.any(pc.less(pc.floor(numbers), numbers)).as_py()


def mostly_distinct(column: pa.ChunkedArray) -> bool:
    n_filled = len(column) - column.null_count
    return pc.count_distinct(column).as_py() >= _MOSTLY_DISTINCT * n_filled


def label_keys(column: pa.ChunkedArray) -> NDArray[np.uint64]:
    """A hash of each cell, which is the same in every file, whether it holds 7, 7.0 or "7"."""
    encoded = column.combine_chunks().dictionary_encode()

    def key(label: object) -> int:
        if label != label:
            return NO_LABEL
        text = str(label).removesuffix(".0").casefold()
        return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")

    keys = np.array([*map(key, encoded.dictionary.to_pylist()), NO_LABEL], np.uint64)
    return keys[as_numpy(encoded.indices.fill_null(-1))]


class Recurrence(NamedTuple):
    """The rows of some of a column's values: those of least hash, which every file agrees on.

    A sample of the rows would not do: among millions, it seldom holds one customer twice.
    """

    keys: NDArray[np.uint64]
    n_rows: NDArray[np.number]

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Recurrence":
        keys = label_keys(column)
        keys = keys[keys != NO_LABEL]
        return cls.joined([cls(keys, np.ones(len(keys)))])

    @classmethod
    def joined(cls, parts: list["Recurrence"]) -> "Recurrence":
        keys, n_rows = map(np.concatenate, zip(*parts, strict=True))
        keys, which = np.unique(keys, return_inverse=True)
        return cls(keys[:_SKETCHED_VALUES], np.bincount(which, n_rows)[:_SKETCHED_VALUES])

    @property
    def distinct_share(self) -> float:
        return len(self.keys) / max(float(self.n_rows.sum()), 1)


def find_group(table: pa.Table, identifiers: dict[str, Recurrence]) -> str | None:
    """Of the identifiers whose values recur, the one with most values.

    One that nearly names the rows, as an order does, gives way to one that truly groups them.
    """
    ranks = {}
    for name, recurrence in identifiers.items():
        column, share = table[name], recurrence.distinct_share
        if len(recurrence.keys) < MANY_LEVELS or share > _NEARLY_ALL_DISTINCT:
            continue
        if column.type != pa.string() and not is_whole(column):
            continue
        filled = column.filter(pc.invert(column.is_null(nan_is_null=True)))
        largest = pc.max(pc.value_counts(filled).field("counts")).as_py() or 0
        if largest <= _LARGEST_GROUP * len(column):
            ranks[name] = (share < _MOSTLY_DISTINCT, share * len(filled))
    return max(ranks, key=ranks.__getitem__, default=None)
