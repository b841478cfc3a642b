"""A folder of files that the workers can read, one partition each, by the command line's reader."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from stumpwise.dask.tasks import Tasks
from stumpwise.errors import InputError
from stumpwise.tables.reader import TableFile
from stumpwise.tables.source import check_local
from stumpwise.wording import counted, listed

_DATA_SUFFIXES = {".parquet", ".parq", ".pq", ".csv", ".tsv"}


class Folder(NamedTuple):
    path: str
    files: list[str]  # in the order of their names, with numbers in order of size
    sizes: list[int]
    notes: list[str]


def open_folder(tasks: Tasks, path: str) -> Folder:
    if path == "-":
        raise InputError("Workers cannot read standard input. Give a folder of files.")
    check_local(path)
    return tasks.submit(_list_folder, os.path.abspath(path)).result()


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
