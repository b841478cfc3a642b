"""gzip, bzip2, xz, Zstandard and a zip archive of one file, known by their first bytes."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

import pyarrow as pa

from stumpwise.errors import InputError
from stumpwise.wording import listed

# zipfile raises RuntimeError for a part that is encrypted, or packed in a way that it lacks.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)

_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY|\x17rE))|(?P<xz>\xfd7zXZ)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<zip>PK\x03\x04)"
)
_WORKBOOK_PARTS = ("xl/", "[Content_Types].xml", "mimetype", "META-INF/")
_PIECE_BYTES = 2**20


def is_compressed(file: IO[bytes]) -> bool:
    """A workbook is a zip archive too, as may be one that is too damaged to tell."""
    if _method(file) != "zip":
        return _method(file) is not None
    try:
        return not any(
            name.startswith(_WORKBOOK_PARTS) for name in zipfile.ZipFile(file).namelist()
        )
    except ARCHIVE_ERRORS:
        return False


def decompressed(file: IO[bytes]) -> Iterator[bytes]:
    """The file's contents, a piece at a time."""
    method = _method(file)
    file.seek(0)
    try:
        if method == "gzip":
            with gzip.open(file) as contents:
                yield from iter(partial(contents.read, _PIECE_BYTES), b"")
        elif method == "zip":
            with zipfile.ZipFile(file) as archive, archive.open(_only_file(archive)) as member:
                yield from iter(partial(member.read, _PIECE_BYTES), b"")
        elif method == "zstd":
            with pa.CompressedInputStream(file, "zstd") as stream:
                yield from iter(partial(stream.read, _PIECE_BYTES), b"")
        elif method == "bzip2":
            yield from _streams(file, bz2.BZ2Decompressor)
        else:
            yield from _streams(file, lzma.LZMADecompressor)
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"It is compressed, but cut off or damaged, or has a password ({error}). Copy it again."
        ) from None


def _only_file(archive: zipfile.ZipFile) -> str:
    """But for those that macOS adds."""
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if len(names) != 1:
        raise InputError(
            f"It is a zip archive of {len(names):,} files ({listed(names)}). Unpack it, and name "
            "one of them."
        )
    return names[0]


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
