"""The default effort: several boosted models as one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from forests import random_model, random_rows
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit

import stumpwise
from stumpwise import AdaBoostClassifierCV, AdaBoostRegressorCV
from stumpwise.estimators.tuned import budget
from stumpwise.model.averaging import average


def mixed_table(n_rows, n_classes, seed=0):
    """The target follows a ratio, a weekday and a town."""
    rng = np.random.default_rng(seed)
    days, towns = rng.integers(2000, size=n_rows), rng.integers(30, size=n_rows)
    X = pd.DataFrame(rng.uniform(1, 5, (n_rows, 3)), columns=["debt", "income", "noise"])
    X["day"], X["town"] = np.datetime64("2020-01-06") + days, [f"t{each}" for each in towns]
    y = np.log(X["debt"] / X["income"]) + (days % 7 > 4) + np.sin(towns * 7) / 2
    y = y.to_numpy() + rng.normal(0, 0.1, n_rows)
    return X, np.digitize(y, [0.3, 0.8][: n_classes - 1]) if n_classes else y


@pytest.fixture(scope="module", params=[0, 2, 3])
def fitted(request):
    kind = AdaBoostClassifierCV if request.param else AdaBoostRegressorCV
    tuned = kind(random_state=0).fit(*mixed_table(900, request.param))
    return tuned, *mixed_table(600, request.param, seed=1)


def answers(estimator, X):
    return getattr(estimator, "predict_proba", estimator.predict)(X)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_an_average_votes_as_its_members_do(n_classes):
    members = [random_model(seed, "sum", n_classes, n_trees=3 + 4 * seed) for seed in range(3)]
    rows, shares = random_rows(members[0]), [0.5, 0.2, 0.1]
    whole = average(members, shares, np.array([0.25]))
    expected = sum(share * each.votes(rows) for each, share in zip(members, shares, strict=True))
    assert_allclose(whole.votes(rows), expected + 0.25, atol=2e-5)
    firsts = sum(s * each.truncate(1).votes(rows) for each, s in zip(members, shares, strict=True))
    assert_allclose(whole.truncate(3).votes(rows), firsts + 0.25, atol=2e-5)


def test_it_averages_and_learns_from_derived_columns(fitted):
    tuned, X, y = fitted
    assert tuned.stop_reason_.startswith("Averaged")
    assert ["weekday", "day"] in tuned.best_params_["derived"]
    assert tuned.score(X, y) > 0.84
    assert tuned.best_score_ == pytest.approx(tuned.score(X, y), abs=0.06)
    assert tuned.cv_results_["weight"].sum() == pytest.approx(1)


def test_it_is_one_model(fitted, tmp_path):
    tuned, X, _ = fitted
    tuned.save(tmp_path / "model.json")
    copies = stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(tuned))
    for other in (*copies, tuned.best_estimator_, tuned.truncate(len(tuned))):
        assert_allclose(answers(other, X), answers(tuned, X), rtol=1e-12)
    *_, last = tuned.staged_predict(X[:20])
    assert_allclose(last, tuned.predict(X[:20]))
    assert len(tuned.feature_importances_) == tuned.n_features_in_ == 5
    assert tuned.feature_importances_.argmin() == 2


def test_it_explains_in_the_users_columns(fitted):
    tuned, X, _ = fitted
    explained = tuned.explain(X[:5])
    assert explained.feature_names == list(X)
    expected = getattr(tuned, "decision_function", tuned.predict)(X[:5])
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, expected, atol=1e-9)


def test_refitting_learns_other_rows_and_leaves_the_search_alone(fitted):
    tuned, X, y = fitted
    before, other = answers(tuned, X), tuned.refitted(X, y)
    assert other.best_params_ == tuned.best_params_
    assert other.score(X, y) > tuned.score(X, y)
    assert_array_equal(answers(tuned.best_estimator_, X), before)


@pytest.mark.parametrize("seed", range(3))
def test_noise_teaches_nothing(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(6000, 4))).add_prefix("x")
    X["town"], X["shop"] = (pd.Categorical(rng.integers(n, size=6000)) for n in (20, 200))
    y = rng.normal(size=6000)
    numbers = AdaBoostRegressorCV(random_state=seed).fit(X[:1000], y[:1000])
    assert numbers.score(X[1000:], y[1000:]) > -0.03
    assert numbers.best_score_ < 0.02
    classes = AdaBoostClassifierCV(random_state=seed).fit(X[:1000], y[:1000] > 0)
    assert log_loss(y[1000:] > 0, classes.predict_proba(X[1000:])) < 1.02 * np.log(2)
    assert classes.best_score_ < 0.5 + 3 * 0.5 / np.sqrt(1000)


def test_folds_in_time_order_choose_but_all_rows_teach():
    X = np.arange(600.0)[:, None]
    y = X[:, 0] // 50
    tuned = AdaBoostRegressorCV(cv=TimeSeriesSplit(3), random_state=0).fit(X, y)
    assert tuned.predict([[590]])[0] == pytest.approx(11, abs=0.3)


def test_probabilities_hold_on_new_groups():
    X, y = make_classification(1400, 8, n_informative=3, flip_y=0.5, random_state=0)
    groups = np.repeat(np.arange(400), 10)
    visits = X[groups] + np.random.default_rng(0).normal(0, 0.01, (4000, 8))
    tuned = AdaBoostClassifierCV(random_state=0).fit(visits, y[groups], groups=groups)
    confidence = tuned.predict_proba(X[400:]).max(axis=1).mean()
    assert confidence == pytest.approx(tuned.score(X[400:], y[400:]), abs=0.05)


def test_a_fixed_quantile_is_judged_as_one():
    X, y = make_friedman1(3000, noise=2, random_state=0)
    tuned = AdaBoostRegressorCV(fixed={"loss": "quantile", "quantile": 0.9}, random_state=0)
    assert 0.8 < np.mean(y[1000:] < tuned.fit(X[:1000], y[:1000]).predict(X[1000:])) < 0.95


def test_outliers_do_not_capture_the_average():
    X, y = make_friedman1(4000, noise=1, random_state=0)
    y[:2000:100] += 200
    assert (
        AdaBoostRegressorCV(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.7
    )


@pytest.mark.parametrize("fixed", [{"loss": "linear"}, {"n_estimators": 30}])
def test_a_median_or_a_fixed_length_gives_one_plain_model(fixed):
    X, y = make_friedman1(150, random_state=0)
    tuned = AdaBoostRegressorCV(fixed=fixed, cv=2, random_state=0).fit(X, y)
    plain = stumpwise.AdaBoostRegressor(**tuned.best_params_).fit(X, y)
    assert_array_equal(tuned.predict(X), plain.predict(X))


def test_fixed_derived_columns_are_the_only_ones():
    X, y = mixed_table(500, 0)
    tuned = AdaBoostRegressorCV(fixed={"derived": [["sum", "debt", "noise"]]}, cv=2).fit(X, y)
    assert [each.derivation.kind for each in tuned.model_.schema.derived] == ["sum"]


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_noise_gets_no_credit_by_being_paired_with_a_strong_column(kind):
    generator = np.random.default_rng(0)
    X = generator.integers(30, size=(2000, 4))
    y = 2 * np.sqrt(X[:, 0]) + generator.normal(size=len(X))
    fixed = {"categorical_features": list(range(4))} if kind == "categories" else {}
    tuned = AdaBoostRegressorCV(fixed=fixed, random_state=0).fit(X, y)
    assert all(len(each.derivation.sources) == 1 for each in tuned.model_.schema.derived)
    assert tuned.feature_importances_[0] > 0.9


def test_a_column_that_drifts_is_in_no_sum():
    X = np.column_stack([np.arange(900.0), np.random.default_rng(0).normal(size=(900, 2))])
    y = X[:, 0] / 300 + X[:, 1] + X[:, 2]
    tuned = AdaBoostRegressorCV(cv=TimeSeriesSplit(3), random_state=0).fit(X, y)
    proposed = [spec[1:3] for specs in tuned.cv_results_["param_derived"] for spec in specs or ()]
    assert set(map(frozenset, proposed)) == {frozenset([1, 2])}


@pytest.mark.parametrize("most_trees", [3000, 1500, 600])
def test_a_long_run_keeps_fewer_members(most_trees, monkeypatch):
    monkeypatch.setattr(budget, "MOST_TREES", most_trees)
    X, y = make_friedman1(1600, random_state=0)
    tuned = AdaBoostRegressorCV(random_state=0).fit(X[:800], y[:800])
    for fitted in (tuned, tuned.refitted(X[:800], y[:800])):
        assert len(fitted) <= most_trees
        assert fitted.score(X[800:], y[800:]) > 0.95


def test_a_clean_table_is_fitted_again_on_all_rows_in_shorter_steps():
    X, y = make_friedman1(4000, random_state=0)
    tuned = AdaBoostRegressorCV(random_state=0).fit(X[:1000], y[:1000])
    forest, kept = tuned.model_.forest, tuned.cv_results_["iter"] == 1
    assert_allclose(forest.cover[forest.starts[:-1]], 1000)
    raced = tuned.cv_results_["param_n_estimators"][kept].sum()
    assert 2 * raced < len(tuned) <= 5 * raced
    depths = np.maximum.reduceat(forest.depths(), forest.starts[:-1])
    assert depths.sum() <= budget.MOST_TREES * budget.USUAL_DEPTH
    fixed = {"learning_rate": tuned.best_params_["learning_rate"]}
    of_folds = AdaBoostRegressorCV(fixed=fixed, random_state=0).fit(X[:1000], y[:1000])
    assert tuned.score(X[1000:], y[1000:]) > of_folds.score(X[1000:], y[1000:])


def test_a_noisy_table_keeps_the_folds_models():
    X, y = make_classification(1000, flip_y=0.4, random_state=0)
    forest = AdaBoostClassifierCV(random_state=0).fit(X, y).model_.forest
    assert_allclose(forest.cover[forest.starts[:-1]], 800, atol=2)


def test_few_mistakes_do_not_choose_the_recipe():
    """Every recipe is then tried on every fold."""
    X, y = make_classification(4000, 4, n_redundant=0, class_sep=4, flip_y=0.002, random_state=0)
    results = AdaBoostClassifierCV(random_state=0).fit(X, y).cv_results_
    assert np.isfinite(results["split4_test_score"].astype(float)).all()


def test_many_classes_keep_to_the_files_budget(monkeypatch, tmp_path):
    monkeypatch.setattr(budget, "MOST_BYTES", 1_000_000)
    X, y = make_classification(1200, 8, n_informative=6, n_classes=15, class_sep=3, random_state=0)
    tuned = AdaBoostClassifierCV(random_state=0).fit(X, y)
    tuned.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 1_140_000  # as 25 MB is to 22
    assert tuned.best_score_ > 0.8
