import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

import stumpwise
from stumpwise import AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.errors import InputError

BOTH = [AdaBoostClassifierCV, AdaBoostRegressorCV]
BRIEF = {"n_estimators": 5}
TWO_CANDIDATES = {
    "n_estimators": 4,
    "learning_rate": 1.0,
    "max_depth": 4,
    "min_samples_leaf": 1,
    "max_features": None,
    "subsample": 1.0,
}


def table(kind, n_rows=120, n_columns=6):
    if kind is AdaBoostRegressorCV:
        return make_friedman1(n_rows, n_columns, noise=0.5, random_state=0)
    return make_classification(n_rows, n_columns, n_informative=4, n_classes=3, random_state=0)


def weights_are_not_counts(estimator):
    """scikit-learn's own AdaBoost fails these too."""
    if isinstance(estimator, AdaBoostRegressorCV):
        return {}
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return dict.fromkeys(checks, "leaf smoothing and calibration count rows, not weights")


@parametrize_with_checks(
    [
        AdaBoostClassifierCV(cv=2, fixed=TWO_CANDIDATES | {"algorithm": "real"}),
        AdaBoostRegressorCV(cv=2, fixed=TWO_CANDIDATES | {"loss": "linear", "resample": False}),
    ],
    expected_failed_checks=weights_are_not_counts,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", BOTH)
def test_best_params_fit_the_same_model_again(kind, tmp_path):
    X, y = table(kind)
    tuned = kind(effort="quick", cv=2).fit(X, y)
    again = type(tuned.best_estimator_)(**tuned.best_params_).fit(X, y)
    tuned.save(tmp_path / "model.json")
    method = "predict" if kind is AdaBoostRegressorCV else "predict_proba"
    for other in (again, stumpwise.load(tmp_path / "model.json")):
        np.testing.assert_array_equal(getattr(other, method)(X), getattr(tuned, method)(X))
    assert tuned.truncate(1).get_params()["n_estimators"] == 1

    results = pd.DataFrame(tuned.cv_results_)
    best = results.loc[tuned.best_index_]
    assert sorted(results["rank_test_score"]) == list(range(1, len(results) + 1))
    assert (best["rank_test_score"], best["params"]) == (1, tuned.best_params_)
    assert best["param_max_depth"] == tuned.best_params_["max_depth"]
    assert tuned.best_score_ == pytest.approx(best.filter(regex=r"^split\d").mean())
    assert list(results.index[results["iter"] == 1]) == [tuned.best_index_]


@pytest.mark.parametrize("kind", BOTH)
def test_threads_change_nothing(kind):
    X, y = table(kind, 500, 20)
    one, three = (kind(n_jobs=n, random_state=1).fit(X, y) for n in (1, 3))
    for name in ("params", "mean_test_score"):
        assert list(one.cv_results_[name]) == list(three.cv_results_[name])
    np.testing.assert_array_equal(one.model_.votes(X), three.model_.votes(X))


def test_a_class_that_needs_two_columns_gets_deep_trees():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = X[:, 0] * X[:, 1] > 0
    tuned = AdaBoostClassifierCV(cv=2, random_state=0).fit(X[:200], y[:200])
    assert tuned.best_params_["max_depth"] > 1
    assert tuned.score(X[200:], y[200:]) > 0.93


def test_the_regressor_beats_its_defaults():
    X, y = table(AdaBoostRegressorCV, 1300)
    tuned = AdaBoostRegressorCV(cv=2, random_state=0).fit(X[:300], y[:300])
    plain = stumpwise.AdaBoostRegressor(random_state=0).fit(X[:300], y[:300])
    assert tuned.score(X[300:], y[300:]) > plain.score(X[300:], y[300:]) + 0.02


def test_outliers_do_not_choose_the_regressor():
    X, y = make_friedman1(4000, noise=1, random_state=0)
    y[:2000:100] += 200
    tuned = AdaBoostRegressorCV(fixed={"n_estimators": 24}, random_state=0).fit(X[:2000], y[:2000])
    assert tuned.score(X[2000:], y[2000:]) > 0.7


def test_the_regressor_ignores_the_scale_of_the_target():
    X, y = table(AdaBoostRegressorCV)
    first, second = (
        AdaBoostRegressorCV(fixed=BRIEF, cv=2, random_state=0).fit(X, y * scale)
        for scale in (2.0**-600, 2.0**600)
    )
    assert first.best_params_ == second.best_params_
    assert 0.2 < first.best_score_ == pytest.approx(second.best_score_)


def test_fixed_settings_hold():
    fixed = {"n_estimators": 7, "max_depth": 2, "algorithm": "Gentle", "max_bins": None}
    tuned = AdaBoostClassifierCV(fixed=fixed, cv=2).fit(*load_iris(return_X_y=True))
    assert all(each.items() >= fixed.items() for each in tuned.cv_results_["params"])
    assert tuned.n_estimators_ == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"depth": 2}}, "fixed must be"),
        ({"fixed": {"max_depth": 0}}, "max_depth"),
        ({"fixed": {"algorithm": 3}}, "algorithm"),
        ({"effort": "some"}, "effort must be"),
        ({"cv": 1}, "cv must be"),
        ({"cv": []}, "no split"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"scoring": ["f1", "accuracy"]}, "one scorer"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        AdaBoostClassifierCV(**options).fit(*table(AdaBoostClassifierCV))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("y", [[1], [0, 1], [4, 4, 4], [0, 1, 2], [0, 0, 0, 0, 0, 0, 1]])
