import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss as sklearn_log_loss

from stumpwise.training.calibration.scale import (
    Scaling,
    Votes,
    best_scale,
    fit_offsets,
    fit_scaling,
    log_loss,
)


def drawn_at_scale(scale, n_classes, n_rows=20_000):
    rng = np.random.default_rng(0)
    votes = rng.normal(size=(n_rows, n_classes))
    targets = (scale * votes + rng.gumbel(size=votes.shape)).argmax(axis=1)
    return Votes(votes if n_classes > 2 else votes[:, 1] - votes[:, 0], targets, np.ones(n_rows))


@pytest.mark.parametrize("n_classes", [2, 7])
@pytest.mark.parametrize("scale", [0.3, 8.0])
@pytest.mark.parametrize("guess", [None, 1e-9, 1e9])
def test_recovers_the_scale_that_drew_the_labels(n_classes, scale, guess):
    found = best_scale(drawn_at_scale(scale, n_classes), guess=guess)
    assert found == pytest.approx(scale, rel=0.08)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_follows_the_unit_of_the_votes(unit):
    rows = drawn_at_scale(2, 3)
    assert best_scale(rows._replace(votes=rows.votes * unit)) * unit == pytest.approx(
        best_scale(rows)
    )


def test_weights_set_the_odds():
    rows = Votes(np.ones(2), np.array([0, 1]), np.array([1.0, 4.0]))
    assert expit(best_scale(rows, n_rows=1e9)) == pytest.approx(0.8, abs=1e-4)


def test_no_mistakes_give_more_confidence_with_more_rows_but_never_certainty():
    few, many = (best_scale(Votes(np.ones(n), np.ones(n, int), np.ones(n))) for n in (5, 5000))
    assert 0.9 < expit(few) < expit(many) < 1


@pytest.mark.parametrize("vote", [0.0, -1.0])
def test_useless_votes_keep_a_positive_scale_and_even_odds(vote):
    scale = best_scale(Votes(np.full(9, vote), np.ones(9, int), np.ones(9)))
    assert scale > 0
    assert expit(scale * vote) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_loss_is_scikit_learns(n_classes):
    votes, targets, _ = drawn_at_scale(1, n_classes, 200)
    weights = np.arange(1.0, 201)
    chances = expit(0.7 * votes) if n_classes == 2 else softmax(0.7 * votes, axis=1)
    expected = sklearn_log_loss(targets, chances, sample_weight=weights)
    assert log_loss(Votes(votes, targets, weights), 0.7) == pytest.approx(expected)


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
