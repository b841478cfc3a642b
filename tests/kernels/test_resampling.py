import numpy as np
import pytest

from stumpwise.kernels.growing.resampling import count_draws, draw_rows, prepare_draws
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
