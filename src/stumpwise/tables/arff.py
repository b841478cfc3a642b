"""Weka's ARFF: declared columns above rows with commas. SciPy's reader has neither text columns
nor sparse rows, so lines are split here, by shlex where they hold quotation marks."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice

from stumpwise.errors import InputError
from stumpwise.tables.grid import Grid, batches_of, ragged, unclosed_quote
from stumpwise.tables.labels import tidy
from stumpwise.tables.limits import MAX_CELL_CHARACTERS, cell_too_long, check_columns
from stumpwise.tables.text import Text

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s{]+)\s*(\S.*)""")


def is_arff(lines: Iterable[str]) -> bool:
    first = next(_statements(islice(lines, 2000)), (0, ""))[1]
    return first.lower().startswith(("@relation", "@attribute"))


def open_arff(text: Text) -> Grid:
    names: list[str] = []
    zeros, text_columns = [], set()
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
        nominal = declared[2].startswith("{")
        if nominal or declared[2].lower().startswith("string"):
            text_columns.add(len(names))
        names.append(tidy(" ".join(_split(declared[1], data_line))))
        # What a sparse row means by leaving the column out.
        zeros.append([*_split(declared[2].strip("{}"), data_line), ""][0] if nominal else "0")
        check_columns(len(names))

    def statements() -> Iterator[tuple[int, str]]:
        return (statement for statement in _statements(text.lines()) if statement[0] > data_line)

    return Grid(
        "ARFF",
        names,
        len(names),
        lambda: batches_of((_row(*statement, zeros) for statement in statements()), len(names)),
        lambda row: f"line {next(islice(statements(), row, None))[0]}",
        text_columns=frozenset(text_columns),
    )


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("%"):
            yield number, line


def _row(number: int, line: str, zeros: list[str]) -> list[str]:
    if len(line) > MAX_CELL_CHARACTERS and max(map(len, line.split(","))) > MAX_CELL_CHARACTERS:
        raise cell_too_long(f"line {number}")
    if not line.startswith("{"):
        cells = _split(line, number)
        if len(cells) != len(zeros):
            raise ragged(f"line {number}", len(cells), len(zeros))
        return cells
    cells = zeros.copy()
    for entry in filter(None, _split(line.strip("{}"), number)):
        index, _, cell = entry.replace("\t", " ").partition(" ")
        if not index.isdecimal() or int(index) >= len(cells):
            raise InputError(
                f"At line {number}, {entry!r} does not begin with a column's index. "
                f"Use 0 to {len(cells) - 1}."
            )
        cells[int(index)] = cell.strip()
    return cells


def _split(line: str, number: int) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.partition("%")[0].split("," if "," in line else "\t")]
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace, lexer.whitespace_split = ",", True
    lexer.commenters, lexer.escapedquotes = "%", "'\""
    try:
        return [cell.strip() for cell in lexer]
    except ValueError:
        raise unclosed_quote(number) from None
