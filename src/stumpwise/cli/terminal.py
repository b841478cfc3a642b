"""Results on standard output and notes on standard error, with users' text kept as text."""

import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from stumpwise.data.visible import visible


def say(text: str = "") -> None:
    print(visible(text))


def note(*lines: str) -> None:
    for line in lines:
        print(visible(line), file=sys.stderr, flush=True)


def note_compiling() -> None:
    from stumpwise.training.local.first_run import is_first_run

    if is_first_run():
        note("Compiling for this machine, which takes a while. Later runs start at once.")


def say_table(rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    """The first `n_left` columns are aligned left, and the others right."""
    cells = [[visible(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        padded = [
            cell + gap if j < n_left else gap + cell
            for j, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        print(("  " + "  ".join(padded)).rstrip())


def say_json(record: dict[str, Any]) -> None:
    print(json.dumps(_plain(record), default=str))


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, no NaN and no infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)
