import numpy as np
import pytest
from scipy import stats

from stumpwise.kernels.growing.resampling import count_draws, draw_counts, draw_rows, prepare_draws
from stumpwise.kernels.runtime.team import idle_board


@pytest.mark.parametrize("n_rows", [1, 7, 10_000])
@pytest.mark.parametrize("spread", [0, 1, 20])
def test_the_draw_is_numpys(n_rows, spread):
    weights = np.exp(spread * np.random.default_rng(0).normal(size=n_rows))
    expected = np.random.RandomState(1).choice(n_rows, n_rows, p=weights / weights.sum())
    uniforms, guide = np.random.RandomState(1).random(n_rows), np.empty(n_rows + 1, np.uint32)
    picks, counts = np.empty(n_rows, np.uint32), np.empty(n_rows)
    cumulative = np.empty(n_rows)
    prepare_draws(weights, cumulative, guide)
    draw_rows(idle_board(), cumulative, guide, uniforms, picks)
    count_draws(picks, counts)
    np.testing.assert_array_equal(picks, expected)
    np.testing.assert_array_equal(counts, np.bincount(expected, minlength=n_rows))


@pytest.mark.parametrize("mean", [0.0, 0.01, 1.0, 6.0, 40.0])
def test_counts_drawn_apart_are_poisson(mean):
    weights = np.full(200_000, 2 * mean)
    counts = np.exp(-weights / 2)
    draw_counts(idle_board(), weights, 0.5, 7, 0, counts)
    shares = np.bincount(counts.astype(int), minlength=100) / len(counts)
    np.testing.assert_allclose(shares, stats.poisson.pmf(np.arange(100), mean), atol=0.003)


def test_a_very_heavy_row_is_drawn_as_often_as_its_weight():
    weights = np.array([1e4, 1e-200])
    counts = np.exp(-weights)
    draw_counts(idle_board(), weights, 1.0, 7, 0, counts)
    assert counts.tolist() == [1e4, 0]
