"""A table, as a header and rows of Python values, written in each form that people save."""

import csv
import gzip
import io
import json
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet


def random_table(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    columns = {
        "size": rng.normal(size=n_rows).round(3).tolist(),
        "price": (rng.lognormal(8, 2, n_rows)).round(2).tolist(),
        "count": rng.integers(-5, 5000, n_rows).tolist(),
        "town": rng.choice(
            ["Zürich", "São Paulo", "Rome, NY", 'the "Bay"', "None"], n_rows
        ).tolist(),
        "day": [date(2023, 1, 13) + timedelta(int(d)) for d in rng.integers(0, 700, n_rows)],
    }
    score = np.array(columns["size"]) + (np.array(columns["count"]) > 2500)
    for name in columns:
        for row in rng.choice(n_rows, 3):
            columns[name][row] = None
    names = [*rng.permutation(list(columns)).tolist(), "bought"]
    columns["bought"] = np.where(score > 0.5, "yes", "no").tolist()
    return names, [list(row) for row in zip(*(columns[name] for name in names), strict=True)]


def as_text(names, rows, delimiter=",", end="\n", spell=None, gap="", **dialect):
    """`spell` gives the text of a value, or None for the usual one."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, **dialect)
    writer.writerows([names] if names else [])
    for row in rows:
        writer.writerow(gap if v is None else (spell and spell(v)) or str(v) for v in row)
    return text.getvalue()


def _numbers(pattern, marks=",."):
    table = str.maketrans(",.", marks)
    return lambda v: format(v, pattern).translate(table) if isinstance(v, int | float) else None


def _dates(pattern):
    return lambda v: v.strftime(pattern) if isinstance(v, date) else None


def _text(encoding="utf-8", above="", below="", **options):
    return lambda names, rows: (above + as_text(names, rows, **options) + below).encode(encoding)


def _spaced(separator, gap):
    def write(names, rows):
        lines = as_text(names, rows, "\0", gap=gap, quoting=csv.QUOTE_ALL).splitlines()
        cells = (line.split("\0") for line in lines)
        bare = ([c if set(c[1:-1]) & set(' ,"') else c[1:-1] for c in row] for row in cells)
        return "".join(separator.join(row) + "\n" for row in bare).encode()

    return write


def _with_gaps(names, rows):
    blank = [None] * len(names)
    spread = [
        [None, *row[:2], None, *row[2:], None] for row in [names, *rows[:5], blank, *rows[5:]]
    ]
    return as_text(None, [*spread, spread[6]]).encode() + b"\n  \n"


def _with_na(names, rows):
    text = [any(isinstance(row[j], str) for row in rows) for j in range(len(names))]
    marked = [
        [("?" if text[j] else ("NA", "N/A")[i % 2]) if v is None else v for j, v in enumerate(row)]
        for i, row in enumerate(rows)
    ]
    return as_text(names, marked).encode()


def _with_untidy_labels(names, rows):
    def untidy(label, i):
        if not isinstance(label, str):
            return f"{label}.0" if i % 2 and isinstance(label, int) else label
        return (f" {label} ", label.upper())[i % 2] if i % 7 == 0 else label

    return as_text(names, [[*row[:-1], untidy(row[-1], i)] for i, row in enumerate(rows)]).encode()


def _workbook(top=1, left=1, title=None):
    def write(names, rows):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        if title:
            book.active["A1"] = title
        for i, row in enumerate([names, *rows]):
            for j, value in enumerate(row):
                book.active.cell(top + i, left + j, value)
        book.save(saved)
        return saved.getvalue()

    return write


def _parquet(names, rows):
    saved = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(list(zip(*rows, strict=True)), names=names), saved)
    return saved.getvalue()


def _feather(names, rows):
    saved = io.BytesIO()
    pyarrow.feather.write_feather(pa.table(list(zip(*rows, strict=True)), names=names), saved)
    return saved.getvalue()


def _zip(names, rows):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table.csv", as_text(names, rows))
        archive.writestr("__MACOSX/export/._table.csv", "\0")
    return saved.getvalue()


def _json(in_one_list):
    def write(names, rows):
        lines = [json.dumps(dict(zip(names, row, strict=True)), default=str) for row in rows]
        return ("[" + ",\n".join(lines) + "]" if in_one_list else "\n".join(lines)).encode()

    return write


def _arff(names, rows):
    def kind(column):
        value = next(v for v in column if v is not None)
        return {str: "string", date: "date 'yyyy-MM-dd'"}.get(type(value), "numeric")

    def cell(v):
        return "?" if v is None else "'" + v.replace("'", "\\'") + "'" if type(v) is str else str(v)

    columns = zip(names, zip(*rows, strict=True), strict=True)
    lines = ["% a comment", "@relation r", *(f"@attribute '{n}' {kind(c)}" for n, c in columns)]
    return "\n".join([*lines, "@DATA", *(",".join(map(cell, row)) for row in rows)]).encode()


FORMS = {
    "clean": _text(),
    "gzip": lambda names, rows: gzip.compress(as_text(names, rows).encode()),
    "semicolons": _text(delimiter=";"),
    "tabs": _text(delimiter="\t"),
    "bars": _text(delimiter="|"),
    "runs of spaces": _spaced("   ", gap="?"),
    "space after commas": _spaced(", ", gap=""),
    "crlf": _text(end="\r\n"),
    "cr": _text(end="\r"),
    "byte-order mark": _text("utf-8-sig"),
    "utf-16": _text("utf-16", delimiter="\t", end="\r\n"),
    "windows-1252": _text("cp1252"),
    "all quoted": _text(quoting=csv.QUOTE_ALL),
    "titles": _text(above="Sales report\nExported on 3 May, by the shop\n\n"),
    "padded titles": lambda names, rows: as_text(
        None, [["Report"] + [None] * (len(names) - 1), [None] * len(names), names, *rows]
    ).encode(),
    "empty rows and columns": _with_gaps,
    "decimal commas": _text(delimiter=";", spell=_numbers("", ".,")),
    "quoted decimal commas": _text(spell=_numbers("", ".,")),
    "thousands commas": _text(spell=_numbers(",")),
    "thousands points": _text(delimiter=";", spell=_numbers(",", ".,")),
    "thousands spaces": _text(delimiter=";", spell=_numbers(",", "\xa0,")),
    "exponents": _text(spell=_numbers(".18e")),
    "day first": _text(spell=_dates("%d/%m/%Y")),
    "month first": _text(spell=_dates("%m/%d/%y")),
    "dotted dates": _text(spell=_dates("%d.%m.%Y")),
    "named months": _text(spell=_dates("%B %d, %Y")),
    "question marks": _text(gap="?"),
    "NA": _with_na,
    "untidy labels": _with_untidy_labels,
    "workbook": _workbook(),
    "mid-sheet": _workbook(top=5, left=3, title="Sales report"),
    "parquet": _parquet,
    "feather": _feather,
    "arff": _arff,
    "zip": _zip,
    "zstandard": lambda names, rows: pa.compress(as_text(names, rows).encode(), "zstd", True),
    "json lines": _json(in_one_list=False),
    "json list": _json(in_one_list=True),
    "pasted json": lambda *table: b"```json\n// rows\n" + _json(False)(*table) + b"\n```\n",
    "footnotes": _text(below="\nExported by the shop, 3 May\nAll prices are net\n"),
    "padded footnotes": _text(below=",,,,,\nExported by the shop,,,,,\n"),
    "compact dates": _text(spell=_dates("%Y%m%d")),
    "spreadsheet errors": _text(gap="#DIV/0!"),
    "R's NA": _text(gap="NA"),
}
