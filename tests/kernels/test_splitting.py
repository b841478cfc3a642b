"""Single splits whose right answer is known."""

import itertools

import numpy as np
import pytest
from problems import assert_same_model, booster, make_rows
from scipy import sparse, stats

every_search = pytest.mark.parametrize("max_bins", [None, 255])


def first_tree(X, y, weights=None, algorithm="samme", **parameters):
    parameters = {"n_estimators": 1, "max_depth": 1} | parameters
    return booster(algorithm, **parameters).fit(X, y, weights)[0]


@every_search
def test_a_tie_goes_to_the_first_column_then_the_lowest_threshold(max_bins):
    x = np.arange(3000.0) // (1 if max_bins is None else 20)
    y = (np.arange(3000) >= 1000) & (np.arange(3000) < 2000)
    X = np.column_stack([np.ones(3000), x, *[-x, x] * 30])
    tree = first_tree(X, y, np.full(3000, 0.1), max_bins=max_bins).tree_
    assert (tree.feature[0], tree.threshold[0]) == (1, x[1000] - 0.5)


@every_search
@pytest.mark.parametrize(
    ("below", "above"),
    [(1.0, np.nextafter(1, 2)), (0, 5e-324), (1e308, np.inf), (-np.inf, -1e308), (-np.inf, np.inf)],
)
def test_any_two_values_can_be_told_apart(below, above, max_bins):
    X, y = np.array([[below], [above]] * 3), np.array([0, 1] * 3)
    np.testing.assert_array_equal(first_tree(X, y, max_bins=max_bins).predict(X), y)


@every_search
@pytest.mark.parametrize("side", [0, 1])
def test_missing_values_learn_their_side_or_else_take_the_heavier(side, max_bins):
    X = np.array([[0.0], [1], [2], [3], [np.nan]])
    learned = first_tree(X, [0, 0, 1, 1, side], max_bins=max_bins)
    weights = np.where(np.array([0, 0, 1, 1]) == side, 2, 1)
    unseen = first_tree(X[:4], [0, 0, 1, 1], weights, max_bins=max_bins)
    assert learned.predict(X[4:]) == unseen.predict(X[4:]) == side


@pytest.mark.parametrize("seed", range(8))
def test_no_subset_of_the_categories_beats_the_one_chosen(seed):
    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(8, size=200), rng.exponential(size=200)
    y = (rng.random(200) < rng.random(8)[codes]) * 1.0
    X = np.where(codes == 7, np.nan, codes)[:, None]

    def impurity(left):  # with two classes, Gini is twice this too
        sides = (left, ~left)
        return sum(weights[s] @ (y[s] - np.average(y[s], weights=weights[s])) ** 2 for s in sides)

    subsets = (subset for n in range(1, 5) for subset in itertools.combinations(range(8), n))
    least = min(impurity(np.isin(codes, subset)) for subset in subsets)
    for options in ({}, {"algorithm": "r2", "resample": False}):
        tree = first_tree(X, y, weights, categorical_features=[0], **options)
        assert impurity(tree.apply(X) == 1) == pytest.approx(least, rel=1e-12)


def test_max_features_draws_every_column_and_looks_past_constant_ones():
    x = np.arange(20.0)
    X, y = np.column_stack([x, x, x, np.ones((20, 5))]), x > 7
    trees = [first_tree(X, y, max_features=1, random_state=seed) for seed in range(30)]
    assert {tree.tree_.feature[0] for tree in trees} == {0, 1, 2}


