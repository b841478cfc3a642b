from datetime import date

import pytest

from stumpwise.errors import InputError

HEADER = "@RELATION r\n@attribute 'a b' real\n@attribute c{1, 2,'x,y'}\n@data\n"


def test_nominal_columns_are_text_and_sparse_rows_are_filled(read):
    table = read(HEADER + "1.5, 2 % why\n?,\"x,y\"\n{0 3}\n{1 'x,y'}\n")
    assert table == {"a b": [1.5, None, 3, 0], "c": ["2", "x,y", "1", "x,y"]}


@pytest.mark.parametrize("row", ["1", "1,'2", "{7 1}"])
def test_a_broken_row_is_named(read, row):
    with pytest.raises(InputError, match="line 5"):
        read(HEADER + row)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("{0 1.234,1 2} % note", [1.234, "2"]),
        ("603\t'x,y'", [603, "x,y"]),
        ("1 2", [1, "2"]),
        ("1, 'it\\'s 5%\\t{a}' % it's a note", [1, "it's 5%\t{a}"]),
        ("1, New York", [1, "New York"]),
    ],
)
def test_rows_are_split_as_weka_splits_them(read, row, expected):
    assert [cells[0] for cells in read(HEADER + row).values()] == expected


def test_a_rows_weight_is_a_column(read):
    table = read(HEADER + "1,2, {5}\n{0 3}, {0.5} % note\n4,1\n")
    assert table == {"a b": [1, 3, 4], "c": ["2", "1", "1"], "weight": [5, 0.5, 1]}


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ('"yy-MM-dd"', "24-03-05"),
        ("MM/dd/yyyy", "03/05/2024"),
        ("\"d MMM yyyy 'at' hh:mm a\"", "'5 Mar 2024 at 12:00 AM'"),
        ("", "2024-03-05T00:00:00"),
    ],
)
def test_dates_follow_their_declared_format(read, pattern, cell):
    header = f"@relation r\n@attribute d date {pattern}\n@attribute y real\n@data\n"
    assert read(f"{header}{cell},1\n?,2\n")["d"] == [date(2024, 3, 5), None]
    with pytest.raises(InputError, match="line 6"):
        read(f"{header}{cell},1\nsoon,2\n" + f"{cell},1\n" * 9)
