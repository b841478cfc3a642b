"""Counts, lists, tables and users' own text, as messages, pages and figures show them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

# Controls, line separators, overrides of the writing direction, and what XML cannot hold.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Control characters spelled out, so that a terminal, page or figure shows them."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(repr(item)[:80] for item in items[:limit]) + more


def aligned(rows: Iterable[Sequence[object]], n_left: int = 1) -> Iterator[str]:
    """The first `n_left` columns are aligned left, and the others right."""
    cells = [[visible(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        padded = [
            cell + gap if j < n_left else gap + cell
            for j, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        yield ("  " + "  ".join(padded)).rstrip()


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)
