"""Fit and evaluate a model on a small data set that scikit-learn ships."""

import argparse

from stumpwise.cli import arguments as shared
from stumpwise.cli.fit_command import fit_with_notes
from stumpwise.cli.results import say_confusion, say_fit
from stumpwise.cli.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_running(parser)


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.analysis.demo_data import demo_data

    fit = fit_with_notes(demo_data(), None, {}, arguments)
    say_fit(fit)
    say_confusion(fit.scores)
    note("Now try your own file: stumpwise fit DATA --target COL -o model.json")
