"""Write a model as ONNX, or its scorecard as CSV."""

import argparse
from typing import TYPE_CHECKING

from stumpwise.cli import arguments as shared
from stumpwise.cli.outputs import check_output, format_named_by
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError
from stumpwise.formats.atomic import atomic_write

if TYPE_CHECKING:
    from stumpwise.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="a name ending in .onnx or .csv"
    )


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.formats.model_file import read_model

    suffix = format_named_by(arguments.output, list(_WRITERS))
    check_output(arguments.output, arguments.model)
    _WRITERS[suffix](read_model(arguments.model), arguments)


def _write_scorecard(model: "Model", arguments: argparse.Namespace) -> None:
    from stumpwise.explain.scorecard import Scorecard
    from stumpwise.tables.writing import write_csv

    card = Scorecard(model)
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
    note(f"Wrote {arguments.output!r}. It takes {inputs}{', ...' * (len(graph.graph.input) > 8)}.")


_WRITERS = {".onnx": _write_onnx, ".csv": _write_scorecard}
