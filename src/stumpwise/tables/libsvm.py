"""LIBSVM's sparse format: on each line a label, then index:value pairs."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.data.column import blanked
from stumpwise.data.spellings import missing_values
from stumpwise.errors import InputError
from stumpwise.tables.arrow import as_numpy, matches
from stumpwise.tables.grid import Grid, positions
from stumpwise.tables.limits import MAX_LIBSVM_INDEX, MAX_UNUSED_LIBSVM_INDEX
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.text import Text

LABEL, INDICES, VALUES = "label", "indices", "values"

_PAIR = r"\d+:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf|infinity))"
_SEVERAL_LABELS = r"-?\d+(?:,-?\d+)+"
_TIME = re.compile(r"([01]?\d|2[0-4]):[0-5]\d")
_START = re.compile(rf"(?:(?:[^\s:,;]+|{_SEVERAL_LABELS})\s+)?(?:qid:\d+\s+)?{_PAIR}(?:\s|$)")


def is_libsvm(lines: Iterable[str]) -> bool:
    """Rows may be a bare label, but a table's first row with more than that holds no pair."""
    statements = (line.partition("#")[0].split(None, 20)[:20] for line in islice(lines, 200))
    rows = [words for words in statements if len(words) > 1]
    return bool(rows and _START.match(" ".join(rows[0]))) and not _hold_times(rows)


def _hold_times(rows: list[list[str]]) -> bool:
    """Whether what looks like pairs is columns of times, such as 12:30."""
    pairs = [word for row in rows for word in row if ":" in word]
    if not all(map(_TIME.fullmatch, pairs)):
        return False
    if all(any(":" not in word for word in row[1:]) for row in rows):
        return True
    hours = {tuple(word.partition(":")[0] for word in row if ":" in word) for row in rows}
    padded = any(re.search(r"^0\d|:0", pair) for pair in pairs)
    return len(set(map(len, hours))) == 1 and (padded or len(hours) > 1)


def open_libsvm(text: Text, options: ReadOptions) -> Grid:
    def batches() -> Iterator[pa.Table]:
        first_line = 1
        for block in text.blocks(2**21):
            lines = block.splitlines()
            yield _parse(pa.array(lines, pa.string()), first_line, options)
            first_line += len(lines)

    def place(row: int) -> str:
        filled = (n for n, line in enumerate(text.lines(), 1) if line.partition("#")[0].strip())
        return f"line {next(islice(filled, row, None))}"

    return Grid("LIBSVM", [LABEL, INDICES, VALUES], 3, batches, place, decimal=".")


def largest_index(table: pa.Table) -> int:
    return pc.max(pc.list_flatten(table[INDICES])).as_py() or 0


def smallest_index(table: pa.Table) -> int:
    """1 if there is none."""
    smallest = pc.min(pc.list_flatten(table[INDICES])).as_py()
    return 1 if smallest is None else smallest


def training_matrix(table: pa.Table) -> Any:
    """A column for each index up to the largest."""
    largest, n_values = largest_index(table), len(pc.list_flatten(table[INDICES]))
    if largest > max(MAX_UNUSED_LIBSVM_INDEX, n_values):
        raise InputError(
            f"The data has only {n_values:,} values but the index {largest:,}, and for so few the "
            f"limit is {MAX_UNUSED_LIBSVM_INDEX:,}. Renumber the columns from 1."
        )
    return as_matrix(table, largest + 1)


def as_matrix(table: pa.Table, n_columns: int, first_index: int = 0) -> Any:
    """The two list columns as SciPy's CSR. Indices beyond `n_columns` are left out."""
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(as_numpy(pc.list_value_length(table[INDICES])))])
    indices = as_numpy(pc.list_flatten(table[INDICES])) - first_index
    values = as_numpy(pc.list_flatten(table[VALUES]))
    width = max(n_columns, largest_index(table) + 1 - first_index)
    matrix = csr_array((values, indices, starts.astype(np.int32)), shape=(len(table), width))
    return matrix if width == n_columns else matrix[:, :n_columns]


def _parse(lines: pa.Array, first_line: int, options: ReadOptions) -> pa.Table:
    index_base = options.index_base or 0
    lines = pc.ascii_trim_whitespace(pc.replace_substring_regex(lines, r"#.*|\sqid:\d+", ""))
    filled = as_numpy(pc.binary_length(lines)) > 0
    line_numbers = first_line + np.flatnonzero(filled)
    words = pc.ascii_split_whitespace(lines.filter(filled))
    tokens, rows = words.flatten(), as_numpy(pc.list_parent_indices(words))
    firsts = as_numpy(words.offsets)[:-1]
    labelled = ~matches(tokens.take(firsts), ".*:.*")
    if (several := matches(tokens.take(firsts), _SEVERAL_LABELS)).any():
        raise InputError(
            f"Line {line_numbers[several.argmax()]} has several labels, and multi-label data is "
            "not supported. Give each row one label, and fit a model for each."
        )
    is_pair = np.ones(len(tokens), dtype=np.bool_)
    is_pair[firsts[labelled]] = False
    pairs, rows = tokens.filter(is_pair), rows[is_pair]

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            pair = pairs[first].as_py()[:60]
            raise InputError(f"At line {line_numbers[rows[first]]}, {pair!r} {cause}.")

    refuse(~matches(pairs, _PAIR), "is not index:value, as in 3:0.5. Correct it")
    numbers = as_numpy(pc.split_pattern(pairs, ":").flatten().cast(pa.float64()))
    indices, values = numbers[::2], numbers[1::2]
    values = blanked(values, missing_values(tuple(options.missing), "number"))
    refuse(
        indices > MAX_LIBSVM_INDEX,
        f"has an index above the limit of {MAX_LIBSVM_INDEX:,}. Renumber the columns from 1",
    )
    refuse(indices < index_base, "has the index 0, so the index base is 0 and not 1")
    keys = rows * (MAX_LIBSVM_INDEX + 1.0) + indices
    if (np.diff(keys) <= 0).any():
        order = np.argsort(keys, kind="stable")
        pairs, indices, values = pairs.take(order), indices[order], values[order]
        refuse(np.diff(keys[order]) == 0, "has an index that comes twice. Keep one of them")

    starts = pa.array(np.searchsorted(rows, np.arange(len(words) + 1)), pa.int32())
    columns = [
        pc.if_else(labelled, tokens.take(firsts), None),
        pa.ListArray.from_arrays(starts, pa.array(indices.astype(np.int32))),
        pa.ListArray.from_arrays(starts, pa.array(values)),
    ]
    return pa.table(columns, names=positions(3))
