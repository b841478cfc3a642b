import csv
import gzip
import io
import os
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
from file_forms import FORMS, as_text, random_table

from stumpwise import read_table
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions, delimited, open_file
from stumpwise.tables.conversion import Wanted
from stumpwise.tables.labels import KnownLabels


def as_columns(names, rows):
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes go the way of a long one."""
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_table_that_was_written(read, form):
    for seed in range(4):
        names, rows = random_table(seed)
        assert read(FORMS[form](names, rows)) == as_columns(names, rows)


@pytest.mark.parametrize("form", FORMS)
def test_a_long_file_gives_the_same_whole_and_in_batches(tmp_path, small_blocks, form):
    names, rows = random_table(9, n_rows=600)
    (path := tmp_path / "table").write_bytes(FORMS[form](names, rows))
    whole = read_table(path)
    assert whole.to_pydict() == as_columns(names, rows)
    with open_file(path, ReadOptions()) as file:
        towns = KnownLabels(whole["town"].drop_null().to_pylist())
        kinds = {"town": ("category", towns), "day": ("date",)}
        batches = file.stream(
            [Wanted(file.columns[name], name, *kinds.get(name, ["number"])) for name in names[:-1]]
        )
        assert pa.concat_tables(batches).cast(whole.schema.remove(5)) == whole.select(range(5))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_without_a_header_every_row_is_data(read, delimiter):
    for seed in range(6):
        _, rows = random_table(seed)
        numbered = [f"column{n}" for n in range(1, 7)]
        assert read(as_text(None, rows, delimiter)) == as_columns(numbered, rows)


@pytest.mark.parametrize(
    "name", ["horseColicTest2.txt", "titanic_train.csv", "winequality-red.csv"]
)
def test_no_form_of_a_real_file_is_misread(data_dir, read, name):
    clean = read_table(data_dir / name)
    rows = list(zip(*clean.to_pydict().values(), strict=True))[:200]
    for form, write in FORMS.items():
        if form != "untidy labels" or name != "titanic_train.csv":
            found = read(write(clean.column_names, rows))
            assert found == as_columns(clean.column_names, rows), form


def test_titanic_is_read_as_the_csv_module_reads_it(data_dir):
    table = read_table(data_dir / "titanic_train.csv")
    with open(data_dir / "titanic_train.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert table["Ticket"].to_pylist() == [row["Ticket"] for row in rows]
    assert table["Age"].to_pylist() == [float(row["Age"]) if row["Age"] else None for row in rows]


@pytest.mark.parametrize(
    ("last_row", "expected"),
    [("20.7,a", 20.7), ('"1,234.5",a', 1234.5), ("?,", None), ("NA,a", None), ("7,a\n,", 7)],
)
def test_the_last_cell_of_a_long_file_counts(read, small_blocks, last_row, expected):
    found = read("x,y\n" + "1,a\n" * 3000 + last_row)["x"]
    assert found == [1] * 3000 + [expected]


def test_a_column_that_turns_to_text_late_keeps_its_spelling(read, small_blocks):
    codes = [f"{n:04}" for n in range(1500)] + [f"A{n}" for n in range(1500)]
    assert read("x,y\n" + "".join(f"{code},1\n" for code in codes))["x"] == codes


def test_a_code_late_in_a_long_file_keeps_its_zeros(read, small_blocks):
    assert read("x,y\n" + "123,1.5\n" * 3000 + "00123,1.5\n")["x"][-2:] == ["123", "00123"]


def test_a_late_fault_is_placed_by_its_line(read, small_blocks):
    with pytest.raises(InputError, match="'oops' at line 3003"):
        read("x,y\n\n" + "1.5,a\n" * 3000 + "oops,a\n")


def test_standard_input_may_be_compressed(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(gzip.compress(b"x,y\n1,a\n")))
    monkeypatch.setattr("sys.stdin", stream)
    assert read_table("-").to_pydict() == {"x": [1], "y": ["a"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no rows"),
        (b'{"a":{"0":1},"b":{"0":2}}', "JSON, but its objects are not rows"),
        (b'{"a":1}\n{"a":2}\n{"a":', "at line 3 it is cut off"),
        (b"r\x02\x01\x00\x04\x00x" + bytes(100), "a Stata file"),
        (b"<stata_dta><header>", "a Stata file"),
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(100), "an SPSS file"),
        (bytes(12) + b"\xc2\xea\x81\x60" + bytes(100), "a SAS file"),
        (b'\n<table border="1">\n<tr><td>1</td></tr>', "HTML"),
        (b'"a\tb"\n"1\tx"\n"2\ty"\n', "Each line is wrapped in quotation marks"),
        (b'"a,b"\n"1,""x, y"""\n"2,y"\n', "Each line is wrapped in quotation marks"),
        (b"\n" * 20_000 + b"a,b\n1,2\n", "first 10,000 lines are empty"),
        (b"a,b\n" + b"2024-01-31,1\n" * 9 + b"45057,1\n", "spreadsheet's serial number"),
        (b"a,b,a\n1,2,3\n", "'a' is repeated, in columns 1 and 3"),
        (gzip.compress(b"a,b\n" * 100, mtime=0)[:-9], "cut off"),
        (b"PAR1\x15\x04 and no more", "cut off or damaged"),
        (b"PK\x03\x04 and no more", "workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + bytes(100), "not a table"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_url_is_called_one():
    with pytest.raises(InputError, match="It is a URL"):
        read_table("s3://bucket/table.csv")


@pytest.mark.parametrize(
    "content",
    [
        "x\ty\n1,234\t1\n",
        "x,y\n01/02/2024,1\n",
        "x,y\nkg,cm\n" + "1,2\n" * 9,
        "x,y\n1,2,3\n4,5,6\n",
        "x,x\n1,2\n",
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + bytes(100),
    ],
)
def test_messages_in_python_name_keywords(read, content):
    with pytest.raises(InputError, match=r"[a-z]=") as refusal:
        read(content)
    assert "--" not in str(refusal.value)


def test_a_pipe_that_claims_to_be_seekable_is_still_copied(monkeypatch):
    class WindowsPipe(io.BufferedReader):
        def seekable(self):
            return True

        def seek(self, *_):
            return 0

        tell = seek

    output, source = os.pipe()
    os.write(source, b"x,y\n1,a\n")
    os.close(source)
    with WindowsPipe(io.FileIO(output)) as pipe:
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=pipe))
        assert read_table("-").to_pydict() == {"x": [1], "y": ["a"]}


