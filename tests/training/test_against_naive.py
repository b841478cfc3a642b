"""The whole engine against the naive version. Set STUMPWISE_EXAMPLES to search more widely."""

import os

import naive
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from problems import (
    ALGORITHMS,
    NUMBER_KINDS,
    Problem,
    assert_agrees_with_naive,
    booster,
    noisy_rows,
    random_problem,
)

from stumpwise.data.task import Task
from stumpwise.training.local.shard import Shard
from stumpwise.training.variants import VARIANTS

seeds = st.integers(0, 2**31)
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def examples(count):
    """A smaller seed is no simpler a problem, so nothing is shrunk."""
    count *= int(os.environ.get("STUMPWISE_EXAMPLES", "1"))
    return settings(max_examples=count, phases=[Phase.generate])


@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "robust"])
@examples(6)
@given(seed=seeds)
def test_each_variant_in_the_table_has_a_naive_version(name, seed):
    """The robust loss has no paper to follow, and is tested by what it withstands."""
    variant = VARIANTS[name]
    algorithm, fixed = ("r2", {"loss": name}) if variant.task is Task.REGRESSION else (name, {})
    n_classes = 2 if variant.two_classes_only else None
    problem = random_problem(seed, algorithm, 120, n_classes=n_classes, n_estimators=4, **fixed)
    problem.y = np.abs(problem.y) if variant.positive_only else problem.y
    assert_agrees_with_naive(problem)


@every_algorithm
@examples(25)
@given(seed=seeds, n_rows=st.sampled_from([40, 9, 150, 600]))
def test_any_columns_and_settings(algorithm, seed, n_rows):
    assert_agrees_with_naive(random_problem(seed, algorithm, n_rows, n_estimators=4))


@every_algorithm
@examples(8)
@given(seed=seeds, n_rows=st.sampled_from([40, 600]), l2=st.sampled_from([3.0, 0.1, 50.0]))
def test_l2_regularization_enters_gains_and_leaves(algorithm, seed, n_rows, l2):
    fixed = {"n_estimators": 3, "l2_regularization": l2}
    assert_agrees_with_naive(random_problem(seed, algorithm, n_rows, **fixed))


@every_algorithm
@examples(6)
@given(seed=seeds, n_rows=st.sampled_from([40, 600]))
def test_sparse_rows(algorithm, seed, n_rows):
    assert_agrees_with_naive(random_problem(seed, algorithm, n_rows, NUMBER_KINDS, is_sparse=True))


@every_algorithm
@pytest.mark.parametrize("max_bins", [None, 255])
@examples(1)
@given(seed=seeds)
def test_columns_enough_for_several_tiles_and_search_parts(algorithm, max_bins, seed):
    fixed = {"max_bins": max_bins, "max_depth": 2, "n_estimators": 2, "max_features": None}
    kinds = ("normal", "normal", "missing", "copy", "few categories")
    assert_agrees_with_naive(random_problem(seed, algorithm, 1500, kinds, n_columns=70, **fixed))


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("algorithm", "criterion"),
    [
        *[("samme", criterion) for criterion in ("gini", "entropy", "error")],
        ("real", "entropy"),
        ("gentle", "gini"),
        ("logit", "gini"),
        ("r2", "squared_error"),
    ],
)
@examples(2)
@given(seed=seeds)
def test_exact_splits_inside_bins(algorithm, criterion, n_classes, seed):
    kinds, fixed = ("normal", "skewed", "missing", "infinite"), {"criterion": criterion}
    fixed |= {"max_bins": None, "max_depth": 3, "n_estimators": 3, "max_features": None}
    assert_agrees_with_naive(
        random_problem(seed, algorithm, 1200, kinds, False, n_classes, **fixed)
    )


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "parameters"),
    [
        ("samme", 2, {"max_depth": 1, "n_estimators": 6}),
        ("samme", 3, {"max_depth": 3, "max_bins": 1000}),
        ("samme", 2, {"max_depth": 2, "subsample": 0.5, "min_samples_leaf": 50}),
        ("real", 2, {"max_depth": 2, "max_bins": None}),
        ("gentle", 3, {"max_depth": 2, "n_estimators": 2}),
        ("logit", 2, {"max_depth": None, "max_leaf_nodes": 3, "max_bins": None}),
        ("r2", 0, {"max_depth": 2, "max_bins": None}),
    ],
)
def test_rows_enough_for_several_blocks_and_fills(algorithm, n_classes, parameters):
    parameters = {"n_estimators": 3, "max_bins": 255, "n_jobs": 2} | parameters
    X, y = noisy_rows(30_000, n_classes, n_columns=3)
    model = assert_agrees_with_naive(Problem(booster(algorithm, **parameters), X, y))
    assert model.n_rounds == parameters["n_estimators"]


