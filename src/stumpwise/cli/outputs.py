"""Where a command writes: checked before the work, and given the whole result or nothing."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import IO

from stumpwise.errors import InputError
from stumpwise.formats.atomic import atomic_write

_NO_FORMAT = ("", ".out", ".output", ".dat", ".bin", ".model", ".pb", ".tmp", ".part", ".new")
_FORMATS = (
    *(".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".arff", ".jsonl", ".json"),
    *(".gz", ".zip", ".onnx", ".c", ".sql", ".html", ".pdf", ".docx", ".png"),
)


def format_named_by(path: str | None, suffixes: Sequence[str]) -> str:
    """One of `suffixes`: the first, for a name that says no format. Any other is refused."""
    suffix = os.path.splitext(path or "")[1].lower()
    if suffix in suffixes:
        return suffix
    if suffix in _NO_FORMAT or suffix[1:].isdigit():
        return suffixes[0]
    choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
    raise InputError(
        f"Cannot write {path!r}: this output is not written as {suffix}. End the name in {choices}."
    )


def check_one_format(path: str | None, suffix: str, *inputs: str | None) -> None:
    """`check_output` for a model or a report, which may have any name but another format's."""
    check_output(path, *inputs)
    if os.path.splitext(path or "")[1].lower() in _FORMATS:
        format_named_by(path, [suffix])


def check_output(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, a file that cannot be written or that holds the input."""
    if path is None or _is_pipe_or_device(path):
        return
    for source in filter(None, inputs):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source)):
                raise InputError(
                    f"Writing {path!r} would overwrite the input {source!r}. Choose another name."
                )
    with suppress(_DryRun), atomic_write(path):
        raise _DryRun


def open_output(path: str | None) -> AbstractContextManager[IO[bytes]]:
    """None is standard output."""
    return nullcontext(sys.stdout.buffer) if path is None else atomic_write(path)


@contextmanager
def held_back(path: str | None) -> Iterator[IO[bytes]]:
    """As `open_output`, for work that may still fail: a pipe gets nothing until the block ends."""
    with open_output(path) as output:
        if path is not None and not _is_pipe_or_device(path):
            yield output
            return
        with tempfile.TemporaryFile() as held:
            yield held
            held.seek(0)
            shutil.copyfileobj(held, output)
            output.flush()


def _is_pipe_or_device(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


class _DryRun(Exception):
    pass
