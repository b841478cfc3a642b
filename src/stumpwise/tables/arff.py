"""Weka's ARFF: declared columns above rows with commas. SciPy's reader has neither text columns
nor sparse rows, and liac-arff neither dates nor weights, so lines are split here."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from stumpwise.data.typed_labels import tidy
from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batches_of, ragged, unclosed_quote
from stumpwise.tables.limits import check_cells, check_columns
from stumpwise.tables.text import Text

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]+)*+""")
_WEIGHTED = re.compile(r"(.*[,\s}])\{\s*([^\s{}'\",]+)\s*\}")
_BY_COMMAS = re.compile(rf"""(?:{_QUOTED}|[^,'"]+)++""")
_BY_SPACES = re.compile(rf"""(?:{_QUOTED}|[^,\s'"]+)++""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The fields of Java's SimpleDateFormat, as strptime calls them.
_DATE_FIELDS = {"yy": "%y", "y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m", "d": "%d", "D": "%j"}
_DATE_FIELDS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
_DATE_FIELDS |= {"EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z"}


def is_arff(lines: Iterable[str]) -> bool:
    first = next((line for line in map(str.strip, islice(lines, 2000)) if line[:1] not in "%"), "")
    return first.lower().startswith(("@relation", "@attribute"))


def open_arff(text: Text) -> Grid:
    names: list[str] = []
    zeros: list[str] = []  # what a sparse row means by leaving a column out
    text_columns, date_formats = set(), {}
    for data_line, line in _statements(text.lines()):
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@relation"):
            continue
        declared = _ATTRIBUTE.fullmatch(line)
        if not declared or declared[2].lower().startswith("relational"):
            raise InputError(
                f"Line {data_line} declares no numeric, nominal, string or date attribute. "
                "Write it as: @attribute NAME TYPE"
            )
        kind, zero = declared[2], "0"
        if kind.startswith("{"):
            zero = [*_split(kind.strip("{}")), ""][0]
        if kind.lower().startswith(("{", "string")):
            text_columns.add(len(names))
        if kind.lower().startswith("date"):
            zero = "1970-01-01"
            if pattern := _unquoted(kind[4:]):
                date_formats[len(names)] = pattern
        names.append(tidy(_unquoted(declared[1])))
        zeros.append(zero)
        check_columns(len(names))

    def statements() -> Iterator[tuple[int, str]]:
        return (statement for statement in _statements(text.lines()) if statement[0] > data_line)

    def rows() -> Iterator[list[str]]:
        for number, line in statements():
            line, weight = _without_weight(line)
            cells = _row(number, line, zeros, date_formats)
            yield check_cells(cells + [weight or "1"] * weighted, f"line {number}")

    weighted = any(_without_weight(line)[1] for _, line in statements())
    if weighted:
        names.append("row weight" if "weight" in names else "weight")
    return Grid(
        "ARFF",
        names,
        len(names),
        lambda: batches_of(rows(), len(names)),
        lambda row: f"line {next(islice(statements(), row, None))[0]}",
        text_columns=frozenset(text_columns),
        nominal=True,
        weight_column=len(zeros) if weighted else None,
        decimal=".",
    )


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Without comments."""
    for number, line in enumerate(lines, 1):
        statement = (
            _BEFORE_COMMENT.findall(line)[0] if _has_quotes(line) else line.partition("%")[0]
        )
        if line[len(statement) :][:1] not in "%" and not line.lower().startswith("@relation"):
            raise unclosed_quote(number)
        if statement := statement.strip():
            yield number, statement


def _without_weight(line: str) -> tuple[str, str | None]:
    found = _WEIGHTED.fullmatch(line) if line.endswith("}") else None
    return (found[1].rstrip(", \t"), found[2]) if found else (line, None)


def _row(number: int, line: str, zeros: list[str], date_formats: dict[int, str]) -> list[str]:
    given: dict[int, str] = {}
    if line.startswith("{"):
        cells = zeros.copy()
        for entry in filter(str.strip, _BY_COMMAS.findall(line.strip("{}"))):
            index, cell = [*entry.split(None, 1), ""][:2]
            if not index.isdecimal() or int(index) >= len(cells):
                raise InputError(
                    f"At line {number}, {entry.strip()!r} does not begin with a column's index. "
                    f"Use 0 to {len(cells) - 1}."
                )
            cells[int(index)] = given[int(index)] = _unquoted(cell)
    else:
        cells = _split(line, len(zeros))
        if len(cells) != len(zeros):
            raise ragged(f"line {number}", len(cells), len(zeros))
        given = {position: cells[position] for position in date_formats}
    for position, pattern in date_formats.items():
        if given.get(position, "?") not in ("", "?"):
            cells[position] = _as_iso(cells[position], pattern, number)
    return cells


def _split(line: str, width: int | None = None) -> list[str]:
    """Spaces and tabs separate as commas do, but are let pass inside a value where commas fit."""
    cells = _BY_COMMAS.findall(line) if _has_quotes(line) else line.split(",")
    if len(cells) < (width or 2):
        spaced = _BY_SPACES.findall(line)
        cells = spaced if len(spaced) == width or len(cells) == 1 else cells
    return list(map(_unquoted if _has_quotes(line) else str.strip, cells))


def _has_quotes(line: str) -> bool:
    return "'" in line or '"' in line


def _unquoted(cell: str) -> str:
    def contents(quoted: re.Match[str]) -> str:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), quoted[0][1:-1])

    return re.sub(_QUOTED, contents, cell.strip())


def _as_iso(cell: str, pattern: str, number: int) -> str:
    def translated(field: re.Match[str]) -> str:
        if field[2] is None:
            return field[1] or "'"
        return _DATE_FIELDS.get(field[0]) or _DATE_FIELDS[field[2]]

    try:
        moment = datetime.strptime(cell, re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, pattern))
    except (ValueError, KeyError, re.error):
        raise InputError(
            f"At line {number}, {cell[:60]!r} cannot be read by its attribute's date format, "
            f"{pattern!r}. Correct one of them."
        ) from None
    return moment.isoformat()
