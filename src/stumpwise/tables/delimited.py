"""Delimited text. Arrow parses regular blocks of lines, and the csv module takes over from the
first block that is not: it is slower, but it knows line numbers and skips padding."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from stumpwise.data.typed_labels import plain
from stumpwise.errors import InputError
from stumpwise.tables.grid import (
    Grid,
    NotPlainNumbers,
    batches_of,
    positions,
    ragged,
    unclosed_quote,
)
from stumpwise.tables.labels import ALWAYS_MISSING, MISSING_AMONG_NUMBERS, name_key
from stumpwise.tables.layout import SAMPLE_ROWS, find_layout, is_empty, is_value, usual_width
from stumpwise.tables.limits import MAX_CELL_CHARACTERS, MAX_EMPTY_LINES, cell_too_long
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.text import Text
from stumpwise.tables.trimming import MOST_FOOTNOTES, is_footnote, trimmed_grid
from stumpwise.threads import map_on_threads, thread_count

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_CHARACTERS = 2**19
_SAMPLE_LINES = 10_000
_BLOCK_BYTES = 2**21
_CODE_FENCE = "```"


class Record(NamedTuple):
    line: int
    cells: list[str]


def open_delimited(
    text: Text, options: ReadOptions, names: Collection[str], keep_gaps: bool
) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = _first_lines(islice(text.lines(), options.skip, None))
    # Alone under its name, a column's decimal commas would pass for separators.
    alone = len(names) == 1 and bool(lines) and name_key(lines[0]) in map(name_key, names)
    separator = options.delimiter or ("\t" if alone else _find_separator(lines))
    last_line = options.skip + len(lines)
    sample = []
    for record in _records(text, separator, options.skip):
        sample.append(record)
        if record.line >= last_line:
            break
    layout = find_layout([record.cells for record in sample], options, names)
    if layout.width == 1 and not options.delimiter:
        _refuse_quoted_lines(lines)
    n_above = sample[layout.first_row].line - 1 if layout.first_row < len(sample) else None
    body = _Body(text, separator, layout.width, n_above)
    if layout.header is not None:
        header = Record(sample[layout.first_row - 1].line, layout.header)
        rows = [record.cells for record in sample[layout.first_row :]]
        quoted = all(line.startswith('"') for line in lines[header.line - options.skip - 1 :][:2])
        row_names = quoted or separator in " \t"
        fitted = _fit_header(header, rows, layout.width, row_names, separator, options)
        layout = layout._replace(header=fitted)

    form = f"{text.encoding} text"
    if layout.width > 1:
        form += f" separated by {SEPARATORS.get(separator, repr(separator))}"
    grid = trimmed_grid(form, layout, body.batches, body.place, keep_gaps)
    grid.is_quoted = lambda cell: any(f'"{cell}"'.encode() in b for b in text.blocks(_BLOCK_BYTES))
    grid.favours_comma, grid.casts_numbers = separator == ";", True
    return grid


def _first_lines(lines: Iterable[str]) -> list[str]:
    first: list[str] = []
    size = n_filled = 0
    for line in lines:
        first.append(line)
        size += len(line)
        n_filled += bool(line.strip(",;| \t\r\n"))
        if n_filled == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and n_filled >= 10):
            break
        if len(first) == _SAMPLE_LINES:
            if n_filled:
                break
            raise InputError(f"Its first {_SAMPLE_LINES:,} lines are empty. Delete them.")
    return first


def _refuse_quoted_lines(lines: list[str]) -> None:
    """A spreadsheet that took each line for one cell saves them so."""
    lines = [line.strip() for line in lines if line.strip()]
    if len(lines) < 2 or not all(line[0] == line[-1] == '"' for line in lines):
        return
    inside = [line[1:-1].replace('""', '"') for line in lines]
    separator = _find_separator(inside)
    if separator != " " and all(separator in line for line in inside):
        raise InputError(
            "Each line is wrapped in quotation marks, which makes it one cell. Remove them, or "
            f"split the column at its {SEPARATORS[separator]} in a spreadsheet and save it again."
        )


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The one that cuts the lines most evenly, and into the most numbers and dates."""
    if lines and (declared := re.fullmatch(r"sep=(.)\s*", lines[0])):
        return declared[1]
    best, best_score, best_evenness = "\t", 0.0, 0.0
    for separator in SEPARATORS:
        try:
            rows = [row for row in _reader(lines, separator) if not is_empty(row)]
        except csv.Error:
            continue
        width = usual_width(rows) if rows else 0
        if width < 2:
            continue
        evenness = sum(len(row) == width for row in rows) / len(rows)
        cells = [plain(cell) for row in rows[-30:] for cell in row[:50] if cell.strip()]
        values = sum(map(is_value, cells)) / len(cells) if cells else 0
        score = evenness + values / 2
        if separator == " ":  # spaces are also found inside cells, so they need a clear case
            if evenness < max(best_evenness, 0 if values else 0.9):
                continue
            words = (cell for row in rows for cell in row[:50] if not is_value(cell))
            if evenness == best_evenness and (best != "," or any("," in word for word in words)):
                continue
        if score > best_score:
            best, best_score, best_evenness = separator, score, evenness
    return best


def _records(text: Text, separator: str, skip: int) -> Iterator[Record]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(text.lines(), skip, None):
            taken.append(line)
            yield "\n" if len(taken) == 1 and line.startswith(_CODE_FENCE) else line

    number = skip + 1
    try:
        for cells in _reader(lines(), separator):
            if len(taken) > 1:  # a line break in a cell, or a quotation mark that eats rows
                list(_reader(taken, separator, strict=True))
            yield Record(number, cells)
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        if "field limit" in str(error):
            raise cell_too_long(f"line {number}") from None
        raise unclosed_quote(number) from None