@pytest.mark.parametrize("n_classes", [2, 0])
def test_more_than_255_categories(n_classes):
    X, y = noisy_rows(6000, n_classes, n_columns=2)
    X[:, 0] = np.random.default_rng(0).permutation(300)[X[:, 0].argsort().argsort() // 20]
    estimator = booster("samme" if n_classes else "r2", categorical_features=[0], max_bins=None)
    model = assert_agrees_with_naive(Problem(estimator.set_params(n_estimators=4), X, y))
    assert model.forest.left_categories.max() > 255


@pytest.mark.parametrize(
    ("algorithm", "n_classes"),
    [(name, n_classes) for name in ALGORITHMS[:-1] for n_classes in (2, 4)] + [("r2", 0)],
)
def test_the_naive_version_left_alone_makes_the_same_model(algorithm, n_classes):
    X, y = noisy_rows(400, n_classes)
    X, new_rows, y = X[:300], X[300:], y[:300]
    options = {} if n_classes else {"resample": False}
    fitted = booster(algorithm, n_estimators=15, max_depth=2, **options).fit(X, y)
    options = {} if n_classes else {"loss": "linear"}
    run = naive.boost(X, y, algorithm, 15, naive.TreeRules(max_depth=2), **options)
    ours, expected = (fitted.votes, run.votes) if n_classes else (fitted.predict, run.median)
    np.testing.assert_allclose(ours(new_rows), expected(new_rows), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.15], ids=["separable", "noisy"])
@pytest.mark.parametrize(("algorithm", "n_rounds"), [("samme", 5000), ("real", 1000)])
def test_carried_histograms_do_not_drift(algorithm, n_rounds, noise, monkeypatch):
    carried, scale_cells = [], Shard.scale_cells

    def scale_and_note(shard, leaves, factors):
        scale_cells(shard, leaves, factors)
        carried.append(shard.state.carried.any())

    monkeypatch.setattr(Shard, "scale_cells", scale_and_note)
    rng = np.random.default_rng(0)
    X = rng.integers(24, size=(300, 2)).astype(float)
    y = ((X.sum(axis=1) > 23) ^ (rng.random(300) < noise)).astype(int)
    estimator = booster(algorithm, n_estimators=n_rounds, max_bins=255)
    assert assert_agrees_with_naive(Problem(estimator, X, y)).n_rounds == n_rounds
    assert np.mean(carried) > 0.8


@pytest.mark.parametrize(
    ("algorithm", "seed", "max_depth", "min_samples_leaf"),
    [("gentle", 1, 14, 2), ("r2", 5023, None, 1), ("samme", 2, None, 1), ("samme", 3, 14, 2)],
)
def test_deep_trees_with_hundreds_of_nodes_in_a_level(algorithm, seed, max_depth, min_samples_leaf):
    """In the first two, sums subtracted all the way down would hide which nodes are pure."""
    fixed = {"max_leaf_nodes": None, "min_samples_split": 2, "min_weight_fraction_leaf": 0.0}
    fixed |= {"max_depth": max_depth, "min_samples_leaf": min_samples_leaf, "n_estimators": 3}
    n_classes = 7 if algorithm == "samme" else None
    problem = random_problem(seed, algorithm, 2500, n_classes=n_classes, n_columns=6, **fixed)
    assert assert_agrees_with_naive(problem)
