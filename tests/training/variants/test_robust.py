import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from stumpwise import AdaBoostRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_ways = pytest.mark.parametrize("resample", [True, False])


def robust(**options):
    return AdaBoostRegressor(**{"loss": "robust", "random_state": 0, **options})


def friedman(seed, n_rows=2000):
    X, y = make_friedman1(n_rows + 1000, random_state=seed)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def with_outliers(y, share=0.01, size=200):
    return y + size * (np.arange(len(y)) < share * len(y))


def naive_robust(X, y, n_rounds):
    """The module's description, with scikit-learn's trees. No leaf here goes to its strays."""

    def spread(consensus):
        unit = np.ptp(y) / 2
        distances = np.abs(y - consensus)[y != consensus] / unit
        fraction, exponent = np.frexp(np.quantile(distances, 0.75, method="inverted_cdf"))
        return unit * np.ldexp(np.floor(32 * fraction) / 32, exponent)

    consensus, weights, losses = np.full(len(y), np.median(y)), np.ones(len(y)), []
    first_fence = fence = 2 * spread(consensus)
    for number in range(1, n_rounds + 1):
        seen = np.clip(y, consensus - fence, consensus + fence)
        predicted = DecisionTreeRegressor(max_depth=2).fit(X, seen, weights).predict(X)
        misses = np.minimum(np.abs(predicted - seen), np.abs(predicted - y))
        losses.append(np.average(misses / misses.max(), weights=weights))
        weights = weights * (losses[-1] / (1 - losses[-1])) ** (1 - misses / misses.max())

        reach = np.maximum(np.abs(y - consensus), fence)
        consensus = consensus + 2 / (number + 1) * np.clip(predicted - consensus, -reach, reach)
        fence = max(2 * spread(consensus), first_fence / 5)
        strays = np.abs(y - consensus) > fence
        stray_cap = np.clip(0.2 / strays.mean(), 1, 6) if number < 10 else 1
        weights = np.minimum(weights / weights.mean(), np.where(strays, stray_cap, 6))
    return losses


def test_agrees_with_the_naive_version():
    X, y, *_ = friedman(0, 501)
    X, y = X.astype(np.float32), with_outliers(y)
    model = robust(n_estimators=25, max_depth=2, resample=False, early_stopping=False).fit(X, y)
    np.testing.assert_allclose(model.estimator_errors_, naive_robust(X, y, 25))


@both_ways
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("share", "size"), [(0, 0), (0.01, 200), (0.05, -1e30)])
def test_outliers_do_not_capture_it(resample, seed, share, size):
    X, y, *clean = friedman(seed)
    assert robust(resample=resample).fit(X, with_outliers(y, share, size)).score(*clean) >= 0.7


@both_ways
@pytest.mark.parametrize("seed", range(3))
def test_log_normal_noise(resample, seed):
    """The noise's median is 1, and its mean of 3.1 would alone cost 0.4 of R²."""
    X, y, *clean = friedman(seed)
    y = y + np.random.default_rng(seed).lognormal(0, 1.5, len(y))
    assert robust(resample=resample, n_estimators=100).fit(X, y).score(*clean) >= 0.5


@both_ways
def test_rare_large_targets_that_the_columns_explain_are_learnt(resample):
    X, y, X_new, y_new = friedman(0)
    y, y_new = y + 1000 * (X[:, 7] > 0.96), y_new + 1000 * (X_new[:, 7] > 0.96)
    assert robust(resample=resample).fit(X, y).score(X_new, y_new) > 0.9


def test_a_target_that_is_mostly_zero_is_learnt():
    X = np.random.default_rng(0).random((1000, 3))
    y = np.where(X[:, 0] > 0.9, 5 + X[:, 1], 0)
    assert robust().fit(X, y).score(X, y) > 0.95


def test_another_learner_is_protected_too():
    X = np.random.default_rng(0).random((500, 3))
    y = X @ [1, 2, 3]
    assert robust(estimator=LinearRegression()).fit(X, with_outliers(y)).score(X, y) > 0.99


@both_ways
def test_warm_start_equals_one_run(resample):
    X, y, X_new, _ = friedman(0, 500)
    y, whole = with_outliers(y), robust(n_estimators=30, resample=resample)
    warm = clone(whole).set_params(n_estimators=7, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=30).fit(X, y)
    np.testing.assert_allclose(warm.predict(X_new), whole.fit(X, y).predict(X_new))


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e200, 0), (1, 1e9)])
def test_the_targets_units_do_not_matter(factor, offset):
    X, y, X_new, _ = friedman(0, 500)
    y, model = with_outliers(y), robust(n_estimators=15, resample=False)
    moved = (model.fit(X, y * factor + offset).predict(X_new) - offset) / factor
    np.testing.assert_allclose(moved, model.fit(X, y).predict(X_new), rtol=1e-5)


@both_ways
@pytest.mark.parametrize("y", [[3.0], [3.0] * 8, [0.0] * 20 + [5.0] * 20])
def test_targets_that_one_tree_fits(resample, y):
    X = np.array(y)[:, None]
    np.testing.assert_allclose(robust(resample=resample).fit(X, y).predict(X), y, atol=1e-12)
