"""A path or standard input, as uncompressed bytes that can be read more than once."""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO

from stumpwise.errors import InputError
from stumpwise.tables.compression import decompressed, is_compressed
from stumpwise.tables.limits import MAX_BLANK_BYTES, check_line

STANDARD_INPUT = "-"
_BLANKS = b" \t\r\n\0,;|"


@contextmanager
def open_source(path: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(_open(path))
        if not _is_regular(file) or file.tell():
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


def check_local(path: str) -> None:
    if re.match(r"[A-Za-z][A-Za-z\d+]+://", path) and not os.path.exists(path):
        raise InputError(
            "It is a URL, and only local files are read. Download it first, or pipe it in and "
            "give - as the file."
        )


def _is_regular(file: IO[bytes]) -> bool:
    """`seekable` will not do: on Windows a pipe says that it is."""
    try:
        return stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except OSError:
        return False


def _open(path: str) -> IO[bytes]:
    check_local(path)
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
    unbroken = n_blank = 0
    for chunk in pieces:
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        check_line(unbroken)  # or an endless stream would fill the disk
        n_blank += len(chunk) * _is_nearly_blank(chunk)
        if n_blank > MAX_BLANK_BYTES:
            raise InputError(
                f"It holds more than the limit of {MAX_BLANK_BYTES >> 20} MB of empty rows. "
                "Delete them."
            )
        copy.write(chunk)
    return copy


def _is_nearly_blank(chunk: bytes) -> bool:
    return all(
        len(some.translate(None, _BLANKS)) <= len(some) / 2000 for some in (chunk[::251], chunk)
    )
