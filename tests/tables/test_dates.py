from datetime import date, datetime, timedelta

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
    with pytest.raises(InputError, match=r"'01/02/2024' at line 3 is ambiguous.*dates='day-first'"):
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


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-04", "2024/04", "4/2024", "Apr-24", "April 2024", "2024-Apr", "2024M04"),
        *("2024年4月", "2024Q2", "Q2 2024", "20240401", "20240401T000000", "01APR2024:00:00:00"),
    ],
)
def test_months_quarters_and_compact_days(column, cell):
    assert column(cell, "NA") == [date(2024, 4, 1), None]


def test_what_only_looks_like_a_month_or_a_day(column):
    seasons = [f"{year}-{(year + 1) % 100:02}" for year in range(2000, 2013)]
    assert column(*seasons) == seasons
    assert column("2010-11", "2010-12") == [date(2010, 11, 1), date(2010, 12, 1)]
    assert column("20240131", "20240132") == [20240131, 20240132]


def test_a_two_digit_year_that_may_come_first_is_not_guessed(column):
    days = [date(2023, 1, 1) + timedelta(6 * n) for n in range(60)]
    year_first = [f"{day:%y-%m-%d}" for day in days]
    with pytest.raises(InputError, match=r"year may come first or last.*dates='year-first'"):
        column(*year_first)
    assert column(*year_first, dates="year-first") == days
    assert column(*(f"{day:%d-%m-%y}" for day in days)) == days
    assert column("99-12-31", "00-01-05") == [date(1999, 12, 31), date(2000, 1, 5)]


@pytest.mark.parametrize(
    "years", [range(1955, 2006), range(1930, 2000), range(2015, 2060), [1970, 2024]]
)
def test_two_digit_years_stay_together(column, years):
    assert [day.year for day in column(*(f"1/31/{year % 100:02}" for year in years))] == [*years]