@pytest.mark.parametrize("algorithm", ["samme", "logit"])
@pytest.mark.parametrize("min_samples_leaf", [1, 3])
def test_narrow_columns_searched_as_one_give_the_tree_that_they_give_apart(
    algorithm, min_samples_leaf
):
    rng = np.random.default_rng(0)
    X = rng.integers(rng.integers(2, 40, size=40), size=(3000, 40)).astype(float)
    y, weights = (X[:, ::7].sum(axis=1) // 6 % 5).astype(int), rng.exponential(size=3000)
    X[:20, 14] = np.nan
    spaced = np.zeros((3000, 80))  # a constant category between each two columns
    spaced[:, ::2] = X
    options = {"max_depth": 12, "min_samples_leaf": min_samples_leaf, "max_bins": 255}
    together = first_tree(X, y, weights, algorithm, **options).tree_
    options["categorical_features"] = list(range(1, 80, 2))
    apart = first_tree(spaced, y, weights, algorithm, **options).tree_
    splits = together.feature >= 0
    assert splits.sum() > 128
    np.testing.assert_array_equal(apart.feature[splits], 2 * together.feature[splits])
    np.testing.assert_array_equal(apart.threshold, together.threshold)


def random_roots(X, y, n_trees, **parameters):
    """Stumps whose steps are too small to change the next one's problem."""
    options = {"n_estimators": n_trees, "learning_rate": 1e-9, "splitter": "random"} | parameters
    forest = booster("logit", **options).fit(X, y).model_.forest
    assert forest.n_trees == n_trees
    return forest


@pytest.mark.parametrize("max_bins", [None, 255, "auto"])
def test_random_thresholds_are_spread_evenly_over_the_ranks(max_bins):
    x = np.random.default_rng(0).lognormal(size=2000)
    forest = random_roots(x[:, None], x > 1, 600, max_bins=max_bins)
    ranks = np.sort(x).searchsorted(forest.threshold[~forest.is_leaf]) / len(x)
    assert len(ranks) == 600
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


@pytest.mark.parametrize("n_rows", [40, 3000], ids=["raw rows", "histograms"])
def test_a_random_threshold_lies_among_its_own_nodes_values(n_rows):
    x = np.arange(n_rows)
    forest = random_roots(x[:, None], x % 2, 400, max_depth=2, max_bins=255)
    roots = forest.starts[:-1]
    lefts = roots + forest.left[roots]
    wide = forest.threshold[roots] > n_rows / 2
    assert not forest.is_leaf[lefts[wide]].any()
    shares = forest.threshold[lefts[wide]] / forest.threshold[roots[wide]]
    assert stats.kstest(shares, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("n_copies", "n_rows", "options"),
    [
        (1, 600, {}),
        (1, 600, {"min_samples_leaf": 4, "subsample": 0.7}),
        (12, 250, {"min_samples_leaf": 4, "max_features": 0.5}),
        (1, 250, {"monotonic_cst": [1, 0, -1, 1, 0, 0]}),
    ],
    ids=["plain", "sampled", "several stripes", "monotone"],
)
@pytest.mark.parametrize(
    ("algorithm", "n_classes"),
    [("logit", 2), ("logit", 11), ("real", 2), ("real", 3), ("samme", 5), ("r2", 0)],
)
def test_random_splits_are_the_same_from_raw_rows_and_from_histograms(
    algorithm, n_classes, n_copies, n_rows, options
):
    """Sparse columns are always loaded as histograms. Only few classes can be monotone."""
    kinds = ["zeros", "coarse", "missing", "missing", "infinite", "constant"] * n_copies
    X, y = make_rows(np.random.default_rng(0), n_rows, kinds, n_classes, 0.5)
    options = options | ({"monotonic_cst": None} if n_classes > 2 else {})
    options |= {"splitter": "random", "max_depth": 6, "n_estimators": 4, "max_bins": None}
    dense, other = (booster(algorithm, **options).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert dense.model_.forest.missing_left.any()
    assert_same_model(dense, other, 1e-9)


def test_the_best_of_the_columns_random_splits_is_taken():
    X = np.random.default_rng(0).normal(size=(2000, 6))
    forest = random_roots(X, X[:, 4] > 0, 200)
    assert np.mean(forest.feature[~forest.is_leaf] == 4) > 0.95


def test_a_random_split_sends_missing_values_to_their_better_side():
    x = np.append(np.arange(200.0), [np.nan] * 50)
    forest = random_roots(x[:, None], x > 100, 200)
    splits = ~forest.is_leaf & (forest.threshold < 150)
    assert splits.sum() > 100
    assert forest.missing_left[splits].all()
