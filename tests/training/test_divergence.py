"""What early_stopping="auto" cuts, and what it leaves."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, make_friedman1

from stumpwise import AdaBoostClassifier, AdaBoostRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:The run diverged")


def friedman(seed, n_rows):
    X, y = make_friedman1(n_rows + 1000, random_state=seed)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_rows", [1000, 3000])
def test_log_normal_noise_never_leaves_it_clearly_worse_than_its_first_tree(seed, n_rows):
    X, y, *clean = friedman(seed, n_rows)
    y = y + np.random.default_rng(seed).lognormal(0, 1.5, n_rows)
    model = AdaBoostRegressor(n_estimators=100, random_state=seed).fit(X, y)
    assert model.score(*clean) > model.truncate(1).score(*clean) - 0.1
    assert "diverged" in model.stop_reason_
    assert 'loss="robust"' in model.stop_reason_


@pytest.mark.parametrize("seed", range(3))
def test_a_target_of_gaussian_noise_stops_early_and_says_why(seed):
    rng = np.random.default_rng(seed)
    model = AdaBoostRegressor(n_estimators=200, random_state=seed)
    model.fit(rng.random((5000, 5)), rng.normal(size=5000))
    assert model.n_estimators_ < 100
    assert "needs less than 0.5" in model.stop_reason_


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ["linear", "square", "exponential", "robust"])
def test_ordinary_regressions_are_not_cut(seed, loss):
    X, y, *_ = friedman(seed, 500)
    noisy = y + np.random.default_rng(seed).normal(0, 3, len(y))
    for rows in ((X, y), (X, noisy), load_diabetes(return_X_y=True)):
        model = AdaBoostRegressor(loss=loss, random_state=seed).fit(*rows)
        assert "diverged" not in model.stop_reason_


@pytest.mark.parametrize("seed", range(3))
def test_a_run_that_learns_real_extremes_is_not_cut(seed):
    X = np.random.default_rng(seed).random((2000, 4))
    y = X[:, 3] + 100 * (X[:, :3] > 0.9).sum(axis=1).clip(1) - 100
    model = AdaBoostRegressor(max_depth=4, random_state=seed).fit(X, y)
    assert "diverged" not in model.stop_reason_
    assert model.score(X, y) > 0.95


def test_on_california_it_is_no_worse_than_its_first_tree(data_dir):
    X = pd.read_csv(data_dir / "california.csv.gz")
    y = X.pop("median_house_value")
    model = AdaBoostRegressor(random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) >= model.truncate(1).score(X[1::2], y[1::2])


SKEWED_TARGETS = {
    "counts": lambda rng, signal: rng.poisson(0.45 * np.exp(0.4 * signal)),
    "added gamma": lambda rng, signal: signal + rng.gamma(2, size=len(signal)),
    "gamma factors": lambda rng, signal: np.exp(signal / 2) * rng.gamma(2, size=len(signal)),
    "log-normal": lambda rng, signal: signal + rng.lognormal(size=len(signal)),
    "Student's t": lambda rng, signal: signal + rng.standard_t(3, len(signal)),
}


def gain_on_first_tree(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 5000, 5))
    y = SKEWED_TARGETS[kind](rng, 0.8 * X[:, 0] + np.sin(X[:, 1]))
    model, new = AdaBoostRegressor(random_state=seed), (X[n_rows:], y[n_rows:])
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X[:n_rows], y[:n_rows])
    named = ['for counts, loss="poisson"' in str(warning.message) for warning in caught]
    assert named == [True] * ("diverged" in model.stop_reason_)
    return model.score(*new) - model.truncate(1).score(*new)


def test_a_long_tail_does_not_leave_it_worse_than_its_first_tree():
    """Only the training rows are seen, so on a small table a fit may fall a little short."""
    cases = [("counts", 20_000), *itertools.product(SKEWED_TARGETS, [300, 2000])]
    gains = sorted(gain_on_first_tree(*case, seed) for case in cases for seed in (100, 101, 102))
    assert gains[0] > -0.05
    assert gains[1] > -0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learning_rate", [3, 50])
def test_a_classifier_at_a_high_rate_is_cut_back_and_says_so(seed, learning_rate):
    X, y = load_breast_cancer(return_X_y=True)
    trains = np.random.default_rng(seed).random(len(y)) < 0.7
    with pytest.warns(match="diverged.*Try a lower learning_rate"):
        model = AdaBoostClassifier(learning_rate=learning_rate).fit(X[trains], y[trains])
    assert model.score(X[~trains], y[~trains]) > 0.85
    assert "diverged" in model.stop_reason_
    assert "learning_rate" in model.stop_reason_


@pytest.mark.parametrize("algorithm", ["SAMME", "real", "gentle", "logit"])
@pytest.mark.parametrize("learning_rate", [3, 50, 1e100])
@pytest.mark.parametrize("early_stopping", ["auto", False])
def test_everything_stays_finite_at_any_rate(algorithm, learning_rate, early_stopping):
    X, y = load_breast_cancer(return_X_y=True)
    model = AdaBoostClassifier(
        algorithm=algorithm, learning_rate=learning_rate, early_stopping=early_stopping
    ).fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.score(X, y) > 0.85 or not early_stopping


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("learning_rate", [3, 50])
@pytest.mark.parametrize("loss", ["linear", "robust"])
def test_a_regressor_at_a_high_rate_is_no_worse_than_its_first_tree(seed, learning_rate, loss):
    X, y, *clean = friedman(seed, 500)
    model = AdaBoostRegressor(learning_rate=learning_rate, loss=loss, random_state=seed).fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert model.score(*clean) > model.truncate(1).score(*clean) - 0.1
