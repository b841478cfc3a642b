"""Models that an export must follow, each with rows that try it."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from forests import random_model, random_rows, tree_from_nodes

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, ScorecardClassifier
from stumpwise.model.forest import Forest

SHOP, PRICE = 'the "shop" */ /* ??/', "price'; --\n%s\\"
SHOPS = ["O'Neil", 'a "b"', "back\\slash\\", "*/", "??/", "北京", "", "two\nlines", "a", "A", "a "]
LABELS = np.array(["it's", '"no" */ \\', "是??/"])
DERIVED = [
    *([kind, PRICE, "b"] for kind in ("sum", "difference", "ratio")),
    *([kind, "sold"] for kind in ("weekday", "month", "hour")),
    *([kind, *by] for kind in ("mean", "count") for by in ([SHOP], [SHOP, "size"])),
]


def sales(n_rows, seed):
    rng = np.random.default_rng(seed)
    shops, sizes = rng.integers(len(SHOPS), size=n_rows), rng.integers(3, size=n_rows)
    seconds = rng.integers(-3e8, 3e8, n_rows)
    X = pd.DataFrame(
        {
            PRICE: rng.normal(size=n_rows),
            "b": rng.integers(-3, 4, n_rows),
            SHOP: np.array(SHOPS)[shops],
            "size": pd.Categorical(np.array([-5, 0.1, 30])[sizes]),
            "member": rng.random(n_rows) < 0.5,
            "sold": pd.to_datetime(seconds * 10**6 + 999_600, unit="us"),
            "sent": pd.to_datetime(seconds[::-1], unit="s", utc=True).tz_convert("Asia/Kolkata"),
            "unused": 1.0,
        }
    )
    y = (
        np.sin(shops * 7 + sizes)
        + (X[PRICE] > X.b / 2)
        + X.member
        + (seconds[::-1] > 0)
        + sizes / 2
    )
    y += (X.sold.dt.day_of_week > 4) * 1.0 + (X.sold.dt.month < 4) + (X.sold.dt.hour > 15) + 1
    for name in (PRICE, SHOP, "size", "sold"):
        X.loc[rng.random(n_rows) < 0.08, name] = None
    return X, y.to_numpy()


def fitted(n_classes, estimator=None, **settings):
    X, y = sales(500, seed=0)
    derived = [spec for spec in DERIVED if n_classes < 3 or spec[0] != "mean"]
    settings = {
        "n_estimators": 12,
        "max_depth": 4,
        "derived": derived,
        "random_state": 0,
    } | settings
    if n_classes:
        y = LABELS[pd.qcut(y, [0, 0.2, 0.5, 1] if n_classes == 3 else [0, 0.3, 1], labels=False)]
    if estimator is None:
        estimator = (AdaBoostClassifier if n_classes else AdaBoostRegressor)(**settings)
    rows = sales(150, seed=1)[0].astype({"size": float})
    rows.loc[:4, SHOP], rows.loc[5:9, "size"], rows.loc[10:14, PRICE] = "unseen", 1, np.inf
    return estimator.fit(X, y).model_, rows


def drawn(*kind, **shape):
    """The rows lie on thresholds, and a last bit to either side."""
    model = random_model(0, *kind, **shape)
    forest = replace(model.forest, threshold=model.forest.threshold / 3 + 1e-3)
    model = replace(model, forest=forest, intercept=np.array([0.25]))
    X = random_rows(model, 50)
    X = np.where(model.schema.categorical, X, X / 3 + 1e-3)
    beside = [np.where(model.schema.categorical, X, np.nextafter(X, end)) for end in (-9, 9)]
    beside = [np.where(np.isinf(X), X, each) for each in beside]
    return model, pd.DataFrame(np.vstack([X, *beside]), columns=model.schema.names)


def tied():
    nodes = [[{"feature": j % 6, "left": 1}, {"value": [-1]}, {"value": [1]}] for j in range(12)]
    model = random_model(n_trees=12, n_codes=(0,) * 6)
    history = replace(model.history, weights=np.log([2, 3, 6] * 4) / 2)
    model = replace(
        model, forest=Forest.concatenate([*map(tree_from_nodes, nodes)]), history=history
    )
    X = random_rows(model)
    assert (np.abs(model.votes(X)) < 1e-12).sum() > 10
    return model, pd.DataFrame(X, columns=model.schema.names)


def at_a_rows_own_probability(positive):
    model, rows = fitted(2, algorithm="real", max_depth=1, n_estimators=60)
    threshold = np.sort(model.probabilities(rows)[:, positive])[40]
    return model.with_threshold(threshold, positive), rows


def with_missing_words(kinds):
    model, rows = fitted(0, loss="huber") if kinds == "mixed" else drawn("sum", 2, n_codes=(0,) * 4)
    model = replace(model, schema=replace(model.schema, missing=("-999", "2", "1900-01-01")))
    rows.iloc[20:30, :2] = -999
    if kinds == "mixed":
        rows.loc[25:40, "sold"] = pd.Timestamp("1900-01-01")
    return model, rows


def typed_into_a_file():
    labels = np.array(["New York", "Köln", "yes", "a", "A", "B2B shop"])
    codes = np.arange(120) % 6
    model = AdaBoostRegressor(loss="least_squares").fit(pd.DataFrame({"x": labels[codes]}), codes)
    model = replace(model.model_, schema=replace(model.model_.schema, from_file=True))
    cases = (str, str.lower, str.upper, str.capitalize)
    typed = [
        form.format(case(x)) for x in labels for case in cases for form in ("{}", " {}", "{} ")
    ]
    rows = pd.DataFrame({"x": [*typed, " ", "New", None]})
    assert np.ptp(model.predict(rows)[:12]) == 0
    return model, rows


def with_costs():
    model, rows = case("logit, 3 classes")
    return model.with_costs([[0, 9, 4], [1, 0, 1], [1, 2, 0]]), rows


SUMS = {
    **{
        f"{algorithm}, {n} classes": partial(fitted, n, algorithm=algorithm)
        for algorithm, n in [("samme", 2), ("samme", 3), ("real", 3), ("gentle", 2), ("logit", 3)]
    },
    **{loss: partial(fitted, 0, loss=loss) for loss in ("least_squares", "huber", "poisson")},
    "quantile": partial(fitted, 0, loss="quantile", max_depth=1, n_estimators=40),
    "threshold of the first class": partial(at_a_rows_own_probability, 0),
    "threshold of the second class": partial(at_a_rows_own_probability, 1),
    "costs": with_costs,
    "typed labels": typed_into_a_file,
    "missing words": partial(with_missing_words, "mixed"),
    "missing numbers": partial(with_missing_words, "numbers"),
    "scorecard": partial(fitted, 2, ScorecardClassifier(pairs=1, cv=2, random_state=0)),
    "ties": tied,
    "drawn trees": partial(drawn, "sum", 2, n_trees=40),
    "drawn stumps": partial(drawn, "sum", 3, n_trees=120, depth=1),
    "drawn votes": partial(drawn, "plurality", 4, n_trees=60, depth=1),
    "no splits": partial(drawn, "number_sum", depth=0),
    "one class": partial(drawn, "plurality", 1),
}
MEDIANS = {
    "linear": partial(fitted, 0, loss="linear"),
    "drawn median": partial(drawn, "median", n_trees=50),
}


@cache
def case(name):
    return (SUMS | MEDIANS)[name]()


def assert_same_answers(model, rows, predictions, probabilities):
    if model.classes is None:
        np.testing.assert_allclose(predictions, model.predict(rows), rtol=0, atol=1e-11)
    else:
        assert list(predictions) == model.predict(rows).tolist()
        np.testing.assert_allclose(probabilities, model.probabilities(rows), rtol=0, atol=1e-11)
