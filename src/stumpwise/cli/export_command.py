"""Write a model as ONNX."""

import argparse

from stumpwise.cli import arguments as shared
from stumpwise.cli.outputs import check_output, format_named_by
from stumpwise.cli.terminal import note
from stumpwise.formats.atomic import atomic_write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    parser.add_argument("-o", "--output", metavar="OUT.onnx", required=True, help="where to write")


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.formats.model_file import read_model
    from stumpwise.formats.onnx_export import to_onnx

    format_named_by(arguments.output, [".onnx"])
    check_output(arguments.output, arguments.model)
    graph = to_onnx(read_model(arguments.model))
    with atomic_write(arguments.output) as file:
        file.write(graph.SerializeToString())
    inputs = ", ".join(repr(value.name) for value in graph.graph.input[:8])
    note(f"Wrote {arguments.output!r}. It takes {inputs}{', ...' * (len(graph.graph.input) > 8)}.")
