"""Whether a table's rows are in the order of time, and by which column."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stumpwise.analysis.identifiers import is_whole, names_identifier, words_of
from stumpwise.errors import InputError
from stumpwise.tables.arrow import as_float64, is_dated, is_numeric

_FEWEST_ROWS = 15
_PAIRS_COMPARED = 20_000
_IN_ORDER = 0.98  # of the pairs of rows, which allows for a few late entries
_LEAST_UNEQUAL = 0.4  # likewise: a column that hardly changes orders nothing
_YEARS = 1700, 2100

# These match a heading's words. A bare "time" may end a duration's name, as in "lead time".
_TIME = re.compile(
    r"(^| )(year|yr|quarter|qtr|month|mnth|week|wk|day|period|date|datetime|timestamp|yearmonth|"
    r"yyyymm|yyyymmdd)( |$)"
    r"|^(unix |epoch )?(time|t|ts|epoch|timestep|hour)( (stamp|step|index|idx|id))?$"
)
_NOT_WHEN_RECORDED = re.compile(r"(^| )(per|since|birth|born|dob|built|age)( |$)|birth")


def names_time(heading: str) -> bool:
    words = words_of(heading)
    return bool(_TIME.search(words)) and not _NOT_WHEN_RECORDED.search(words)


def tells_time(heading: str, column: pa.ChunkedArray) -> bool:
    """Dates, a number that is named as a time, or years."""
    if _NOT_WHEN_RECORDED.search(words_of(heading)):
        return False
    if is_dated(column):
        return True
    if not is_numeric(column):
        return False
    if names_time(heading):
        return True
    return _are_years(column[:100]) and _are_years(column) and not names_identifier(heading)


def as_times(column: pa.ChunkedArray, name: str) -> NDArray[np.float64]:
    """Numbers that grow with time, and NaN for a missing one."""
    if is_dated(column):
        column = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    elif not is_numeric(column) and column.null_count < len(column):
        raise InputError(
            f"To order the rows by time, {name!r} must hold dates or numbers, but it holds "
            f"{column.drop_null()[0].as_py()!r}. Name another column with --time."
        )
    return as_float64(column)


def find_time(table: pa.Table) -> str | None:
    """The finest of the columns of time that the rows are sorted by, either way."""
    if len(table) < _FEWEST_ROWS:
        return None
    pairs = np.sort(np.random.default_rng(0).integers(len(table), size=(_PAIRS_COMPARED, 2)))
    n_unequal = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if tells_time(name, column):
            earlier, later = as_times(column, name)[pairs.T]
            rises, falls = int((later > earlier).sum()), int((later < earlier).sum())
            if max(rises, falls) >= max(_IN_ORDER * (rises + falls), _LEAST_UNEQUAL * len(pairs)):
                n_unequal[name] = rises + falls
    return max(n_unequal, key=n_unequal.__getitem__, default=None)


def _are_years(column: pa.ChunkedArray) -> bool:
    values = as_float64(column)
    return not ((values < _YEARS[0]) | (values > _YEARS[1])).any() and is_whole(column)
