import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forests import from_sklearn, random_model, random_rows, tree_from_nodes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_blobs, make_classification, make_friedman1
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    export_graphviz,
    export_text,
    plot_tree,
)

import stumpwise
from stumpwise.data.schema import Column, Schema
from stumpwise.errors import InputError
from stumpwise.estimators.views import TreeViews
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.outputs import ClassSum
from stumpwise.training import tallying


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_a_view_looks_like_the_tree_that_it_came_from(n_classes):
    X, y = make_classification(200, 6, n_informative=4, n_classes=n_classes or 4, random_state=0)
    X = X.astype(np.float32)
    booster = (
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=4))
        if n_classes
        else ensemble.AdaBoostRegressor()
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


def test_with_no_tally_a_real_trees_shares_come_from_its_half_log_odds():
    model = random_model(n_trees=1)
    model.parameters["algorithm"] = "real"
    X = random_rows(model)
    tree = TreeViews(model)[-1]
    shares = tree.tree_.value[tree.apply(X), 0]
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


def fitted_pair(n_classes, weighted, criterion="gini", depth=3):
    """Ours and scikit-learn's, on rows too many and too smooth for splits to tie."""
    generator = np.random.default_rng(n_classes)
    X = generator.normal(size=(601, 4)).astype(np.float32)
    y = 1000 + 50 * (X[:, 0] + X[:, 1] * X[:, 2] + generator.normal(size=601))
    weights = generator.exponential(size=601) if weighted else None
    limits = {"max_depth": depth, "min_samples_leaf": 25}
    if n_classes:
        y = np.array(list("abcdefghijkl"))[y.argsort().argsort() * n_classes // 601]
        name, tree = "AdaBoostClassifier", DecisionTreeClassifier(criterion=criterion, **limits)
    else:
        name, tree = "AdaBoostRegressor", DecisionTreeRegressor(**limits)
    ours, theirs = (
        getattr(home, name)(tree, n_estimators=8, random_state=0) for home in (stumpwise, ensemble)
    )
    return X, ours.set_params(early_stopping=False).fit(X, y, weights), theirs.fit(X, y, weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "criterion", "depth"),
    [
        (0, None, 3),
        (2, "gini", 1),
        (2, "entropy", 1),
        (3, "gini", 2),
        (12, "gini", 3),
        (12, "entropy", 3),
    ],
)
def test_every_round_is_exported_as_scikit_learns(n_classes, criterion, depth, weighted):
    X, our_model, their_model = fitted_pair(n_classes, weighted, criterion, depth)
    assert len(our_model) == 8
    for ours, theirs in zip(pickle.loads(pickle.dumps(our_model)), their_model, strict=True):
        assert export_text(ours) == export_text(theirs)
        for name in ("value", "impurity", "n_node_samples", "weighted_n_node_samples"):
            assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), 1e-9, 1e-12)
        assert export_graphviz(ours, precision=2) == export_graphviz(theirs, precision=2)
        assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
        assert (ours.tree_.apply(np.float32(X)) == theirs.apply(X)).all()
        assert ours.random_state == theirs.random_state
        if n_classes:
            assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (stumpwise.AdaBoostClassifier(criterion="error", subsample=0.5), 2),
        (stumpwise.AdaBoostClassifier(max_depth=None, max_leaf_nodes=5), 3),
        *(
            (stumpwise.AdaBoostClassifier(algorithm=a), k)
            for a in ("real", "logit")
            for k in (2, 3)
        ),
        *((stumpwise.AdaBoostRegressor(loss=loss), 3) for loss in ("robust", "least_squares")),
    ],
)
def test_any_variants_tree_is_drawn_and_shows_what_it_predicts(model, n_classes, pyplot):
    X, y = make_blobs(90, centers=n_classes, cluster_std=3, random_state=0)
    tree = clone(model).set_params(n_estimators=2, random_state=0).fit(X, y)[1]
    assert f"{tree.criterion} = " in plot_tree(tree, filled=True)[0].get_text()
    DecisionBoundaryDisplay.from_estimator(tree, X, grid_resolution=5)
    shown = tree.tree_.value[tree.apply(X), 0]
    assert_array_equal(shown.argmax(1) if is_classifier(tree) else shown[:, 0], tree.predict(X))
    assert_array_equal(tree.tree_.apply(X.astype(np.float32)), tree.apply(X))


