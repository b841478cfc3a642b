from datetime import date, datetime

import pytest

from stumpwise.errors import InputError


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024年1月31日", "31/01/2024", "1/31/24", "31.01.2024"),
        *("31-01-2024", "31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024"),
    ],
)
def test_spellings_of_a_day(column, cell):
    assert column(cell, "NA") == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 13:05", "2024-01-31T13:05:00Z", "2024-01-31T15:35:00.0+02:30"),
        *("2024-01-31 08:05:00-0500", "1/31/2024 1:05 PM", "31.01.2024, 13:05:00"),
    ],
)
def test_spellings_of_a_moment(column, cell):
    assert column(cell) == [datetime(2024, 1, 31, 13, 5)]


def test_the_order_is_decided_over_the_column_then_the_file(read, column):
    assert column("01/02/2024", "13/02/2024")[0] == date(2024, 2, 1)
    assert column("01/02/2024", "02/13/2024")[0] == date(2024, 1, 2)
    assert read("a,b\n01/02/2024,13/02/2024\n")["a"] == [date(2024, 2, 1)]
    assert column("01/02/2024", dates="month-first") == [date(2024, 1, 2)]
    with pytest.raises(InputError, match=r"'01/02/2024' at line 3 is ambiguous.*--dates"):
        column("01/01/2024", "01/02/2024")
    with pytest.raises(InputError, match="mixes day-first and month-first"):
        column("13/02/2024", "02/13/2024")


def test_a_day_that_does_not_exist_is_refused(column):
    with pytest.raises(InputError, match="'2023-02-29' at line 11 is not a date"):
        column(*["2023-02-28"] * 9, "2023-02-29")


def test_versions_and_ranges_are_not_dates(column):
    cells = ["1.2.10", "1.3.11"]
    assert column(*cells) == cells
    assert column("2010-11", "2011-12") == ["2010-11", "2011-12"]
