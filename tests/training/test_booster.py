import gc
import tracemalloc

import numpy as np
import pytest
from problems import ALGORITHMS, assert_same_model, booster, noisy_rows
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_hastie_10_2
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from stumpwise import load
from stumpwise.errors import InputError

EVERY_VARIANT = [(name, n) for name in ALGORITHMS[:-1] for n in (2, 4)] + [("r2", 0)]
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def at_once_and_in_halves(estimator, X, y, n_rounds=200):
    at_once = clone(estimator).set_params(n_estimators=n_rounds).fit(X, y)
    estimator.set_params(n_estimators=n_rounds // 2, warm_start=True).fit(X, y)
    return at_once, estimator.set_params(n_estimators=n_rounds).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"subsample": 0.5, "max_features": 3}])
@pytest.mark.parametrize(("algorithm", "n_classes"), EVERY_VARIANT)
def test_100_rounds_and_100_more_equal_200(algorithm, n_classes, options):
    estimator = booster(algorithm, max_depth=2 if n_classes else 4, learning_rate=0.5, **options)
    at_once, in_halves = at_once_and_in_halves(estimator, *noisy_rows(500, n_classes))
    assert len(in_halves) == 200
    assert_same_model(at_once, in_halves, rtol=1e-9)


@pytest.mark.parametrize(
    "estimator",
    [
        booster("r2", resample=False, subsample=0.7, loss="square"),
        booster("r2", loss="exponential"),
        booster("r2", estimator=ExtraTreeRegressor(max_depth=6)),
        booster("r2", estimator=KNeighborsRegressor(), resample=False),
        booster("samme", undersample=True, probability="calibrated"),
        booster("samme", estimator=ExtraTreeClassifier(max_depth=1), subsample=0.5),
        booster("samme", estimator=KNeighborsClassifier(3)),
        booster("logit", estimator=GaussianNB()),
        booster("logit", sampling="weighted", subsample=0.5),
    ],
    ids=lambda estimator: " ".join(repr(estimator).split()),
)
def test_a_warm_start_goes_on_alike_with_other_options_and_learners(estimator):
    classifying = hasattr(estimator, "predict_proba")
    X, y = noisy_rows(200, 2 * classifying)
    at_once, in_halves = at_once_and_in_halves(estimator, X, y, n_rounds=10)
    method = "predict_proba" if classifying else "predict"
    assert len(in_halves) == 10
    np.testing.assert_allclose(getattr(in_halves, method)(X), getattr(at_once, method)(X))


@pytest.mark.parametrize(
    "options",
    [{"target_error": 0.2}, {"max_depth": None}, {"early_stopping": True, "n_iter_no_change": 5}],
)
def test_a_warm_start_adds_nothing_to_a_run_that_had_ended(options):
    at_once, in_halves = at_once_and_in_halves(booster("samme", **options), *noisy_rows(400, 2))
    assert len(at_once) < 100
    assert_same_model(at_once, in_halves, rtol=1e-9)
    assert in_halves.stop_reason_ == at_once.stop_reason_


def test_a_warm_start_learns_new_rows_after_fitting_the_old_ones_perfectly():
    X, y = noisy_rows(300, 2)
    estimator = booster("samme", max_depth=None, warm_start=True).fit(X[:50], y[:50])
    assert estimator.score(X, y) < 0.9
    assert estimator.fit(X, y).score(X, y) == 1


def test_a_truncated_or_loaded_model_can_go_on(tmp_path):
    X, y = noisy_rows(300, 3)
    whole = booster("real", n_estimators=20, subsample=0.8).fit(X, y)
    whole.truncate(7).save(tmp_path / "model.json")
    for start in (whole.truncate(7), load(tmp_path / "model.json")):
        assert_same_model(start, clone(whole).set_params(n_estimators=7).fit(X, y))
        assert_same_model(start.set_params(warm_start=True, n_estimators=20).fit(X, y), whole, 1e-9)


