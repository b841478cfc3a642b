"""Prediction intervals, judged on new rows."""

import pickle

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

import stumpwise
from stumpwise import AdaBoostRegressor, AdaBoostRegressorCV
from stumpwise.errors import InputError
from stumpwise.formats.model_record import ModelRecord
from stumpwise.formats.recording import to_record
from stumpwise.formats.restoring import from_record


def noisy(n_rows, seed):
    """The first column moves the target, and the second sets its noise."""
    generator = np.random.default_rng(seed)
    X = generator.random((n_rows, 3))
    return X, 4 * X[:, 0] + np.where(X[:, 1] > 0.5, 2, 0.4) * generator.normal(size=n_rows)


def searched(*rows, interval=0.9, **parameters):
    parameters = {"n_jobs": 1, "random_state": 0, **parameters}
    return AdaBoostRegressorCV(interval=interval, **parameters).fit(*rows)


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture(scope="module")
def model():
    return searched(*noisy(2000, 0))


def test_it_is_wide_only_where_the_noise_is(model):
    X, y = noisy(6000, 1)
    widths, loud = np.ptp(model.predict_interval(X), axis=1), X[:, 1] > 0.5
    assert widths[loud].mean() > 3 * widths[~loud].mean()
    assert coverage(model, X, y) == pytest.approx(0.9, abs=0.02)
    assert coverage(model, X[loud], y[loud]) == pytest.approx(0.9, abs=0.04)


def test_it_changes_no_prediction_and_no_thread_changes_it(model):
    X, y = noisy(2000, 0)
    assert np.array_equal(searched(X, y, interval=None).predict(X), model.predict(X))
    assert np.array_equal(searched(X, y, n_jobs=2).predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"effort": "quick"},
        {"fixed": {"loss": "poisson"}},
        {"fixed": {"loss": "quantile", "quantile": 0.95}, "effort": "quick"},
        {"fixed": {"loss": "linear", "n_estimators": 10, "max_depth": 3}},
        {"cv": ShuffleSplit(1, test_size=0.5, random_state=0)},
        {"cv": ShuffleSplit(3, test_size=0.5, random_state=0)},
    ],
    ids=str,
)
def test_every_kind_of_search_covers_and_holds_the_prediction(parameters):
    (X, y), (new_X, new_y) = noisy(2000, 0), noisy(5000, 1)
    model = searched(X, y + 10, interval=0.8, **parameters)
    assert coverage(model, new_X, new_y + 10) == pytest.approx(0.8, abs=0.04)
    lower, upper = model.predict_interval(new_X).T
    assert ((lower <= model.predict(new_X)) & (model.predict(new_X) <= upper)).all()


def test_a_median_far_from_zero_is_covered():
    (X, y), (new_X, new_y) = noisy(1000, 0), noisy(5000, 1)
    model = searched(X, y + 1e7, fixed={"loss": "linear", "n_estimators": 10, "max_depth": 3})
    assert coverage(model, new_X, new_y + 1e7) == pytest.approx(0.9, abs=0.04)


def test_refitting_makes_it_true_of_the_other_rows(model):
    (X, y), (new_X, new_y) = noisy(3000, 2), noisy(5000, 3)
    before = model.predict_interval(new_X)
    assert coverage(model.refitted(X, 5 * y), new_X, 5 * new_y) == pytest.approx(0.9, abs=0.025)
    assert np.array_equal(model.predict_interval(new_X), before)


def test_rows_count_by_their_weights():
    X, y = noisy(3000, 0)
    wild = np.arange(len(y)) % 2 == 0
    y[wild] += 20 * np.random.default_rng(0).normal(size=wild.sum())
    model = searched(X, y, np.where(wild, 1e-4, 1), effort="quick")
    assert coverage(model, *noisy(5000, 1)) == pytest.approx(0.9, abs=0.03)


