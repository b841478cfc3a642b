"""Splits by a subset of categories follow the evidence, and list only what reached them."""

import numpy as np
import pytest
from problems import booster


@pytest.mark.parametrize("algorithm", ["samme", "logit"])
@pytest.mark.parametrize(("n_categories", "n_rows"), [(100, 30), (51, 9), (50, 9), (300, 3)])
def test_one_stump_learns_categories_that_decide_the_label(algorithm, n_categories, n_rows):
    codes = np.repeat(np.arange(n_categories), n_rows)
    y = np.random.default_rng(0).integers(2, size=n_categories)[codes]
    fitted = booster(algorithm, n_estimators=1, categorical_features=[0]).fit(codes[:, None], y)
    assert fitted.score(codes[:, None], y) == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("algorithm", ["samme", "real", "logit", "r2"])
def test_a_random_column_of_many_categories_seldom_wins(algorithm, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(3000, 4)), rng.integers(200, size=3000)])
    score = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=3000)
    options = {"max_depth": 4, "n_estimators": 60, "learning_rate": 0.2, "max_bins": 255}
    fitted = booster(algorithm, categorical_features=[4], **options)
    fitted.fit(X, score if algorithm == "r2" else score > 0)
    assert fitted.feature_importances_[4] < 0.15


def test_thin_categories_do_not_join_a_thick_one_on_a_few_rows_evidence():
    rng = np.random.default_rng(0)
    codes = np.append(np.repeat([0, 1], [500, 3000]), np.repeat(np.arange(2, 402), 3))
    y = rng.normal(size=len(codes)) + (codes == 0)
    options = {"max_depth": 1, "n_estimators": 1, "resample": False}
    forest = booster("r2", categorical_features=[0], **options).fit(codes[:, None], y).model_.forest
    lucky = np.sum(np.bincount(codes, y)[2:] / 3 > 0.5)
    assert lucky > 60
    assert 0 in forest.left_categories
    assert len(forest.left_categories) < lucky / 3


def test_categories_that_matter_only_together_are_still_found():
    first, second = np.divmod(np.arange(6400) % 64, 8)
    X, y = np.column_stack([first, second]), (first + second) % 2
    X, y = X[:-3], y[:-3]
    fitted = booster("logit", max_depth=3, categorical_features=[0, 1]).fit(X, y)
    assert fitted.score(X, y) == 1


def test_a_split_lists_only_categories_that_reached_it():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(1000, size=8000), rng.normal(size=8000)])
    y = rng.normal(size=1000)[X[:, 0].astype(int)] + X[:, 1]
    options = {"max_depth": 9, "n_estimators": 2, "resample": False}
    forest = booster("r2", categorical_features=[0], **options).fit(X, y).model_.forest
    n_listed, splits = np.diff(forest.category_starts), np.flatnonzero(forest.feature == 0)
    lefts = forest.starts[forest.tree_of_node[splits]] + forest.left[splits]
    assert len(splits) > 100
    assert (n_listed[splits] <= forest.cover[lefts]).all()
