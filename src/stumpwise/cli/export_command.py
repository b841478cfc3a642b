"""Write a model as ONNX, C or SQL, or its scorecard as CSV."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stumpwise.cli import arguments as shared
from stumpwise.cli.outputs import check_output, format_named_by
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError
from stumpwise.formats.atomic import atomic_write
from stumpwise.wording import listed

if TYPE_CHECKING:
    from stumpwise.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="ends in .onnx, .c, .sql or .csv"
    )
    add = parser.add_argument_group("for SQL").add_argument
    add("--table", metavar="NAME", help="the table to select from")
    add("--schema", metavar="NAME", help="the table's schema, if it needs one")
    add("--dialect", metavar="NAME", help="sqlite (the default), duckdb or postgresql")
    shared.add_repeated(add, "--keep", "COL", "select this column, and not all of the table's")


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.formats.model_file import read_model

    suffix = format_named_by(arguments.output, list(_WRITERS))
    if suffix == ".sql" and arguments.table is None:
        raise InputError("The query needs a table to select from. Name it with --table.")
    for option in ("table", "schema", "dialect", "keep"):
        if suffix != ".sql" and getattr(arguments, option):
            raise InputError(f"--{option} is for SQL. Omit it, or end the output's name in .sql.")
    check_output(arguments.output, arguments.model)
    model = read_model(arguments.model)
    _WRITERS[suffix](model, arguments)
    if formatted := list(_formatted_columns(model)):
        note(
            "It takes plain numbers (0.4 for 40%) and dates, and not the training file's units, "
            f"decimal commas or order of day and month. Convert {listed(formatted, 20)} first."
        )


def _formatted_columns(model: "Model") -> Iterator[str]:
    for column in (model.schema.columns[j] for j in model.columns_read()):
        if profile := model.profile.columns.get(column.name):
            has_unit = column.kind == "number" and profile.unit  # a date's is its zone
            if has_unit or profile.convention not in (None, "."):
                yield column.name


def _write_scorecard(model: "Model", arguments: argparse.Namespace) -> None:
    from stumpwise.explain.scorecard import Scorecard
    from stumpwise.tables.writing import write_csv

    try:
        card = Scorecard(model)
    except InputError as error:
        cause = str(error).partition(" Fit ")[0]  # its remedy is for Python
        raise InputError(f"{cause} Fit with --scorecard, or export to another format.") from None
    if model.schema.derived:
        raise InputError(
            "This model uses derived columns, so its card could not be applied to a file as it "
            "stands. Fit with --scorecard, or export to another format."
        )
    with atomic_write(arguments.output) as file:
        write_csv([card.to_table()], file)
    note(f"Wrote {arguments.output!r}. A row's points add up to {card.meaning}.")


def _write_onnx(model: "Model", arguments: argparse.Namespace) -> None:
    from stumpwise.formats.onnx_export import to_onnx

    graph = to_onnx(model)
    with atomic_write(arguments.output) as file:
        file.write(graph.SerializeToString())
    inputs = ", ".join(repr(value.name) for value in graph.graph.input[:8])
    note(
        f"Wrote {arguments.output!r}. It takes {inputs}{' and more' * bool(graph.graph.input[8:])}."
    )


def _write_c(model: "Model", arguments: argparse.Namespace) -> None:
    from stumpwise.formats.source.c_export import to_c

    with atomic_write(arguments.output) as file:
        file.write(to_c(model).encode())
    note(f"Wrote {arguments.output!r}. The comment at its top says how to call it.")


def _write_sql(model: "Model", arguments: argparse.Namespace) -> None:
    from stumpwise.formats.source.sql_export import to_sql

    table = [arguments.schema, arguments.table] if arguments.schema else arguments.table
    dialect = arguments.dialect or "sqlite"
    with atomic_write(arguments.output) as file:
        file.write(to_sql(model, table, dialect, arguments.keep or None).encode())
    note(f"Wrote {arguments.output!r}, a SELECT for {dialect}.")


_WRITERS = {".onnx": _write_onnx, ".c": _write_c, ".sql": _write_sql, ".csv": _write_scorecard}