def test_text_that_the_estimators_could_take_for_numbers_is_categorical(tmp_path):
    (path := tmp_path / "table").write_text("a,b,c,d\n" + "1,2,x,x\n2,5more,y,y\n" * 5)
    types = read_table(path, text=["a", "c"]).schema.types
    assert list(map(pa.types.is_dictionary, types)) == [True, True, True, False]
    path.write_text("@relation r\n@attribute a {1,2}\n@attribute b real\n@data\n1,1\n")
    assert list(map(pa.types.is_dictionary, read_table(path).schema.types)) == [True, False]


def test_a_repeated_name_matters_only_if_that_column_is_read(tmp_path):
    (path := tmp_path / "table").write_text("a,note,note,b\n1,x,y,2\n")
    with open_file(path, ReadOptions()) as file:
        assert file.find_all(["note"], "--drop") == ["note", "note (3)"]
        assert file.find_all(["3", "a, b"], "--drop") == ["note (3)", "a", "b"]
        assert file.read([Wanted(0, "a"), Wanted(3, "b")]).to_pylist() == [{"a": 1, "b": 2}]


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_the_index_of_a_frame_is_known(tmp_path, write):
    frame, path = pd.DataFrame({"x": [1, 2, 3], "key": [7, 3, 4]}), tmp_path / "table"
    for index, columns in (("key", ["x", "key"]), ("__null_dask_index__", ["x"]), (None, ["x"])):
        getattr(frame.set_index("key").rename_axis(index), write)(path)
        with open_file(path, ReadOptions()) as file:
            assert (list(file.columns), file.index_columns) == (columns, set(columns[1:]))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv'\. There is no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "options",
    [{"decimal": ";"}, {"dates": "x"}, {"encoding": "x"}, {"delimiter": "::"}, {"skip": -1}],
)
def test_a_wrong_option_is_refused(read, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read("a,b\n1,2\n", **options)
