import numpy as np
import pytest
from scipy.special import expit, softmax

from stumpwise.model.probabilities import probabilities, winners


@pytest.mark.parametrize("offset", [-3.0, 0.0, 3.0])
@pytest.mark.parametrize("scale", [1e-6, 1.5])
def test_two_classes_rise_strictly_and_cross_a_half_with_the_label(offset, scale):
    votes = np.arange(-500, 501) / 100
    chances = probabilities(votes, scale, np.array([offset]))
    assert (np.diff(chances[:, 1]) > 0).all()
    np.testing.assert_array_equal(chances.argmax(axis=1), votes > 0)
    plain = expit(scale * votes + offset)
    held = np.where(votes > 0, np.maximum(plain, 0.5), np.minimum(plain, 0.5))
    np.testing.assert_allclose(chances[:, 1], held, atol=0.002)


@pytest.mark.parametrize("offset", [-3.0, 3.0])
def test_the_least_lead_still_wins(offset):
    chances = probabilities(np.array([-1e-300, 0, 1e-300]), 1.0, np.array([offset]))
    assert chances.argmax(axis=1).tolist() == [0, 0, 1]


def test_of_many_classes_the_winner_is_raised_only_to_stay_likeliest():
    votes, offsets = np.random.default_rng(0).normal(size=(2000, 4)).round(1), np.arange(4.0)
    chances, plain = probabilities(votes, 2.0, offsets), softmax(2 * votes + offsets, axis=1)
    np.testing.assert_array_equal(chances.argmax(axis=1), winners(votes))
    runner_up, top = np.sort(plain)[:, -2:].T
    agreed = plain.argmax(axis=1) == winners(votes)
    clear = agreed & (top > 1.01 * runner_up)
    assert 0.3 < clear.mean() < 0.8
    np.testing.assert_allclose(chances[clear], plain[clear])
    np.testing.assert_allclose(*np.sort(chances[~agreed])[:, -2:].T, rtol=0.01)
