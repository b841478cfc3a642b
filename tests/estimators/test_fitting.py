"""`fit` as scikit-learn's users meet it: conventions, processes, libraries and hard inputs."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from problems import ALGORITHMS, assert_same_model, booster, noisy_rows
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, load

both = pytest.mark.parametrize(
    ("kind", "n_classes"), [(AdaBoostClassifier, 3), (AdaBoostRegressor, 0)]
)
every_search = pytest.mark.parametrize("max_bins", [None, 255])


def expected_failures(estimator):
    reason = "R2 draws as many rows as it is given, so repeating a row changes the draw"
    names = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    return dict.fromkeys(names, reason) if getattr(estimator, "resample", False) else {}


@parametrize_with_checks(
    [
        AdaBoostClassifier(n_estimators=8),
        AdaBoostRegressor(n_estimators=8),
        AdaBoostRegressor(n_estimators=8, resample=False),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both
def test_a_pickled_or_saved_model_predicts_the_same(kind, n_classes, tmp_path):
    X, y = noisy_rows(300, n_classes)
    fitted = kind().fit(X, y)
    fitted.save(tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(fitted)), load(tmp_path / "model.json")):
        assert_same_model(copy, fitted)
        np.testing.assert_array_equal(copy.predict(X), fitted.predict(X))


def test_a_pipeline_in_a_grid_search_on_two_processes():
    X, y = noisy_rows(300, 2)
    pipeline = make_pipeline(StandardScaler(), AdaBoostClassifier(n_estimators=10))
    grid = {"adaboostclassifier__max_depth": [1, 3]}
    here, there = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(X, y)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(*(s.cv_results_["mean_test_score"] for s in (here, there)))
    assert there.best_score_ > 0.7


def fit_on_two_threads(n_classes):
    X, y = noisy_rows(20_000, n_classes)
    fitted = booster("samme" if n_classes else "r2", n_estimators=10, max_depth=3, n_jobs=2)
    return fitted.fit(X, y).predict(X)


def test_fits_from_two_threads_at_once():
    jobs = [2, 0, 3, 2]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(fit_on_two_threads, jobs))
    np.testing.assert_array_equal(together, [fit_on_two_threads(job) for job in jobs])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = fit_on_two_threads(2)

    def fit_again():
        np.testing.assert_array_equal(fit_on_two_threads(2), expected)

    child = multiprocessing.get_context("fork").Process(target=fit_again, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@both
def test_numbers_in_any_holder_give_one_model(kind, n_classes):
    X, y = noisy_rows(200, n_classes)
    X, names = (X * 10).round(), list("abcde")
    holders = [
        X.tolist(),
        *(X.astype(dtype) for dtype in (np.float32, np.int16, object, ">f8")),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        read_only(X),
        pd.DataFrame(X, columns=names, index=np.arange(200)[::-1]),
        pd.DataFrame(X).astype("Int64"),
        pl.DataFrame(X, names, orient="row"),
        pa.table(list(X.T), names),
        *(layout(X) for layout in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array)),
    ]
    expected = kind(n_estimators=5, random_state=0).fit(X, y)
    for holder in holders:
        fitted = clone(expected).fit(holder, y)
        assert_same_model(fitted, expected, rtol=1e-9)
        np.testing.assert_allclose(fitted.predict(holder), expected.predict(X))


@both
def test_text_booleans_dates_and_nulls_give_one_model_in_any_library(kind, n_classes):
    X, y = noisy_rows(300, n_classes, n_columns=4)
    table = pa.table(
        {
            "text": pa.array(np.array(list("qazwsx"))[np.digitize(X[:, 0], [-1, -0.5, 0, 0.5, 1])]),
            "flag": pa.array(X[:, 1] > 0, mask=X[:, 1] > 1),
            "when": pa.array((X[:, 2] * 1e9).astype("datetime64[ms]"), mask=X[:, 2] < -1),
            "count": pa.array((X[:, 3] * 9).astype(int), mask=X[:, 3] > 1),
        }
    )
    frames = [table, table.to_pandas(), table.to_pandas(categories=["text"]), pl.from_arrow(table)]
    first, *others = (kind(max_depth=3, random_state=0).fit(frame, y) for frame in frames)
    assert (first.feature_importances_ > 0).all()
    for fitted, frame in zip(others, frames, strict=False):
        assert_same_model(fitted, first)
        np.testing.assert_array_equal(fitted.predict(frame), first.predict(table))


@both
def test_fit_changes_nothing_that_it_is_given(kind, n_classes):
    X, y = noisy_rows(200, n_classes)
    X[X > 1], X[X < 0] = np.nan, 0
    for given in (X, sparse.csr_array(X), sparse.csc_array(X)):
        arguments = (given, y, np.linspace(0, 3, 200))
        before = joblib.hash(arguments[1:]), given.copy()
        kind(n_estimators=3).fit(*arguments)
        assert joblib.hash(arguments[1:]) == before[0]
        np.testing.assert_array_equal(*(sparse.coo_array(m).toarray() for m in (given, before[1])))


@every_search
@pytest.mark.parametrize("per_second", [1, 1000])
def test_epoch_times_split_at_their_own_precision(per_second, max_bins):
    times = 1_700_000_000 * per_second + np.arange(200)[:, None]
    y = np.arange(200) > 120
    assert AdaBoostClassifier(max_bins=max_bins).fit(times, y).score(times, y) == 1


@every_search
def test_the_columns_units_do_not_matter(max_bins):
    X, y = load_breast_cancer(return_X_y=True)
    plain, small = (
        booster("samme", max_bins=max_bins).fit(X * unit, y).votes(X * unit) for unit in (1, 1e-7)
    )
    np.testing.assert_allclose(small, plain)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-9, 0), (1e300, 0), (-1e-300, 0)])
def test_the_targets_offset_and_scale_do_not_matter(scale, offset):
    X, y = make_friedman1(500, random_state=0)
    plain = AdaBoostRegressor(random_state=0).fit(X, y)
    moved = clone(plain).fit(X, y * scale + offset)
    np.testing.assert_allclose((moved.predict(X) - offset) / scale, plain.predict(X), atol=1e-5)
    assert plain.score(X, y) > 0.8


def test_one_stump_splits_100_categories_and_an_unseen_one_counts_as_missing():
    codes = np.repeat(np.arange(100), 30)
    y = np.random.default_rng(0).integers(2, size=100)[codes]
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    fitted = AdaBoostClassifier(n_estimators=1).fit(X, y)
    assert fitted.score(X, y) == 1
    unseen, missing = fitted.votes(pd.DataFrame({"shop": ["new", None]}))
    assert unseen == missing


@every_search
def test_missingness_decides_the_label(max_bins):
    X, y = noisy_rows(500, 2)
    X[y == 1, 3] = np.nan
    assert AdaBoostClassifier(n_estimators=1, max_bins=max_bins).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
def test_every_method_works_with_one_class(algorithm):
    X = noisy_rows(20, 2)[0]
    fitted = AdaBoostClassifier(algorithm=algorithm).fit(X, ["only"] * 20)
    assert fitted.predict(X).tolist() == next(fitted.staged_predict(X)).tolist() == ["only"] * 20
    assert (fitted.predict_proba(X) == 1).all()
    assert (next(fitted.staged_predict_proba(X)) == 1).all()
    for values in (fitted.decision_function(X), fitted.votes(X), fitted.feature_importances_):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
@pytest.mark.parametrize("n_first", [30, 50])
def test_constant_columns_give_the_commonest_class(algorithm, n_first):
    X, y = np.ones((100, 2)), np.arange(100) >= n_first
    fitted = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    assert (fitted.predict(X) == (n_first < 50)).all()
    assert fitted.feature_importances_.tolist() == [0, 0]


@pytest.mark.parametrize("value", [0, 0.1, -1e300])
def test_a_constant_target(value):
    X = noisy_rows(50, 0)[0]
    fitted = AdaBoostRegressor().fit(X, np.full(50, value))
    assert (fitted.predict(X) == value).all()
    assert len(fitted) == 1
    assert np.isfinite(fitted.feature_importances_).all()


def test_boosted_trees_follow_a_curve_that_one_underfits():
    X = np.linspace(0, 6, 100)[:, None]
    curve = np.sin(X[:, 0]) + np.sin(6 * X[:, 0])
    y = curve + np.random.RandomState(1).normal(0, 0.1, 100)
    fitted = AdaBoostRegressor(max_depth=5, n_estimators=300, random_state=1).fit(X, y)
    assert fitted.truncate(1).score(X, curve) < 0.9 < 0.97 < fitted.score(X, curve)
