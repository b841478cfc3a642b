"""Score a model on a file whose answers are known."""

import argparse
import warnings
from typing import TYPE_CHECKING

from stumpwise.cli import arguments as shared
from stumpwise.cli.results import say_confusion, say_scores
from stumpwise.cli.terminal import note, say_json
from stumpwise.errors import UnknownLabelsWarning
from stumpwise.threads import thread_count

if TYPE_CHECKING:
    from stumpwise.analysis.labelled_rows import LabelledRows
    from stumpwise.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_model(parser)
    shared.add_data(parser)
    shared.add_target(parser, "the model's")
    shared.add_scoring(parser)
    shared.add_json(parser)
    shared.add_running(parser)


def read_model_and_data(arguments: argparse.Namespace) -> tuple["Model", "LabelledRows"]:
    from stumpwise.analysis.matching import Expected
    from stumpwise.analysis.scored_data import read_scored_data
    from stumpwise.formats.model_file import read_model

    model = read_model(arguments.model)
    data = read_scored_data(
        arguments.data,
        shared.read_options(arguments),
        Expected.by_model(model),
        arguments.target,
        arguments.weight,
        arguments.allow_new_labels,
    )
    note(*data.notes)
    warnings.simplefilter("ignore", UnknownLabelsWarning)  # the notes have said so
    return model, data


def run(arguments: argparse.Namespace) -> None:
    model, data = read_model_and_data(arguments)

    from stumpwise.analysis import remarks
    from stumpwise.analysis.recognition import are_training_rows
    from stumpwise.analysis.scores import score

    n_threads = thread_count(arguments.threads)
    scores, are_new = score(model, data, n_threads), not are_training_rows(model, data, n_threads)
    if arguments.json:
        say_json(scores.as_dict())
    else:
        say_scores(scores, are_new=are_new)
        say_confusion(scores)
    note(*(remarks.class_remarks(scores) if are_new else [remarks.ON_TRAINING_ROWS]))
