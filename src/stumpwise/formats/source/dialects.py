"""Where the databases differ: literals, reading a cell, and setting answers beside a table's rows.

A query is written as stages, each of which adds named values to those before it. The first reads
the table's row as `source`, and none of the values may show among the table's columns.
"""

import math
from collections.abc import Sequence
from typing import ClassVar

from stumpwise.errors import InputError
from stumpwise.formats.source.outline import check_writable

Stages = Sequence[dict[str, str]]  # of each, the values' expressions by name


class Dialect:
    """PostgreSQL's ways, which the others depart from."""

    _infinity: ClassVar[str] = "'Infinity'::float8"
    _greatest: ClassVar[str] = "GREATEST"
    _bytewise: ClassVar[str] = '"C"'
    # Without it a planner pastes a stage's expressions into each of their uses.
    _fence: ClassVar[str] = " OFFSET 0"

    def name(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise InputError(f"A table or a column needs a name in SQL; got {name!r}. Name it.")
        check_writable([name], "SQL")
        return '"' + name.replace('"', '""') + '"'

    def identity(self, name: str) -> bytes:
        """What the database tells columns apart by."""
        return name.encode()[:63]

    def text(self, text: str) -> str:
        check_writable([text], "SQL")
        return self._escaped("'" + text.replace("'", "''") + "'")

    def number(self, value: float) -> str:
        if math.isinf(value):
            return "-" * bool(value < 0) + self._infinity
        return self._finite(float(value))

    def greatest(self, values: Sequence[str]) -> str:
        if len(values) > 100:  # SQLite's functions take 127 arguments
            values = [self.greatest(values[at : at + 100]) for at in range(0, len(values), 100)]
        return f"{self._greatest}({', '.join(values)})" if len(values) > 1 else values[0]

    def as_text(self, cell: str, trimmed: bool) -> str:
        text = f"CAST({cell} AS TEXT)"
        return f"{f'TRIM({text})' if trimmed else text} COLLATE {self._bytewise}"

    def as_number(self, cell: str) -> str:
        return f"NULLIF(CAST({cell} AS float8), 'NaN'::float8)"

    def as_seconds(self, cell: str) -> str:
        return f"CAST(EXTRACT(EPOCH FROM {cell}) AS float8)"

    def answer(self, names: Sequence[str], position: int) -> str:
        """How the outermost SELECT reads one of the values that it asks of `joined`."""
        return f"answers.{names[position]}"

    def every_column(self, stages: Stages) -> str:
        return "source.*"

    def joined(self, table: str, stages: Stages, names: Sequence[str]) -> str:
        """What follows FROM."""
        answers = self._chained(stages, ", ".join(names))
        return f"{table} AS source CROSS JOIN LATERAL (\n{answers}\n) AS answers"

    def _chained(self, stages: Stages, last: str, table: str = "") -> str:
        parts, origin = [], table
        for number, stage in enumerate(stages, 1):
            values = ["*"] * bool(origin) + [f"{sql} AS {name}" for name, sql in stage.items()]
            select = "SELECT\n  " + ",\n  ".join(values) + (origin and f"\nFROM {origin}")
            origin = f"stumpwise_stage_{number}"
            parts.append(f"{origin} AS ({select}{self._fence})")
        return "WITH " + ",\n".join(parts) + f"\nSELECT {last} FROM {origin}"

    def _finite(self, value: float) -> str:
        return f"{value!r}::float8"

    def _escaped(self, literal: str) -> str:
        """A server's settings decide what a backslash means, except after E."""
        return "E" + literal.replace("\\", "\\\\") if "\\" in literal else literal


class _Embedded(Dialect):
    """What SQLite and DuckDB share."""

    def identity(self, name: str) -> bytes:
        return name.encode().lower()

    def _escaped(self, literal: str) -> str:
        return literal


class DuckDB(_Embedded):
    """It would run a lateral join as a hash join, which shuffles the rows."""

    _fence = ""

    def answer(self, names: Sequence[str], position: int) -> str:
        return f"source.{names[position]}"

    def every_column(self, stages: Stages) -> str:
        return f"* EXCLUDE ({', '.join(name for stage in stages for name in stage)})"

    def joined(self, table: str, stages: Stages, names: Sequence[str]) -> str:
        return f"(\n{self._chained(stages, '*', f'{table} AS source')}\n) AS source"

    def _finite(self, value: float) -> str:
        """Without an exponent, it would be a decimal."""
        return repr(value) + "e0" * ("e" not in repr(value))


class SQLite(_Embedded):
    """Its only lateral join is with a function, so a row's answers pass through JSON."""

    _infinity, _greatest, _bytewise, _fence = "9e999", "max", "BINARY", " LIMIT -1 OFFSET 0"

    def as_number(self, cell: str) -> str:
        """A cast alone would read '' and 'NA' as 0."""
        return f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) END"

    def as_seconds(self, cell: str) -> str:
        """The fraction is read apart, as strftime would round it to milliseconds."""
        whole = f"substr({cell}, 1, 19) || ltrim(substr({cell}, 20), '.0123456789')"
        fraction = f"CASE substr({cell}, 20, 1) WHEN '.' THEN substr({cell}, 20) ELSE 0 END"
        parsed = f"strftime('%s', {whole}) + CAST({fraction} AS REAL)"
        return f"COALESCE({self.as_number(cell)}, {parsed})"

    def answer(self, names: Sequence[str], position: int) -> str:
        return f"json_extract(answers.value, '$[{position}]')"

    def joined(self, table: str, stages: Stages, names: Sequence[str]) -> str:
        numbers = " || ',' || ".join(f"quote({name})" for name in names)  # with every digit
        answers = self._chained(stages, f"'[[' || {numbers} || ']]'")
        return f"{table} AS source CROSS JOIN json_each((\n{answers}\n)) AS answers"

    def _finite(self, value: float) -> str:
        """It can misread the shortest spelling by a last bit."""
        spelled = f"{value:.18g}"
        return spelled + ".0" * spelled.lstrip("-").isdigit()


DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgresql": Dialect(), "postgres": Dialect()}
