"""The regression losses that add their trees up."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import ADDITIVE_LOSSES, KINDS, NUMBER_KINDS, assert_agrees_with_naive, random_problem
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import stumpwise
from stumpwise import AdaBoostRegressor
from stumpwise.training.variants import quantile

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_loss = pytest.mark.parametrize("loss", ADDITIVE_LOSSES)


def booster(loss, **parameters):
    usual = {"n_estimators": 20, "learning_rate": 0.3, "random_state": 0}
    usual |= {"quantile": 0.75} if loss == "quantile" else {}
    return AdaBoostRegressor(loss=loss, **usual | parameters)


def friedman(n_rows=400, seed=0):
    X, y = make_friedman1(n_rows, noise=1, random_state=seed)
    return X, y.clip(0)


def linked(loss, predictions):
    return np.log(predictions) if loss == "poisson" else predictions


@every_loss
@pytest.mark.parametrize("seed", range(12))
def test_it_agrees_with_its_naive_version(loss, seed):
    is_sparse, fixed = seed % 4 == 0, {"loss": loss}
    fixed |= {"quantile": [0.5, 0.1, 0.8][seed % 3]} if loss == "quantile" else {}
    kinds = NUMBER_KINDS if is_sparse else KINDS
    problem = random_problem(seed, "r2", 300, kinds, is_sparse, n_estimators=4, **fixed)
    problem.y = problem.y.clip(np.quantile(problem.y, 0.05))
    problem.y -= problem.y.min()
    assert assert_agrees_with_naive(problem)


def test_least_squares_is_scikit_learns_gradient_boosting():
    X, y = friedman()
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    theirs = GradientBoostingRegressor(n_estimators=20, learning_rate=0.3, min_samples_leaf=10)
    ours = booster("least_squares", min_samples_leaf=10).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.fit(X, y, weights).predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


@every_loss
def test_it_starts_from_the_best_constant(loss):
    y, weights = np.array([0.0, 1, 2, 10, 50]), np.array([1, 1, 2, 2, 1])
    best = {"huber": 2, "quantile": 10}.get(loss, 75 / 7)
    model = booster(loss, n_estimators=1, learning_rate=1e-12).fit(np.eye(5), y, weights)
    assert_allclose(model.predict(np.eye(5)), best)


@every_loss
@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_the_targets_unit_and_offset_change_nothing(loss, unit, offset):
    X, y = friedman()
    y, offset = np.round(y * 2**20) / 2**20, 0 if loss == "poisson" else offset
    moved = booster(loss, early_stopping=True).fit(X, y * unit + offset)
    plain = booster(loss, early_stopping=True).fit(X, y)
    assert (moved.predict(X) - offset) / unit == pytest.approx(plain.predict(X), abs=1e-5)


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_an_outliers_size_changes_nothing(loss):
    X, y = friedman()
    large, vast = (
        booster(loss, min_samples_leaf=10).fit(X, np.append(size, y[1:])) for size in (1e3, 1e30)
    )
    assert_allclose(vast.predict(X), large.predict(X))


@every_loss
def test_whole_weights_are_copies(loss):
    X, y = friedman()
    copies = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = booster(loss).fit(X, y, copies)
    repeated = booster(loss).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.predict(X[copies > 0]), repeated.predict(X[copies > 0]))


@every_loss
def test_a_warm_start_goes_on_as_one_run_would(loss, tmp_path):
    X, y = friedman()
    options = {"subsample": 0.7, "min_samples_leaf": 5}
    booster(loss, n_estimators=8, **options).fit(X, y).save(tmp_path / "model.json")
    resumed = stumpwise.load(tmp_path / "model.json").set_params(n_estimators=20, warm_start=True)
    assert_allclose(resumed.fit(X, y).predict(X), booster(loss, **options).fit(X, y).predict(X))
    for other in ({"loss": "linear"}, {"loss": "quantile", "quantile": 0.2}):
        with pytest.raises(ValueError, match="warm_start cannot go on"):
            resumed.set_params(**other).fit(X, y)


@every_loss
def test_stages_files_shapley_values_and_onnx_agree(loss, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, y = friedman()
    X[::7, 0] = np.nan
    model = booster(loss).fit(X, y)
    predicted, stages = model.predict(X), list(model.staged_predict(X))
    assert_allclose(stages[-1], predicted)
    assert_allclose(stages[4], model.truncate(5).predict(X))
    model.save(tmp_path / "model.json")
    assert_array_equal(stumpwise.load(tmp_path / "model.json").predict(X), predicted)
    shares = model.explain(X)
    assert_allclose(shares.values.sum(axis=1) + shares.base_values, linked(loss, predicted))
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {session.get_inputs()[0].name: X})[0], predicted)


@every_loss
def test_constant_targets_and_columns_and_one_row(loss):
    X, y = friedman(50)
    flat = booster(loss).fit(X, np.full(50, 0.1))
    assert_allclose(flat.predict(X), 0.1)
    assert np.isfinite(flat.feature_importances_).all()
    assert np.ptp(booster(loss, subsample=0.01).fit(X * 0, y).predict(X)) == 0
    assert_allclose(booster(loss).fit(X[:1], y[:1]).predict(X), y[0])


@every_loss
@pytest.mark.parametrize("learning_rate", [3, 50])
def test_a_run_at_a_high_rate_is_cut_back(loss, learning_rate):
    X, y = friedman()
    with pytest.warns(match="lower learning_rate"):
        model = booster(loss, learning_rate=learning_rate, n_estimators=300).fit(X, y)
    assert model.n_estimators_ < 20
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("loss", ["huber", "quantile"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_that_is_nearly_always_zero_is_learned(loss, sign):
    X = pd.DataFrame({"kind": np.repeat(["usual", "rare"], [950, 50])})
    y = np.repeat([0.0, 100.0 * sign], [950, 50])
    assert_allclose(booster(loss, learning_rate=1.0).fit(X, y).predict(X), y, atol=1e-9)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_quantile_covers_its_share_of_new_rows(level):
    (X, y), (X_new, y_new) = friedman(4000), friedman(40_000, seed=1)
    model = booster("quantile", quantile=level, learning_rate=0.1, min_samples_leaf=20)
    model.set_params(n_estimators=100).fit(X, y)
    assert np.mean(y_new < model.predict(X_new)) == pytest.approx(level, abs=0.035)


@pytest.mark.parametrize("seed", range(3))
def test_huber_ignores_scattered_outliers_but_learns_a_far_off_group(seed):
    (X, y), (X_new, y_new) = friedman(2000, seed), friedman(2000, seed + 10)
    model = booster("huber", n_estimators=200, learning_rate=0.1)
    assert model.fit(X, y + 200 * (np.arange(2000) % 100 == 0)).score(X_new, y_new) > 0.85
    model.fit(X, y + 100 * (X[:, 7] > 0.95))
    assert model.score(X_new, y_new + 100 * (X_new[:, 7] > 0.95)) > 0.9


def test_rare_counts_keep_their_total():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4))
    y = rng.poisson(0.07 * np.exp(0.8 * X[:, 0]))
    assert booster("poisson").fit(X, y).predict(X).sum() == pytest.approx(y.sum(), rel=0.03)


@pytest.mark.parametrize(("y", "message"), [([1, -2, 3], "a target is -2"), ([0, 0, 0], "all 0")])
def test_poisson_refuses_what_is_no_count(y, message):
    with pytest.raises(ValueError, match=message):
        booster("poisson").fit(np.eye(3), y)


def test_poisson_refuses_negative_held_out_counts():
    with pytest.raises(ValueError, match="a target is -1"):
        booster("poisson").fit(np.eye(2), [1, 2], X_val=np.eye(2), y_val=[1, -1])


@pytest.mark.parametrize("level", [0, 1, 90, "median"])
def test_a_quantile_is_between_0_and_1(level):
    with pytest.raises(ValueError, match="'quantile' parameter"):
        booster("quantile", quantile=level).fit(*friedman())


@every_loss
def test_a_plain_tree_is_taken_and_other_learners_are_refused(loss):
    X, y = friedman()
    given = booster(loss, estimator=DecisionTreeRegressor(max_depth=2)).fit(X, y)
    assert_array_equal(given.predict(X), booster(loss, max_depth=2).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="cannot boost this Ridge"):
        booster(loss, estimator=Ridge()).fit(X, y)


@pytest.mark.parametrize(("most_sent", "tolerance"), [(10_000, 0), (300, 0.02)])
def test_the_summaries_of_sorted_shards_give_the_quantiles_of_all(
    most_sent, tolerance, monkeypatch
):
    monkeypatch.setattr(quantile, "_MOST_SENT", most_sent)
    rng = np.random.default_rng(0)
    columns = np.sort(rng.random(6000)), rng.random(6000), rng.integers(3, size=6000, dtype="u4")
    shards = [
        quantile.Grouped(*(each[i : i + 2000] for each in columns), 4) for i in (0, 2000, 4000)
    ]
    own = np.concatenate([shard.quantiles(0.3) for shard in shards])
    parts = [shard.summary(own.min(axis=0), own.max(axis=0)) for shard in shards]
    merged = quantile.Grouped(*map(np.concatenate, zip(*parts, strict=True)), 4)
    expected = quantile.Grouped(*columns, 4).quantiles(0.3)
    assert_allclose(merged.quantiles(0.3), expected, rtol=0, atol=tolerance)
