import math

import pytest

from stumpwise.errors import InputError


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "+2", "-3.", ".5", "1e3"], [1, 2, -3, 0.5, 1000]),
        (["1,5", "-2", "1,234"], [1.5, -2, 1.234]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1'000"], [1234.5, 1000]),
        (["(3.5)", "4.5-", "\u22121", "\uff11\uff12"], [-3.5, -4.5, -1, 12]),
        (["$1,200.50", "-$3", "7"], [1200.5, -3, 7]),
        (["12.3%", "5 %", "0.5"], [0.123, 0.05, 0.5]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["inf", "-Infinity", "1,5"], [math.inf, -math.inf, 1.5]),
        (["1", "NA", "N/A", "nan", "?", "", "#N/A"], [1, *[None] * 6]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_spellings(column, cells, expected):
    assert column(*cells) == expected


def test_a_lone_separator_needs_something_to_decide_it(read):
    with pytest.raises(InputError, match=r"'a', '1,234' at line 2 is ambiguous.*--decimal"):
        read("a\tb\n1,234\t1\n")
    assert read("a\tb\n1,234\t1\n", decimal=",")["a"] == [1.234]
    assert read("a\tb\n1,234\t1\n", decimal=".")["a"] == [1234]
    assert read("a\tb\n1,234\t0.5\n")["a"] == [1234]
    assert read("a\tb\n1,234\t0,5\n")["a"] == [1.234]
    assert read("a;b\n1.234;0,5\n")["a"] == [1234]
    with pytest.raises(InputError, match="ambiguous"):
        read("a;b\n1.234;1\n987;2\n")


def test_both_marks_in_a_column_leave_a_lone_separator_in_doubt(column):
    with pytest.raises(InputError, match="mixes decimal marks"):
        column("1.5", "2,5", "1,234")
