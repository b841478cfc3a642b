"""A table as lines of text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from stumpwise.data.visible import visible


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
