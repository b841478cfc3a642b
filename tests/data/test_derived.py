import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from stumpwise.data.derived import learning
from stumpwise.data.derived.learning import derive
from stumpwise.data.derived.specs import as_spec
from stumpwise.data.schema import learn_schema
from stumpwise.errors import InputError

LOOKUPS = [["mean", "shop"], ["count", "shop"], ["mean", "shop", "size"], ["count", "shop", "size"]]


def shops(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "shop": rng.choice([f"s{k}" for k in range(40)], n_rows),
            "size": rng.choice(np.array(["S", "M", "L", None]), n_rows),
            "price": rng.normal(50, 20, n_rows),
            "stock": rng.integers(0, 5, n_rows).astype(float),
            "sold": pd.to_datetime(rng.integers(-9e9, 9e9, n_rows), unit="s"),
        }
    )
    return frame, rng.normal(size=n_rows) + 3 * (frame["shop"] == "s1").to_numpy()


def derived(specs, X, y, n_classes=0, weights=None, units=None):
    schema = learn_schema(X)
    weights = np.ones(len(y)) if weights is None else weights
    schema, matrix = derive(specs, schema.encode(X), schema, y, n_classes, weights, units)
    return schema, matrix[:, len(schema.columns) :]


def test_new_rows_get_shrunk_means_and_shares_of_all_the_training_rows():
    X, y = shops()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    weights /= weights.mean()
    schema, _ = derived(LOOKUPS, X, y, weights=weights)
    rows = X.fillna({"size": "none"}).assign(w=weights, wy=weights * (y - weights @ y / len(y)))
    expected = []
    for by in (["shop"], ["shop", "size"]):
        sums = rows.groupby(by)[["w", "wy"]].transform("sum")
        expected += [
            sums.wy / (sums.w + learning._PRIOR_ROWS),
            rows.groupby(by).w.transform("size") / len(y),
        ]
    np.testing.assert_allclose(schema.encode(X)[:, 5:], np.transpose(expected), atol=1e-12)
    assert not schema.encode(X[:1].assign(shop="new"))[:, 5:].any()
    assert (schema.names, schema.n_features) == (list(X), 9)
    assert [schema.sources(j) for j in (2, 5, 8)] == [(2,), (0,), (0, 1)]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_no_target_of_a_unit_reaches_its_rows(n_classes):
    X, y = shops()
    y = np.arange(len(y)) % n_classes if n_classes else y
    specs = [[*spec, {"class": 1}] if n_classes else spec for spec in LOOKUPS[::2]]
    units = np.arange(len(y)) // 3
    before = derived(specs, X, y, n_classes, units=units)[1]
    for unit in range(6):
        own = units == unit
        after = derived(specs, X, np.where(own, 1, y), n_classes, units=units)[1]
        np.testing.assert_array_equal(after[own], before[own])
        assert (after[~own] != before[~own]).any()


def test_rows_without_evidence_have_one_value_in_every_fold():
    X, y = shops()
    assert not derived(LOOKUPS, X, y, units=pd.factorize(X["shop"])[0])[1].any()
    assert not derived(LOOKUPS, X, y, units=np.zeros(len(y), int))[1].any()


@pytest.mark.parametrize("seed", range(3))
def test_training_values_do_not_give_away_targets_that_are_noise(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.choice(list("abcdefgh"), (4000, 1)), rng.integers(2, size=4000)
    _, training = derived([["mean", 0], ["count", 0]], X, y, 2, weights=1.0 + 3 * y)
    tree = DecisionTreeClassifier().fit(training, y)
    assert tree.score(training, y) < 0.55


def test_a_table_keeps_only_its_commonest_keys(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_KEYS", 7)
    X, y = shops()
    schema, training = derived([["count", "shop"]], X, y)
    sizes, listed = X.groupby("shop")["shop"].transform("size"), schema.encode(X)[:, 5] > 0
    assert X["shop"][listed].nunique() == 7
    assert sizes[listed].min() >= sizes[~listed].max()
    assert not training[~listed].any()


def test_arithmetic_and_the_parts_of_dates():
    X, y = shops(5000)
    X.loc[0, ["price", "sold"]] = None
    specs = [[kind, "price", "stock"] for kind in ("sum", "difference", "ratio")]
    specs += [[part, "sold"] for part in ("weekday", "month", "hour")]
    schema, training = derived(specs, X, y)
    factor = schema.derived[0].derivation.factor
    assert factor == pytest.approx(X.price.std() / X.stock.std(), rel=1e-3)
    expected = [X.price + factor * X.stock, X.price - factor * X.stock]
    expected += [X.price / X.stock.replace(0, np.nan), X.sold.dt.day_of_week, X.sold.dt.month]
    np.testing.assert_array_equal(training, np.transpose([*expected, X.sold.dt.hour]))
    np.testing.assert_array_equal(schema.encode(X)[:, 5:], training)


def test_specs_that_are_written_back_give_the_same_scale_on_other_rows():
    X, y = shops()
    schema, _ = derived([["sum", 2, 3], ["mean", 0]], X, y > 0, 2)
    specs = json.loads(json.dumps([as_spec(d.derivation, schema) for d in schema.derived]))
    other, _ = derived(specs, X[:99], y[:99] > 0, 2)
    assert [d.derivation for d in other.derived] == [d.derivation for d in schema.derived]


def test_sparse_rows_get_the_same_columns():
    X = sparse.random(50, 4, density=0.6, format="csr", random_state=0)
    specs, y = [["sum", 0, 1], ["ratio", 2, 3]], np.zeros(50)
    schema, training = derived(specs, X, y)
    np.testing.assert_array_equal(training.toarray(), derived(specs, X.toarray(), y)[1])
    np.testing.assert_array_equal(schema.encode(X).toarray(), schema.encode(X.toarray()))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mean", "each entry is a list"),
        (["median", "shop"], "mean, count, sum"),
        (["mean", "shops"], "no column 'shops'"),
        (["count", 5], "no column 5"),
        (["count", "price"], "takes a category, and 'price' is a number"),
        (["ratio", "price", "price"], "2 distinct columns"),
        (["sum", "price", "stock", {"factor": np.inf}], "finite"),
        (["hour", "sold", {"factor": 1}], "no option"),
        (["mean", "shop"], "position in classes_"),
    ],
)
def test_a_bad_entry_is_named(spec, message):
    X, y = shops(30)
    with pytest.raises(InputError, match=message):
        derived([spec], X, np.arange(len(y)) % 3, 3)
