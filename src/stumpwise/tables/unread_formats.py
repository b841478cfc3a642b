"""Files of formats that are not read, known by how they begin, so that a message can name them."""

import re

from stumpwise.errors import InputError

_BINARY = {
    "a Stata file": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00\x00",
    "an SQLite database": rb"SQLite format 3\x00",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an ORC file": rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]",
    "an Avro file": rb"Obj\x01",
    "Feather of version 1": rb"FEA1",
    "a PDF document": rb"%PDF-",
}
_ARCHIVE = rb"(?s).{257}ustar[ \x00]|7z\xbc\xaf|Rar!\x1a"
_MARKUP = r"(?i)\s*(<\?xml|<!doctype|<(html|head|meta|body|style|div|table)[\s>]|MIME-Version:)"
_REMEDY = "which is not read. Open it in a program that knows it, and save it as CSV or Parquet."


def refuse_unread_format(start: bytes) -> None:
    for name, signature in _BINARY.items():
        if re.match(signature, start):
            raise InputError(f"It is {name}, {_REMEDY}")
    if re.match(_ARCHIVE, start):
        raise InputError("It is a tar, 7z or RAR archive. Unpack it, and name a file from it.")


def refuse_markup(start: str) -> None:
    if re.match(_MARKUP, start):
        raise InputError(
            "It is HTML or XML, whatever its name says. Open it in a spreadsheet, and save it as "
            ".xlsx or CSV."
        )
