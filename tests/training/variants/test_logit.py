"""LogitBoost starts from the base rates."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import booster, noisy_rows
from scipy.special import expit, softmax

from stumpwise import trace


def probabilities(votes):
    return expit(np.outer(votes, [-2, 2])) if votes.ndim == 1 else softmax(votes, axis=1)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_first_votes_are_the_weighted_base_rates(n_classes):
    X, y = noisy_rows(300, n_classes)
    weights = 1.0 + 5 * y
    model = booster("logit", n_estimators=1, learning_rate=1e-12).fit(X, y, weights)
    assert_allclose(probabilities(model.votes(X))[0], np.bincount(y, weights) / weights.sum())
    assert np.abs(model.margins(X, y)).max() > 0.5
    assert np.array_equal(model.margins(X, y) > 0, model.predict(X) == y)


def test_columns_that_say_nothing_leave_the_base_rate():
    X, y = np.repeat([[0], [1]], 4, axis=0), np.tile([0, 1, 1, 1], 2)
    assert_allclose(probabilities(booster("logit").fit(X, y).votes(X))[:, 1], 0.75)


def test_a_warm_start_keeps_an_earlier_models_start_of_zero():
    X, y = noisy_rows(300, 2)
    model = booster("logit", n_estimators=3, warm_start=True).fit(X, y, 1.0 + 5 * y)
    model.model_ = replace(model.model_, intercept=np.zeros(1))  # as in a file of version 1
    before = model.votes(X)
    model.set_params(n_estimators=4).fit(X, y)
    assert_allclose(model.truncate(3).votes(X), before)
    residuals, leaves = y - expit(2 * before), model.estimators_[3].apply(X)
    assert np.array_equal(model.votes(X) > before, np.bincount(leaves, residuals)[leaves] > 0)


def test_a_traces_first_error_is_under_its_start_weights():
    X, y = noisy_rows(200, 2)
    record = trace(booster("logit", n_estimators=2), X, y, sample_weight=1.0 + 5 * y)
    first = record.rounds[0]
    assert record.start_weights @ (first.predictions != y) == pytest.approx(first.error)
    assert_allclose(record.rounds[-1].votes, record.estimator.votes(X))
