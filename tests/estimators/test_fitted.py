from dataclasses import replace

import numpy as np
import pytest
from forests import from_sklearn, random_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

from stumpwise.estimators.fitted import FittedClassifier, FittedRegressor


def dressed(model):
    estimator = FittedRegressor() if model.classes is None else FittedClassifier()
    estimator.model_, estimator.n_jobs = model, None
    return estimator


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_surface_equals_scikit_learns(n_classes):
    if n_classes:
        X, y = make_classification(200, 6, n_informative=4, n_classes=n_classes, random_state=0)
        theirs = AdaBoostClassifier(n_estimators=9, random_state=0)
    else:
        X, y = make_friedman1(200, noise=50, random_state=0)
        theirs = AdaBoostRegressor(n_estimators=200, random_state=0)
    X, weights = X.astype(np.float32), np.arange(200)
    ours = dressed(from_sklearn(theirs.fit(X, y)))
    assert n_classes or len(theirs) < 200  # so that the padding is compared too
    assert len(ours) == ours.n_estimators_ == len(list(ours)) == len(theirs)
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)
    assert_allclose(*(list(each.staged_score(X, y, weights)) for each in (ours, theirs)))
    assert ours.score(X, y) == theirs.score(X, y)
    assert ours.n_features_in_ == theirs.n_features_in_
    assert type(ours.estimator_) is type(theirs.estimator_)
    assert not hasattr(ours, "feature_names_in_")
    if n_classes:
        assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X))
        assert_array_equal(ours.classes_, theirs.classes_)


def test_only_samme_doubles_its_weights():
    model = replace(random_model(), parameters={"algorithm": "Gentle"})
    assert_array_equal(dressed(model).estimator_weights_, model.history.weights)


def test_the_unfitted_tree_has_every_tree_setting():
    settings = {
        "criterion": "entropy",
        "max_depth": 4,
        "max_features": 2,
        "max_leaf_nodes": 9,
        "min_samples_leaf": 3,
        "min_samples_split": 17,
        "min_weight_fraction_leaf": 0.01,
        "splitter": "random",
    }
    tree = dressed(replace(random_model(), parameters=settings | {"subsample": 0.5})).estimator_
    assert tree.get_params() == DecisionTreeClassifier(**settings).get_params()


def test_the_learner_has_the_directions():
    model = replace(random_model(n_codes=(0, 0, 0)), parameters={"monotonic_cst": {1: -1}})
    assert dressed(model).estimator_.monotonic_cst == [0, -1, 0]


def test_truncate_leaves_the_original():
    whole = dressed(random_model())
    whole.n_estimators = 8
    part = whole.truncate(3)
    assert (len(part), part.n_estimators, len(whole), whole.n_estimators) == (3, 3, 8, 8)
    assert_array_equal(part.estimator_weights_, whole.estimator_weights_[:3])
    assert "first 3 of 8" in part.stop_reason_


def test_before_fit():
    estimator = FittedClassifier()
    assert not [
        name
        for name in dir(estimator)
        if name[0].isalpha() and name.endswith("_") and hasattr(estimator, name)
    ]
    for method in (estimator.predict, estimator.votes, estimator.save, estimator.staged_predict):
        with pytest.raises(NotFittedError, match="Call `fit`"):
            method([[0]])
