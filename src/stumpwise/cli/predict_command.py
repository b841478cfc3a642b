"""Write a prediction for each row of a file, as CSV, Parquet or Excel."""

import argparse
import sys
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

from stumpwise.cli import arguments as shared
from stumpwise.cli import cluster
from stumpwise.cli.outputs import check_output, format_named_by, open_output
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError, UnknownLabelsWarning
from stumpwise.progress import progress_bar
from stumpwise.threads import thread_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_model(parser)
    shared.add_data(parser)
    add("-o", "--output", metavar="OUT", help="a .csv, .parquet or .xlsx file (standard output)")
    add("--proba", action="store_true", help="add each class's probability")
    shared.add_threshold(add)
    add(
        "--reasons",
        metavar="N",
        type=shared.whole_number(1, 1000),
        default=0,
        help="add the N columns that pushed most towards each prediction",
    )
    shared.add_repeated(add, "--keep", "COL", "carry this column through")
    add("--keep-all", action="store_true", help="carry every column through")
    shared.add_running(parser)
    cluster.add_scheduler(parser)


def run(arguments: argparse.Namespace) -> None:
    from stumpwise.analysis.matching import Expected, open_matched
    from stumpwise.analysis.predictions import Extras, predictions
    from stumpwise.formats.model_file import read_model
    from stumpwise.tables.writing import TABLE_FORMATS, check_fits_workbook

    output = None if arguments.output == "-" else arguments.output
    suffix = format_named_by(output, list(TABLE_FORMATS))
    write, typed = TABLE_FORMATS[suffix]
    check_output(output, arguments.data, arguments.model)
    model = read_model(arguments.model)
    if arguments.threshold is not None:
        if model.classes is None or model.n_classes != 2:
            has = f"has {model.n_classes}" if model.n_classes else "predicts a number"
            raise InputError(f"--threshold is for two classes, but the model {has}. Leave it out.")
        label = model.classes.tolist()[model.positive]
        model = model.with_threshold(arguments.threshold, model.positive)
        note(f"Predicting {label!r} where its probability is {arguments.threshold:g} or more.")
    options, n_threads = shared.read_options(arguments), thread_count(arguments.threads)
    wishes = (arguments.keep, arguments.keep_all, arguments.proba, arguments.reasons)
    # The text files of a folder could give a kept column different types.
    extras = Extras(*wishes, typed_labels=typed, typed_kept=typed and arguments.scheduler is None)
    if arguments.scheduler is not None:
        cluster.predict(arguments, options, model, extras, TABLE_FORMATS[suffix], output)
    else:
        warnings.simplefilter("ignore", UnknownLabelsWarning)  # the notes cover the whole file
        expected = Expected.by_model(model)
        with open_matched(arguments.data, options, expected, keep_gaps=True) as match:
            batches = predictions(model, match, extras, n_threads)
            first = next(batches)  # the whole file is checked before the output is touched
            if suffix == ".xlsx":
                check_fits_workbook(match.file.n_rows + 1)
            batches = chain([first], batches)
            watched = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
            if watched and len(first) < match.file.n_rows:
                batches = _with_progress(batches, match.file.n_rows)
            with open_output(output) as file:
                write(batches, file)
            note(*match.notes())
    if output is not None:
        note(f"Wrote the predictions to {output!r}.")


def _with_progress(batches: Iterator[Any], n_rows: int) -> Iterator[Any]:
    with progress_bar("Predicting", n_rows, " rows", shown=True) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))
