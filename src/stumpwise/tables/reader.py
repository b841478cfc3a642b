"""The one reader behind every command: a file's columns, named and typed, whole or in batches."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from stumpwise.errors import InputError
from stumpwise.model.file_profile import FileProfile
from stumpwise.tables import libsvm
from stumpwise.tables.arff import is_arff, open_arff
from stumpwise.tables.arrow import is_blank
from stumpwise.tables.cells import Cells, ColumnFindings
from stumpwise.tables.conversion import Conversions, KeptTypes, Wanted, narrowed
from stumpwise.tables.delimited import open_delimited
from stumpwise.tables.grid import Grid, NotPlainNumbers
from stumpwise.tables.json_rows import is_json, open_json
from stumpwise.tables.labels import as_categorical
from stumpwise.tables.names import find_column, numbered_name, split_lists
from stumpwise.tables.options import KeywordOptions, ReadOptions
from stumpwise.tables.source import STANDARD_INPUT, open_source, read_at
from stumpwise.tables.spans import span_of
from stumpwise.tables.text import Text
from stumpwise.tables.unread_formats import refuse_markup, refuse_unread_format
from stumpwise.threads import cached_property, map_on_threads, thread_count

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str | os.PathLike[str], **options: Any) -> pa.Table:
    """Read delimited text, a workbook, Parquet, Feather, JSON, ARFF or LIBSVM, compressed or not.

    The format, encoding, separator, header and each column's kind are found from the contents.
    Columns without a header are named column1, column2, ... A LIBSVM file gives `label` and the
    list columns `indices` and `values`. The path "-" is standard input.

    Parameters
    ----------
    sheet : a workbook's sheet, by name or by number from 1.
    encoding, delimiter, header : in place of what would be detected.
    skip : lines to pass over at the top.
    decimal : "." or ",", for numbers such as 1,234 that the file does not settle.
    dates : "day-first", "month-first" or "year-first", likewise for 01/02/2024.
    missing : more words that stand for no value.
    text : columns to read as text, whatever they look like. These have a categorical (dictionary)
        type, as have ARFF's nominal columns and any labels that look like numbers.

    Raises
    ------
    InputError : the file is ambiguous or damaged. The message names the place and the remedy.
    """
    with open_file(path, KeywordOptions(**options)) as file:
        table = file.read()
        nominal = file.named(file.grid.text_columns if file.grid.nominal else ())
        return as_categorical(table, {*nominal, *file.text_columns})


@contextmanager
def open_file(
    path: str | os.PathLike[str],
    options: ReadOptions,
    names: Collection[str] = (),
    keep_gaps: bool = False,
) -> Iterator["TableFile"]:
    """`names` are the columns that the caller expects, which helps to find the header. With
    `keep_gaps`, an empty row between rows of data is a row of missing values."""
    path = os.fspath(path)
    title = "standard input" if path == STANDARD_INPUT else repr(path)
    with ExitStack() as stack:
        with _naming(title):
            grid = _open_grid(stack.enter_context(open_source(path)), options, names, keep_gaps)
        yield TableFile(title, grid, options)


def _open_grid(
    file: IO[bytes], options: ReadOptions, names: Collection[str], keep_gaps: bool
) -> Grid:
    start = read_at(file, 0, 512)
    if start.startswith(_WORKBOOK_SIGNATURES):
        from stumpwise.tables.workbook import open_workbook

        return open_workbook(file, options, names, keep_gaps)
    is_parquet = start.startswith(b"PAR1") and not start[4:5].decode("latin-1").isprintable()
    if is_parquet or start.startswith(b"ARROW1\0"):
        from stumpwise.tables.parquet import open_feather, open_parquet

        return open_parquet(file) if is_parquet else open_feather(file)
    refuse_unread_format(start)
    text = Text(file, options)
    refuse_markup("".join(islice(text.lines(), 10)))
    if is_json(text.lines()):
        grid = open_json(text)
    elif is_arff(text.lines()):
        grid = open_arff(text)
    elif options.delimiter is None and libsvm.is_libsvm(text.lines()):
        grid = libsvm.open_libsvm(text, options)
    else:
        grid = open_delimited(text, options, names, keep_gaps)
    grid.notes += text.notes
    return grid


@contextmanager
def _naming(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {title}. {error}") from None


@dataclass(frozen=True)
class _Repeatable:
    batches: Callable[[], Iterator[pa.Table]]

    def __iter__(self) -> Iterator[pa.Table]:
        return self.batches()


class TableFile:
    """An open file. `read` and `stream` decide everything over all rows before they give any."""

    def __init__(self, title: str, grid: Grid, options: ReadOptions) -> None:
        self.title, self.grid = title, grid
        self.options = replace(options, decimal=grid.decimal or options.decimal)
        # These are known once reading has begun.
        self.n_rows = 0
        self.conversions: Conversions | None = None

    @property
    def is_sparse(self) -> bool:
        return self.grid.form == "LIBSVM"

    @property
    def form(self) -> str:
        """How the file was understood, in words."""
        headerless = ["no header"] if self.grid.header is None else []
        conventions = self.conversions.in_words if self.conversions else ()
        return ", ".join([self.grid.form, *headerless, *conventions])

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each name's position in the grid. A repeated name is followed by its column's number."""
        counts, columns = Counter(self._headings.values()), dict[str, int]()
        for number, (position, name) in enumerate(self._headings.items(), 1):
            while name in columns or (name != self._headings[position] and name in counts):
                name += f" ({number})"
            columns[name] = position
        return columns

    @property
    def index_columns(self) -> frozenset[str]:
        """Those that the file declares to be its index."""
        return frozenset(self.named(self.grid.index_columns))

    @property
    def weight_column(self) -> str | None:
        """The one that the file declares to hold its rows' weights."""
        return next(iter(self.named({self.grid.weight_column})), None)

    @cached_property
    def text_columns(self) -> list[str]:
        """Those that the user wants read as text."""
        return self.find_all(self.options.text, self.options.spell("text").removesuffix("=..."))

    def named(self, positions: Collection[int | None]) -> list[str]:
        return [name for name, position in self.columns.items() if position in positions]

    def find(self, name: str, option: str) -> str:
        """The column that the user means by `name`, which they gave to `option`."""
        return find_column(name, list(self.columns), option, self.title)

    def find_all(self, names: Iterable[str], option: str) -> list[str]:
        """As `find`; but a name may be a list, as in age,plan, or that of several columns."""
        found = []
        for name in split_lists(names, list(self.columns)):
            column = self.find(name, option)
            repeats = self._repeats.get(self.columns[column], ())
            found += self.named(repeats) if repeats and not name.isdecimal() else [column]
        return list(dict.fromkeys(found))

    def read(self, wanted: Sequence[Wanted] | None = None) -> pa.Table:
        """Whole numbers come as integers, and dates without a time as dates."""
        if wanted is None:
            wanted = [Wanted(position, name) for name, position in self.columns.items()]
        wanted = self._checked(wanted)
        with _naming(self.title):
            raw, cast = self._load(wanted)
            cells = self._cells(wanted, raw)
            findings = cast | self._survey(wanted, cells)
            self.conversions = Conversions(self.grid, self.options, findings, cells)
            converters = self.conversions.decide(wanted, raw.schema)

            def convert(index: int) -> pa.ChunkedArray:
                position = wanted[index].position
                values = converters[index](raw.column(position), cells.get(position))
                declared = position not in cells and position not in cast
                return values if declared else narrowed(values, raw.column(position))

            columns = map_on_threads(convert, range(len(wanted)), self._n_threads)
        return pa.table(columns, names=[column.name for column in wanted])

    def stream(self, wanted: Sequence[Wanted]) -> Iterable[pa.Table]:
        """Reads the file once now, and again in each loop over the batches, so that memory does
        not grow with the file. Each column needs its kind, or to be verbatim."""
        wanted, n_rows = self._checked(wanted), 0
        findings: dict[int, ColumnFindings] = {}
        kept_types = KeptTypes(wanted, self.grid)
        with _naming(self.title):
            for batch in self.grid.batches():
                for position, found in self._survey(wanted, self._cells(wanted, batch)).items():
                    findings.setdefault(position, ColumnFindings()).add(found, n_rows)
                kept_types.narrow(batch)
                n_rows += len(batch)
                schema = batch.schema
            self._count_rows(n_rows)
            self.conversions = Conversions(self.grid, self.options, findings, kept_types=kept_types)
            converters = self.conversions.decide(wanted, schema)

        def batches() -> Iterator[pa.Table]:
            for batch in filter(len, self.grid.batches()):
                cells = self._cells(wanted, batch)
                columns = [
                    convert(batch.column(column.position), cells.get(column.position))
                    for column, convert in zip(wanted, converters, strict=True)
                ]
                yield pa.table(columns, names=[column.name for column in wanted])

        return _Repeatable(batches)

    def profile(self, table: pa.Table) -> FileProfile:
        """What to remember of the columns of `table`, which `read` gave."""
        assert self.conversions is not None
        missing, base = self.conversions.missing, self.options.index_base
        if self.is_sparse:
            zero_based = base == 0 or libsvm.smallest_index(table) == 0
            return FileProfile(missing, index_base=0 if zero_based else 1)
        columns = {
            name: replace(self.conversions.profiles[name], span=span)
            for name, column in zip(table.column_names, table.columns, strict=True)
            if (span := span_of(column))
        }
        return FileProfile(missing, columns)

    @property
    def _n_threads(self) -> int:
        return thread_count(None) if self.n_rows > 20_000 else 1

    @cached_property
    def _headings(self) -> dict[int, str]:
        """By position. Columns with neither name nor cells are left out."""
        header = self.grid.header or [""] * self.grid.width
        empty = {position for position, name in enumerate(header) if not name}
        with _naming(self.title):
            for batch in self.grid.batches() if empty else ():
                empty = {j for j in empty if pc.all(is_blank(batch.column(j)), min_count=0).as_py()}
                if not empty:
                    break
        kept = [position for position in range(self.grid.width) if position not in empty]
        return {
            position: header[position] or numbered_name(n) for n, position in enumerate(kept, 1)
        }

    @cached_property
    def _repeats(self) -> dict[int, list[int]]:
        """For each column whose name is repeated, all the columns of that name."""
        by_name: dict[str, list[int]] = {}
        for position, name in self._headings.items():
            by_name.setdefault(name, []).append(position)
        return {j: same for same in by_name.values() if len(same) > 1 for j in same}

    def _checked(self, wanted: Sequence[Wanted]) -> list[Wanted]:
        """A repeated name matters only if such a column is read."""
        for column in wanted:
            if not column.verbatim and column.position in self._repeats:
                first, second = (
                    list(self._headings).index(j) + 1 for j in self._repeats[column.position][:2]
                )
                raise InputError(
                    f"Cannot read {self.title}. The column name "
                    f"{self._headings[column.position]!r} is repeated, in columns {first} and "
                    f"{second}. Rename one of them, or pass {self.options.spell('header', False)} "
                    "if that row is data."
                )
        text = {self.columns[name] for name in self.text_columns}
        return [
            column._replace(kind=column.kind or "category") if column.position in text else column
            for column in wanted
        ]

    def _load(self, wanted: Sequence[Wanted]) -> tuple[pa.Table, dict[int, ColumnFindings]]:
        """All the cells, and what is known of the columns that came as numbers already.

        A long file's columns that begin as plain numbers are first tried as such throughout.
        """
        rest = self.grid.batches()
        batches, cast = list(islice(rest, 2)), {}
        if len(batches) == 2 and self.grid.casts_numbers:
            cells = self._cells(wanted, batches[0])
            other_uses = {
                c.position for c in wanted if c.verbatim or c.kind in ("date", "category")
            }
            plain = [j for j in cells if j not in other_uses and cells[j].is_plain()]
            if plain:
                with suppress(NotPlainNumbers):
                    batches, rest = list(self.grid.batches(set(plain))), iter(())
                    cast = {position: cells[position].findings() for position in plain}
        batches.extend(rest)
        self._count_rows(sum(map(len, batches)))
        return pa.concat_tables(batches), cast

    def _count_rows(self, n_rows: int) -> None:
        self.n_rows = n_rows
        if not n_rows:
            raise InputError("It has no rows of data. Check that the export included them.")

    def _cells(self, wanted: Sequence[Wanted], batch: pa.Table) -> dict[int, Cells]:
        kinds = {column.position: column.kind for column in wanted if column.kind}
        return {
            position: Cells(column, self.options.missing, kinds.get(position))
            for position, column in enumerate(batch.columns)
            if column.type == pa.string()
        }

    def _survey(
        self, wanted: Sequence[Wanted], cells: dict[int, Cells]
    ) -> dict[int, ColumnFindings]:
        labels = {column.position for column in wanted if column.kind == "category"}
        positions = [position for position in cells if position not in labels]
        findings = map_on_threads(lambda j: cells[j].findings(), positions, self._n_threads)
        return dict(zip(positions, findings, strict=True))
