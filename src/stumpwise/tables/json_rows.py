"""JSON with an object for each row: one on each line, or all in one list."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from stumpwise.data.typed_labels import tidy
from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batches_of, stored_as_text
from stumpwise.tables.limits import check_cells, check_columns
from stumpwise.tables.text import Text

_REMEDY = "Save one object for each row (in pandas, orient='records'), or save it as CSV."


def is_json(lines: Iterable[str]) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"', "".join(filter(_is_data, islice(lines, 20)))) is not None


def open_json(text: Text) -> Grid:
    listed = None
    if next(filter(_is_data, text.lines())).lstrip().startswith("["):
        listed = _parse("".join(line if _is_data(line) else "\n" for line in text.lines()), 1)

    def objects() -> Iterator[tuple[str, Any]]:
        if listed is not None:
            return ((f"object {number}", row) for number, row in enumerate(listed, 1))
        lines = enumerate(text.lines(), 1)
        return (
            (f"line {number}", _parse(line, number)) for number, line in lines if _is_data(line)
        )

    names: dict[str, Any] = {}
    for place, row in objects():
        if not isinstance(row, dict):
            raise InputError(f"It is JSON, but {place} is not an object. {_REMEDY}")
        names |= row
        check_columns(len(names))
    if all(isinstance(value, dict | list) for value in names.values()):
        raise InputError(f"It is JSON, but its objects are not rows. {_REMEDY}")

    def rows() -> Iterator[list[str]]:
        return (check_cells([_as_text(row.get(n)) for n in names], at) for at, row in objects())

    return Grid(
        "JSON",
        [tidy(_as_text(name)) for name in names],
        len(names),
        lambda: batches_of(rows(), len(names)),
        lambda row: next(islice(objects(), row, None))[0],
    )


def _is_data(line: str) -> bool:
    """Not blank, a comment, or the fence around code that was pasted."""
    return bool(line.strip()) and not line.startswith(("//", "```"))


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + text.rstrip().count("\n", 0, getattr(error, "pos", 0))
        raise InputError(
            f"It is JSON, but at line {line} it is cut off or is not a whole row. {_REMEDY}"
        ) from None


def _as_text(value: Any) -> str:
    if isinstance(value, bool | dict | list):
        return json.dumps(value)
    text = "" if value is None else stored_as_text(value)
    return text if text.isascii() else text.encode(errors="replace").decode()  # half a surrogate
