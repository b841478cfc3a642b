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
        (["R$ 7889,50", "R$ 1.200,00"], [7889.5, 1200]),
        (["US$7.50", "$3", "4 USD"], [7.5, 3, 4]),
        (["78,50 kr", "3 kr."], [78.5, 3]),
        (["CHF 1'200.50", "CHF -3"], [1200.5, -3]),
        (["$788.9K", "$1.2M", "$950"], [788900, 1200000, 950]),
        (["1,140 sq ft", "980.5 sqft"], [1140, 980.5]),
        (["1 month", "29 Months"], [1, 29]),
        (["06:21", "9:55:30", "12:15 AM", "1:00 pm"], [22860, 35730, 900, 46800]),
        (["007", "045", "120"], [7, 45, 120]),
        (["inf", "-Infinity", "1,5"], [math.inf, -math.inf, 1.5]),
        (["1", "NA", "N/A", "nan", "?", "", "#N/A"], [1, *[None] * 6]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_spellings(column, cells, expected):
    assert column(*cells) == expected


def test_a_lone_separator_needs_something_to_decide_it(read):
    with pytest.raises(InputError, match=r"'a', '1,234' at line 2 is ambiguous.*decimal=','"):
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


def test_a_point_among_hundreds_may_separate_thousands(read):
    text = "a\tb\n7.936\t1\n603\t2\n"
    with pytest.raises(InputError, match=r"'7\.936' at line 2 is ambiguous"):
        read(text)
    assert read(text, decimal=",")["a"] == [7936, 603]
