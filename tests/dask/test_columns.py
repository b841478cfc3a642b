"""Each column's kind is decided over all the partitions, as it would be for the whole table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from stumpwise.dask import AdaBoostRegressor
from stumpwise.data.schema import learn_schema
from stumpwise.errors import InputError

DIGITS = [str(number) for number in range(60)]


def fit(X, **parameters):
    frame = dd.from_pandas(X.assign(y=np.arange(len(X))), npartitions=2)
    return AdaBoostRegressor(n_estimators=2, **parameters).fit(frame[list(X)], frame.y)


def test_text_and_dates_are_read_as_they_are_locally(client):
    X = pd.DataFrame(
        {
            "numbers": DIGITS,
            "codes": [*DIGITS[:9], "V1"] * 3 + ["V2", "V3", "V4"] * 10,
            "declared": pd.Categorical(DIGITS[:3] * 20),
            "zoned": pd.date_range("2024", periods=60, tz="Asia/Tokyo"),
        }
    )
    schema = fit(X).model_.schema
    assert [column.kind for column in schema.columns] == ["number", "category", "category", "date"]
    assert schema.columns == learn_schema(X).columns


def test_a_stray_word_among_numbers_is_named(client):
    with pytest.raises(InputError, match=r"'size': it holds numbers, but also '\?'"):
        fit(pd.DataFrame({"size": [*DIGITS, "?"]}))


def test_derived_columns_are_refused(client):
    with pytest.raises(InputError, match="derived is not supported on Dask"):
        fit(pd.DataFrame({"a": DIGITS, "b": DIGITS}), derived=[["sum", "a", "b"]])


@pytest.mark.parametrize("blank", ["", None])
def test_a_partition_of_blanks_takes_its_kind_from_the_others(client, blank):
    days = list(pd.date_range("2024", periods=30).astype(str))
    X = pd.DataFrame({"size": [blank] * 30 + DIGITS[:30], "day": days + [blank] * 30})
    assert [column.kind for column in fit(X).model_.schema.columns] == ["number", "date"]
