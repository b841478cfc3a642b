import numpy as np
import pytest
from scipy import sparse

from stumpwise.data.splits import ALWAYS_TRAINED_ON, deal_folds, draw_held_out, units_of
from stumpwise.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def n_units(X, y=None, groups=None):
    units = units_of(X, np.zeros(X.shape[0]) if y is None else y, groups)
    assert np.bincount(units).all()
    return units.max() + 1


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_copies", [2, 20])
def test_copies_share_a_unit_and_no_other_rows_do(form, n_copies, rng):
    X = rng.normal(size=(300, 4))
    X[rng.random(X.shape) < 0.05] = np.nan
    originals = rng.permutation(np.repeat(np.arange(300), n_copies))
    units = units_of(form(X[originals]), originals % 2)
    assert len(set(units)) == len(set(zip(units, originals, strict=True))) == 300


def test_an_oversampled_class_keeps_its_copies_together(rng):
    X = rng.integers(6, size=(1020, 7)).astype(float)
    rows = np.append(np.arange(1000), rng.integers(1000, 1020, 1000))
    assert n_units(X[rows], (rows >= 1000).astype(int)) <= 1020


def test_rows_that_new_data_will_repeat_stand_alone(rng):
    assert n_units(rng.integers(3, size=(500, 4)).astype(float)) == 500
    mostly_empty = rng.normal(size=(500, 6)) * (np.arange(500) < 200)[:, None]
    assert n_units(mostly_empty, rng.integers(2, size=500)) == 500
    one_hot = np.hstack([np.eye(5)[rng.integers(5, size=5000)] for _ in range(3)])
    assert n_units(one_hot) == 5000


def test_units_do_not_depend_on_the_order_of_the_rows(rng):
    X, order = rng.normal(size=(100, 3))[rng.integers(100, size=200)], rng.permutation(200)
    np.testing.assert_array_equal(units_of(X, X[:, 0])[order], units_of(X[order], X[order, 0]))


@pytest.mark.parametrize("groups", [["b", None, "a", "b", None], [2, np.nan, 1, 2, np.nan]])
def test_groups_are_units_and_a_row_without_one_stands_alone(groups):
    assert units_of(np.zeros((5, 1)), np.zeros(5), groups).tolist() == [0, 1, 2, 0, 3]
    with pytest.raises(InputError, match="one group for each row"):
        units_of(np.zeros((4, 1)), np.zeros(4), groups)


def test_folds_are_even_within_each_class_and_keep_units_whole(rng):
    units = np.repeat(np.arange(100), 2)
    targets = np.searchsorted([1, 10], units, side="right")
    folds = deal_folds(units, targets, 3, rng)
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert folds[targets == 0].tolist() == [ALWAYS_TRAINED_ON] * 2
    assert np.bincount(folds[targets == 1]).tolist() == [6, 6, 6]
    assert np.bincount(folds[targets == 2]).tolist() == [60, 60, 60]


def test_small_classes_are_parted_and_fill_the_folds_evenly(rng):
    folds = deal_folds(np.arange(20), np.arange(20) // 2, 5, rng)
    assert (folds[::2] != folds[1::2]).all()
    assert np.bincount(folds).tolist() == [4] * 5


def test_unequal_groups_give_equal_folds_that_share_a_rare_class(rng):
    units = np.repeat(np.arange(200), rng.geometric(0.05, 200))
    targets = np.zeros(len(units), int)
    targets[np.searchsorted(units, np.arange(5))] = 1
    folds = deal_folds(units, targets, 5, rng)
    assert np.bincount(folds) == pytest.approx(len(units) / 5, rel=0.1)
    assert sorted(folds[targets == 1]) == [0, 1, 2, 3, 4]


def test_numbers_are_stratified(rng):
    targets = rng.normal(size=1000)
    folds = deal_folds(np.arange(1000), targets, 5, rng)
    assert np.bincount(folds).tolist() == [200] * 5
    assert np.ptp(np.bincount(folds, targets) / 200) < 0.02
    held_out = draw_held_out(np.arange(1000), targets, 0.3, rng)
    assert held_out.sum() == 300
    assert abs(targets[held_out].mean() - targets.mean()) < 0.02


def test_a_draw_takes_its_share_of_each_class_but_never_all(rng):
    targets = np.repeat([0, 1, 2], [100, 50, 1])
    held_out = draw_held_out(np.arange(151), targets, 0.2, rng)
    assert np.bincount(targets[held_out]).tolist() == [20, 10]
    assert set(targets[~draw_held_out(np.arange(151), targets, 0.999, rng)]) == {0, 1, 2}
    held_out = draw_held_out(np.arange(150) // 5, targets[:150], 0.2, rng).reshape(30, 5)
    assert held_out.all(axis=1).sum() == held_out.any(axis=1).sum() == 6
