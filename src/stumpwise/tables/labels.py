"""One spelling for each label and column name, however it was typed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.data.typed_labels import WHOLE_NUMBER, label_key, plain
from stumpwise.tables.arrow import as_numpy, matches
from stumpwise.tables.numbers import parse_numbers

ALWAYS_MISSING = ("", "?")
# What R, pandas, databases and spreadsheets write for no value.
MISSING_AMONG_WORDS = (
    *("NA", "N/A", "n/a", "<NA>", "\\N", "NaN", "nan", "NULL", "null"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
MISSING_AMONG_NUMBERS = (
    *MISSING_AMONG_WORDS,
    *("na", "N/a", "n.a.", "N.A.", "NAN", "NaT", "Null", "None", "none"),
)

_CODE = r"[A-Z]{2,5}"
_NO_CODES = ("YES", "TRUE", "FALSE")


def map_cells(spell: Callable[[str], str], cells: pa.Array) -> pa.Array:
    """Apply `tidy` or `plain`, in Python only where trimming would not do the same."""
    trimmed = pc.utf8_trim(cells, " \t\r\n\0")
    foreign = pc.fill_null(pc.invert(pc.string_is_ascii(trimmed)), False)
    respelled = [spell(cell) for cell in trimmed.filter(foreign).to_pylist()]
    if not respelled:
        return trimmed
    return pc.replace_with_mask(trimmed, foreign, pa.array(respelled, pa.string()))


def name_key(name: str) -> str:
    """What the spellings of one column name share: Fixed Acidity and fixed_acidity."""
    words = re.sub(r"[\s_.-]", "", plain(name)).casefold()
    return words or name


def merge_spellings(labels: pa.Array, counts: np.ndarray) -> pa.Array:
    """Replace each label by the commonest of its spellings."""
    rough = pc.utf8_lower(map_cells(plain, labels))
    if matches(rough, WHOLE_NUMBER).any():
        rough = pc.replace_substring_regex(rough, WHOLE_NUMBER, r"\1")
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


def missing_words(labels: pa.Array, is_quoted: Callable[[str], bool]) -> list[str]:
    """Those among a column's distinct labels that stand for no value.

    Among codes, NA is Namibia or North America; but R puts the codes in quotes, and not its NA.
    """
    listed = pc.is_in(labels, pa.array(MISSING_AMONG_WORDS))
    words, others = labels.filter(listed).unique().to_pylist(), labels.filter(pc.invert(listed))
    if "NA" in words and len(others := others.drop_null()):
        codes = others.filter(matches(others, _CODE))
        answers = pc.any(pc.is_in(codes, pa.array(_NO_CODES))).as_py()
        among_codes = len(codes) > len(others) / 2 and not answers
        if among_codes and (not is_quoted(codes[0].as_py()) or is_quoted("NA")):
            words.remove("NA")
    return words


def as_categorical(table: Any, names: Collection[str] = ()) -> Any:
    """With a categorical dtype for the columns `names`, and for labels of which some begin as
    numbers do: the estimators would take plain text such as 1, 2, 3+ for numbers."""
    if not isinstance(table, pa.Table):
        return table

    def converted(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type != pa.string():
            return column
        encoded = column.dictionary_encode()
        labels = encoded.chunks[-1].dictionary if encoded.num_chunks else column
        numeric = pc.any(pc.match_substring_regex(labels, r"^\W*\d")).as_py()
        return encoded if numeric or name in names else column

    if pa.string() not in table.schema.types:
        return table
    return pa.table(list(map(converted, table.column_names, table.columns)), table.column_names)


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
        for word in MISSING_AMONG_NUMBERS if self._numeric else MISSING_AMONG_WORDS:
            if word in keys and keys[word] not in self._by_key:
                known[word] = ""
        unknown = (cell for cell, key in keys.items() if key not in self._by_key and known[cell])
        self.some_unknown |= dict.fromkeys(islice(unknown, max(0, 3 - len(self.some_unknown))))
        return pa.array([known.get(cell, cell) or None for cell in cells], pa.string())

    def are_known(self, respelled: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.is_in(respelled, pa.array(self._exact, pa.string()))

    def count_unknown(self, respelled: pa.ChunkedArray) -> int:
        known = self.are_known(respelled)
        return len(respelled) - respelled.null_count - pc.sum(known, min_count=0).as_py()

    def _respell_numbers(self, keys: dict[str, str]) -> None:
        """2,50 is 2.5 and 1e+00 is 1; but among words, 007 is a code and not 7."""
        strange = [
            cell
            for cell, key in keys.items()
            if key not in self._by_key and (self._numeric or not key.isdigit())
        ]
        if not strange:
            return
        read = parse_numbers(pa.array([keys[cell] for cell in strange]))
        # 36 months is 36 only where all the labels are numbers.
        valid = read.valid & (self._numeric | matches(read.units, ""))
        for numbers in read.values.values():
            for cell, number in zip(compress(strange, valid), numbers[valid].tolist(), strict=True):
                if keys[cell] not in self._by_key and label_key(repr(number)) in self._by_key:
                    keys[cell] = label_key(repr(number))
