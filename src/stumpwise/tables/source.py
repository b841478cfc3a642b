"""A path or standard input, as uncompressed bytes that can be read more than once."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO

from stumpwise.errors import InputError
from stumpwise.tables.compression import decompressed, is_compressed
from stumpwise.tables.limits import check_line

STANDARD_INPUT = "-"


@contextmanager
def open_source(path: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(_open(path))
        if not file.seekable() or file.tell():
            file = _spool(iter(partial(file.read, 2**20), b""), stack)
        if is_compressed(file):
            file = _spool(decompressed(file), stack)
        yield file


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def chunks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The file from its start. Several of these may be under way at once."""
    offset = 0
    while chunk := read_at(file, offset, size):
        offset += len(chunk)
        yield chunk


def _open(path: str) -> IO[bytes]:
    try:
        return open(path, "rb")
    except FileNotFoundError:
        raise InputError("There is no such file. Check its name and its folder.") from None
    except IsADirectoryError:
        raise InputError("It is a folder. Name a file inside it.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path and its permissions.") from None


def _spool(pieces: Iterable[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    unbroken = 0
    for chunk in pieces:
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        check_line(unbroken)  # or an endless stream would fill the disk
        copy.write(chunk)
    return copy
