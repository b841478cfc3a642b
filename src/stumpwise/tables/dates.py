"""Dates in their usual spellings, with or without a time of day, as microseconds in UTC."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.tables.arrow import as_numpy, floats, matches, parts
from stumpwise.tables.options import DATE_ORDERS
from stumpwise.tables.readings import Readings
from stumpwise.tables.units import OFFSET, UTC

TIMESTAMP = pa.timestamp("us")
POSIX_FIRST_YEAR = 1969  # of the hundred that two digits stand for

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SHORT_MONTH = rf"(?P<month_name>(?i:{'|'.join(_MONTHS)}))"
_MONTH = rf"{_SHORT_MONTH}[A-Za-z]{{0,6}}\.?"
_WHOLE_MONTH = rf"{_SHORT_MONTH}(?i:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"  # not Marketing 2020
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:[T:]|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR_FIRST = rf"(?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?{_TIME}"
_YEAR_LAST = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}{_TIME}"
# Wherever dots are the custom, the day comes first.
_DOTTED = rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}{_TIME}"
_NAMED = (
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
)
_FULL_YEAR = r"(?P<year>(?:1[89]|20)\d\d)"
_COMPACT = (
    rf"{_FULL_YEAR}(?P<month>\d\d)(?P<day>\d\d)T(?P<hour>\d\d)(?P<minute>\d\d)"
    r"(?P<second>\d\d(?:\.\d+)?)?Z?(?:(?P<zone>[-+]\d\d)(?P<zone_minute>\d\d)?)?"
)
_DAYS = (_YEAR_FIRST, _YEAR_LAST, _DOTTED, _COMPACT, *_NAMED)
# Months and quarters stand for their first day. Jan 20 is a day, but Jan-20 is Excel's month.
_PERIODS = (
    rf"{_FULL_YEAR}(?:[-/M](?P<month>\d\d)|[- ]?Q(?P<quarter>[1-4]))",
    rf"{_FULL_YEAR}年(?P<month>\d\d?)月",
    rf"(?:(?P<month>\d\d?)[-/]|Q(?P<quarter>[1-4])[-/ ]?){_FULL_YEAR}",
    rf"{_WHOLE_MONTH}(?:,?[-/ ]?{_FULL_YEAR}|(?:-| ?')(?P<short_year>\d\d))",
    rf"{_FULL_YEAR}[-/ ]{_WHOLE_MONTH}",
)
_LIKE_A_DATE = rf"{_WEEKDAY}(?:Q?\d|{_MONTH}).*\d.*"  # spares most text the others
_ONE_DATE = [re.compile(spelling) for spelling in _DAYS]
_CODE = r"\d[-.]\d\d?[-.]\d\d|\d\d[-.]\d[-.]\d\d"  # versions and sections, such as 1.2.10


def is_date(cell: str) -> bool:
    """Whether one cell is a day. Months are not counted, as they often name columns."""
    return any(spelling.fullmatch(cell) for spelling in _ONE_DATE)


def iso_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The quick way, for ISO 8601 without a zone; None if any cell needs `parse_dates`."""
    try:
        return cells.cast(TIMESTAMP)
    except pa.ArrowInvalid:
        return None


def compact_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None unless every cell is a day, written as 20240131."""
    pattern = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"
    for some in (cells[:20], cells):
        if not pc.all(pc.match_substring_regex(some, pattern), min_count=0).as_py():
            return None
    return iso_dates(pc.replace_substring_regex(cells, pattern, r"\1-\2-\3"))


def first_year_for(short_years: Collection[int]) -> int:
    """Where the hundred years begin that keep these two-digit years together: 55 to 05 is 1955 to
    2005. POSIX's rule stands unless it parts them much more than need be."""
    years = sorted(_in_century(np.array([*short_years], np.int64), POSIX_FIRST_YEAR).tolist())
    if not years:
        return POSIX_FIRST_YEAR
    gaps = np.diff(years, prepend=years[-1] - 100)
    return years[gaps.argmax()] - 100 if gaps.max() >= 2 * gaps[0] else POSIX_FIRST_YEAR


