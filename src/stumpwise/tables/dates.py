"""Dates in their usual spellings, with or without a time of day, as microseconds in UTC."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpwise.tables.readings import Mask, Readings, as_numpy, matches, parts

TIMESTAMP = pa.timestamp("us")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>(?i:{'|'.join(_MONTHS)}))[A-Za-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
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
_SPELLINGS = (_YEAR_FIRST, _YEAR_LAST, _DOTTED, *_NAMED)
_ONE_DATE = [re.compile(spelling) for spelling in _SPELLINGS]
_CODE = r"\d[-.]\d\d?[-.]\d\d|\d\d[-.]\d[-.]\d\d"  # versions and sections, such as 1.2.10


def is_date(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _ONE_DATE)


def iso_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The quick way, for ISO 8601 without a zone; None if any cell needs `parse_dates`."""
    try:
        return cells.cast(TIMESTAMP)
    except pa.ArrowInvalid:
        return None


def parse_dates(cells: pa.Array) -> Readings:
    day_first = np.full(len(cells), np.datetime64("NaT", "us"))
    month_first = day_first.copy()
    for spelling in _SPELLINGS:
        found, part = parts(cells, spelling)
        if not found.any():
            continue
        found &= ~matches(cells, _CODE)
        day = _integers(part("day"))
        if spelling in _NAMED:
            position = pc.index_in(pc.ascii_lower(part("month")), pa.array(_MONTHS))
            month = as_numpy(pc.fill_null(position, 0)) + 1
        else:
            month = _integers(part("month"))
        as_written = swapped = _moments(part, month, day)
        if spelling == _YEAR_LAST:
            swapped = _moments(part, day, month)
        day_first[found], month_first[found] = as_written[found], swapped[found]

    by_day, by_month = ~np.isnat(day_first), ~np.isnat(month_first)
    doubtful: Mask = by_day & by_month & (day_first != month_first)
    return Readings(
        {
            "day-first": np.where(by_day, day_first, month_first),
            "month-first": np.where(by_month, month_first, day_first),
        },
        valid=by_day | by_month,
        proves={"day-first": by_day & ~by_month, "month-first": by_month & ~by_day},
        doubtful=doubtful,
    )


def _integers(digits: pa.Array) -> NDArray[np.int64]:
    return _floats(digits).astype(np.int64)


def _floats(digits: pa.Array) -> NDArray[np.float64]:
    return as_numpy(pc.if_else(pc.equal(digits, ""), "0", digits).cast(pa.float64()))


def _moments(
    part: Callable[[str], pa.Array], month: NDArray[np.int64], day: NDArray[np.int64]
) -> NDArray[Any]:
    """NaT where the calendar or the clock has no such moment."""
    year = _integers(part("year"))
    two_digits = as_numpy(pc.binary_length(part("year"))) == 2
    year += two_digits * np.where(year < 69, 2000, 1900)  # as POSIX reads them
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)

    hour, minute, second = (
        _integers(part("hour")),
        _integers(part("minute")),
        _floats(part("second")),
    )
    real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    real &= (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(part("half"), ".+"), hour % 12, hour)
    hour += 12 * matches(part("half"), "[Pp].")
    zone = np.abs(_integers(part("zone"))) * 60 + _integers(part("zone_minute"))
    minutes = hour * 60 + minute + np.where(matches(part("zone"), "-.*"), zone, -zone)
    microseconds = minutes * 60_000_000 + np.rint(second * 1e6).astype(np.int64)
    return np.where(real, days.astype("M8[us]") + microseconds, np.datetime64("NaT", "us"))
