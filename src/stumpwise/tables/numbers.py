"""Numbers as people write them: 1,234.5 and 1.234,5, (12) for -12, $5, 40%, 3 kg and 9:30."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.tables.arrow import as_numpy, floats, matches, parts
from stumpwise.tables.readings import Readings
from stumpwise.tables.units import (
    ANY_UNIT,
    CLOCK,
    CURRENCY,
    FAMILIAR_UNIT,
    MULTIPLES,
    PERCENT,
    is_familiar,
    unit_name,
)


def _digits(mark: str, separator: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{separator}\d{{2,3}})*{separator}\d{{3}}|(?:[ ']\d{{3}})+)"
    return rf"(?:\d+|{grouped})(?:{mark}\d+)?|{mark}\d+"


_WITH_POINT = _digits(r"\.", ",") + r"|\d+\."
_WITH_COMMA = _digits(",", r"\.")
_EITHER_MARK = r"[1-9]\d{0,2}[.,]\d{3}"
_NUMBER, _QUANTITY = (
    rf"(?P<open>[-+(]?)(?:(?P<currency>{CURRENCY}) ?(?P<sign>-?))?"
    rf"(?P<digits>{_WITH_POINT}|{_WITH_COMMA})(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<unit>{unit})?(?P<close>[-)]?)"
    for unit in (FAMILIAR_UNIT, ANY_UNIT)
)
_TIME = (
    r"(?P<hour>\d{1,3}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?"
)
_MOST_UNITS = 50
_INFINITY = r"[-+]?(?i:inf|infinity|∞)"
_ONE_NUMBER = re.compile(f"{_NUMBER}|{_INFINITY}")
_PROVES_MARK = re.compile(rf"(?![-+]?{_EITHER_MARK}$).*[.,]")


def is_number(cell: str) -> bool:
    """Whether one cell, on its own, is surely a number: 12 months may be a column's name."""
    return cell.replace(".", "", 1).isdecimal() or _ONE_NUMBER.fullmatch(cell) is not None


def plain_numbers(cells: pa.ChunkedArray, mark: str) -> tuple[pa.ChunkedArray, bool] | None:
    """The quick way, for digits with at most a sign, an exponent and this decimal mark.

    Gives the numbers and whether they prove the mark, or None if any cell needs `parse_numbers`.
    """
    if mark == ",":
        if _may_hold(cells, b"."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not _may_hold(cells, b"."):
        return numbers, False
    if any(cell and _PROVES_MARK.match(cell) for cell in cells[:20].to_pylist()):
        return numbers, True
    n_marked = np.count_nonzero(matches(cells, r".*\..*"))
    n_doubtful = np.count_nonzero(matches(cells, rf"[-+]?{_EITHER_MARK}"))
    return None if 0 < n_doubtful == n_marked else (numbers, bool(n_marked))


def _may_hold(cells: pa.ChunkedArray, character: bytes) -> bool:
    buffers = (chunk.buffers()[2] for chunk in cells.chunks)
    return any(buffer is not None and character in buffer.to_pybytes() for buffer in buffers)


def parse_numbers(cells: pa.Array) -> Readings:
    """A time of day or a duration is a number of seconds."""
    valid, part = parts(cells, _QUANTITY)

    def has(name: str, text: str) -> np.ndarray:
        return as_numpy(pc.equal(part(name), text))

    digits, bracketed = part("digits"), has("open", "(")
    unit, power = _units_and_powers(part("currency"), part("unit"))
    percent, scaled = matches(unit, PERCENT), as_numpy(pc.not_equal(power, ""))
    valid &= as_numpy(unit.is_valid())
    negative = has("open", "-") | has("sign", "-") | has("close", "-") | bracketed
    valid &= bracketed == has("close", ")")

    point, comma = matches(digits, _WITH_POINT), matches(digits, _WITH_COMMA)
    either = matches(digits, _EITHER_MARK)
    # Nobody separates thousands before an exponent or a per cent sign.
    doubtful = either & has("exponent", "") & ~percent
    has_comma = matches(digits, ".*,.*")
    point &= ~(either & ~doubtful & has_comma)
    comma &= ~(either & ~doubtful & ~has_comma)

    as_point = pc.replace_substring_regex(digits, "[ ',]", "")
    as_comma = pc.replace_substring(pc.replace_substring_regex(digits, "[ '.]", ""), ",", ".")
    # Shifting the exponent of 12.3% gives exactly the number that 0.123 does.
    exponent = pc.if_else(scaled, power, part("exponent"))
    valid &= ~scaled | has("exponent", "")
    infinite = matches(cells, _INFINITY)
    negative |= infinite & matches(cells, "-.*")
    values = {}
    for mark, use_point in ((".", point), (",", ~comma)):
        text = pc.binary_join_element_wise(pc.if_else(use_point, as_point, as_comma), exponent, "")
        size = as_numpy(pc.if_else(valid, text, "inf").cast(pa.float64()))
        values[mark] = np.where(negative, -size, size)
    proves = {".": valid & ~comma, ",": valid & ~point}
    clues = {
        "tens or hundreds": valid & matches(digits, r"[1-9]\d\d?"),
        "bare above one": valid & matches(unit, "") & (np.abs(values["."]) > 1),
    }
    timed, part = parts(cells, _TIME)
    if timed.any():
        hour = floats(part("hour"))
        clues["with seconds"] = timed & ~has("second", "")
        clues["minutes first"] = timed & has("second", "") & (hour > 24)
        hour = np.where(has("half", ""), hour, hour % 12 + 12 * matches(part("half"), "[Pp]"))
        seconds = hour * 3600 + floats(part("minute")) * 60 + floats(part("second"))
        values = {mark: np.where(timed, seconds, others) for mark, others in values.items()}
        unit = pc.if_else(timed, CLOCK, unit)
    return Readings(values, valid | infinite | timed, proves, valid & doubtful, clues, unit)


def _units_and_powers(before: pa.Array, after: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell's unit, and the exponent that a per cent sign or the K of $5K stands for.

    Only the commonest unfamiliar unit is one. The others are null: 12 Main St is no number.
    """
    spellings = pc.binary_join_element_wise(before, after, "|").dictionary_encode()
    counts = np.bincount(as_numpy(spellings.indices), minlength=len(spellings.dictionary))
    units: list[str | None] = [None] * len(counts)
    powers, unfamiliar = [""] * len(counts), None
    for code in np.argsort(-counts, kind="stable")[:_MOST_UNITS].tolist():
        currency, _, rest = spellings.dictionary[code].as_py().partition("|")
        power = MULTIPLES.get(rest.strip().lower(), "") if currency else ""
        unit = unit_name(currency if power else currency + rest)
        if is_familiar(unit) or unit == (unfamiliar := unfamiliar or unit):
            units[code], powers[code] = unit, "e-2" if unit == PERCENT else power
    codes = spellings.indices
    return pa.array(units, pa.string()).take(codes), pa.array(powers, pa.string()).take(codes)
