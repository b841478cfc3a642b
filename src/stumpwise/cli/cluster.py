"""`fit` and `predict` with --scheduler: the same commands, on a Dask cluster."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from stumpwise.cli.outputs import check_output, held_back
from stumpwise.cli.terminal import note
from stumpwise.errors import InputError

if TYPE_CHECKING:
    from stumpwise.analysis.predictions import Extras
    from stumpwise.analysis.request import Request
    from stumpwise.analysis.roles import Roles
    from stumpwise.analysis.workflow import Outcome
    from stumpwise.dask.folders.files import Folder
    from stumpwise.dask.folders.training_files import FolderData
    from stumpwise.dask.tasks import Tasks
    from stumpwise.model.model import Model
    from stumpwise.tables import ReadOptions
    from stumpwise.tables.writing import TableFormat

_SECONDS_TO_CONNECT = 10


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on this Dask cluster; DATA is a folder of Parquet or CSV files that it can read",
    )


def fit(
    arguments: argparse.Namespace, options: "ReadOptions", roles: "Roles", request: "Request"
) -> tuple["FolderData", "Outcome[Any]"]:
    if arguments.report is not None:
        raise InputError(
            "A report needs the rows, and with --scheduler they stay on the workers. Save the "
            "model with -o, then run `stumpwise report MODEL FILE` on one of the files."
        )
    with _connected(arguments.scheduler) as tasks:
        from stumpwise.analysis.workflow import fit_and_score
        from stumpwise.dask.folders.parts import FolderRows
        from stumpwise.dask.folders.training_files import read_folder, read_test_file

        folder = _open_folder(tasks, arguments.data, arguments.output)
        (data, files), test = read_folder(tasks, folder, options, roles), None
        rows = FolderRows(tasks, data, files)
        request = rows.checked(request)
        note(*data.notes, *request.notes)
        if arguments.test is not None:
            reading = (tasks.ship(options), tasks.ship(data.expected), arguments.allow_new_labels)
            test_folder = _open_folder(tasks, arguments.test, arguments.output)
            note(*test_folder.notes)
            test = FolderRows(tasks, data, tasks.map(read_test_file, test_folder.files, *reading))
            if not len(test):
                raise InputError(
                    "The data given to --test has no rows. Check that the export had them."
                )
        return data, fit_and_score(rows, test, request, data.remembered)


def predict(
    arguments: argparse.Namespace,
    options: "ReadOptions",
    model: "Model",
    extras: "Extras",
    table_format: "TableFormat",
    output: str | None,
) -> None:
    with _connected(arguments.scheduler) as tasks:
        from stumpwise.dask.folders.predict import folder_predictions

        folder = _open_folder(tasks, arguments.data, output)
        notes: list[str] = []
        with held_back(output) as file:  # a later file may yet be refused
            table_format.write(
                folder_predictions(tasks, model, folder, options, extras, notes), file
            )
    note(*notes)


def _open_folder(tasks: "Tasks", path: str, output: str | None) -> "Folder":
    from stumpwise.dask.folders.files import open_folder

    folder = open_folder(tasks, path)
    check_output(output, *folder.files)
    return folder


@contextmanager
def _connected(address: str) -> Iterator["Tasks"]:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Run: pip install 'dask[complete]'")
    from distributed import Client, KilledWorker

    from stumpwise.dask import ClusterError
    from stumpwise.dask.tasks import Tasks

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` printed."
        ) from None
    with client, client.as_current(), Tasks(client) as tasks:
        if not client.nthreads():
            note(f"Waiting for a worker. Start one with `dask worker {address}`.")
        try:
            yield tasks
        except (ClusterError, KilledWorker) as error:
            raise OSError(str(error).rstrip(".")) from None