@pytest.mark.parametrize("max_bins", [None, 16])
def test_an_additive_trees_impurity_is_its_residuals_variance(max_bins):
    X, y = make_friedman1(200, random_state=0)
    model = stumpwise.AdaBoostRegressor(loss="least_squares", n_estimators=3, max_bins=max_bins)
    tree = model.fit(X, 100 * y)[2]
    residuals, paths = 100 * y - model.truncate(2).predict(X), tree.decision_path(X).toarray() > 0
    assert_allclose(tree.tree_.impurity, [residuals[rows].var() for rows in paths.T], atol=1e-6)
    assert_allclose(tree.tree_.value[:, 0, 0], [residuals[r].mean() for r in paths.T], atol=1e-6)
    assert_array_equal(tree.tree_.n_node_samples, paths.sum(axis=0))


def test_the_figures_follow_truncation_and_a_warm_start(monkeypatch):
    monkeypatch.setattr(tallying, "_MAX_PENDING_BYTES", 3000)
    X, y = make_blobs(90, centers=3, cluster_std=3, random_state=0)
    whole = stumpwise.AdaBoostClassifier(n_estimators=12, max_depth=2, random_state=0).fit(X, y)
    resumed = whole.truncate(5).set_params(warm_start=True, n_estimators=12).fit(X, y)
    for one, other in zip(whole, resumed, strict=True):
        assert_allclose(one.tree_.value, other.tree_.value)
        assert one.random_state == other.random_state


@pytest.mark.parametrize("export", [plot_tree, export_text, export_graphviz])
@pytest.mark.parametrize("cause", ["categories", "derived", "model file"])
def test_a_tree_that_cannot_be_drawn_says_why(export, cause, tmp_path, pyplot):
    X = pd.DataFrame({"a": [1, 2, 3, 4, 5, 6], "b": [0, 3, 2, 5, 4, 7]})
    y, model = X["a"] > X["b"], stumpwise.AdaBoostClassifier(n_estimators=1)
    if cause == "categories":
        X["b"] = list("xyxyxy")
    elif cause == "derived":
        model.set_params(derived=[["difference", "a", "b", {"factor": 1}]])
    model.fit(X, y).save(tmp_path / "model.json")
    tree = (stumpwise.load(tmp_path / "model.json") if cause == "model file" else model)[0]
    with pytest.raises(InputError, match=f"{cause}.*print"):
        export(tree)
    assert str(tree).startswith("if ")
    assert_array_equal(tree.predict(X), model.predict(X))
    assert tree.decision_path(X).sum() == 12
    assert hasattr(tree, "predict_proba") == (cause != "model file")


@pytest.mark.parametrize(
    ("more", "test"), [([], "x0 <= 42.35"), ([np.nan], "x0 <= 42.35 or missing")]
)
def test_missing_values_are_mentioned_only_where_there_were_some(more, test):
    X = np.array([42.4, 42.3, 42.2, *more])[:, None]
    tree = stumpwise.AdaBoostClassifier().fit(X, X[:, 0] == 42.4)[0]
    assert str(tree).splitlines()[0] == f"if {test}:"


def test_a_view_cannot_be_fitted_but_its_clone_can():
    tree = stumpwise.AdaBoostClassifier(max_depth=2).fit([[0], [1]], [0, 1])[0]
    with pytest.raises(InputError, match="clone"):
        tree.fit([[0], [1]], [1, 0])
    assert clone(tree).fit([[0], [1], [2]], [1, 0, 1]).get_depth() == 2
    assert str(pickle.loads(pickle.dumps(tree))) == str(tree)


@pytest.mark.parametrize("name", ["estimator_weights_", "estimator_errors_"])
def test_the_rounds_figures_refuse_a_change_that_would_do_nothing(name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(stumpwise.AdaBoostClassifier().fit([[0], [1]], [0, 1]), name)[1:] = 0


@pytest.mark.parametrize("parameters", [{"algorithm": "logit"}, {"loss": "least_squares"}])
def test_trees_of_a_sum_with_no_tallies_print_and_predict(parameters):
    """As an average of several models is: an intercept, and a history made afresh."""
    X, y = make_blobs(50, centers=2, cluster_std=3, random_state=0)
    kind = stumpwise.AdaBoostRegressor if "loss" in parameters else stumpwise.AdaBoostClassifier
    fitted = kind(n_estimators=3, **parameters).fit(X[3:], y[3:])
    bare = replace(fitted.model_, history=History(np.full(3, 0.5), np.zeros(3)))
    for tree, whole in zip(TreeViews(bare), fitted, strict=True):
        assert_array_equal(tree.predict(X), whole.predict(X))
        assert str(tree).replace(" or missing", "") == str(whole)
        with pytest.raises(InputError, match="average of several models"):
            export_text(tree)