@pytest.mark.parametrize(
    ("change", "shift", "message"),
    [
        ({"n_estimators": 3}, 0, "use truncate"),
        ({"algorithm": "real"}, 0, "different algorithm"),
        ({"estimator": GaussianNB()}, 0, "different kind of estimator"),
        ({}, 1, "different classes"),
    ],
)
def test_a_refused_warm_start_keeps_the_model(change, shift, message):
    X, y = noisy_rows(100, 2)
    estimator = booster("samme", n_estimators=5, warm_start=True).fit(X, y)
    model = estimator.model_
    with pytest.raises(InputError, match=message):
        estimator.set_params(**change).fit(X, y + shift)
    assert estimator.model_ is model


@pytest.mark.parametrize("algorithm", ALGORITHMS[:-1])
def test_xor_is_always_refused_for_stumps_and_the_remedy_works(algorithm):
    for repeats in range(1, 41):
        X, y = np.tile(XOR[0], (repeats, 1)), np.tile(XOR[1], repeats)
        with pytest.raises(InputError, match="max_depth=2"):
            booster(algorithm).fit(X, y)
    assert booster(algorithm, max_depth=2).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(("seed", "learning_rate"), [(3, 1), (9, 1), (10, 0.1)])
def test_a_perfect_tree_after_the_first_round_prevails(seed, learning_rate):
    X, y = noisy_rows(40, 2, seed=seed)
    fitted = booster("samme", max_depth=3, learning_rate=learning_rate, n_estimators=500).fit(X, y)
    assert len(fitted) > 1
    assert fitted.stop_reason_ == f"Stopped because round {len(fitted)} fitted every row."
    assert fitted.score(X, y) == 1


@pytest.mark.parametrize("options", [{"subsample": 0.5}, {"max_features": 1}])
def test_drawing_the_last_rounds_split_again_does_not_end_the_run(options):
    X, y = noisy_rows(400, 2)
    assert len(booster("samme", n_estimators=30, **options).fit(X > 0, y)) == 30


def test_undersampling_survives_draws_that_miss_a_class():
    X, y = np.arange(200.0)[:, None], np.arange(200) == 199
    for seed in range(10):
        fitted = booster("samme", undersample=True, random_state=seed).fit(X, y)
        assert fitted.predict([[0], [199]]).tolist() == [False, True]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("learning_rate", [1e-20, 3, 50, 1e100])
@pytest.mark.parametrize(("algorithm", "n_classes"), EVERY_VARIANT)
def test_everything_stays_finite_at_any_learning_rate(algorithm, n_classes, learning_rate):
    X, y = noisy_rows(200, n_classes)
    fitted = booster(algorithm, learning_rate=learning_rate, max_depth=2, warm_start=True).fit(X, y)
    fitted.set_params(n_estimators=55).fit(X, y)
    output = fitted.predict_log_proba(X) if n_classes else fitted.predict(X)
    for values in (output, fitted.estimator_weights_, fitted.feature_importances_):
        assert np.isfinite(values).all()
    assert ((fitted.estimator_errors_ >= 0) & (fitted.estimator_errors_ <= 1)).all()


def test_leaves_keep_their_least_size_however_light_their_rows():
    X, y = load_breast_cancer(return_X_y=True)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < 0.1] = np.nan
    weights = np.where(rng.random(len(y)) < 0.2, 1, 1e-14)
    fitted = booster("samme", max_depth=5, min_samples_leaf=30, n_estimators=10).fit(X, y, weights)
    assert min(np.unique(tree.apply(X), return_counts=True)[1].min() for tree in fitted) >= 30


def test_real_adaboost_reaches_the_books_error_on_nested_spheres():
    X, y = make_hastie_10_2(12_000, random_state=1)
    fitted = booster("real", n_estimators=400).fit(X[:2000], y[:2000])
    assert 1 - fitted.score(X[2000:], y[2000:]) <= 0.06


@pytest.mark.parametrize(("algorithm", "n_classes"), [("samme", 2), ("logit", 2), ("r2", 0)])
def test_a_fit_frees_its_rows_without_the_cycle_collector(algorithm, n_classes):
    X, y = noisy_rows(50_000, n_classes)
    estimator = booster(algorithm, n_estimators=3).fit(X, y)  # compiles
    gc.disable()
    tracemalloc.start()
    try:
        estimator.fit(X, y)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert left < peak / 20
