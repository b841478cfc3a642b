import csv
import gzip
import io

import pyarrow as pa
import pytest
from file_forms import FORMS, as_text, random_table

from stumpwise import read_table
from stumpwise.errors import InputError
from stumpwise.tables import ReadOptions, delimited, open_file
from stumpwise.tables.reader import Wanted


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
        batches = file.stream([Wanted(file.columns[name], name) for name in names[:-1]])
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
        (b'{"a":1,"b":2}\n{"a":2,"b":3}\n', "JSON"),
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
