"""A text file in any encoding, as lines or as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import IO

from stumpwise.errors import InputError
from stumpwise.tables.limits import check_line
from stumpwise.tables.options import ReadOptions
from stumpwise.tables.source import chunks, read_at

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1254", "gb18030", "big5", "cp932", "cp949"),
)
_SAMPLE_BYTES = 2**18
_CELL_ENDS = bytes.maketrans(b",;\t\r", b"\n\n\n\n")


class Text:
    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        self._file, self._option = file, options.spell("encoding")
        encoding = options.encoding or _detect(file, self._option)
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        self.notes = []
        if not options.encoding and not self.encoding.startswith("utf"):
            self.notes.append(
                f"Took the encoding to be {self.encoding}. If letters look wrong, name it with "
                f"{self._option}."
            )

    def blocks(self, size: int) -> Iterator[bytes]:
        """About `size` bytes each, cut at line ends."""
        rest = b""
        for number, chunk in enumerate(self._utf8_chunks(size)):
            if number == 0:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            # A last CR may be half of a CRLF.
            cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            if cut:
                yield rest + memoryview(chunk)[:cut]
                rest = chunk[cut:]
            else:
                rest += chunk
                check_line(len(rest))
        if rest:
            yield rest

    def lines(self) -> Iterator[str]:
        """Each with its line end."""
        for block in self.blocks(2**18):
            yield from map(bytes.decode, block.splitlines(keepends=True))

    def _utf8_chunks(self, size: int) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        try:
            for chunk in chunks(self._file, size):
                if self.encoding != "utf-8":
                    chunk = decoder.decode(chunk).encode()
                elif decoder.getstate()[0] or not chunk.isascii():
                    decoder.decode(chunk)  # only to check it
                yield chunk
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise InputError(
                f"It is not {self.encoding} text throughout ({getattr(error, 'reason', error)}). "
                f"Name its encoding with {self._option}, or save it as UTF-8."
            ) from None


def _detect(file: IO[bytes], option: str) -> str:
    sample = _telling_bytes(file)
    if not sample:
        return "utf-8"
    import chardet

    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            "It is not a table: neither text, a workbook nor Parquet. Save it as CSV or, "
            f"if it is text after all, name its encoding with {option}."
        )
    return encoding


def _telling_bytes(file: IO[bytes]) -> bytes:
    """The distinct cells that are not ASCII: among digits, a few accents would go unheard. The
    file's first few words go with them, to show the language."""
    start = read_at(file, 0, 2**16)
    if start.count(0) > max(1, len(start) // 500):  # UTF-16, or no text at all
        return start
    cells: dict[bytes, None] = {}
    foreign = (chunk for chunk in chunks(file, _SAMPLE_BYTES) if not chunk.isascii())
    for chunk in islice(foreign, 4):
        found = chunk.translate(_CELL_ENDS).split(b"\n")
        # The cells at the ends of a chunk may be cut inside a character.
        found = found[not chunk.startswith(start) : -1 if len(chunk) == _SAMPLE_BYTES else None]
        cells |= dict.fromkeys(filterfalse(bytes.isascii, found))
    words = islice(filter(bytes.isalpha, start.translate(_CELL_ENDS).split(b"\n")), 4)
    return b" ".join([*words, *cells]) + b"\n" if cells else b""
