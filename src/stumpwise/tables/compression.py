"""gzip, bzip2 and xz, known by their first bytes."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

from stumpwise.errors import InputError

_SIGNATURE = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY|\x17rE))|(?P<xz>\xfd7zXZ)")
_PIECE_BYTES = 2**20


def is_compressed(file: IO[bytes]) -> bool:
    return _method(file) is not None


def decompressed(file: IO[bytes]) -> Iterator[bytes]:
    """The file's contents, a piece at a time."""
    method = _method(file)
    file.seek(0)
    try:
        if method == "gzip":
            with gzip.open(file) as contents:
                yield from iter(partial(contents.read, _PIECE_BYTES), b"")
        elif method == "bzip2":
            yield from _streams(file, bz2.BZ2Decompressor)
        else:
            yield from _streams(file, lzma.LZMADecompressor)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"It is compressed, but cut off or damaged ({error}). Copy it again."
        ) from None


def _method(file: IO[bytes]) -> str | None:
    file.seek(0)
    found = _SIGNATURE.match(file.read(8))
    return found.lastgroup if found else None


def _streams(
    file: IO[bytes], new_stream: type[bz2.BZ2Decompressor | lzma.LZMADecompressor]
) -> Iterator[bytes]:
    """A file may hold several streams. `bz2.open` and `lzma.open` end quietly at a damaged one."""
    packed = b""
    while packed := packed or file.read(_PIECE_BYTES):
        packed = packed.lstrip(b"\0")  # padding
        if not packed:
            continue
        stream = new_stream()
        yield stream.decompress(packed, _PIECE_BYTES)
        while not stream.eof:
            packed = file.read(_PIECE_BYTES) if stream.needs_input else b""
            if stream.needs_input and not packed:
                raise EOFError("it ends too soon")
            yield stream.decompress(packed, _PIECE_BYTES)
        packed = stream.unused_data
