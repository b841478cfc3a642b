import numpy as np

from stumpwise.estimators.tuned.candidates import candidates
from stumpwise.training.dataset import Dataset


def shaped(n_rows, n_columns, n_classes):
    zeros = np.broadcast_to(0.0, (n_rows, n_columns))
    return Dataset(zeros, None, zeros[:, 0], n_classes, zeros[:, 0], None)


def test_a_large_table_gets_fewer_and_longer_steps():
    usual, large = (candidates(shaped(n, 41, 23), {})[0] for n in (5_000, 500_000))
    assert large["n_estimators"] < usual["n_estimators"] / 4
    assert large["learning_rate"] > usual["learning_rate"]


def test_deep_trees_on_a_large_table_have_large_leaves():
    for each in candidates(shaped(1_000_000, 10, 0), {}):
        assert min(2 ** each["max_depth"], 1_000_000 / each["min_samples_leaf"]) <= 8_000


def test_no_candidate_is_tried_twice():
    fixed = {"max_depth": 1, "min_samples_leaf": 1, "max_features": None, "subsample": 1.0}
    fixed |= {"n_estimators": 9, "learning_rate": 1.0}
    chosen = candidates(shaped(1000, 5, 2), fixed)
    assert sorted(each["algorithm"] for each in chosen) == ["SAMME", "gentle", "logit", "real"]
