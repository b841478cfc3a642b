from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
import scipy.sparse
from forests import from_sklearn, random_model, random_rows, tree_from_nodes
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier

from benchmarks.explaining import shap_explainer
from stumpwise.explain.shapley import explain
from stumpwise.model.forest import LEAF
from stumpwise.model.median import median_by_sorting

CLASSIFIERS = [("sum", 2), ("sum", 4), ("plurality", 3)]
EVERY_KIND = [*CLASSIFIERS, ("median", 0)]


def output(model, X):
    return model.predict(X) if model.output.name == "median" else model.decision_function(X)


def expected_output(model, row, known):
    """What the model says when it knows only some columns, straight from the definition."""
    forest, weights = model.forest, model.history.weights

    def expectation(root, node):
        column, left = forest.feature[node], root + forest.left[node]
        if column == LEAF:
            value = forest.value[node]
            return (
                np.eye(model.n_classes)[int(value[0])]
                if model.output.name == "plurality"
                else value
            )
        if column not in known:
            children = (left, left + 1)
            return (
                sum(forest.cover[c] * expectation(root, c) for c in children) / forest.cover[node]
            )
        if np.isnan(row[column]):
            goes_left = forest.missing_left[node]
        elif model.schema.categorical[column]:
            goes_left = row[column] in forest.categories_of(node)
        else:
            goes_left = row[column] <= forest.threshold[node]
        return expectation(root, left + (not goes_left))

    each = np.array([expectation(root, root) for root in forest.starts[:-1]])
    if model.output.name == "median":
        return median_by_sorting(each.T, weights)[0]
    votes = weights @ each
    return model.output.decisions(votes if model.n_classes == 2 else votes[None], model.normaliser)[
        0
    ]


def brute_force(model, row):
    n = len(row)
    subsets = [frozenset(some) for size in range(n + 1) for some in combinations(range(n), size)]
    worth = {known: expected_output(model, row, known) for known in subsets}
    values = [
        sum((worth[s | {j}] - worth[s]) / (n * comb(n - 1, len(s))) for s in subsets if j not in s)
        for j in range(n)
    ]
    return np.array(values), worth[frozenset()]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_values_equal_brute_force(voting, n_classes, seed):
    model = random_model(seed, voting, n_classes, n_trees=5, depth=6)
    X = random_rows(model, 4, seed, missing=0.2)
    explanation = explain(model, X)
    for row, values, base in zip(X, explanation.values, explanation.base_values, strict=True):
        right_values, right_base = brute_force(model, row)
        np.testing.assert_allclose(values, right_values, rtol=0, atol=1e-12, strict=True)
        np.testing.assert_allclose(base, right_base, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_values_add_up_on_deep_trees(voting, n_classes):
    model = random_model(1, voting, n_classes, 6, 24, (0,) * 30 + (5, 70), split_chance=0.62)
    assert model.forest.depths().max() == 24
    X = random_rows(model, 300)
    explanation = explain(model, X)
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, output(model, X), rtol=0, atol=1e-12, strict=True)


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_a_row_is_explained_alike_in_any_company_and_on_any_threads(voting, n_classes):
    model = random_model(2, voting, n_classes, n_trees=20)
    X = random_rows(model, 600)
    together = explain(model, X, n_threads=2).values
    np.testing.assert_array_equal(explain(model, X[::-1]).values[::-1], together)
    for row in (0, 255, 599):
        np.testing.assert_array_equal(explain(model, X[[row]]).values[0], together[row])


