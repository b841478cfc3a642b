"""`explain` beside shap's TreeExplainer, on the same trees and one thread each."""

from functools import partial
from typing import Any

import numpy as np

import stumpwise
from benchmarks.timing import seconds
from stumpwise.explain.shapley import decision_slope, explain
from stumpwise.model.model import Model


def shap_explainer(model: Model) -> Any:
    """A classifier's numeric trees in shap's dict form, adding up to `decision_function`."""
    import shap

    trees = []
    for index, weight in enumerate(model.history.weights):
        tree = model.trees("shap").tree(index)
        votes = model.output.voted().dense_terms(tree.value, 1.0)
        left, right = (np.where(tree.is_leaf, -1, tree.left + side) for side in (0, 1))
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": np.where(tree.missing_left, left, right),
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": votes * weight * decision_slope(model),
                "node_sample_weight": tree.cover,
            }
        )
    offset = model.output.voted().decisions(np.zeros((1, votes.shape[1])), model.normaliser)[0]
    return shap.TreeExplainer({"trees": trees, "base_offset": offset, "input_dtype": np.float64})


def run(quick: bool) -> None:
    from sklearn.datasets import make_classification, make_friedman1

    rounds = 50 if quick else 200
    print(f"Shapley values of {rounds} rounds on 30 columns; target: 2x shap")
    print("algorithm  classes  depth    rows  stumpwise s   shap s   ratio  largest difference")
    for algorithm, n_classes, depth, n_rows in [
        ("SAMME", 2, 1, 20_000),
        ("SAMME", 2, 3, 5_000),
        ("gentle", 2, 6, 500),
        ("real", 10, 6, 300),
        ("SAMME", 26, 20, 20),
    ]:
        X, y = make_classification(
            5_000 if depth > 6 else 20_000,
            30,
            n_informative=15,
            n_classes=n_classes,
            random_state=0,
        )
        model = (
            stumpwise.AdaBoostClassifier(
                n_estimators=rounds, max_depth=depth, min_samples_leaf=2, algorithm=algorithm
            )
            .fit(X, y)
            .model_
        )
        own_job = partial(explain, model, X[:n_rows])
        peer_job = partial(shap_explainer(model).shap_values, X[:n_rows], check_additivity=False)
        explanation, values = own_job(), peer_job()
        ours, theirs = seconds(own_job, 3), seconds(peer_job, 3)
        print(
            f"{algorithm:9}  {n_classes:7}  {depth:5}  {n_rows:6}  {ours:11.3f}  {theirs:7.3f}  "
            f"{theirs / ours:5.1f}x  {np.abs(explanation.values - values).max():18.1e}"
        )

    X, y = make_friedman1(5_000, 30, random_state=0)
    for depth in (3, 8):
        regressor = stumpwise.AdaBoostRegressor(
            n_estimators=rounds, max_depth=depth, random_state=0
        )
        took = seconds(partial(explain, regressor.fit(X, y).model_, X[:256]))
        print(f"The regressor's estimate at depth {depth}: {took / 256 * 1e3:.2f} ms a row")