def test_it_covers_new_groups():
    def patients(n, seed):
        groups = np.arange(n).repeat(5)
        X, y = noisy(n, seed)
        return X[groups], y[groups] + np.random.default_rng(seed).normal(0, 0.01, 5 * n), groups

    X, y, groups = patients(500, 0)
    model = searched(X, y, None, groups, effort="quick")
    assert coverage(model, *patients(3000, 1)[:2]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("listed", [False, True])
def test_it_covers_later_rows_of_a_trend_also_when_refitted(listed):
    X, y = noisy(2500, 0)
    X[:, 2] = np.arange(2500)
    y += X[:, 2] / 100
    cv = list(TimeSeriesSplit(4).split(X[:1500])) if listed else TimeSeriesSplit(4)
    model = searched(X[:1500], y[:1500], cv=cv, effort="quick")
    assert coverage(model, X[1500:1800], y[1500:1800]) > 0.85
    assert coverage(model.refitted(X[:2000], y[:2000]), X[2000:2400], y[2000:2400]) > 0.85


def test_it_stops_at_zero_if_the_target_does():
    X, y = noisy(600, 0)
    model = searched(sparse.csr_matrix(X), np.abs(y) * X[:, 0] ** 3, effort="quick")
    lower = model.predict_interval(sparse.csr_matrix(X))[:, 0]
    assert lower[model.predict(X) > 0].min() == 0
    assert np.array_equal(lower, model.predict_interval(X)[:, 0])


def test_it_covers_a_target_that_is_mostly_exactly_zero():
    (X, y), (new_X, new_y) = noisy(2000, 0), noisy(5000, 1)
    model = searched(X, y * (X[:, 0] + X[:, 2] > 1.2))
    assert 0.87 < coverage(model, new_X, new_y * (new_X[:, 0] + new_X[:, 2] > 1.2)) < 0.97


def test_a_constant_target_has_no_width():
    X = noisy(40, 0)[0]
    assert searched(X, np.full(40, 3.0)).predict_interval(X) == pytest.approx(3.0)


def test_a_file_keeps_the_labels_that_only_the_interval_reads(tmp_path):
    X, y = noisy(600, 0)
    table = pd.DataFrame({"x": X[:, 0], "site": np.where(X[:, 1] > 0.5, "loud", "calm")})
    model = searched(table, y, fixed={"n_estimators": 1, "max_depth": 1, "max_features": None})
    assert model.feature_importances_[1] == 0
    model.save(tmp_path / "model.json")
    bounds = model.predict_interval(table)
    for copy in (stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_interval(table[["site", "x"]]), bounds)


@pytest.mark.parametrize(
    "damage",
    [
        lambda interval: interval.update(coverage=1.0),
        lambda interval: interval["below"].__setitem__(0, -1.0),
        lambda interval: interval["above"].pop(),
        lambda interval: interval["edges"].reverse(),
        lambda interval: interval["weights"].pop(),
        lambda interval: interval["trees"]["feature"].__setitem__(0, 4),
        lambda interval: interval["trees"]["left"].__setitem__(0, 10**6),
    ],
)
def test_a_damaged_interval_is_refused(model, damage):
    saved = msgspec.to_builtins(to_record(model.model_))
    damage(saved["interval"])
    with pytest.raises((ValueError, msgspec.ValidationError), match=r"interval|column|children"):
        from_record(msgspec.convert(saved, ModelRecord))


def test_other_rounds_have_none(model):
    X, y = noisy(100, 0)
    longer = model.truncate(model.n_estimators_)
    assert np.array_equal(longer.predict_interval(X), model.predict_interval(X))
    longer.set_params(warm_start=True, n_estimators=model.n_estimators_ + 1).fit(X, y)
    for other in (model.truncate(3), longer, AdaBoostRegressor(n_estimators=1).fit(X, y)):
        with pytest.raises(InputError, match=r"AdaBoostRegressorCV\(interval=0.9\)"):
            other.predict_interval(X)


@pytest.mark.parametrize("interval", [0, 1, 90, True, "0.9", float("nan"), (0.05, 0.95)])
def test_it_must_be_a_share(interval):
    with pytest.raises(InputError, match="between 0 and 1"):
        searched(*noisy(50, 0), interval=interval)


def test_too_few_rows_cannot_promise_it():
    with pytest.raises(InputError, match="at least 19 held-out rows"):
        searched(*noisy(18, 0))
    assert np.isfinite(searched(*noisy(19, 0)).predict_interval(noisy(5, 1)[0])).all()
