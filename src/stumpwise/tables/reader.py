"""The one reader behind every command: a file's columns, named and typed, whole or in batches."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.errors import InputError
from stumpwise.tables.arff import is_arff, open_arff
from stumpwise.tables.cells import Cells, Findings, Kind
from stumpwise.tables.delimited import open_delimited
from stumpwise.tables.grid import Grid, NotPlainNumbers, is_blank
from stumpwise.tables.kinds import Judge
from stumpwise.tables.labels import KnownLabels
from stumpwise.tables.libsvm import is_libsvm, open_libsvm
from stumpwise.tables.names import find_column, numbered_name
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.source import STANDARD_INPUT, open_source, read_at
from stumpwise.tables.text import Text
from stumpwise.threads import map_on_threads, thread_count

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Wanted(NamedTuple):
    """A column to read. Without a `kind`, its cells decide."""

    position: int
    name: str
    kind: Kind | None = None
    labels: KnownLabels | None = None
    verbatim: bool = False  # the cells as they are, to be carried through


def read_table(path: str | os.PathLike[str], **options: Any) -> pa.Table:
    """Read delimited text, an Excel workbook, Parquet, ARFF or LIBSVM, compressed or not.

    The format, encoding, separator, header and each column's kind are found from the contents.
    Columns without a header are named column1, column2, ... A LIBSVM file gives `label` and the
    list columns `indices` and `values`. The path "-" is standard input.

    Parameters
    ----------
    sheet : a workbook's sheet, by name or by number from 1.
    encoding, delimiter, header : in place of what would be detected.
    skip : lines to pass over at the top.
    decimal : "." or ",", for numbers such as 1,234 that the file does not settle.
    dates : "day-first" or "month-first", likewise for 01/02/2024.
    missing : more words that stand for no value.
    text : columns to read as text, whatever they look like.

    Raises
    ------
    InputError : the file is ambiguous or damaged. The message names the place and the remedy.
    """
    with open_file(path, ReadOptions(**options)) as file:
        return file.read()


@contextmanager
def open_file(
    path: str | os.PathLike[str], options: ReadOptions, names: Collection[str] = ()
) -> Iterator["TableFile"]:
    """`names` are the columns that the caller expects, which helps to find the header."""
    path = os.fspath(path)
    title = "standard input" if path == STANDARD_INPUT else repr(path)
    with ExitStack() as stack:
        with _naming(title):
            grid = _open_grid(stack.enter_context(open_source(path)), options, names)
        yield TableFile(title, grid, options)


def _open_grid(file: IO[bytes], options: ReadOptions, names: Collection[str]) -> Grid:
    signature = read_at(file, 0, 4)
    if signature in _WORKBOOK_SIGNATURES:
        from stumpwise.tables.workbook import open_workbook

        return open_workbook(file, options, names)
    if signature == b"PAR1" and not read_at(file, 4, 1).decode("latin-1").isprintable():
        from stumpwise.tables.parquet import open_parquet

        return open_parquet(file)
    text = Text(file, options.encoding)
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(islice(text.lines(), 3))):
        raise InputError("It is JSON, not a table. Save the data as CSV or Parquet.")
    if is_arff(text.lines()):
        return open_arff(text)
    if options.delimiter is None and is_libsvm(text.lines()):
        return open_libsvm(text)
    return open_delimited(text, options, names)


@contextmanager
def _naming(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {title}. {error}") from None


class TableFile:
    """An open file. `read` and `stream` decide everything over all rows before they give any."""

    def __init__(self, title: str, grid: Grid, options: ReadOptions) -> None:
        self.title, self.grid, self.options = title, grid, options
        self.n_rows = 0  # known once reading has begun
        self._conventions: dict[str, None] = {}

    @property
    def is_sparse(self) -> bool:
        return self.grid.form == "LIBSVM"

    @property
    def form(self) -> str:
        """How the file was understood, in words."""
        headerless = ["no header"] if self.grid.header is None else []
        return ", ".join([self.grid.form, *headerless, *self._conventions])

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each name's position in the grid. Columns with neither name nor cells are left out."""
        header = self.grid.header or [""] * self.grid.width
        empty = {position for position, name in enumerate(header) if not name}
        with _naming(self.title):
            for batch in self.grid.batches() if empty else ():
                empty = {j for j in empty if pc.all(is_blank(batch.column(j)), min_count=0).as_py()}
                if not empty:
                    break
            kept = [position for position in range(self.grid.width) if position not in empty]
            names = [header[position] or numbered_name(n) for n, position in enumerate(kept, 1)]
            for name, count in Counter(names).most_common(1):
                if count > 1:
                    first, second = [n for n, other in enumerate(names, 1) if other == name][:2]
                    raise InputError(
                        f"The column name {name!r} is repeated, in columns {first} and {second}. "
                        "Rename one of them, or pass --no-header if that row is data."
                    )
        return dict(zip(names, kept, strict=True))

    def find(self, name: str, option: str) -> str:
        """The column that the user means by `name`, which they gave to `option`."""
        return find_column(name, list(self.columns), option, self.title)

    def read(self, wanted: Sequence[Wanted] | None = None) -> pa.Table:
        """Whole numbers come as integers, and dates without a time as dates."""
        if wanted is None:
            wanted = [Wanted(position, name) for name, position in self.columns.items()]
        wanted = self._with_text_option(wanted)
        with _naming(self.title):
            raw, cast = self._load(wanted)
            cells = self._cells(raw)
            converters = self._decide(wanted, raw.schema, cast | self._survey(wanted, cells))

            def convert(index: int) -> pa.ChunkedArray:
                position = wanted[index].position
                values = converters[index](raw.column(position), cells.get(position))
                declared = position not in cells and position not in cast
                return values if declared else _narrowed(values, raw.column(position))

            columns = map_on_threads(convert, range(len(wanted)), self._n_threads)
        return pa.table(columns, names=[column.name for column in wanted])

    def stream(self, wanted: Sequence[Wanted]) -> Iterator[pa.Table]:
        """Reads the file twice, so that memory does not grow with it."""
        findings: dict[int, Findings] = {}
        n_rows = 0
        with _naming(self.title):
            for batch in self.grid.batches():
                for position, found in self._survey(wanted, self._cells(batch)).items():
                    findings.setdefault(position, Findings()).add(found, n_rows)
                n_rows += len(batch)
                schema = batch.schema
            self._count_rows(n_rows)
            converters = self._decide(wanted, schema, findings)

        def batches() -> Iterator[pa.Table]:
            for batch in filter(len, self.grid.batches()):
                cells = self._cells(batch)
                columns = [
                    convert(batch.column(column.position), cells.get(column.position))
                    for column, convert in zip(wanted, converters, strict=True)
                ]
                yield pa.table(columns, names=[column.name for column in wanted])

        return batches()

    @property
    def _n_threads(self) -> int:
        return thread_count(None) if self.n_rows > 20_000 else 1

    def _load(self, wanted: Sequence[Wanted]) -> tuple[pa.Table, dict[int, Findings]]:
        """All the cells, and what is known of the columns that came as numbers already.

        A long file's columns that begin as plain numbers are first tried as such throughout.
        """
        rest = self.grid.batches()
        batches, cast = list(islice(rest, 2)), {}
        if len(batches) == 2 and self.grid.casts_numbers:
            cells = self._cells(batches[0])
            found = self._survey(wanted, cells)
            marks = {mark for column in found.values() for mark in column.proofs}
            doubt = "," in marks or self.options.decimal == "," or self.grid.favours_comma
            other_uses = {c.position for c in wanted if c.verbatim or c.kind == "date"}
            plain = {j for j in found if cells[j].is_plain()} - other_uses
            plain = {j for j in plain if not doubt or "." in found[j].proofs}
            if plain:
                with suppress(NotPlainNumbers):
                    batches, rest = list(self.grid.batches(plain)), iter(())
                    cast = {position: found[position] for position in plain}
        batches.extend(rest)
        self._count_rows(sum(map(len, batches)))
        return pa.concat_tables(batches), cast

    def _count_rows(self, n_rows: int) -> None:
        self.n_rows = n_rows
        if not n_rows:
            raise InputError("It has no rows of data. Check that the export included them.")

    def _with_text_option(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        text = {self.columns[self.find(name, "--text")] for name in self.options.text}
        return [
            column._replace(kind=column.kind or "category") if column.position in text else column
            for column in wanted
        ]

    def _cells(self, batch: pa.Table) -> dict[int, Cells]:
        return {
            position: Cells(column, self.options.missing)
            for position, column in enumerate(batch.columns)
            if column.type == pa.string()
        }

    def _survey(self, wanted: Sequence[Wanted], cells: dict[int, Cells]) -> dict[int, Findings]:
        labels = {column.position for column in wanted if column.kind == "category"}
        positions = [position for position in cells if position not in labels]
        findings = map_on_threads(lambda j: cells[j].findings(), positions, self._n_threads)
        return dict(zip(positions, findings, strict=True))

    def _decide(
        self, wanted: Sequence[Wanted], schema: pa.Schema, findings: dict[int, Findings]
    ) -> list["_Converter"]:
        grid = self.grid
        judge = Judge(list(findings.values()), self.options, grid.place, grid.favours_comma)
        return [
            self._converter(column, schema.field(column.position).type, judge, findings)
            for column in wanted
        ]

    def _converter(
        self, column: Wanted, dtype: pa.DataType, judge: Judge, findings: dict[int, Findings]
    ) -> "_Converter":
        if column.verbatim:
            return lambda raw, _: raw
        if dtype != pa.string():
            if column.labels is None or pa.types.is_nested(dtype):
                return lambda raw, _: raw
            return lambda raw, _: Cells(raw.cast(pa.string())).labels(column.labels)
        found = findings.get(column.position, Findings())
        kind = column.kind
        if kind is None and column.position in self.grid.text_columns:
            only_dates = list(found.others) == ["date"] and not found.numbers
            kind = "date" if only_dates else "category"
        if kind != "category":
            kind = judge.kind(column.name, found, kind)
        if kind == "category":
            return lambda _, cells: cells.labels(column.labels)
        convention = judge.convention(column.name, found, kind)
        if convention != "." and (convention in found.proofs or kind in found.doubts):
            in_words = "decimal commas" if kind == "number" else f"{convention} dates"
            self._conventions[in_words] = None
        return lambda _, cells: cells.values(kind, convention)


_Converter = Callable[[pa.ChunkedArray, Any], pa.ChunkedArray]


def _narrowed(values: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(values.type):
        days = values.cast(pa.date32())
        return days if days.cast(values.type).equals(values) else values
    if values.type == pa.float64() and values.null_count < len(values):
        with suppress(pa.ArrowInvalid):
            values[:50].cast(pa.int64())
            extremes = pc.min_max(values).as_py().values()
            # A float64 would round long identifiers.
            return (values if max(map(abs, extremes)) < 2**53 else text).cast(pa.int64())
    return values
