import pickle
from dataclasses import replace

import numpy as np
import pytest
from forests import from_sklearn, naive_leaves, random_model, random_rows
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier

from stumpwise.errors import InputError

KINDS = [("sum", 2), ("sum", 4), ("plurality", 5), ("plurality", 1), ("median", 0)]
CLASSIFIERS = KINDS[:-1]


@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (2, 4), (3, 1), (7, 3)])
def test_classifier_equals_scikit_learns(n_classes, depth):
    X, y = make_classification(400, 8, n_informative=6, n_classes=n_classes, random_state=0)
    X, y = X.astype(np.float32), np.array(list("abcdefg"))[y]
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), n_estimators=15).fit(X, y)
    ours = from_sklearn(theirs)
    for mine, other in [
        (ours.decision_function(X), theirs.decision_function(X)),
        (ours.probabilities(X), theirs.predict_proba(X)),
        (list(ours.staged_decision_function(X)), list(theirs.staged_decision_function(X))),
        (list(ours.staged_probabilities(X)), list(theirs.staged_predict_proba(X))),
        (ours.feature_importances(), theirs.feature_importances_),
    ]:
        assert_allclose(mine, other, atol=1e-12, strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize("weights", [None, 0.1, 0.0, [0.1, 0.2, 0.3], [1e-9, 1e9, 1]])
def test_regressor_equals_scikit_learns_even_where_rounding_decides(weights):
    X, y = make_friedman1(300, random_state=0)
    X = X.astype(np.float32)
    theirs = AdaBoostRegressor(n_estimators=24, random_state=0).fit(X, y)
    if weights is not None:
        theirs.estimator_weights_ = np.resize(weights, 24)
    ours = from_sklearn(theirs)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize(("kind", "n_classes"), CLASSIFIERS)
def test_votes_are_the_weighted_leaves(kind, n_classes):
    model = random_model(1, kind, n_classes)
    X = random_rows(model)
    values = model.forest.value[naive_leaves(model, X)]
    if kind == "plurality":
        values = values == np.arange(n_classes)
    expected = np.einsum("rtk,t->rk", values, model.history.weights)
    assert_allclose(model.votes(X), expected[:, 0] if n_classes == 2 else expected, atol=1e-12)
    assert np.abs(model.votes(X)).max() <= model.normaliser


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_results_do_not_depend_on_threads_other_rows_or_staging(kind, n_classes):
    model = random_model(2, kind, n_classes, n_trees=150, depth=2)
    X = random_rows(model, 30_000)
    result = model.predict if kind == "median" else model.probabilities
    staged = model.staged_predict if kind == "median" else model.staged_probabilities
    whole = result(X)
    assert_array_equal(result(X, 3), whole)
    assert_array_equal(np.concatenate([result(X[i : i + 1]) for i in range(20)]), whole[:20])
    stages = list(staged(X[:3000], 2))
    assert_array_equal(stages[-1], whole[:3000])
    cut = model.truncate(37)
    assert_array_equal(
        stages[36], (cut.predict if kind == "median" else cut.probabilities)(X[:3000])
    )


@pytest.mark.parametrize(("kind", "n_classes"), CLASSIFIERS)
def test_adding_round_by_round_gives_the_same_bits(kind, n_classes):
    model = random_model(3, kind, n_classes)
    X = random_rows(model)
    *_, votes = model.votes_after(range(1, model.n_rounds + 1), X)
    assert_array_equal(votes, model.votes(X))


@pytest.mark.parametrize(("kind", "n_classes"), CLASSIFIERS)
@pytest.mark.parametrize("scale", [0, 1e-18, 1e-16, 1, 1e6])
def test_the_likeliest_class_is_the_predicted_one(kind, n_classes, scale):
    model = random_model(4, kind, n_classes)
    model = replace(model, history=replace(model.history, scales=np.full(8, scale)))
    X = random_rows(model)
    shares = model.probabilities(X)
    assert_array_equal(shares.argmax(axis=1), model.predict(X))
    assert_allclose(shares.sum(axis=1), 1)
    assert ((shares > 0) & (shares <= 1)).all()


class Lookups:
    """Other learners, played by our own trees."""

    def __init__(self, model):
        self.model, self.fitted = model, [object()] * model.n_rounds

    def __getitem__(self, rounds):
        return Lookups(self.model.truncate(rounds.stop))

    def round_values(self, X):
        return iter(self.model.forest.value[naive_leaves(self.model, X).T])

    def largest_values(self):
        return self.model.forest.largest_values()


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_other_learners_combine_as_trees_do(kind, n_classes):
    model = random_model(5, kind, n_classes)
    other, X = replace(model, forest=Lookups(model)), random_rows(model, 50)
    assert_array_equal(other.predict(X), model.predict(X))
    assert_array_equal(list(other.staged_predict(X)), list(model.staged_predict(X)))
    assert_array_equal(other.truncate(3).predict(X), model.truncate(3).predict(X))
    if n_classes:
        assert_array_equal(other.probabilities(X), model.probabilities(X))
    with pytest.raises(InputError, match=r"Saving needs the built-in trees.*boosts object"):
        other.trees("Saving")


def test_trees_without_splits_or_weight_give_finite_results():
    model = random_model(depth=0)
    model = replace(model, history=replace(model.history, weights=np.zeros(8)))
    X = random_rows(model, 3)
    assert_array_equal(model.feature_importances(), np.zeros(5), strict=True)
    assert_array_equal(model.decision_function(X), np.zeros(3))
    assert_array_equal(model.probabilities(X), np.full((3, 2), 0.5))


@pytest.mark.parametrize("n_rounds", [0, -1, 9, 2.0, None])
def test_truncate_names_the_range(n_rounds):
    with pytest.raises(InputError, match="from 1 to 8"):
        random_model().truncate(n_rounds)


def test_a_pickle_predicts_alike():
    model = random_model()
    X = random_rows(model)
    expected = model.votes(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).votes(X), expected)
