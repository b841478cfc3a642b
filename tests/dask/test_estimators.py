"""What users give the estimators, and get back."""

import pickle
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from spreading import assert_same_model, coarse_rows, spread

import stumpwise
from stumpwise.dask import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.errors import InputError

QUICK = {"n_estimators": 5, "max_depth": 2, "max_bins": 255, "probability": "sklearn"}


@pytest.fixture(scope="module")
def table():
    """Sorted by town, so that partitions know different towns; the last class is in only one."""
    rng, n_rows = np.random.default_rng(0), 1500
    towns = np.sort(rng.integers(0, 120, n_rows))
    frame = pd.DataFrame(
        {
            "town": [f"town {number}" for number in towns],
            "size": pd.Categorical(rng.choice(["small", "large"], n_rows)),
            "note": np.where(np.arange(n_rows) < 900, None, rng.choice(["a", "b"], n_rows)),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 90, n_rows)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 50, n_rows), "D"),
            "member": rng.random(n_rows) < 0.5,
            "weight": rng.integers(0, 4, n_rows),
        }
    )
    score = (towns % 3 == 0) + (frame["age"] > 40) * 1.0 + frame["member"] + rng.random(n_rows)
    frame["label"] = np.where(np.arange(n_rows) > 1440, "rare", np.where(score > 2, "yes", "no"))
    return frame


def partitioned(frame, bounds=(0, 400, 400, 900, 1500)):
    parts = [frame[start:stop] for start, stop in pairwise(bounds)]
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=frame[:0])


def features(frame):
    return frame.drop(columns=["label", "weight"])


@pytest.fixture
def fitted(client, table):
    frame = partitioned(table)
    return AdaBoostClassifier(**QUICK).fit(features(frame), frame["label"], frame["weight"])


def test_frames_merge_their_categories_and_classes(fitted, table):
    local = stumpwise.AdaBoostClassifier(**QUICK).fit(features(table), table.label, table.weight)
    assert 100 < fitted.model_.schema.columns[0].n_codes <= 120
    assert_same_model(fitted, local)
    assert fitted.classes_.tolist() == ["no", "rare", "yes"]
    assert fitted.model_.target == "label"
    assert_allclose(fitted[-1].tree_.value, local[-1].tree_.value, atol=1e-12)


def test_constraints_give_the_local_model(client, table):
    table = table.assign(label=table["label"] == "yes")
    frame, given = partitioned(table), QUICK | {"algorithm": "real", "max_depth": 3}
    directions = {"age": 1, "day": -1, "member": 1}
    given |= {"monotonic_cst": directions, "interaction_cst": [["age", "day", "member"]]}
    local = stumpwise.AdaBoostClassifier(**given).fit(features(table), table.label)
    assert_same_model(AdaBoostClassifier(**given).fit(features(frame), frame["label"]), local)


def test_a_shuffled_frame_keeps_each_label_with_its_row(client, table):
    frame = partitioned(table).shuffle("age", npartitions=3, shuffle_method="tasks")
    local = stumpwise.AdaBoostClassifier(**QUICK).fit(features(table), table.label)
    assert_same_model(AdaBoostClassifier(**QUICK).fit(features(frame), frame["label"]), local)


@pytest.mark.parametrize(
    "reorder",
    [
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.shuffle("age", npartitions=3, shuffle_method="disk"),
        lambda frame: frame.set_index("day", drop=False),  # whose index repeats
    ],
)
def test_rows_are_paired_by_position_whatever_their_index(client, table, reorder):
    local = stumpwise.AdaBoostClassifier(**QUICK).fit(features(table), table.label, table.weight)
    frame = reorder(partitioned(table))
    X, y, weights = features(frame), frame.label, frame.weight
    for given in [(X.reset_index(drop=True), y, weights), (X, y.reset_index(drop=True), weights)]:
        assert_same_model(AdaBoostClassifier(**QUICK).fit(*given), local)


def test_rows_whose_order_a_shuffle_on_disk_leaves_open_are_refused(client, fitted, table):
    frame = partitioned(table).shuffle("age", npartitions=3, shuffle_method="disk")
    X, y = frame[["age"]], frame.label
    for given in [(X.values, y.values), (X, y.values), (X.values, y), (X, y.compute())]:
        with pytest.raises(InputError, match="persist"):
            AdaBoostClassifier(**QUICK).fit(*given)
    with pytest.raises(InputError, match="persist"):
        fitted.predict(frame)
    frame = frame.persist()
    local = stumpwise.AdaBoostClassifier(**QUICK).fit(table[["age"]].to_numpy(), table.label)
    model = AdaBoostClassifier(**QUICK).fit(frame[["age"]].values, frame.label)
    assert_same_model(model, local)


def test_columns_of_one_frame_with_other_rows_are_refused(client, table):
    frame = partitioned(table)
    some = frame[frame.member]
    for X, y in [(features(some), frame.label), (features(frame), some.label)]:
        with pytest.raises(InputError, match="inconsistent numbers of samples"):
            AdaBoostClassifier(**QUICK).fit(X, y)


