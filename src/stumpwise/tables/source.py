"""A path or standard input, as uncompressed bytes that can be read more than once."""

import bz2
import gzip
import lzma
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from stumpwise.errors import InputError
from stumpwise.tables.limits import check_line

STANDARD_INPUT = "-"

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


@contextmanager
def open_source(path: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(_open(path))
        if not file.seekable() or file.tell():
            file = _spool(file, stack)
        start = read_at(file, 0, 8)
        for signature, decompress in _DECOMPRESSORS.items():
            if start.startswith(signature):
                file.seek(0)
                try:
                    file = _spool(decompress(file), stack)
                except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
                    raise InputError(
                        f"It is compressed, but cut off or damaged ({error}). Copy it again."
                    ) from None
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


def _spool(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    unbroken = 0
    while chunk := stream.read(2**20):
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        check_line(unbroken)  # or an endless stream would fill the disk
        copy.write(chunk)
    return copy
