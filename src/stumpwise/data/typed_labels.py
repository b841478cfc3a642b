"""What the spellings of one label share, however it was typed into a file."""

import re
import unicodedata

from stumpwise.data.spellings import spelled_date

_WORD = re.compile(r"[^\W_]+")
_SHORT_WORDS = {"no", "ja", "si", "sí", "ok", "on", "up"}
WHOLE_NUMBER = r"^\+?(-?\d+)(?:[.,]0+)?$"
_WIDE_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _WIDE_FORMS | str.maketrans("\u2212\u2013\u2018\u2019\u201c\u201d", "--''\"\"")
_SPACES = str.maketrans("\xa0\u2009\u202f\u3000", "    ", "\0\u200b\ufeff")


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    if cell.isascii():
        return cell.replace("\0", "").strip()
    return unicodedata.normalize("NFC", cell.translate(_SPACES)).strip()


def plain(cell: str) -> str:
    """The cell with ASCII in place of typographic and full-width look-alikes."""
    return tidy(cell) if cell.isascii() else tidy(cell).translate(_LOOKALIKES)


def label_key(label: str) -> str:
    """What the spellings of one label share: Yes and yes, or 1 and 1.0, but not a and A."""
    label = re.sub(WHOLE_NUMBER, r"\1", plain(label))
    if label[4:5] == "-" and len(label) >= len("2024-01-31") and (moment := spelled_date(label)):
        return moment.isoformat()
    words = _WORD.findall(label)
    if not any(w.isalpha() and (len(w) > 2 or w.lower() in _SHORT_WORDS) for w in words):
        return label
    return _WORD.sub(_folded, label)


def in_other_cases(label: str) -> list[str]:
    """The usual spellings that are the same label: yes, YES and Yes."""
    key, forms = label_key(label), (label.lower(), label.upper(), label.title(), label.capitalize())
    return [form for form in forms if label_key(form) == key]


def _folded(match: re.Match[str]) -> str:
    word = match[0]
    ordinary = word.isalpha() and len(word) > 1 and (word.isupper() or word.istitle())
    return word.lower() if ordinary else word
