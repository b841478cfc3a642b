"""The same model as scikit-learn's, to 1e-9, until a tie or a deliberate difference parts them."""

import naive
import numpy as np
import pandas as pd
import pytest
from problems import booster, make_rows, pick
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore:The model is nearer to chance")
CLOSE = {"rtol": 1e-9, "atol": 1e-9}


def compare(X, y, weights=None, loss=None, tree=None, **shared):
    """Fit both. Give the number of rounds that agree, and why the next differs, if one does."""
    X, tree = np.asarray(X, np.float32), tree or {"max_depth": 3 if loss else 1}
    if loss:
        shared |= {"estimator": DecisionTreeRegressor(**tree), "loss": loss}
        theirs = ensemble.AdaBoostRegressor(random_state=0, **shared)
    else:
        shared |= {"estimator": DecisionTreeClassifier(**tree)}
        theirs = ensemble.AdaBoostClassifier(random_state=0, **shared)
    ours = booster("r2" if loss else "samme", max_bins=None, **shared).fit(X, y, weights)
    theirs.fit(X, y, weights)

    n_same = 0
    for one, other in zip(ours, theirs, strict=False):
        if not np.allclose(one.predict(X), other.predict(X), **CLOSE):
            break
        n_same += 1
    perfect = n_same == len(ours) and ours.estimator_errors_[n_same - 1] == 0
    n_compared = n_same - perfect  # a perfect tree's weight differs on purpose
    clipped = first_clipped_round(theirs, X, y, weights) if not loss else np.inf
    n_compared = min(n_compared, clipped)
    for name in ("estimator_errors_", "estimator_weights_"):
        one, other = (getattr(model, name)[:n_compared] for model in (ours, theirs))
        np.testing.assert_allclose(one, other, **CLOSE)
    methods = ["predict"] if loss else ["decision_function", "predict_proba"]
    for method in methods:
        stages = (getattr(model, f"staged_{method}")(X[:300]) for model in (ours, theirs))
        for _, one, other in zip(range(n_compared), *stages, strict=False):
            np.testing.assert_allclose(one, other, **CLOSE)

    if n_compared == len(ours) == len(theirs):
        for method in methods:
            one, other = (getattr(model, method)(X) for model in (ours, theirs))
            np.testing.assert_allclose(one, other, **CLOSE)
        return n_same, None
    if n_compared < n_same or n_same == clipped:
        return n_compared, "their floor on weights" if n_compared == clipped else "a perfect tree"
    return n_same, prove_tie(ours, theirs, n_same, X, y, weights, loss, tree)


def first_clipped_round(theirs, X, y, weights):
    weights = np.ones(len(y)) if weights is None else weights
    for index, (tree, alpha) in enumerate(zip(theirs, theirs.estimator_weights_, strict=False)):
        if weights.min() / weights.sum() < np.finfo(float).eps:
            return index
        weights = weights / weights.sum() * np.exp(alpha * (tree.predict(X) != y))
    return np.inf


def prove_tie(ours, theirs, n_same, X, y, weights, loss, tree):
    """Both next trees must be best ones, for the naive version's own weights."""
    labels = y if loss else np.unique(y, return_inverse=True)[1]
    errors = []
    for trees in (naive.trees_of(ours.model_), naive.trees_of_sklearn(theirs)):
        run = naive.boost(
            X,
            labels,
            "r2" if loss else "samme",
            n_same + 1,
            naive.TreeRules(**tree, tie_rule=False),
            sample_weight=weights,
            learning_rate=ours.learning_rate,
            follow=trees,
            n_trusted=n_same,
            **({"loss": loss, "generator": np.random.RandomState(0)} if loss else {}),
        )
        errors.append(run.errors)
    for model, expected in zip((ours, theirs), errors, strict=True):
        n_kept = min(len(model), len(expected))
        np.testing.assert_allclose(model.estimator_errors_[:n_kept], expected[:n_kept], **CLOSE)
    return "a tie"


def random_comparison(seed, loss):
    rng = np.random.default_rng(seed)
    n_rows, n_classes = pick(rng, 300, 1000), 0 if loss else 2 + seed % 9
    X, y = make_rows(rng, n_rows, ["normal", "coarse", "normal", "zeros"], n_classes, 0.7)
    tree = {"max_depth": 1 + seed % 6, "min_samples_leaf": pick(rng, 1, 1, 20)}
    tree |= pick(rng, {}, {}, {"max_leaf_nodes": 5}, {"min_samples_split": 40})
    tree |= {} if loss else {"criterion": pick(rng, "gini", "entropy")}
    weights = pick(rng, None, rng.uniform(0.1, 5, n_rows))
    learning_rate = pick(rng, 1.0, 0.1, 1.3)
    # Rounded, since scikit-learn takes values 1e-7 apart for one.
    return compare(X.round(4), y, weights, loss, tree, n_estimators=10, learning_rate=learning_rate)


@pytest.mark.parametrize("loss", [None, "linear", "square", "exponential"])
def test_random_problems(loss):
    outcomes = [random_comparison(seed, loss) for seed in range(12 if loss else 36)]
    assert sum(cause is None for _, cause in outcomes) >= len(outcomes) / 2


def test_new_rows_and_importances():
    X, y = make_rows(np.random.default_rng(0), 1500, ["normal"] * 4, 3, 0.7)
    X = X.round(4).astype(np.float32)
    tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=30)
    ours = booster("samme", estimator=tree).fit(X[:1000], y[:1000])
    theirs = ensemble.AdaBoostClassifier(tree, random_state=0).fit(X[:1000], y[:1000])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), **CLOSE)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, **CLOSE)


@pytest.mark.parametrize(
    ("name", "max_depth", "n_rounds"),
    [("spambase", 1, 50), ("spambase", 3, 15), ("satimage", 1, 30), ("satimage", 6, 8)],
)
def test_real_classes(data_dir, name, max_depth, n_rounds):
    table = pd.read_csv(data_dir / f"{name}.csv.gz").to_numpy()
    tree = {"max_depth": max_depth}
    outcome = compare(table[:, :-1], table[:, -1], tree=tree, n_estimators=n_rounds)
    assert outcome == (n_rounds, None) or (max_depth > 1 and outcome[1] == "a tie")


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_california(data_dir, loss):
    table = pd.read_csv(data_dir / "california.csv.gz").drop(columns="ocean_proximity").dropna()
    y = table.pop("median_house_value").to_numpy()
    assert compare(table, y, loss=loss, n_estimators=6) == (6, None)


def test_small_resampled_nodes_do_tie():
    """A node of a few rows, each drawn many times, is split alike by several columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6)).astype(np.float32)
    y = 2 * X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + 0.3 * rng.normal(size=3000)
    assert compare(X, y, loss="linear", n_estimators=8) == (5, "a tie")
