"""Past each limit, one message from a process whose memory and processor time are capped."""

import gzip
import io
import sys

import openpyxl
import pytest

from stumpwise.formats import model_file
from stumpwise.tables import limits

CAPS = """
import os, resource
os.environ.update(OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system")
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def far_corner():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(saved)
    return saved.getvalue()


TABLES = {
    "columns": lambda: (b"1," * limits.MAX_COLUMNS + b"1\n") * 3,
    "classes": lambda: b"".join(b"1,c%d\n" % n for n in range(limits.MAX_FILE_CLASSES + 1)) * 3,
    "characters": lambda: b"x,y\n" + b"1,a\n" * 500 + b"2," + b"b" * 1_000_001,
    "line": lambda: gzip.compress(b"a" * 2**20) * 5000,
    "index": lambda: b"1 1:1\n0 99999999999999999999:1\n",
    "cells": far_corner,
}


def refusal(process):
    out, err = process.communicate()
    assert (process.returncode, out) == (2, b""), err
    (message,) = err.decode().splitlines()
    return message


@pytest.mark.parametrize("what", TABLES)
def test_a_table_past_a_limit(tmp_path, start, what):
    (tmp_path / "data").write_bytes(TABLES[what]())
    message = refusal(start("fit", "data", before=CAPS))
    assert what in message
    assert "limit" in message


def test_a_model_file_that_is_too_large(tmp_path, start):
    with open(tmp_path / "model", "wb") as file:
        file.truncate(model_file.MAX_BYTES + 1)
    assert "larger than" in refusal(start("predict", "model", "data", before=CAPS))


def test_a_model_file_that_is_nested_too_deeply(tmp_path, start):
    (tmp_path / "model").write_text('{"model":' + "[" * 10**6)
    assert "nested" in refusal(start("predict", "model", "data", before=CAPS))
