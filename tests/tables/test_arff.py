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
