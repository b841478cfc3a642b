"""The cluster grows the trees that one machine grows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from spreading import UNEVEN, assert_same_model, coarse_rows, pinned, spread

import stumpwise
from stumpwise import dask as on_dask
from stumpwise.dask import rows
from stumpwise.data.task import Task
from stumpwise.training.variants import VARIANTS, variant_names

ALGORITHMS = [
    (name, n_classes)
    for name in variant_names(Task.CLASSIFICATION)
    for n_classes in ((2,) if VARIANTS[name].two_classes_only else (2, 4))
]


def pair(n_classes, **parameters):
    name = "AdaBoostClassifier" if n_classes else "AdaBoostRegressor"
    own = {"probability": "sklearn"} if n_classes else {"resample": False}
    parameters = {"n_estimators": 6, "max_depth": 3, "max_bins": 255} | own | parameters
    return getattr(on_dask, name)(**parameters), getattr(stumpwise, name)(**parameters)


@pytest.mark.parametrize("n_workers", [1, 2, 3])
def test_each_algorithm_gives_the_local_model(client, n_workers):
    losses = [({"loss": loss}, 0) for loss in variant_names(Task.REGRESSION)]
    for choice, n_classes in [({"algorithm": name}, k) for name, k in ALGORITHMS] + losses:
        X, y = coarse_rows(n_classes)
        (name,) = choice.values()
        y = np.abs(y) if VARIANTS[name].positive_only else y
        ours, local = pair(n_classes, n_estimators=4, max_depth=2 + (n_workers == 3), **choice)
        local.fit(X, y)
        ours.fit(pinned(client, X, UNEVEN, n_workers), spread(y))
        assert_same_model(ours, local)
        answer = "votes" if n_classes else "predict"
        assert_allclose(getattr(ours, answer)(X), getattr(local, answer)(X), atol=1e-9)


@pytest.mark.parametrize(
    ("n_classes", "parameters"),
    [
        (2, {"max_depth": 1, "n_estimators": 30}),
        (3, {"max_depth": None, "max_leaf_nodes": 9, "criterion": "entropy"}),
        (3, {"max_depth": 8, "min_samples_leaf": 7, "n_estimators": 3}),
        (2, {"max_features": 2, "random_state": 3, "min_weight_fraction_leaf": 0.05}),
        (2, {"criterion": "error", "binning": "uniform", "max_bins": 10, "max_depth": 1}),
        (4, {"class_weight": "balanced", "algorithm": "real"}),
        (4, {"class_weight": {0: 0, 1: 5}, "categorical_features": [0, 3]}),
        (2, {"target_error": 0.16, "n_estimators": 100, "max_depth": 2}),
        (2, {"learning_rate": 4, "n_estimators": 20}),
        (0, {"min_samples_leaf": 0.02, "categorical_features": [1]}),
        (0, {"loss": "least_squares", "l2_regularization": 3.0}),
        (0, {"loss": "quantile", "quantile": 0.9}),
    ],
)
def test_settings_and_weights_mean_what_they_do_locally(client, n_classes, parameters):
    X, y = coarse_rows(n_classes)
    weights = np.random.default_rng(1).integers(0, 4, len(y)) * np.geomspace(1e300, 1e301, len(y))
    weights[700:703] = 0  # a whole partition
    ours, local = pair(n_classes, **parameters)
    local.fit(X, y, weights)
    assert_same_model(ours.fit(spread(X), spread(y), spread(weights)), local)


def test_the_robust_loss_starts_from_the_median_of_all_rows(client):
    X, y = coarse_rows(0, n_rows=9001)
    ours, local = pair(0, loss="robust")
    assert_same_model(ours.fit(spread(X, (2, 3, 2, 8994)), y), local.fit(X, y))


def test_partitions_large_enough_to_carry_their_histograms(client):
    X, y = coarse_rows(2, n_rows=60_000)
    X[5, 3] = 0.5  # a value that the sample for the bins misses
    ours, local = pair(2, n_estimators=25, max_depth=2)
    order = np.random.default_rng(0).permutation(len(y))
    local.fit(X[order], y[order])
    assert_same_model(ours.fit(spread(X[order], 25_000), y[order]), local)


def test_histograms_may_come_in_several_round_trips(client, monkeypatch):
    monkeypatch.setattr(rows, "_BYTES_AT_ONCE", 1)
    X, y = coarse_rows(3)
    ours, local = pair(3, n_estimators=3)
    assert_same_model(ours.fit(spread(X), spread(y)), local.fit(X, y))


@pytest.mark.parametrize("binning", ["quantile", "uniform"])
def test_sparse_partitions(client, binning):
    X, y = coarse_rows(3)
    X = sparse.csr_matrix(np.where(X < 15, 0, X))
    ours, local = pair(3, binning=binning)
    local.fit(X, y)
    assert_same_model(ours.fit(spread(X, 700), spread(y)), local)


@pytest.mark.parametrize(("n_classes", "algorithm"), [(2, "SAMME"), (3, "logit"), (0, None)])
def test_warm_start_equals_one_run(client, n_classes, algorithm):
    X, y = map(spread, coarse_rows(n_classes))
    own = {"algorithm": algorithm} if n_classes else {"resample": True}
    ours, _ = pair(n_classes, n_estimators=3, warm_start=True, random_state=0, **own)
    whole, _ = pair(n_classes, random_state=0, **own)
    assert_same_model(ours.fit(X, y).set_params(n_estimators=6).fit(X, y), whole.fit(X, y))


@pytest.mark.parametrize(
    ("n_classes", "parameters", "chunks"),
    [
        (3, {}, 15_000),
        (3, {"subsample": 0.5}, 15_000),
        (3, {"undersample": True}, 15_000),
        (3, {"subsample": 0.5, "algorithm": "gentle"}, 15_000),
        (3, {"sampling": "weighted", "algorithm": "logit"}, 15_000),
        (0, {"resample": True}, 15_000),
        (0, {"resample": True}, -1),
        (0, {"subsample": 0.5}, 15_000),
        (0, {"loss": "huber", "subsample": 0.5, "learning_rate": 0.5}, 15_000),
        (0, {"loss": "quantile", "learning_rate": 0.5}, 25_000),
    ],
)
def test_as_accurate_on_continuous_columns_and_with_draws(client, n_classes, parameters, chunks):
    if n_classes:
        X, y = make_classification(
            60_000, 8, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=0
        )
    else:
        X, y = make_friedman1(60_000, 8, noise=1.0, random_state=0)
    order = 10_000 + np.argsort(y[10_000:])
    ours, local = pair(n_classes, n_estimators=10, max_depth=4, random_state=0, **parameters)
    local.fit(X[order], y[order])
    ours.fit(spread(X[order], chunks), y[order])
    assert ours.score(X[:10_000], y[:10_000]) > local.score(X[:10_000], y[:10_000]) - 0.02


def test_random_draws_do_not_depend_on_where_the_partitions_are(client):
    X, y = coarse_rows(0)
    fits = [
        pair(0, resample=True, random_state=0)[0].fit(pinned(client, X, UNEVEN, n_workers), y)
        for n_workers in (1, 3)
    ]
    assert_same_model(*fits, tolerance=0)
