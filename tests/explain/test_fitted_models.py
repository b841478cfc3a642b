"""Shapley values, margins and ONNX on what training really makes."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.errors import InputError

ALGORITHMS = ["SAMME", "real", "gentle", "logit"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=900),
            "town": rng.choice([f"t{j}" for j in range(80)], 900),
            "when": pd.to_datetime(1.7e9 + rng.integers(10**6, size=900), unit="s"),
        }
    )
    signal = X["size"] + X["town"].str[-1].astype(int) / 4 + (X["when"].dt.day % 3)
    X.loc[::9, "size"] = X.loc[::11, "town"] = None
    return X, signal.to_numpy() + rng.normal(size=900) / 3


def through_onnx(model, X):
    seconds = (X["when"] - pd.Timestamp(0)).dt.total_seconds()
    cells = {"size": X["size"], "town": X["town"].fillna(""), "when": seconds}
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    return session.run(None, {name: each.to_numpy()[:, None] for name, each in cells.items()})


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classifiers(table, algorithm, n_classes):
    X, signal = table
    y = pd.qcut(signal, n_classes, labels=list("abcd")[:n_classes])
    model = AdaBoostClassifier(n_estimators=40, max_depth=3, algorithm=algorithm, subsample=0.8)
    model.set_params(random_state=0).fit(X, y)

    explanation = model.explain(X)
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, model.decision_function(X), rtol=0, atol=1e-12)
    np.testing.assert_allclose(explanation.base_values[0], total.mean(axis=0), atol=1e-12)

    margins = model.margins(X, y)
    assert np.abs(margins).max() <= 1
    np.testing.assert_array_equal(margins > 0, model.predict(X) == y)

    labels, probabilities = through_onnx(model, X)
    assert labels.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential", "robust"])
def test_regressors(table, loss):
    X, y = table
    model = AdaBoostRegressor(loss=loss, random_state=0).fit(X, y * 1e5)
    explanation = model.explain(X[:100])
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, model.predict(X[:100]), rtol=0, atol=1e-9)
    np.testing.assert_array_equal(through_onnx(model, X)[0], model.predict(X))


def test_other_learners_have_margins_but_no_trees_to_explain(table):
    X, y = table[1][:, None] + np.sin(np.arange(900))[:, None], table[1] > 2
    model = AdaBoostClassifier(LogisticRegression(), n_estimators=3).fit(X, y)
    np.testing.assert_array_equal(model.margins(X, y) > 0, model.predict(X) == y)
    assert model.margins(X, y)[model.suspects(X, y)[0]] < 0
    for refused in (lambda: model.explain(X), model.to_onnx):
        with pytest.raises(InputError, match="LogisticRegression"):
            refused()


@pytest.mark.parametrize("probability", ["calibrated", "sklearn"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_values_in_log_odds_give_the_probabilities(n_classes, probability):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = np.digitize(X[:, 0] + rng.normal(size=400), [0.5, 1.2][: n_classes - 1])
    model = AdaBoostClassifier(n_estimators=20, probability=probability).fit(X, y)
    found = model.explain(X, units="log-odds")
    scores = found.values.sum(axis=1) + found.base_values
    odds = np.exp(np.outer(scores, [0, 1]) if n_classes == 2 else scores)
    second, first = np.sort(model.predict_proba(X))[:, -2:].T
    free = first > 1.01 * second  # not held on the label's side
    assert free.mean() > 0.5
    expected = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(X)[free], expected[free])
    with pytest.raises(ValueError, match='"decision" or "log-odds"'):
        model.explain(X, units="logit")
