"""Write one HTML page about a model: how good it is, what drives it, and which rows to check."""

import argparse

from stumpwise.cli import arguments as shared
from stumpwise.cli.evaluate_command import read_model_and_data
from stumpwise.cli.outputs import check_one_format
from stumpwise.cli.terminal import note, note_compiling
from stumpwise.threads import thread_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    shared.add_data(parser)
    parser.add_argument("-o", "--output", metavar="OUT.html", required=True, help="the page")
    shared.add_target(parser, "the model's")
    shared.add_scoring(parser)
    shared.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    check_one_format(arguments.output, ".html", arguments.model, arguments.data)
    model, data = read_model_and_data(arguments)
    note_compiling()

    from stumpwise.report import evidence_from_rows, write_report

    evidence = evidence_from_rows(model, data, arguments.seed, thread_count(arguments.threads))
    if evidence.scored_on == "refitted":
        note("The model was trained on these rows, so the scores are from a refit without a fifth.")
    write_report(evidence, arguments.output)
    note(f"Wrote the report to {arguments.output!r}.")