def _fit_header(
    header: Record,
    rows: list[list[str]],
    width: int,
    may_name_rows: bool,
    separator: str,
    options: ReadOptions,
) -> list[str]:
    names = header.cells
    if len(names) == width - 1 and may_name_rows and not all(is_empty(r[-1:]) for r in rows):
        return ["", *names]  # R writes no name above its row names
    if is_empty(names[width:]) and all(is_empty(row[len(names) : width]) for row in rows):
        return (names + [""] * width)[:width]
    odd = next((n for n, row in enumerate(rows) if row and len(row) != len(names)), 0)
    raise InputError(
        f"The header at line {header.line} has {len(names)} names, but the row at line "
        f"{header.line + odd + 1} has {width} cells. Give each column a name, or pass "
        f"{options.spell('delimiter')} if the separator is not {separator!r}, or "
        f"{options.spell('skip', header.line)} if that line is a title."
    )


class _Body:
    """The rows below the header, which begin after `n_above` lines, if there are any.

    Bare separators are an empty row. A blank line is none, unless there is only one column.
    """

    def __init__(self, text: Text, separator: str, width: int, n_above: int | None) -> None:
        self._text, self._separator, self._width, self._n_above = text, separator, width, n_above

    def batches(self, numbers: Collection[int] = ()) -> Iterator[pa.Table]:
        """Text, but for the columns `numbers`: Arrow casts those as it parses, which is quicker."""
        if self._n_above is None:
            return
        types = [pa.float64() if j in numbers else pa.string() for j in range(self._width)]
        conversion = pyarrow.csv.ConvertOptions(
            column_types=dict(zip(positions(self._width), types, strict=True)),
            check_utf8=False,
            null_values=[*ALWAYS_MISSING, *MISSING_AMONG_NUMBERS] if numbers else [""],
            strings_can_be_null=not numbers,
        )
        parse = partial(self._parse_regular, conversion=conversion)
        n_rows, n_threads, blocks = 0, thread_count(None), self._blocks(self._n_above)
        while group := list(islice(blocks, 8 if n_rows else 3)):
            for batch in map_on_threads(parse, group, n_threads):
                if batch is None:
                    if numbers:
                        raise NotPlainNumbers
                    rest = islice(self._rows(), n_rows, None)
                    yield from batches_of((record.cells for record in rest), self._width)
                    return
                n_rows += len(batch)
                yield batch

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None)).line}"

    def _rows(self) -> Iterator[Record]:
        width, n_empty = self._width, 0
        footnotes: list[Record] = []  # or ragged rows, if data follows
        for line, cells in _records(self._text, self._separator, self._n_above or 0):
            if is_empty(cells):
                if (n_empty := n_empty + 1) > MAX_EMPTY_LINES:
                    raise InputError(
                        f"By line {line} it has more than the limit of {MAX_EMPTY_LINES:,} empty "
                        "lines on end. Delete them."
                    )
                if (len(cells) > 1 or width == 1) and not footnotes:
                    yield Record(line, [""] * width)
                continue
            fits = len(cells) >= width and is_empty(cells[width:])
            if not fits and cells[0].startswith("#"):
                continue
            if not fits and (footnotes or is_footnote(cells[0], n_empty > 0)):
                footnotes.append(Record(line, cells))
                if len(footnotes) <= MOST_FOOTNOTES and not is_value(plain(cells[0])):
                    continue
            if footnotes or not fits:
                line, cells = footnotes[0] if footnotes else (line, cells)
                raise ragged(f"line {line}", len(cells), width)
            n_empty = 0
            yield Record(line, cells[:width])
        for line, cells in footnotes:  # marked, so that they are known for what they are
            yield Record(line, [f"* {cells[0]}", *[""] * (width - 1)])

    def _blocks(self, skip: int) -> Iterator[bytes]:
        # Each column of a block has a fixed cost, so a wide table's blocks are larger.
        for block in self._text.blocks(max(_BLOCK_BYTES, 5000 * min(self._width, 6000))):
            if skip:
                lines = block.splitlines(keepends=True)
                block, skip = b"".join(lines[skip:]), max(0, skip - len(lines))
            if block:
                yield block

    def _parse_regular(
        self, block: bytes, conversion: pyarrow.csv.ConvertOptions
    ) -> pa.Table | None:
        """None unless Arrow is sure to give the rows that `_rows` would."""
        quoted = b'"' in block
        if not self._separator.isascii() or self._width == 1:
            return None
        if self._separator == " ":
            if quoted:
                return None
            block = b"\n".join(b" ".join(line.split()) for line in block.splitlines()) + b"\n"
        elif quoted and _has_padded_quote(block, self._separator):
            return None
        try:
            batch = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(block) + 1,
                    column_names=positions(self._width),
                ),
                pyarrow.csv.ParseOptions(delimiter=self._separator),
                conversion,
            )
        except pa.ArrowInvalid:
            return None
        text = (column for column in batch.columns if column.type == pa.string())
        for cells in (chunk for column in text for chunk in column.chunks):
            data = cells.buffers()[2]
            large = data.size > MAX_CELL_CHARACTERS
            if large and pc.max(pc.utf8_length(cells)).as_py() > MAX_CELL_CHARACTERS:
                return None
            if quoted and (b"\n" in (raw := data.to_pybytes()) or b"\r" in raw):
                return None
        return batch


def _has_padded_quote(block: bytes, separator: str) -> bool:
    """Arrow takes a quotation mark for text if a space comes before it."""
    codes = np.frombuffer(block, dtype=np.uint8)
    if not ((codes[1:] == ord('"')) & (codes[:-1] == ord(" "))).any():
        return False
    return re.search(b'(?:^|[\r\n]|%b) +"' % re.escape(separator.encode()), block) is not None
