import numpy as np
import pytest
from forests import from_sklearn, random_model, random_rows, tree_from_nodes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier

from stumpwise.data.schema import Column, Schema
from stumpwise.estimators.views import TreeViews
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.outputs import ClassSum


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_a_view_looks_like_the_tree_that_it_came_from(n_classes):
    X, y = make_classification(200, 6, n_informative=4, n_classes=n_classes or 4, random_state=0)
    X = X.astype(np.float32)
    booster = (
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=4))
        if n_classes
        else AdaBoostRegressor()
    )
    booster.set_params(n_estimators=3, random_state=0).fit(X, y)
    for ours, theirs in zip(TreeViews(from_sklearn(booster)), booster, strict=True):
        for name in ("feature", "threshold", "children_left", "children_right", "node_count"):
            assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name))
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_array_equal(ours.apply(X), theirs.apply(X))
        assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
        assert (ours.get_depth(), ours.get_n_leaves()) == (
            theirs.get_depth(),
            theirs.get_n_leaves(),
        )
        assert ours.score(X, y) == theirs.score(X, y)
        assert ours.tree_.value.shape == theirs.tree_.value.shape
        if not n_classes:
            assert_allclose(ours.tree_.value, theirs.tree_.value)


def test_a_real_trees_probabilities_come_from_its_half_log_odds():
    model = random_model(n_trees=1)
    model.parameters["algorithm"] = "real"
    X = random_rows(model)
    shares = TreeViews(model)[-1].predict_proba(X)
    half_log_odds = np.log(shares[:, 1] / shares[:, 0]) / 2
    assert_allclose(half_log_odds * model.history.weights[0], model.votes(X))


def test_printing_shows_names_labels_and_dates():
    columns = (Column("home town", "category", ("Bath", "York"), ("Ely",)), Column("day", "date"))
    nodes = [
        {"feature": 0, "categories": [0, 2], "left": 1, "missing_left": True},
        {"feature": 1, "threshold": 86400, "left": 3},
        *({"value": [value]} for value in (1, -1, 1)),
    ]
    history = History(np.ones(1), np.zeros(1))
    model = Model(
        Schema(columns, True), tree_from_nodes(nodes), ClassSum(2), history, np.array(["no", "yes"])
    )
    assert str(TreeViews(model)[0]).splitlines() == [
        "if 'home town' in ['Bath', 'Ely'] or missing:",
        "    if day <= 1970-01-02:",
        "        predict 'no'",
        "    else:",
        "        predict 'yes'",
        "else:",
        "    predict 'yes'",
    ]
