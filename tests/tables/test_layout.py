import pytest

from stumpwise.errors import InputError

BODY = "1.5,2.5,a\n3.5,4.5,b\n5.5,6.5,a\n"
NUMBERED = ["column1", "column2", "column3"]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("", NUMBERED),
        ("A title\n\n", NUMBERED),
        ("A title,,\n", NUMBERED),
        ("A title, with, very, many, commas\n\n", NUMBERED),
        ("x,y,z\n", ["x", "y", "z"]),
        ("2024\nx,y,z\n", ["x", "y", "z"]),
        ("Rows:,3\nx,y,z\n", ["x", "y", "z"]),
        ("Rows:,3,\nx,y,z\n", ["x", "y", "z"]),
        ("Sales, by town, by year\n\nx,y,z\n", ["x", "y", "z"]),
        ("Sales, by town, by year\nx,y,z\n", ["x", "y", "z"]),
        ("# Source: a, b\nsizes,,kinds\nx,y,z\n", ["x", "y", "z"]),
        ("sep=,\nx,y,z\n", ["x", "y", "z"]),
        (",y,z\n", ["column1", "y", "z"]),
        ("x,2020,z\n", ["x", "2020", "z"]),
        ("2019,2020,z\n", ["2019", "2020", "z"]),
        ("0,1,2\n", ["0", "1", "2"]),
        ("x,y,z,,\n", ["x", "y", "z"]),
    ],
)
def test_the_table_is_found_below_whatever_is_above_it(read, top, names):
    table = read(top + BODY)
    assert list(table) == names
    assert table[names[0]] == [1.5, 3.5, 5.5]


@pytest.mark.parametrize("first", ["?,?,a", ",7.5,", "1,2,a", "NA,NA,c"])
def test_an_unusual_first_row_is_still_data(read, first):
    assert len(read(first + "\n" + BODY)["column1"]) == 4


def test_among_words_a_header_is_a_row_that_does_not_recur(read):
    body = "red,round,yes\ngreen,long,no\nred,long,yes\ngreen,round,no\n"
    assert list(read("Fruit,,\ncolour,shape,ripe\n" + body)) == ["colour", "shape", "ripe"]
    assert read(body)["column1"] == ["red", "green", "red", "green"]


def test_counting_rows_are_not_a_header(read):
    assert read("1,2,3,4,5\n6,7,8,9,10\n")["column1"] == [1, 6]
    assert read("0,1\n1,1\n2,1\n3,-1\n")["column1"] == [0, 1, 2, 3]


def test_the_user_can_overrule(read):
    assert list(read(BODY, header=True)) == ["1.5", "2.5", "a"]
    assert read("p,q\nr,s\n", header=False)["column1"] == ["p", "r"]
    assert list(read("9,9,9\nx,y,z\n" + BODY, skip=1)) == ["x", "y", "z"]


def test_a_row_of_units_is_not_taken_for_the_header(read):
    with pytest.raises(InputError, match=r"'kg' at line 2.*row of units"):
        read("x,y,z\nkg,cm,-\n" + BODY * 3)
