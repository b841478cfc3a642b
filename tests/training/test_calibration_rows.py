import numpy as np
import pytest
from scipy import sparse

from stumpwise.training.calibration.samples import (
    count_observations,
    deal_folds,
    group_copies,
    scored_sample,
)
from stumpwise.training.dataset import Dataset


def dataset(X, y=None, weights=None):
    y = np.zeros(X.shape[0], int) if y is None else y
    weights = np.ones(len(y)) if weights is None else weights
    return Dataset(X, None, y, max(y.max() + 1, 2), weights, None)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
def test_copies_share_a_group_and_no_other_rows_do(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 9)) * 10.0 ** np.arange(-12, 15, 3)
    X[rng.random(X.shape) < 0.1], X[5, 2] = np.nan, np.inf
    originals = rng.permutation(np.repeat(np.arange(300), 3))
    groups = group_copies(dataset(form(X[originals])))
    assert len(set(groups)) == len(set(zip(groups, originals, strict=True))) == 300


def test_rows_that_recur_by_themselves_are_not_grouped():
    rng = np.random.default_rng(0)
    few_combinations = rng.integers(3, size=(500, 4)).astype(float)
    assert sorted(group_copies(dataset(few_combinations))) == list(range(500))
    mostly_empty = rng.normal(size=(500, 6)) * (np.arange(500) < 200)[:, None]
    assert sorted(group_copies(dataset(mostly_empty))) == list(range(500))


@pytest.mark.parametrize("n_copies", [1, 3, 20])
def test_a_sample_tells_how_many_observations_there_are(n_copies):
    originals = np.random.default_rng(0).permutation(60_000)[:4000] // n_copies
    groups = np.unique(originals, return_inverse=True)[1]
    assert count_observations(groups, 60_000) == pytest.approx(60_000 / n_copies, rel=0.4)


def test_folds_are_even_within_each_class_and_keep_groups_whole():
    groups = np.repeat(np.arange(100), 2)
    targets = np.searchsorted([1, 10], groups, side="right")
    folds = deal_folds(groups, targets, 3)
    np.testing.assert_array_equal(folds[::2], folds[1::2])
    assert folds[targets == 0].tolist() == [-1, -1]
    assert np.bincount(folds[targets == 1]).tolist() == [6, 6, 6]
    assert np.bincount(folds[targets == 2]).tolist() == [60, 60, 60]


def test_the_scored_sample_keeps_a_rare_heavy_class():
    y = (np.arange(50_000) % 1000 == 0).astype(int)
    sample = scored_sample(dataset(np.zeros((len(y), 1)), y, np.where(y, 999.0, 1.0)))
    assert len(sample.data) <= 4000
    assert sample.targets.sum() == 50
    assert np.average(sample.targets, weights=sample.weights) == pytest.approx(0.5, abs=0.01)
