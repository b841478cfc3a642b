import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification

import stumpwise
from stumpwise import AdaBoostClassifier
from stumpwise.errors import InputError

COSTS = [[0, 1, 4], [9, 0, 1], [2, 30, -1]]


def fitted(weights):
    options = {"n_informative": 4, "class_sep": 0.5, "random_state": 0}
    X, y = make_classification(600, 6, n_classes=len(weights), weights=weights, **options)
    y = np.array(["a", "b", "c"])[y]
    return AdaBoostClassifier(n_estimators=40).fit(X, y), X, y


@pytest.fixture(scope="module")
def two():
    return fitted([0.85, 0.15])


@pytest.fixture(scope="module")
def three():
    return fitted([0.7, 0.2, 0.1])


@pytest.fixture(params=["threshold", "first class", "costs"])
def ruled(request, two, three):
    if request.param == "costs":
        return three[0].with_costs(COSTS), *three
    given = (0.2,) if request.param == "threshold" else (0.9, "a")
    return two[0].with_threshold(*given), *two


@pytest.mark.parametrize(("label", "column"), [(None, 1), ("b", 1), ("a", 0)])
def test_a_probability_on_the_threshold_is_positive(two, label, column):
    model, X, _ = two
    chances = model.predict_proba(X)[:, column]
    for threshold in (0, 1, *chances[:20]):
        predicted = model.with_threshold(threshold, label).predict(X)
        np.testing.assert_array_equal(predicted == "ab"[column], chances >= threshold)


def test_costs_choose_the_least_expected_cost(three):
    model, X, _ = three
    expected = (model.predict_proba(X) @ COSTS).argmin(axis=1)
    np.testing.assert_array_equal(model.with_costs(COSTS).predict(X), model.classes_[expected])


def test_a_later_rule_replaces_an_earlier_one(two):
    model, X, _ = two
    again = model.with_threshold(0.9, "a").with_costs([[0, 1], [4, 0]])
    np.testing.assert_array_equal(again.predict(X), model.with_threshold(0.2).predict(X))


def test_only_the_labels_change_and_only_in_the_new_estimator(ruled):
    model, plain, X, y = ruled
    assert (model.predict(X) != plain.predict(X)).mean() > 0.1
    np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert model.score(X, y) == np.mean(model.predict(X) == y)


def test_stages_follow_the_rule(ruled):
    model, _, X, _ = ruled
    stages = list(model.staged_predict(X))
    np.testing.assert_array_equal(stages[-1], model.predict(X))
    np.testing.assert_array_equal(stages[6], model.truncate(7).predict(X))


def test_the_rule_is_saved(ruled, tmp_path):
    model, _, X, _ = ruled
    model.save(tmp_path / "model.json")
    for copy in (stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_onnx_follows_the_rule_and_the_offsets(ruled):
    runtime = pytest.importorskip("onnxruntime")
    model, _, X, _ = ruled
    session = runtime.InferenceSession(model.to_onnx().SerializeToString())
    labels, chances = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("threshold", [-0.1, 20, np.nan, "0.2", None, True])
def test_a_threshold_is_a_probability(two, threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        two[0].with_threshold(threshold)


def test_a_threshold_needs_two_classes_and_one_of_their_labels(two, three):
    with pytest.raises(InputError, match="with_costs"):
        three[0].with_threshold(0.2)
    with pytest.raises(InputError, match=r"pos_label.*\['a', 'b'\]"):
        two[0].with_threshold(0.2, 1)


@pytest.mark.parametrize("costs", [COSTS, [1, 5], [[0, 1], [np.inf, 0]], [[0, 1], [2]], {"a": 1}])
def test_costs_are_a_square_of_numbers(two, costs):
    with pytest.raises(InputError, match="2 rows of 2 finite numbers"):
        two[0].with_costs(costs)
