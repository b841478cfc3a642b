import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from stumpwise.errors import InputError
from stumpwise.tables import compression

TOP, BOTTOM = (b"".join(b"%d,a\n" % n for n in range(first, first + 500)) for first in (0, 500))
TOP = b"x,y\n" + TOP
TABLE = {"x": list(range(1000)), "y": ["a"] * 1000}

each_method = pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])


@pytest.mark.parametrize("level", range(1, 10))
def test_bzip2_at_any_level(read, level):
    assert read(bz2.compress(TOP + BOTTOM, level)) == TABLE


@each_method
@pytest.mark.parametrize("piece_bytes", [1, 7, 2**20])
def test_every_stream_is_read(read, monkeypatch, compress, piece_bytes):
    monkeypatch.setattr(compression, "_PIECE_BYTES", piece_bytes)
    assert read(compress(TOP) + compress(b"") + compress(BOTTOM) + bytes(8)) == TABLE


@each_method
def test_damage_to_any_stream_is_refused(read, compress):
    top, bottom = compress(TOP), compress(BOTTOM)
    for content in (
        top[:60] + bytes(20) + top[80:] + bottom,
        top + bottom[:60] + bytes(20) + bottom[80:],
        top + bottom[3:],
        top + bottom[:-9],
    ):
        with pytest.raises(InputError, match="cut off or damaged"):
            read(content)


@each_method
def test_an_empty_file_is_called_empty(read, compress):
    with pytest.raises(InputError, match="It is empty"):
        read(compress(b""))


def test_text_may_begin_as_bzip2_does(read):
    assert read("BZh9,y\n1,a\n") == {"BZh9": [1], "y": ["a"]}


def test_an_archive_of_several_files_names_them(read):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("train.csv", TOP)
        archive.writestr("test.csv", TOP)
    with pytest.raises(InputError, match=r"2 files \('train.csv', 'test.csv'\)"):
        read(saved.getvalue())


@pytest.mark.parametrize("line", [b"\n", b",,\r\n"])
def test_gigabytes_of_empty_rows_are_refused_at_once(read, line):
    with pytest.raises(InputError, match="limit of 32 MB of empty rows"):
        read(gzip.compress(TOP) + gzip.compress(line * 2**20) * 4000)


def test_a_long_run_of_empty_lines_in_one_column_is_refused(read, monkeypatch):
    monkeypatch.setattr("stumpwise.tables.delimited.MAX_EMPTY_LINES", 100)
    assert read(gzip.compress(b"x\n" + (b"1" + b"\n" * 100) * 3)) == {"x": [1, 1, 1]}
    with pytest.raises(InputError, match=r"By line 103 .* limit of 100 empty lines"):
        read(gzip.compress(b"x\n1" + b"\n" * 200))
