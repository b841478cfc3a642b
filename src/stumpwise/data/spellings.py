"""Text that spells a number, a boolean or a date."""

import math
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cache

from stumpwise.data.cells import EXACT_BELOW, Label, as_float
from stumpwise.errors import InputError

_LEADING_ZERO = re.compile(r"\s*[-+]?0\d")
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0$")
# Python lets any sign part the day from the time, and would read batch 2024-01-31-07 as 7 o'clock.
_ISO_DAY = re.compile(r"\s*\d{4}-\d\d-\d\d([T\s]|$)")
# As in $1,200, 40%, 1,5 or 01/02/2024. Only a file's reader can settle and remember what they mean.
_AMOUNT = r"[-+( ]*[$€£¥₹]? ?-?\d++((\.\d{3})+(,\d+)?|[,\d]*+(\.\d+)?) ?[%$€£¥₹]?[) ]*"
_FORMATTED = re.compile(rf"{_AMOUNT}|\d\d?[/-]\d\d?[/-]\d{{4}}.*")
NO_VALUE = ("", "None", "<NA>", "nan", "NaT")  # what a missing value becomes as text
_BOOLEANS = {"false": False, "true": True}
_MOST_PLACEHOLDERS = 3
_MOST_GRADES = 10  # a scale such as 0, 1, 2, 3+ has no more numbers than this


def spelled_number(label: Label) -> float | None:
    """NaN if the label stands for no value, and None if it is a word."""
    if not isinstance(label, str):
        return label
    if label.strip() in NO_VALUE:
        return math.nan
    if "_" in label:  # Python would read 18_25 as 1825
        return None
    try:
        number = float(label)
    except ValueError:
        return None
    return (
        int(label) if EXACT_BELOW <= abs(number) < math.inf and _WHOLE.fullmatch(label) else number
    )


def spelled_date(label: Label) -> datetime | None:
    """Only ISO 8601, which leaves no doubt about the order of day and month."""
    try:
        return datetime.fromisoformat(label.strip()) if isinstance(label, str) else None
    except ValueError:
        return None


def spelled_dates(counts: Mapping[Label, int]) -> list[datetime]:
    """None of them, unless every label is a date in ISO 8601 or stands for no value."""
    dates: list[datetime] = []
    words: list[Label] = []
    for label in (label for label in counts if str(label).strip() not in NO_VALUE):
        if _ISO_DAY.match(str(label)) and (moment := spelled_date(label)):
            dates.append(moment)
        else:
            words.append(label)
        if len(words) > _MOST_PLACEHOLDERS:
            return []
    if len(dates) > _MOST_GRADES:  # fewer do well as categories
        _refuse_stray_words(words, counts, "dates", 0.5)
    return [] if words else dates


def formatted_value(labels: Collection[Label]) -> Label | None:
    """An example, if the labels are many amounts or dates as a spreadsheet shows them."""
    example = None
    for label in labels if len(labels) > _MOST_GRADES else ():
        if spelled_number(label) is None:
            if not _FORMATTED.fullmatch(str(label)):
                return None
            example = example or label
    return example


def spelled_value(text: str) -> float | None:
    """The boolean, the number or the date (in seconds) that `text` spells."""
    if (boolean := _BOOLEANS.get(text.strip().lower())) is not None:
        return boolean
    if (number := spelled_number(text)) is not None:
        return None if math.isnan(number) else number
    moment = spelled_date(text)
    return None if moment is None else as_float(moment)


@cache
def missing_values(words: tuple[str, ...], kind: str) -> tuple[float, ...]:
    """In a column of this kind, the numbers or the dates' seconds that stand for no value."""
    if kind == "date":
        return tuple(as_float(moment) for moment in map(spelled_date, words) if moment)
    numbers = map(spelled_number, words if kind == "number" else ())
    return tuple(float(n) for n in numbers if n is not None and not math.isnan(n))


def plainest(text: str) -> str:
    """What is left of "TRUE" and "true", or "1.0" and "1", without the type they passed through."""
    return text.lower() if text.lower() in _BOOLEANS else _ZERO_FRACTION.sub("", text)


def holds_numbers(counts: Mapping[Label, int]) -> bool:
    """Whether a column with these labels is numbers held as text."""
    numbers: set[float] = set()
    words: list[Label] = []
    for label in counts:
        number = None if isinstance(label, bool) else spelled_number(label)
        if number is None:
            words.append(label)
        elif _LEADING_ZERO.match(str(label)):
            return False
        elif not math.isnan(number):
            numbers.add(number)
        if len(words) > _MOST_PLACEHOLDERS:
            return False
    if not numbers or len(set(map(float, numbers))) < len(numbers):  # long identifiers
        return False
    _refuse_stray_words(words, counts, "numbers", 0.5 if len(numbers) > _MOST_GRADES else 0.05)
    return not words


def _refuse_stray_words(
    words: list[Label], counts: Mapping[Label, int], kind: str, most_share: float
) -> None:
    """Such a word may mean "missing", or be a slip, and as categories the rest lose their order."""
    if words and sum(counts[word] for word in words) <= most_share * sum(counts.values()):
        raise InputError(
            f"it holds {kind}, but also {' and '.join(map(repr, words))}. Correct such cells or "
            f"make them missing; or, if the {kind} are labels, name it in categorical_features"
        )
