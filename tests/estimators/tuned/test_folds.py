import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from stumpwise import AdaBoostClassifier
from stumpwise.errors import InputError
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import checked_parameters
from stumpwise.estimators.tuned.folds import make_splits


def splits(X, y, cv=None, groups=None, weights=None):
    intake = read_training_rows(
        X, y, weights, checked_parameters(AdaBoostClassifier()), None, groups
    )
    return make_splits(cv, X, y, groups, intake, 0)


def column(n_rows):
    return np.arange(float(n_rows))[:, None]


def test_folds_are_stratified_and_cover_every_row():
    y = np.repeat([0, 1], [90, 10])
    made = splits(column(100), y)
    assert [np.bincount(y[held]).tolist() for _, held in made] == [[18, 2]] * 5
    assert sorted(np.concatenate([held for _, held in made])) == list(range(100))


@pytest.mark.parametrize("cv", [None, 3])
def test_repeated_rows_stay_on_one_side(cv):
    X = np.tile(np.random.default_rng(0).random((50, 3)), (3, 1))
    for training, held in splits(X, np.arange(150) % 2, cv):
        assert not set(X[training, 0]) & set(X[held, 0])


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_stay_on_one_side(cv):
    groups = np.repeat(list("abcdef"), 10)
    for training, held in splits(column(60), np.arange(60) % 2, cv, groups):
        assert not set(groups[training]) & set(groups[held])


@pytest.mark.parametrize(("groups", "message"), [([1, 2], "shape"), ([1] * 4, "one group")])
def test_unusable_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        splits(column(4), [0, 1, 0, 1], groups=groups)


def test_a_splitter_counts_the_rows_as_given():
    weights = [0, 1, 1, 1, 0, 1, 1, 1, 1]
    made = splits(column(9), np.arange(9) % 2, TimeSeriesSplit(2), weights=weights)
    assert [[side.tolist() for side in split] for split in made] == [
        [[0, 1], [2, 3]],
        [[0, 1, 2, 3], [4, 5, 6]],
    ]


def test_a_large_table_is_sampled_but_keeps_its_rare_class():
    y = np.arange(400_000) % 2
    y[:10] = 2
    [(training, held)] = splits(column(len(y)), y)
    assert len(training) < 105_000
    assert (y[training] == 2).sum() + (y[held] == 2).sum() == 10