@pytest.mark.parametrize("n_classes", [2, 10])
def test_values_equal_shaps(n_classes):
    X, y = load_digits(n_class=n_classes, return_X_y=True)
    y[::7] = 0
    booster = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=8), n_estimators=8, random_state=0
    )
    model = from_sklearn(booster.fit(X, y))
    X[::3, ::2] = np.nan
    theirs, ours = shap_explainer(model), explain(model, X[:40])
    np.testing.assert_allclose(ours.values, theirs.shap_values(X[:40]), rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours.base_values[0], theirs.expected_value, rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def friedman():
    X, y = make_friedman1(400, n_features=7, random_state=0)
    X = X.astype(np.float32)
    return from_sklearn(AdaBoostRegressor(n_estimators=25, random_state=0).fit(X, y)), X


def test_the_regressors_estimate_is_near_the_exact_values(friedman):
    model, X = friedman
    exact = np.array([brute_force(model, row)[0] for row in X[:8]])
    assert np.abs(explain(model, X[:8]).values - exact).mean() < 0.05 * np.abs(exact).mean()


def test_one_regression_tree_is_explained_exactly(friedman):
    model, X = friedman[0].truncate(1), friedman[1]
    np.testing.assert_allclose(
        explain(model, X[:1]).values[0], brute_force(model, X[0])[0], atol=1e-12
    )


def test_a_target_far_from_zero_costs_no_digits():
    model = random_model(0, "median", n_trees=15)
    values = np.round(model.forest.value * 64)
    near = replace(model, forest=replace(model.forest, value=values))
    far = replace(model, forest=replace(model.forest, value=values + 1e12))
    X = random_rows(model)
    np.testing.assert_allclose(explain(far, X).values, explain(near, X).values, atol=1e-12)


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_sparse_rows_and_unused_columns(voting, n_classes):
    model = random_model(0, voting, n_classes, n_trees=3, depth=3, n_codes=(0,) * 50)
    X = random_rows(model, 30)
    values = explain(model, scipy.sparse.csr_array(X)).values
    np.testing.assert_array_equal(values, explain(model, X).values)
    assert not np.delete(values, model.forest.feature[~model.forest.is_leaf], axis=1).any()


@pytest.mark.parametrize(("voting", "n_classes"), [*EVERY_KIND, ("sum", 1), ("plurality", 1)])
def test_a_model_without_splits_is_all_base_value(voting, n_classes):
    model = random_model(0, voting, n_classes, depth=0)
    X = random_rows(model, 3)
    explanation = explain(model, X)
    assert not explanation.values.any()
    np.testing.assert_allclose(explanation.base_values, output(model, X), atol=1e-15, strict=True)


def test_the_base_value_follows_the_covers():
    nodes = [
        {"feature": 0, "left": 1, "cover": 10},
        {"value": [-1], "cover": 8},
        {"value": [1], "cover": 2},
    ]
    model = replace(random_model(n_trees=1, n_codes=(0,)), forest=tree_from_nodes(nodes))
    explanation = explain(model, [[-1.0], [1.0]])
    np.testing.assert_allclose(explanation.base_values, [-1.2, -1.2])
    np.testing.assert_allclose(explanation.values, [[-0.8], [3.2]])


@pytest.mark.parametrize(("voting", "n_classes"), [("sum", 2), ("plurality", 3)])
def test_shaps_plots_draw_them(voting, n_classes, pyplot):
    import shap

    model = random_model(0, voting, n_classes)
    X = np.nan_to_num(random_rows(model, 40), nan=np.nan, posinf=3, neginf=-3)
    X[0, 3] = np.nan
    explanation = explain(model, X).to_shap()
    if n_classes > 2:
        explanation = explanation[:, :, "1"]
    for draw, shown, label in [
        (shap.plots.beeswarm, explanation, "x3"),
        (shap.plots.bar, explanation, "x3"),
        (shap.plots.waterfall, explanation[0], "(missing) = x3"),
    ]:
        pyplot.figure()
        assert label in [text.get_text() for text in draw(shown, show=False).get_yticklabels()]


@pytest.mark.parametrize(("voting", "n_classes"), EVERY_KIND)
def test_covers_that_rounded_to_nothing_still_add_up(voting, n_classes):
    model = random_model(0, voting, n_classes)
    cover = np.where(model.forest.cover < 30, [0, -1e-17][n_classes % 2], model.forest.cover)
    model = replace(model, forest=replace(model.forest, cover=cover))
    X = random_rows(model)
    explanation = explain(model, X)
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, output(model, X), rtol=0, atol=1e-12)
