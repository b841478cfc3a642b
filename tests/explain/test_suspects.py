import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_friedman1, make_moons

from stumpwise import AdaBoostClassifier, AdaBoostRegressor


def flipped_labels(seed, n_columns=5):
    rng = np.random.default_rng(seed)
    X, flipped = rng.normal(size=(1000, n_columns)), rng.permutation(1000) < 200
    return X, (X.sum(axis=1) > 0) ^ flipped, flipped


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_columns", [2, 5, 10, 20])
def test_flipped_labels_come_first(seed, n_columns):
    X, y, flipped = flipped_labels(seed, n_columns)
    order = AdaBoostClassifier(n_estimators=500).fit(X, y).suspects(X, y)
    assert sorted(order) == list(range(1000))
    assert flipped[order[:100]].sum() >= 90


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_gaps_and_infinities_do_not_hide_flipped_labels(form):
    X, y, flipped = flipped_labels(0)
    X[::30, 0], X[1::200, 1] = np.nan, np.inf
    order = AdaBoostClassifier(n_estimators=500).fit(form(X), y).suspects(form(X), y)
    assert flipped[order[:100]].sum() >= 90


def test_a_winding_boundary_is_not_smoothed_away():
    X, y = make_moons(1000, noise=0.1, random_state=0)
    y[:40] = 1 - y[:40]
    order = AdaBoostClassifier(n_estimators=100).fit(X, y).suspects(X, y)
    assert (order[:40] < 40).sum() >= 34


def test_rows_learned_by_heart_are_still_found():
    X, y, flipped = flipped_labels(0)
    model = AdaBoostClassifier(n_estimators=100, max_depth=7).fit(X, y)
    assert model.score(X, y) == 1
    assert flipped[model.suspects(X, y)[:100]].sum() >= 90


@pytest.mark.parametrize("max_depth", [1, 2, 5])
@pytest.mark.parametrize("algorithm", ["SAMME", "real", "gentle", "logit"])
def test_many_classes(algorithm, max_depth):
    X, y = make_blobs(400, centers=4, cluster_std=0.5, random_state=0)
    y[:5] = (y[:5] + 2) % 4
    model = AdaBoostClassifier(n_estimators=20, max_depth=max_depth, algorithm=algorithm).fit(X, y)
    assert set(range(5)) <= set(model.suspects(X, y)[:10])


@pytest.mark.parametrize("offset", [0, 1e12])
@pytest.mark.parametrize("max_depth", [3, 8])
def test_outlying_targets_come_first_though_the_trees_chase_them(max_depth, offset):
    X, y = make_friedman1(500, noise=1, random_state=0)
    y[:5] += [60, -60, 60, -60, 60]
    model = AdaBoostRegressor(max_depth=max_depth, random_state=0).fit(X, y + offset)
    assert set(model.suspects(X, y + offset)[:5]) == set(range(5))


def test_a_few_new_rows_are_ranked_by_their_errors():
    X, y = make_friedman1(510, noise=1, random_state=0)
    y[503] += 15
    model = AdaBoostRegressor(random_state=0).fit(X[:500], y[:500])
    assert model.suspects(X[500:], y[500:])[0] == 3


def test_the_tail_of_a_skewed_target_does_not_hide_wrong_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(6, 1, 2000), rng.random(2000)])
    y = 0.3 * X[:, 0] + rng.normal(0, 20, 2000)
    y[:5] += [250, -250, 250, -250, 250]
    model = AdaBoostRegressor(loss="least_squares", learning_rate=0.1).fit(X, y)
    assert set(range(5)) <= set(model.suspects(X, y)[:8])