def test_tiny_tables_and_rare_classes(kind, y):
    X = np.arange(len(y))[:, None]
    tuned = kind(random_state=0).fit(X, y)
    assert np.isfinite(tuned.best_score_)
    assert min(y) <= tuned.predict(X).min() <= tuned.predict(X).max() <= max(y)


def test_a_repeated_truth_table_is_learnt():
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1)), [0, 1, 1, 0] * 10
    assert AdaBoostClassifierCV(random_state=0).fit(X, y).score(X, y) == 1


def test_text_and_gaps_are_used():
    town = np.tile(["Oslo", "Lima", None, "Pune"], 20)
    X = pd.DataFrame({"town": town, "noise": np.random.default_rng(0).random(80)})
    y = np.tile(["a", "b", "a", "b"], 20)
    assert AdaBoostClassifierCV(fixed=BRIEF, random_state=0).fit(X, y).best_score_ == 1


@pytest.mark.parametrize("kind", BOTH)
def test_sparse_rows_and_weightless_rows_change_nothing(kind):
    X, y = table(kind)
    X = X.round(1) * (X > 0.3)
    weights = np.arange(len(y)) % 4 > 0

    def scores(*data):
        return kind(fixed=BRIEF, cv=2, random_state=0).fit(*data).cv_results_["mean_test_score"]

    expected = scores(X[weights], y[weights])
    np.testing.assert_allclose(scores(X, y, weights), expected)
    np.testing.assert_allclose(scores(sparse.csc_array(X[weights]), y[weights]), expected)


def test_progress_goes_to_standard_error(capsys):
    AdaBoostClassifierCV(fixed=BRIEF, cv=2, verbose=True).fit(*table(AdaBoostClassifierCV))
    out, err = capsys.readouterr()
    assert not out
    assert "Choosing settings" in err


def test_a_quick_model_runs_until_it_predicts_a_rare_class():
    """The first few rounds already rank it perfectly."""
    X = np.random.default_rng(0).normal(size=(3000, 4)).round(1)
    y = (X[:, 0] > 1) & (X[:, 1] < -0.2)
    model = AdaBoostClassifierCV(effort="quick", random_state=0).fit(X[:1500], y[:1500])
    assert model.predict(X[1500:])[y[1500:]].mean() > 0.95
    assert model.best_params_["splitter"] == "best"
