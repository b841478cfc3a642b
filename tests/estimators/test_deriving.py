import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.errors import InputError
from stumpwise.estimators.intake import read_training_rows
from stumpwise.estimators.parameters import checked_parameters
from stumpwise.explain.effects import column_effect
from stumpwise.formats.recording import to_record
from stumpwise.formats.restoring import from_record
from stumpwise.model.model import Model

DERIVED = [
    ["hour", "sold"],  # constant, so never used
    *([kind, "a", "b"] for kind in ("sum", "difference", "ratio")),
    *([kind, "sold"] for kind in ("weekday", "month")),
    *([kind, *by] for kind in ("mean", "count") for by in (["shop"], ["shop", "size"])),
]


def sales(n_rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    shops, sizes = rng.integers(60, size=n_rows), rng.integers(3, size=n_rows)
    X = pd.DataFrame(
        {
            "a": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows)),
            "b": rng.integers(-3, 4, n_rows) * 10.0,
            "shop": [f"shop {shop}" for shop in shops],
            "size": np.array(["S", "L", None])[sizes],
            "sold": pd.to_datetime(rng.integers(-4000, 4000, n_rows), unit="D"),
            "noise": rng.normal(size=n_rows),
        }
    )
    y = np.sin(shops * 7 + sizes) + (X.a > X.b / 20) + 2 * (X.sold.dt.day_of_week > 4)
    return X, (y + (X.sold.dt.month == 2)).to_numpy()


@pytest.fixture(scope="module", params=["two classes", "three classes", "median"])
def fitted(request):
    X, y = sales()
    settings = {"n_estimators": 25, "max_depth": 4, "random_state": 0}
    if request.param == "median":
        return AdaBoostRegressor(derived=DERIVED, **settings).fit(X, y)
    if request.param == "two classes":
        return AdaBoostClassifier(derived=DERIVED, **settings).fit(X, y > 1)
    derived = [[*spec, {"class": 2}] if spec[0] == "mean" else spec for spec in DERIVED]
    return AdaBoostClassifier(derived=derived, **settings).fit(X, np.digitize(y, [0.5, 1.5]))


def outputs(estimator, X):
    return getattr(estimator, "decision_function", estimator.predict)(X)


@pytest.mark.parametrize("seed", range(3))
def test_a_stump_finds_what_only_a_derived_column_shows(seed):
    (X, _), (new, _) = sales(seed=seed), sales(seed=9)
    model = AdaBoostClassifier(n_estimators=1, derived=DERIVED).fit(X, X.sold.dt.day_of_week > 4)
    assert model.score(new, new.sold.dt.day_of_week > 4) == 1
    assert model.feature_importances_.tolist() == [0, 0, 0, 0, 1, 0]
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (6, list(X))
    assert str(model.estimators_[0]).startswith("if 'weekday(sold)' <= 4.5")


def test_shapley_values_and_importances_are_by_the_given_columns(fitted):
    X = sales(20, seed=1)[0]
    explained = fitted.explain(X)
    assert explained.values.shape[:2] == explained.data.shape == X.shape
    assert_allclose(explained.values.sum(1) + explained.base_values, outputs(fitted, X), atol=1e-9)
    sizes = np.abs(explained.values).reshape(20, 6, -1).mean(axis=(0, 2))
    assert sizes[4] > 3 * sizes[5]
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_derived_columns_follow_the_column_whose_effect_is_shown(fitted):
    X = sales(40, seed=1)[0]
    respond = Model.decision_function if fitted.model_.n_classes else Model.predict
    for position, name in [(1, "b"), (3, "size")]:
        effect = column_effect(fitted.model_, X, position, respond)
        values = effect.probes[:3] if name == "b" else ["L", "S"]
        expected = [outputs(fitted, X.assign(**{name: value})).mean(axis=0) for value in values]
        assert_allclose(effect.outputs[: len(values)].ravel(), np.ravel(expected), atol=1e-12)


def test_the_file_holds_the_used_columns_and_predicts_alike(fitted, tmp_path):
    X = sales(300, seed=1)[0]
    fitted.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["model"]["derived"]
    assert len(saved) == (fitted.model_.forest.used_features() >= 6).sum() < len(DERIVED)
    loaded = stumpwise.load(tmp_path / "model.json")
    assert loaded.derived == fitted.derived
    assert_array_equal(outputs(loaded, X), outputs(fitted, X))
    assert_array_equal(outputs(loaded, X[:1]), outputs(fitted, X)[:1])


