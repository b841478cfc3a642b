import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning

from stumpwise import AdaBoostRegressor
from stumpwise.data.targets import read_labels, read_targets
from stumpwise.errors import InputError
from stumpwise.estimators.inputs import read_weights, target_name

HOLDERS = [
    list,
    np.array,
    lambda values: np.array(values, dtype=object),
    pd.Series,
    pd.Categorical,
    pd.array,
    pl.Series,
    pa.array,
    lambda values: pa.chunked_array([values]).dictionary_encode(),
]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("pair", [("no", "yes"), (False, True), (3, 10), (-1, 1), (1.0, 2.0)])
def test_labels_from_any_library(holder, pair):
    classes, indices = read_labels(holder([pair[1], pair[0], pair[1]]), 3)
    assert [(type(c), c) for c in classes.tolist()] == [(type(c), c) for c in pair]
    assert indices.tolist() == [1, 0, 1]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("label", ["a", 1, True])
def test_a_missing_label_is_located_unless_its_row_is_absent(holder, label):
    y = holder([label, None, label])
    with pytest.raises(InputError, match="missing label: 1 of 3 rows, the first at position 1"):
        read_labels(y, 3)
    classes, indices = read_labels(y, 3, np.array([True, False, True]))
    assert (classes.tolist(), indices.tolist()) == ([label], [0, -1, 0])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([1], "X has 2 rows and y has 1"),
        ([[1, 2], [3, 4]], "1d array"),
        ([0.5, 1], "continuous.*AdaBoostRegressor"),
        ([np.inf, 1], "continuous"),
        (["a", np.nan], "missing label"),
        (np.array(["a", 1], dtype=object), "mixes int and str"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(InputError, match=message):
        read_labels(y, 2)


@pytest.mark.parametrize("holder", HOLDERS)
def test_targets_from_any_library(holder):
    assert_array_equal(read_targets(holder([2, 1]), 2), np.array([2.0, 1]), strict=True)
    assert_array_equal(read_targets(holder([2, None]), 2, np.array([True, False])), [2, 0])
    with pytest.raises(InputError, match="NaN"):
        read_targets(holder([2, None]), 2)
    with pytest.raises(InputError, match="AdaBoostClassifier"):
        read_targets(holder(["a", "b"]), 2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_one_column_frame_warns_and_lends_its_name(frame):
    y = frame({"price": [1, 2]})
    with pytest.warns(DataConversionWarning):
        AdaBoostRegressor(n_estimators=1).fit([[0], [1]], y)
    assert read_targets(y, 2).tolist() == [1, 2]
    assert (target_name(y), target_name([1, 2])) == ("price", None)


@pytest.mark.parametrize("scale", [1e-320, 1, 5e307])
def test_the_weights_scale_does_not_matter(scale):
    given = np.array([3.0, 0, 1]) * scale
    assert_allclose(read_weights(given, 3), [1.5, 0, 0.5])
    assert given[2] == scale


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Negative.*position 1"),
        ([None, 1], "NaN.*position 0"),
        ([np.inf, 1], "infinity"),
        ([0, 0], "weight is zero"),
        ([1, 1, 1], r"shape == \(3,\)"),
        ([[1], [1]], "shape"),
        (["a", "b"], "must hold numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        read_weights(weights, 2)
