import numpy as np
import pytest

from stumpwise.training.calibration.samples import count_units, scored_sample
from stumpwise.training.dataset import Dataset


def dataset(X, y=None, weights=None):
    y = np.zeros(X.shape[0], int) if y is None else y
    weights = np.ones(len(y)) if weights is None else weights
    return Dataset(X, None, y, max(y.max() + 1, 2), weights, None)


@pytest.mark.parametrize("n_copies", [1, 3, 20])
def test_a_sample_tells_how_many_observations_there_are(n_copies):
    originals = np.random.default_rng(0).permutation(60_000)[:4000] // n_copies
    groups = np.unique(originals, return_inverse=True)[1]
    assert count_units(groups, 60_000) == pytest.approx(60_000 / n_copies, rel=0.4)


def test_the_scored_sample_keeps_a_rare_heavy_class():
    y = (np.arange(50_000) % 1000 == 0).astype(int)
    sample = scored_sample(dataset(np.zeros((len(y), 1)), y, np.where(y, 999.0, 1.0)))
    assert len(sample.data) <= 4000
    assert sample.targets.sum() == 50
    assert np.average(sample.targets, weights=sample.weights) == pytest.approx(0.5, abs=0.01)


def test_the_scored_sample_has_the_base_rates_of_a_table_too_large_to_read():
    y = np.digitize(np.random.default_rng(0).random(400_000), [0.002, 0.1])
    sample = scored_sample(dataset(np.zeros((len(y), 1)), y))
    totals = np.bincount(sample.targets, sample.weights)
    np.testing.assert_allclose(totals / totals.sum(), np.bincount(y) / len(y))


def test_thousands_of_classes_leave_the_scored_votes_bounded():
    y = np.arange(20_000) % 5000
    assert len(scored_sample(dataset(np.zeros((len(y), 1)), y)).data) * 5000 <= 4_000_000