def parse_dates(cells: pa.Array, first_year: int = POSIX_FIRST_YEAR) -> Readings:
    moments = {order: np.full(len(cells), np.datetime64("NaT", "us")) for order in DATE_ORDERS}
    short_years: dict[str, set[int]] = {order: set() for order in DATE_ORDERS}
    ordered, only_year, season = np.zeros((3, len(cells)), np.bool_)
    unread = cells = pc.if_else(matches(cells, _LIKE_A_DATE), cells, None)
    for spelling in (*_DAYS, *_PERIODS):
        if unread.null_count == len(unread):
            break
        found, part = parts(unread, spelling)
        if not found.any():
            continue
        unread = pc.if_else(found, None, unread)
        found &= ~matches(cells, _CODE)
        named = pc.index_in(pc.ascii_lower(part("month_name")), pa.array(_MONTHS))
        month = _integers(part("month")) + as_numpy(pc.fill_null(named, -1)) + 1
        month += np.maximum(3 * _integers(part("quarter")) - 2, 0)
        day = _integers(part("day")) + (spelling in _PERIODS)
        digits = pc.binary_join_element_wise(part("year"), part("short_year"), "")
        year, short = _integers(digits), found & (as_numpy(pc.binary_length(digits)) == 2)
        readings = dict.fromkeys(DATE_ORDERS, (year, month, day))
        if spelling == _YEAR_LAST:
            ordered = found
            reversible = short & (as_numpy(pc.binary_length(part("day"))) == 2)
            only_year = reversible & ((day == 0) | (day > 31))
            readings["month-first"] = (year, day, month)
            readings["year-first"] = (day, month * reversible, year)
        elif spelling == _PERIODS[0]:
            season = found & (month == (year + 1) % 100)
        for order, (year, month, day) in readings.items():
            if order == "day-first" or spelling == _YEAR_LAST:
                full_year = np.where(short, _in_century(year, first_year), year)
                read = _moments(part, full_year, month, day)
            moments[order][found] = read[found]
            short_years[order].update(np.unique(year[short & ~np.isnat(read)]).tolist())

    day_first, month_first, year_first = moments.values()
    by_day, by_month, by_year = (~np.isnat(each) for each in moments.values())
    valid = by_day | by_month | (by_year & only_year)
    return Readings(
        {
            "day-first": np.where(by_day, day_first, month_first),
            "month-first": np.where(by_month, month_first, day_first),
            "year-first": year_first,
        },
        valid,
        proves={
            "day-first": by_day & ~by_month,
            "month-first": by_month & ~by_day,
            "year-first": by_year & only_year,
        },
        doubtful=by_day & by_month & (day_first != month_first),
        clues={
            "year last": valid & ~by_year,
            "year first or last": valid & ordered & by_year,
            "season": valid & season,  # as in 2010-11
            UTC: valid & matches(cells, r".*(?:Z|UTC|GMT|:\d\d.*[-+]\d\d(?::?\d\d)?)"),
            OFFSET: valid & matches(cells, r".*:\d\d.*[-+]0*:?0*[1-9][\d:]*"),
        },
        short_years=short_years,
    )


def _in_century(short_years: NDArray[np.int64], first_year: int) -> NDArray[np.int64]:
    return first_year + (short_years - first_year) % 100


def _integers(digits: pa.Array) -> NDArray[np.int64]:
    return floats(digits).astype(np.int64)


def _moments(
    part: Callable[[str], pa.Array],
    year: NDArray[np.int64],
    month: NDArray[np.int64],
    day: NDArray[np.int64],
) -> NDArray[Any]:
    """NaT where the calendar or the clock has no such moment."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)

    hour, minute, second = (
        _integers(part("hour")),
        _integers(part("minute")),
        floats(part("second")),
    )
    real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    real &= (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(part("half"), ".+"), hour % 12, hour)
    hour += 12 * matches(part("half"), "[Pp].")
    zone = np.abs(_integers(part("zone"))) * 60 + _integers(part("zone_minute"))
    minutes = hour * 60 + minute + np.where(matches(part("zone"), "-.*"), zone, -zone)
    microseconds = minutes * 60_000_000 + np.rint(second * 1e6).astype(np.int64)
    return np.where(real, days.astype("M8[us]") + microseconds, np.datetime64("NaT", "us"))
