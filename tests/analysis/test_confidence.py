import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from stumpwise.analysis.confidence import Sampling, area_under_roc, r2_interval, share_interval


def sampling(units, weights=None):
    weights = np.ones(len(units)) if weights is None else weights
    return Sampling(weights, units)


@pytest.mark.parametrize(("n_wrong", "n_rows"), [(0, 4), (1, 4), (30, 200), (200, 200)])
def test_independent_rows_get_wilsons_interval(n_wrong, n_rows):
    ours = share_interval(np.arange(n_rows) < n_wrong, sampling(np.arange(n_rows)))
    assert ours == pytest.approx(
        binomtest(n_wrong, n_rows).proportion_ci(method="wilson"), abs=1e-4
    )


def test_a_groups_rows_count_once_if_they_err_together_and_each_if_not():
    units, rng = np.arange(1000) // 20, np.random.default_rng(0)
    together, apart = (rng.random(50) < 0.3)[units], rng.random(1000) < 0.3
    as_groups = share_interval(together[::20], sampling(np.arange(50)))
    assert share_interval(together, sampling(units)) == pytest.approx(as_groups)
    as_rows = share_interval(apart, sampling(np.arange(1000)))
    assert share_interval(apart, sampling(units)) == pytest.approx(as_rows, abs=0.01)


def test_the_interval_of_r2_holds_the_truth_over_groups():
    rng, units, n_held = np.random.default_rng(0), np.arange(200) // 5, 0
    for _ in range(400):
        noise = rng.normal(size=40)[units]
        y = rng.normal(size=200) + noise
        low, high = r2_interval(noise**2, (y - y.mean()) ** 2, sampling(units))
        n_held += low < 0.5 < high
    assert 0.9 < n_held / 400 < 0.98


def test_the_area_follows_weights_and_ties_and_one_lucky_event_proves_nothing():
    rng = np.random.default_rng(0)
    events, weights = rng.random(500) < 0.2, rng.random(500)
    scores = (rng.normal(size=500) + events).round()
    area, (low, _) = area_under_roc(events, scores, sampling(np.arange(500), weights))
    assert (area, low > 0.5) == (
        pytest.approx(roc_auc_score(events, scores, sample_weight=weights)),
        True,
    )
    rows = np.arange(30)
    area, (low, _) = area_under_roc(rows == 29, 1.0 * rows, sampling(rows))
    assert low < 0.5 < 0.99 < area