@pytest.mark.parametrize(
    "change",
    [
        {"spec": ["mean", "a"]},
        {"spec": ["sum", "a", "b"], "keys": [], "values": []},
        {"spec": ["hour", "sold"]},
        {"keys": [], "values": []},
        {"keys": [2, 1], "values": [0.0, 0.0]},
        {"keys": [10**6], "values": [0.0]},
        {"values": [0.0]},
    ],
)
def test_a_derived_column_is_checked_on_reading(fitted, change):
    record = to_record(fitted.model_)
    for name, value in change.items():
        setattr(record.derived[-1], name, value)
    with pytest.raises(ValueError, match="a derived"):
        from_record(record)


def test_onnx_gives_the_same(fitted):
    X = sales(500, seed=1)[0]
    X.loc[:9, "shop"], X.loc[10:19, "sold"], X.loc[20:29, "a"] = "new", None, np.inf
    cells = X.assign(sold=(X.sold - pd.Timestamp(0)).dt.total_seconds()).fillna({"size": ""})
    session = onnxruntime.InferenceSession(fitted.to_onnx().SerializeToString())
    found = session.run(None, {name: cells[[name]].to_numpy() for name in cells})[-1]
    assert_allclose(found, getattr(fitted, "predict_proba", fitted.predict)(X), atol=1e-12)


def test_onnx_with_one_input_of_numbers():
    X = np.random.default_rng(0).integers(1, 9, (400, 3)) * 1.0
    derived = [["ratio", 0, 2], ["mean", 1]]
    model = AdaBoostRegressor(n_estimators=5, categorical_features=[1], derived=derived)
    model.fit(X, X[:, 0] / X[:, 2] + X[:, 1] % 3)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_array_equal(session.run(None, {"X": X})[0], model.predict(X))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("early_stopping", [False, True])
def test_means_of_noise_bring_no_confidence(seed, early_stopping):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.integers([300, 12, 12], size=(6000, 3)), columns=[*"abc"], dtype="category"
    )
    X["d"], y = rng.normal(size=6000), rng.integers(2, size=6000)
    derived = [["mean", "a"], ["mean", "b", "c"], ["mean", "a", "b"], ["count", "a"]]
    model = AdaBoostClassifier(max_depth=3, derived=derived, early_stopping=early_stopping)
    model.set_params(algorithm="real", learning_rate=0.3, random_state=seed).fit(X[:3000], y[:3000])
    loss = -np.log(model.predict_proba(X[3000:])[np.arange(3000), y[3000:]]).mean()
    assert loss < 1.02 * np.log(2)


def test_no_target_of_a_twins_held_out_rows_reaches_any_row():
    X, y = sales()
    data = read_training_rows(X, y, None, checked_parameters(AdaBoostRegressor())).data
    trains = np.arange(len(y)) % 2 == 0
    other = replace(data, targets=np.where(trains, y, -y))
    one, another = (rows.deriving(DERIVED).taught_by(trains).matrix for rows in (data, other))
    assert_array_equal(one, another)


def test_a_groups_own_label_teaches_nothing():
    rng = np.random.default_rng(0)
    patients = np.arange(2000) // 10
    X = pd.DataFrame({"patient": pd.Categorical(patients), "x": rng.random(2000)})
    data = read_training_rows(
        X, rng.random(200)[patients], None, checked_parameters(AdaBoostRegressor())
    ).data
    assert (
        not replace(data, groups=patients).deriving([["mean", 0], ["count", 0]]).matrix[:, 2:].any()
    )


def test_a_warm_start_goes_on_with_the_same_rows_only(tmp_path):
    X, y = sales()
    settings = {"derived": DERIVED, "max_depth": 2, "probability": "sklearn", "warm_start": True}
    whole = AdaBoostClassifier(n_estimators=12, **settings).fit(X, y > 1)
    model = AdaBoostClassifier(n_estimators=6, **settings).fit(X, y > 1)
    model.save(tmp_path / "model.json")
    for start in (model, stumpwise.load(tmp_path / "model.json")):
        start.set_params(n_estimators=12).fit(X, y > 1)
        assert_array_equal(start.truncate(6).votes(X), whole.truncate(6).votes(X))
    assert_allclose(model.votes(X), whole.votes(X))
    with pytest.raises(InputError, match="same rows"):
        model.set_params(n_estimators=20).fit(X[:900], y[:900] > 1)


def test_another_learner_is_refused():
    with pytest.raises(InputError, match="built-in trees"):
        AdaBoostClassifier(GaussianNB(), derived=[["sum", 0, 1]]).fit([[0, 1], [1, 0]], [0, 1])


@pytest.mark.parametrize("seed", range(3))
def test_suspects_are_found_beside_derived_means(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(60, size=(3000, 2)), columns=["a", "b"], dtype="category")
    X["x"] = rng.normal(size=3000)
    y = (X.x > 0).to_numpy() ^ (np.arange(3000) < 100)
    model = AdaBoostClassifier(max_depth=3, derived=[["mean", "a", "b"]]).fit(X, y)
    assert (model.suspects(X, y)[:100] < 100).mean() > 0.85
