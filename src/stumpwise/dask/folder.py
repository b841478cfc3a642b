"""A folder of files that the workers can read, one partition each, by the command line's reader."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from distributed import Client, Future

from stumpwise.analysis.matching import Expected, open_matched
from stumpwise.analysis.predictions import predictions
from stumpwise.dask.partitions import shipped
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.tables import ReadOptions
from stumpwise.tables.reader import TableFile
from stumpwise.tables.wording import counted, listed

_DATA_SUFFIXES = {".parquet", ".parq", ".pq", ".csv", ".tsv"}


class Folder(NamedTuple):
    path: str
    files: list[str]  # in the order of their names, with numbers in order of size
    sizes: list[int]
    notes: list[str]


class Tasks(ExitStack):
    """Submits tasks, and releases them all at the end of its block."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client

    def own(self, future: Future) -> Future:
        self.callback(future.release)
        return future

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        return self.own(self.client.submit(job, *arguments, pure=False))

    def map(self, job: Callable[..., Any], items: Sequence[Any], *arguments: Any) -> list[Future]:
        return [self.submit(job, item, *arguments) for item in items]

    def ship(self, data: Any) -> Future:
        """Data for many tasks, sent once."""
        return self.own(shipped(self.client, data))

    def open_folder(self, path: str) -> Folder:
        if path == "-":
            raise InputError("Workers cannot read standard input. Give a folder of files.")
        return self.submit(_list_folder, os.path.abspath(path)).result()


def _list_folder(path: str) -> Folder:
    """Names that begin with . or _ are the bookkeeping of whatever wrote the folder."""
    root = Path(path)
    if not root.exists():
        raise InputError(
            f"The workers cannot find {path!r}. With --scheduler, the data must be at the same "
            "path on every worker, as on a shared drive."
        )
    entries = [p for p in root.iterdir() if p.name[0] not in "._"] if root.is_dir() else [root]
    entries.sort(key=lambda p: re.sub(r"\d+", lambda digits: digits[0].zfill(30), p.name))
    files = [entry for entry in entries if entry.is_file()]
    files = [f for f in files if _DATA_SUFFIXES & set(map(str.lower, f.suffixes))] or files
    if folders := [entry.name for entry in entries if entry.is_dir()]:
        raise InputError(
            f"{path!r} holds other folders ({listed(folders)}), whose rows would be missed. "
            "Give a folder of files, each with all the columns."
        )
    others = sorted({entry.name for entry in set(entries) - set(files)})
    notes = [f"Passed over {listed(others)}: not named as Parquet or CSV."] if others else []
    files = [file for file in files if file.stat().st_size]
    if not files:
        raise InputError(f"{path!r} holds no data. Give a folder of Parquet or CSV files.")
    return Folder(path, list(map(str, files)), [file.stat().st_size for file in files], notes)


def has_rows(file: TableFile) -> bool:
    return any(map(len, file.grid.batches()))


def reading_note(folder: Folder, n_rows: int) -> str:
    if not n_rows:
        raise InputError(f"{folder.path!r} has no rows of data. Check that the export had them.")
    n_files = counted(len(folder.files), "file")
    return f"Read {counted(n_rows, 'row')} from {n_files} in {folder.path!r}."


def folder_predictions(
    tasks: Tasks,
    model: Model,
    folder: Folder,
    options: ReadOptions,
    keep: Sequence[str],
    with_probabilities: bool,
    notes: list[str],
) -> Iterator[pa.Table]:
    """Each file's predictions in turn, a few files ahead. `notes` is filled in on the way."""
    n_rows = 0
    arguments = (tasks.ship(model), tasks.ship(options), list(keep), with_probabilities)
    n_ahead = 2 * max(sum(tasks.client.nthreads().values()), 1)
    waiting, running = deque(folder.files), deque[Future]()
    found: dict[str, None] = {}
    while waiting or running:
        while waiting and len(running) < n_ahead:
            running.append(tasks.submit(_predict_file, waiting.popleft(), *arguments))
        tables, own_notes = running[0].result()
        running.popleft().release()
        found |= dict.fromkeys(own_notes)
        n_rows += sum(map(len, tables))
        yield from tables
    notes += [reading_note(folder, n_rows), *folder.notes, *list(found)[:10]]


def _predict_file(
    path: str, model: Model, options: ReadOptions, keep: list[str], with_probabilities: bool
) -> tuple[list[pa.Table], list[str]]:
    with open_matched(path, options, Expected.by_model(model)) as match:
        if not has_rows(match.file):
            return [], []
        return list(predictions(model, match, keep, with_probabilities, 1)), match.notes()[1:]
