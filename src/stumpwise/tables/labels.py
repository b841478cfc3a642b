"""One spelling for each label and column name, however it was typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.tables.numbers import is_number, parse_numbers
from stumpwise.tables.readings import as_numpy, matches

ALWAYS_MISSING = ("", "?")
# Among words these may be words: NA is Namibia.
MISSING_AMONG_NUMBERS = (
    *("NA", "N/A", "na", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "<NA>", "\\N"),
    *("NaN", "nan", "NAN", "NaT", "NULL", "Null", "null", "None", "none"),
)

_WORD = re.compile(r"[^\W_]+")
_SHORT_WORDS = {"no", "ja", "si", "sí", "ok", "on", "up"}
_WHOLE_NUMBER = r"^\+?(-?\d+)(?:[.,]0+)?$"
_WIDE_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _WIDE_FORMS | str.maketrans("\u2212\u2013\u2018\u2019\u201c\u201d", "--''\"\"")
_SPACES = str.maketrans("\xa0\u2009\u202f\u3000", "    ", "\0\u200b\ufeff")


def tidy(cell: str) -> str:
    """The cell without the differences that nobody can see."""
    return unicodedata.normalize("NFC", cell.translate(_SPACES)).strip()


def plain(cell: str) -> str:
    """The cell with ASCII in place of typographic and full-width look-alikes."""
    return tidy(cell).translate(_LOOKALIKES)


def map_cells(spell: Callable[[str], str], cells: pa.Array) -> pa.Array:
    """Apply `tidy` or `plain`, in Python only where trimming would not do the same."""
    trimmed = pc.utf8_trim(cells, " \t\r\n\0")
    foreign = pc.fill_null(pc.invert(pc.string_is_ascii(trimmed)), False)
    respelled = [spell(cell) for cell in trimmed.filter(foreign).to_pylist()]
    if not respelled:
        return trimmed
    return pc.replace_with_mask(trimmed, foreign, pa.array(respelled, pa.string()))


def label_key(label: str) -> str:
    """What the spellings of one label share: Yes and yes, or 1 and 1.0, but not a and A."""
    label = re.sub(_WHOLE_NUMBER, r"\1", plain(label))
    words = _WORD.findall(label)
    if not any(w.isalpha() and (len(w) > 2 or w.lower() in _SHORT_WORDS) for w in words):
        return label
    return _WORD.sub(_folded, label)


def _folded(match: re.Match[str]) -> str:
    word = match[0]
    ordinary = word.isalpha() and len(word) > 1 and (word.isupper() or word.istitle())
    return word.lower() if ordinary else word


def name_key(name: str) -> str:
    """What the spellings of one column name share: Fixed Acidity and fixed_acidity."""
    words = re.sub(r"[\s_.-]", "", plain(name)).casefold()
    return words or name


def merge_spellings(labels: pa.Array, counts: np.ndarray) -> pa.Array:
    """Replace each label by the commonest of its spellings."""
    rough = pc.utf8_lower(map_cells(plain, labels))
    if matches(rough, _WHOLE_NUMBER).any():
        rough = pc.replace_substring_regex(rough, _WHOLE_NUMBER, r"\1")
    groups = as_numpy(rough.dictionary_encode(null_encoding="encode").indices)
    contested = (np.bincount(groups)[groups] > 1) & as_numpy(labels.is_valid())
    if not contested.any():
        return labels
    spellings = labels.filter(contested).to_pylist()
    tallies: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    keys = [label_key(spelling) for spelling in spellings]
    for key, spelling, count in zip(keys, spellings, counts[contested].tolist(), strict=True):
        tallies[key][spelling] += count
    best = {key: min(tally, key=lambda s: (-tally[s], s)) for key, tally in tallies.items()}
    return pc.replace_with_mask(labels, contested, pa.array([best[key] for key in keys]))


class KnownLabels:
    """Respells labels as a model knows them, and leaves the others as they are."""

    def __init__(self, labels: Sequence[object]) -> None:
        self._exact = {str(label) for label in labels}
        self._by_key = {label_key(str(label)): str(label) for label in reversed(labels)}
        self._numeric = not any(isinstance(label, str) for label in labels)
        self.some_unknown: dict[str, None] = {}  # the first few that were met

    def respell(self, labels: pa.Array) -> pa.Array:
        cells = labels.to_pylist()
        keys = {cell: label_key(cell) for cell in cells if cell and cell not in self._exact}
        self._respell_numbers(keys)
        known = {cell: self._by_key.get(key, cell) for cell, key in keys.items()}
        if self._numeric:
            known |= dict.fromkeys(MISSING_AMONG_NUMBERS)
        unknown = (cell for cell, key in keys.items() if key not in self._by_key and known[cell])
        self.some_unknown |= dict.fromkeys(islice(unknown, max(0, 3 - len(self.some_unknown))))
        return pa.array([known.get(cell, cell) for cell in cells], pa.string())

    def _respell_numbers(self, keys: dict[str, str]) -> None:
        """2,50 is 2.5 and 1e+00 is 1; but among words, 007 is a code and not 7."""
        strange = [
            cell
            for cell, key in keys.items()
            if key not in self._by_key and is_number(key) and (self._numeric or not key.isdigit())
        ]
        if not strange:
            return
        for numbers in parse_numbers(pa.array([keys[cell] for cell in strange])).values.values():
            for cell, number in zip(strange, numbers.tolist(), strict=True):
                if keys[cell] not in self._by_key and label_key(repr(number)) in self._by_key:
                    keys[cell] = label_key(repr(number))
