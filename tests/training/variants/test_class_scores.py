"""Drawing each tree's rows by their weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import booster, noisy_rows
from scipy.special import expit, softmax

from stumpwise.estimators.fitting import fit_model

SCORED = [("logit", 2), ("logit", 3), ("logit", 11), ("gentle", 4)]


def fit_watching_draws(estimator, X, y, weights=None):
    draws = []

    def watch(run):
        draws.append(run.rows.drawn[np.argsort(run.rows.order)] > 0)

    estimator.model_ = fit_model(estimator, X, y, weights, after_round=watch)
    return draws


def gradients_and_curvatures(algorithm, votes, y):
    if votes.ndim == 1:
        p, own = expit(2 * votes)[:, None], y[:, None]
    else:
        p, own = softmax(votes, axis=1), y[:, None] == np.arange(votes.shape[1])
    if algorithm == "logit":
        return own - p, np.maximum(p * (1 - p), np.abs(own - p) / 4)
    signs = np.where(own, 1, -1)
    weights = np.where(own, 0.5, 0.5 / (own.shape[1] - 1)) * np.exp(-signs * votes)
    return signs * weights, weights


@pytest.mark.parametrize("share", [1.0, 0.4])
@pytest.mark.parametrize(("algorithm", "n_classes"), SCORED)
def test_a_row_is_drawn_by_its_weight_and_then_stands_for_its_chance(algorithm, n_classes, share):
    X, y = noisy_rows(6000, n_classes)
    weights = np.random.default_rng(0).uniform(0.2, 5, len(y))
    options = {"sampling": "weighted", "subsample": share, "l2_regularization": 0}
    fitted = booster(algorithm, n_estimators=8, max_depth=2, learning_rate=0.5, **options)
    drawn = fit_watching_draws(fitted, X, y, weights)[-1]

    before = fitted.truncate(7).votes(X)
    g, h = (each * weights[:, None] for each in gradients_and_curvatures(algorithm, before, y))
    pulls = np.abs(g).sum(axis=1)
    chances = np.minimum(share * pulls / pulls.mean(), 1)
    assert drawn[chances == 1].all()
    for rows in np.array_split(np.argsort(chances), 4):
        assert drawn[rows].mean() == pytest.approx(chances[rows].mean(), abs=0.04)

    leaves = fitted.model_.forest.leaves(X, fitted.model_.schema.categorical)[:, -1]
    moves = (fitted.votes(X) - before).reshape(len(y), -1) / 0.5
    for leaf in np.unique(leaves):
        stands_for = (leaves == leaf) * drawn / chances
        step = stands_for @ g / (stands_for @ h)
        if algorithm == "logit":
            step = step / 2 if n_classes == 2 else (1 - 1 / n_classes) * (step - step.mean())
        assert_allclose(moves[np.argmax(leaves == leaf)], step, atol=1e-9)


@pytest.mark.parametrize(("algorithm", "n_classes"), SCORED)
def test_rows_that_are_well_fitted_are_seldom_read(algorithm, n_classes):
    X = np.random.default_rng(0).random((4000, 2))
    y = (X.mean(axis=1) * n_classes).astype(int)
    options = {"n_estimators": 150, "max_depth": 6, "learning_rate": 0.3, "sampling": "weighted"}
    fitted = booster(algorithm, **options)
    draws = fit_watching_draws(fitted, X[:3000], y[:3000])
    assert draws[0].mean() > 0.75
    assert draws[-1].mean() < 0.4
    whole = booster(algorithm, **options | {"sampling": "uniform"}).fit(X[:3000], y[:3000])
    assert fitted.score(X[3000:], y[3000:]) > whole.score(X[3000:], y[3000:]) - 0.015


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_run_that_fits_every_row_beyond_doubt_stays_finite(n_classes):
    X = np.arange(60.0)[:, None]
    y = np.arange(60) * n_classes // 60
    options = {"n_estimators": 300, "max_depth": 2, "l2_regularization": 0}
    fitted = booster("logit", sampling="weighted", **options).fit(X, y)
    assert np.isfinite(fitted.votes(X)).all()
    assert fitted.score(X, y) == 1
