import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss as sklearn_log_loss

from stumpwise.training.calibration.scale import (
    Scaling,
    Votes,
    fit_offsets,
    fit_scaling,
)


def drawn(slope, offsets, n_rows=80_000):
    rng = np.random.default_rng(0)
    votes = rng.normal(size=(n_rows, len(offsets))) + np.arange(len(offsets))
    targets = (slope * votes + offsets + rng.gumbel(size=votes.shape)).argmax(axis=1)
    return Votes(votes if len(offsets) > 2 else np.diff(votes)[:, 0], targets, np.ones(n_rows))


def chances(scaling, votes):
    scores = scaling.slope * votes + scaling.offsets
    return softmax(scores if votes.ndim == 2 else np.outer(scores, [0, 1]), axis=1)


@pytest.mark.parametrize("offsets", [[2, -2], [3, 1, 0, -1, -3]])
@pytest.mark.parametrize("slope", [0.4, 3.0])
@pytest.mark.parametrize("guess", [None, 1e-9, 1e9])
def test_recovers_the_slope_and_offsets_that_drew_the_labels(offsets, slope, guess):
    found = fit_scaling(drawn(slope, offsets), guess and Scaling(guess, np.zeros(1), 0.0))
    assert found.slope == pytest.approx(slope, rel=0.1)
    expected = np.diff(offsets) if len(offsets) == 2 else offsets
    np.testing.assert_allclose(found.offsets, expected, atol=0.2)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_slope_follows_the_unit_of_the_votes(unit):
    rows = drawn(2, [1, 0, -1], 500)
    found, plain = fit_scaling(rows._replace(votes=rows.votes * unit)), fit_scaling(rows)
    assert found.slope * unit == pytest.approx(plain.slope)
    np.testing.assert_allclose(found.offsets, plain.offsets, atol=1e-6)


@pytest.mark.parametrize("offsets", [[1, -1], [1, 0, 0, -1]])
def test_the_loss_is_scikit_learns(offsets):
    rows = drawn(1, offsets, 200)._replace(weights=np.arange(1.0, 201))
    found = fit_scaling(rows)
    expected = sklearn_log_loss(
        rows.targets, chances(found, rows.votes), sample_weight=rows.weights
    )
    assert found.loss == pytest.approx(expected)


@pytest.mark.parametrize("slope", [0.01, 1.0, 30.0])
@pytest.mark.parametrize("offsets", [[2, -2], [3, 1, -4]])
def test_offsets_give_the_base_rates_at_any_slope(slope, offsets):
    rows = drawn(1, offsets, 5000)
    means = chances(fit_offsets(rows, slope), rows.votes).mean(axis=0)
    np.testing.assert_allclose(means, np.bincount(rows.targets) / 5000, atol=5e-4)


@pytest.mark.parametrize("votes", [np.zeros(500), np.full(500, 0.1), -np.arange(500.0)])
def test_votes_that_say_nothing_give_the_base_rate(votes):
    found = fit_scaling(Votes(votes, (np.arange(500) >= 450).astype(int), np.ones(500)))
    assert found.slope > 0
    np.testing.assert_allclose(chances(found, votes)[:, 1], 0.1, atol=0.002)


def test_separable_rows_give_more_confidence_with_more_rows_but_never_certainty():
    def doubt(n_rows):
        targets = np.arange(n_rows) % 2
        return fit_scaling(Votes(targets - 0.5, targets, np.ones(n_rows))).loss

    assert 0 < doubt(5000) < doubt(10) < 0.1


@pytest.mark.parametrize("n_classes", [1, 3, 400])
def test_an_absent_class_keeps_a_chance(n_classes):
    votes = np.random.default_rng(0).normal(size=(100, n_classes))
    found = chances(fit_scaling(Votes(votes, np.zeros(100, int), np.ones(100))), votes)
    assert found.min() > 1e-4
    assert (found.argmax(axis=1) == 0).all()
