import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss as sklearn_log_loss

from stumpwise.training.calibration.scale import Votes, best_scale, log_loss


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