def test_predictions_are_lazy_and_equal_the_local_ones(client, fitted, table):
    frame = partitioned(table)
    methods = ("predict", "predict_proba", "predict_log_proba", "decision_function", "votes")
    lazy = [getattr(fitted, name)(frame[frame.columns[::-1]]) for name in methods]
    assert all(isinstance(each, da.Array) for each in lazy)
    for name, answer in zip(methods, client.gather(client.compute(lazy)), strict=True):
        assert_array_equal(answer, getattr(fitted, name)(table))
    assert fitted.score(frame, frame.label, frame.weight) == pytest.approx(
        fitted.score(table, table.label, table.weight)
    )
    with pytest.raises(InputError, match="lacks the column 'age'"):
        fitted.predict(frame.drop(columns="age"))


def test_the_model_is_an_ordinary_one(fitted, table, tmp_path):
    fitted.save(tmp_path / "model.json")
    loaded = stumpwise.load(tmp_path / "model.json")
    assert type(loaded) is stumpwise.AdaBoostClassifier
    for copy in (loaded, pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict_proba(table), fitted.predict_proba(table))
    assert clone(fitted).get_params() == stumpwise.AdaBoostClassifier(**QUICK).get_params()


def test_arrays_may_be_cut_in_any_way(client):
    X, y = coarse_rows(0)
    settings = {"n_estimators": 3, "resample": False}
    local = stumpwise.AdaBoostRegressor(max_bins=255, **settings).fit(X, y)
    tiled, every = da.from_array(X, chunks=(900, 2)), spread(y) < np.inf
    for rows, targets in [
        (tiled, spread(y, 170)),
        (spread(X), y.tolist()),
        (spread(X)[every], dd.from_pandas(pd.Series(y), npartitions=2)),
        (X, spread(y)),
    ]:
        fitted = AdaBoostRegressor(**settings).fit(rows, targets)
        assert_same_model(fitted, local)
    assert fitted.predict(tiled).shape == y.shape
    assert_array_equal(client.compute(fitted.predict(tiled)).result(), fitted.predict(X))
    assert fitted.score(spread(X), y) == pytest.approx(local.score(X, y))


@pytest.mark.parametrize("max_depth", [2, 10])  # the deep trees overfit, and so need twins
def test_probabilities_are_calibrated_as_they_are_locally(client, max_depth):
    X, y = coarse_rows(2, n_rows=6000)
    settings = QUICK | {"probability": "calibrated", "max_depth": max_depth}
    local = stumpwise.AdaBoostClassifier(**settings).fit(X, y)
    fitted = AdaBoostClassifier(**settings).fit(spread(X, 2500), y)
    lazy = fitted.predict_proba(spread(X, 2500))
    assert_allclose(client.compute(lazy).result(), local.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("n_classes", [3, 0])
def test_early_stopping_watches_rows_on_the_workers(client, n_classes, capsys):
    (X, y), (X_val, y_val) = coarse_rows(n_classes), coarse_rows(n_classes, 500, seed=1)
    name = "AdaBoostClassifier" if n_classes else "AdaBoostRegressor"
    settings = {"n_estimators": 200, "n_iter_no_change": 2, "early_stopping": True, "max_bins": 255}
    settings |= {} if n_classes else {"resample": False}
    local = getattr(stumpwise, name)(**settings).fit(X, y, X_val=X_val, y_val=y_val)
    fitted = getattr(stumpwise.dask, name)(**settings, random_state=0)
    fitted.fit(spread(X), y, X_val=spread(X_val, 200), y_val=y_val)
    assert_same_model(fitted, local)
    assert fitted.validation_score_ == pytest.approx(local.validation_score_)

    fitted.set_params(verbose=True, validation_fraction=0.25).fit(spread(X), y)
    assert "no gain on the held-out rows" in fitted.stop_reason_
    assert fitted.model_.forest.cover[0] == pytest.approx(1500, abs=2)
    assert "training error" in capsys.readouterr().err


def test_what_cannot_be_done_is_refused_with_the_reason(client):
    X, y = map(spread, coarse_rows(2))
    for estimator, arguments, reason in [
        (AdaBoostClassifier(max_bins=None), (X, y), "exact splits.*only histograms travel"),
        (AdaBoostClassifier(GaussianNB()), (X, y), "GaussianNB would need all the rows"),
        (AdaBoostClassifier(early_stopping=True, scoring="f1"), (X, y), 'Use scoring="loss"'),
        (AdaBoostClassifier(), (X, y[:-1]), "X has 2000 rows and y has 1999"),
        (AdaBoostClassifier(), (X[:, 0], y), "rows and columns"),
        (AdaBoostClassifier(), (X, X), "y should be a 1d array"),
        (AdaBoostClassifier(), (X, None), "y is None"),
        (AdaBoostClassifier(), (X[:0], y[:0]), "no rows"),
        (AdaBoostClassifier(), (X, y, 0 * y), "every sample weight is zero"),
        (AdaBoostClassifier(), (X, y, -y), "Negative values"),
    ]:
        with pytest.raises(InputError, match=reason):
            estimator.fit(*arguments)
    tree = DecisionTreeClassifier(max_depth=2)
    fitted = AdaBoostClassifier(tree, n_estimators=1, probability="sklearn").fit(X, y)
    assert fitted.model_.forest.is_leaf.sum() == 4


def test_without_a_client_the_message_says_how_to_get_one():
    with pytest.raises(InputError, match=r"Create a dask\.distributed\.Client"):
        AdaBoostClassifier().fit(*map(spread, coarse_rows(2)))
