"""Fit, evaluate and report on a small data set that scikit-learn ships."""

import argparse

from stumpwise.cli import arguments as shared
from stumpwise.cli.fit_command import fit_with_notes, report_on_fit, request_of
from stumpwise.cli.outputs import check_one_format
from stumpwise.cli.results import note_cautions, say_confusion, say_fit
from stumpwise.cli.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", metavar="OUT.html", default="stumpwise-demo.html", help="(%(default)s)"
    )
    shared.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.analysis.demo_data import demo_data

    check_one_format(arguments.report, ".html")
    data = demo_data()
    fit = fit_with_notes(data, None, request_of(arguments))
    say_fit(fit)
    say_confusion(fit.scores)
    note_cautions(fit)
    report_on_fit(fit, data, arguments)
    note("Now try your own file: stumpwise fit DATA --target COL -o model.json")
