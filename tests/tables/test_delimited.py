import pytest

from stumpwise.errors import InputError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 3.5], [2.5, 4.5]]),
        ("a b,c d\n1 2,3 4\n", [["1 2"], ["3 4"]]),
        ("a|b,1\nc|d,2\n", [["a|b", "c|d"], [1, 2]]),
        ("  x \t y\n 1.5   2\n10.5   3\n", [[1.5, 10.5], [2, 3]]),
        ("x\ty\n1\t\t2\n3\t4\n5\t\t\t6\n", [[1, 3, 5], [2, 4, 6]]),
        ('"x" "y"\n"r1" 1 2\n"r2" 3 4\n', [["r1", "r2"], [1, 3], [2, 4]]),
        ("the town\tthe size\nNew York\t1\nLas Vegas\t2\n", [["New York", "Las Vegas"], [1, 2]]),
        ('"x","y"\n"1",5,"a"\n"2",6,"b"\n', [[1, 2], [5, 6], ["a", "b"]]),
        ('```csv\nx,y\n1,"a\n```py\nb"\n2,c\n```\n', [[1, 2], ["a\n```py\nb", "c"]]),
        ('name\n"Smith, Jo"\n"Roe, Al"\n', [["Smith, Jo", "Roe, Al"]]),
        ("x\n1\n\n2\n", [[1, 2]]),
        ("town\nNew York\nLas Vegas\nRome\n", [["New York", "Las Vegas", "Rome"]]),
        ("x,y\n1,2,\n3,4,\n", [[1, 3], [2, 4]]),
        ("x,y\n1,2\n3,4,\n# the end\n", [[1, 3], [2, 4]]),
        ('x,y\n1,"two\nlines"\n2,5" nail\n', [[1, 2], ["two\nlines", '5" nail']]),
    ],
)
def test_dialects(read, text, expected):
    assert list(read(text).values()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3 has 2 cells"),
        ("x,y,z\n1,2\n4,5,6\n6,7,8\n9,1,2\n", "line 2 has 2 cells"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8\n", "line 4 has 2 cells"),
        ("x,y,z\n1,2,3\n4,5,6,7\n", "line 3 has 4 cells"),
        ("1,2\n4,5,6\n6,7,8\n9,1,2\n", "line 1 has 2 cells"),
        ("1,2,3,4,5\n4,5,6\n6,7,8\n9,1,2\n", "line 1 has 5 cells"),
        ("x,y,z\n1,2,3\n\nNew York\n4,5,6\n7,8,9\n", "line 4 has 1 cell"),
        ("x,y,z\nRome,2,3\nOslo,5,6\nNew York,1\n", "line 4 has 2 cells"),
        ("x,y\n1,2,3\n4,5,6\n", "line 1 has 2 names"),
        ("x,y,z,v,w\n1,2,3\n4,5,6\n", "line 1 has 5 names"),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', "quotation mark at line 3"),
        ("x,y\n" + "1,a\n" * 300 + '2,"b\n3,c\n4,"d"\n', "quotation mark at line 302"),
    ],
)
def test_a_broken_line_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
