from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from forests import random_model, random_rows, tree_from_nodes

from stumpwise.errors import InputError
from stumpwise.explain.margins import margins
from stumpwise.model.forest import Forest


def stumps(voting, classes, weights, leaves):
    trees = [
        tree_from_nodes([{"feature": 0, "left": 1}, {"value": left}, {"value": right}])
        for left, right in leaves
    ]
    model = random_model(0, voting, len(classes), len(trees), n_codes=(0,))
    history = replace(model.history, weights=np.array(weights, dtype=float))
    return replace(
        model, forest=Forest.concatenate(trees), history=history, classes=np.array(classes)
    )


@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_two_classes(holder):
    model = stumps("sum", ["no", "yes"], [3, 1], [([-1], [1]), ([1], [1])])
    found = margins(model, [[-1], [-1], [1], [1]], holder(["no", "yes", "no", "yes"]))
    assert found.tolist() == [0.5, -0.5, -1, 1]


def test_plurality_is_the_lead_over_the_strongest_rival():
    model = stumps("plurality", [1, 2, 7], [5, 3, 2], [([0], [2]), ([1], [2]), ([2], [2])])
    found = margins(model, [[-1], [-1], [-1], [1], [1]], [1.0, 2.0, 7.0, 7.0, 1.0])
    np.testing.assert_allclose(found, [0.2, -0.2, -0.3, 1, -1])


def test_vector_leaves_stay_within_one():
    model = stumps("sum", [0, 1, 2], [1], [([4, -4, -4], [-2, 0, -4])])
    assert margins(model, [[-1], [-1], [1]], [0, 1, 1]).tolist() == [1, -1, 0.25]


def test_one_class_is_never_in_doubt():
    model = random_model(0, "plurality", 1)
    assert margins(model, random_rows(model, 2), [0, 0]).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [([0, 5], r"the labels \[5\]"), ([0, None], "the first at position 1"), ([0], "2 rows")],
)
def test_a_wrong_y_is_named(y, message):
    model = random_model()
    with pytest.raises(InputError, match=message):
        margins(model, random_rows(model, 2), y)
