"""Write a prediction for each row of a file, as CSV."""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from stumpwise.cli import arguments as shared
from stumpwise.cli import cluster
from stumpwise.cli.outputs import check_output, open_output
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError
from stumpwise.progress import progress_bar
from stumpwise.threads import thread_count

_OTHER_FORMATS = (".xlsx", ".xls", ".xlsb", ".ods", ".parquet", ".gz", ".bz2", ".xz", ".zip")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_model(parser)
    shared.add_data(parser)
    add("-o", "--output", metavar="OUT.csv", help="where to write (standard output)")
    add("--proba", action="store_true", help="add each class's probability")
    shared.add_repeated(add, "--keep", "COL", "carry this column through")
    shared.add_running(parser)
    cluster.add_scheduler(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.whole_process and arguments.scheduler is None:
        sys.meta_path.insert(0, _WithoutPandas())
    from stumpwise.analysis.matching import Expected, open_matched
    from stumpwise.analysis.predictions import predictions
    from stumpwise.formats.model_file import read_model
    from stumpwise.tables.writing import write_csv

    output = None if arguments.output == "-" else arguments.output
    if output is not None and output.lower().endswith(_OTHER_FORMATS):
        raise InputError(f"Predictions are plain CSV, so {output!r} would mislead. Name it .csv.")
    check_output(output, arguments.data, arguments.model)
    model = read_model(arguments.model)
    options, n_threads = shared.read_options(arguments), thread_count(arguments.threads)
    if arguments.scheduler is not None:
        cluster.predict(arguments, options, model, output)
    else:
        with open_matched(arguments.data, options, Expected.by_model(model)) as match:
            batches = predictions(model, match, arguments.keep, arguments.proba, n_threads)
            first = next(batches)  # the whole file is checked before the output is touched
            batches = chain([first], batches)
            watched = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
            if watched and len(first) < match.file.n_rows:
                batches = _with_progress(batches, match.file.n_rows)
            with open_output(output) as file:
                write_csv(batches, file)
            note(*match.notes())
    if output is not None:
        note(f"Wrote the predictions to {output!r}.")


def _with_progress(batches: Iterator[Any], n_rows: int) -> Iterator[Any]:
    with progress_bar("Predicting", n_rows, " rows", shown=True) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))


class _WithoutPandas:
    """pyarrow imports pandas if it can, which takes longer than predicting a small file."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("predict does without pandas", name=name)
