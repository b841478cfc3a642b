"""Numbers as people write them: 1,234.5 and 1.234,5, (12) for -12, $5, 40% and 3 kg."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.tables.readings import Readings, as_numpy, matches, parts

CURRENCIES = "$€£¥₹₩₽"
_UNITS = "kg|mg|lbs?|oz|km|cm|mm|ft|ml|ms|min|kWh|kW|km/h|mph|EUR|USD|GBP|CHF|°[CF]?|元"
_SPACED_UNITS = "g|m|l|s|h|W|V"  # without the space these are codes, such as 4g


def _digits(mark: str, separator: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{separator}\d{{2,3}})*{separator}\d{{3}}|(?:[ ']\d{{3}})+)"
    return rf"(?:\d+|{grouped})(?:{mark}\d+)?|{mark}\d+"


_WITH_POINT = _digits(r"\.", ",") + r"|\d+\."
_WITH_COMMA = _digits(",", r"\.")
_EITHER_MARK = r"[1-9]\d{0,2}[.,]\d{3}"
_NUMBER = (
    rf"(?P<open>[-+(]?)(?:(?P<currency>[{CURRENCIES}]) ?(?P<sign>-?))?"
    rf"(?P<digits>{_WITH_POINT}|{_WITH_COMMA})(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<unit> ?(?:[%{CURRENCIES}]|{_UNITS})| (?:{_SPACED_UNITS}))?(?P<close>[-)]?)"
)
_INFINITY = r"[-+]?(?i:inf|infinity|∞)"
_ONE_NUMBER = re.compile(f"{_NUMBER}|{_INFINITY}")
_PROVES_MARK = re.compile(rf"(?![-+]?{_EITHER_MARK}$).*[.,]")


def is_number(cell: str) -> bool:
    return _ONE_NUMBER.fullmatch(cell) is not None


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
    valid, part = parts(cells, _NUMBER)

    def has(name: str, text: str) -> np.ndarray:
        return as_numpy(pc.equal(part(name), text))

    digits, bracketed = part("digits"), has("open", "(")
    unit = pc.utf8_trim_whitespace(pc.binary_join_element_wise(part("currency"), part("unit"), ""))
    percent = as_numpy(pc.equal(unit, "%"))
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
    exponent = pc.if_else(percent, "e-2", part("exponent"))
    valid &= ~percent | has("exponent", "")
    infinite = matches(cells, _INFINITY)
    negative |= infinite & matches(cells, "-.*")
    values = {}
    for mark, use_point in ((".", point), (",", ~comma)):
        text = pc.binary_join_element_wise(pc.if_else(use_point, as_point, as_comma), exponent, "")
        size = as_numpy(pc.if_else(valid, text, "inf").cast(pa.float64()))
        values[mark] = np.where(negative, -size, size)
    proves = {".": valid & ~comma, ",": valid & ~point}
    return Readings(
        values, valid | infinite, proves, valid & doubtful, pc.if_else(percent, "", unit)
    )
