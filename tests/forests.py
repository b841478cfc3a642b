"""Models made without our training: converted from scikit-learn's, or drawn at random."""

import numpy as np

from stumpwise.data.schema import Column, NumberedColumns, Schema
from stumpwise.model.ending import Cause, Event
from stumpwise.model.forest import LEAF, Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.outputs import OUTPUTS

MADE_UP = (Event(Cause.RECORDED, {"sentence": "Made up."}),)


def tree_from_nodes(nodes):
    """A forest of one tree, from a dict of fields for each node."""

    def field(name, dtype, default=0):
        return np.array([node.get(name, default) for node in nodes], dtype=dtype)

    sets = [node.get("categories", []) for node in nodes]
    n_outputs = len(nodes[-1]["value"])
    return Forest(
        starts=np.array([0, len(nodes)]),
        feature=field("feature", np.int32, LEAF),
        threshold=field("threshold", np.float64),
        missing_left=field("missing_left", np.bool_),
        left=field("left", np.int32),
        category_starts=np.cumsum([0, *map(len, sets)]),
        left_categories=np.array([code for codes in sets for code in codes], dtype=np.int32),
        cover=field("cover", np.float64, 1),
        gain=field("gain", np.float64),
        value=field("value", np.float64, [0] * n_outputs),
    )


def from_sklearn_tree(tree, leaf_value):
    """`leaf_value` turns a row of scikit-learn's `tree_.value` into ours."""
    impurity = tree.impurity * tree.weighted_n_node_samples
    nodes, queue = [], [0]
    for old in queue:
        node = {"cover": tree.n_node_samples[old]}
        children = [tree.children_left[old], tree.children_right[old]]
        if children[0] < 0:
            node["value"] = [leaf_value(tree.value[old, 0])]
        else:
            node["feature"], node["threshold"] = tree.feature[old], tree.threshold[old]
            node["missing_left"], node["left"] = tree.missing_go_to_left[old], len(queue)
            node["gain"] = max(impurity[old] - impurity[children].sum(), 0)
            queue += children
        nodes.append(node)
    return tree_from_nodes(nodes)


def from_sklearn(booster):
    """The Model that equals a fitted scikit-learn AdaBoost, on float32 rows."""
    classes, n_rounds = getattr(booster, "classes_", None), len(booster.estimators_)
    if classes is None:
        voting, leaf_value = "median", lambda value: value[0]
    elif len(classes) == 2:
        voting, leaf_value = "sum", lambda value: 2 * value.argmax() - 1
    else:
        voting, leaf_value = "plurality", np.argmax
    trees = [from_sklearn_tree(learner.tree_, leaf_value) for learner in booster.estimators_]
    weights = booster.estimator_weights_[:n_rounds] / (1 if classes is None else 2)
    return Model(
        Schema(NumberedColumns(booster.n_features_in_), named=False),
        Forest.concatenate(trees),
        OUTPUTS[voting](0 if classes is None else len(classes)),
        History(weights, booster.estimator_errors_[:n_rounds], ending=MADE_UP),
        classes,
        parameters={"n_estimators": booster.n_estimators},
    )


def random_model(
    seed=0,
    voting="sum",
    n_classes=2,
    n_trees=8,
    depth=4,
    n_codes=(0, 0, 0, 5, 70),
    split_chance=0.8,
):
    """Unbalanced trees with missing sides. `n_codes` has 0 for each numeric column.

    Categories are the labels 0, 1, ..., so that `random_rows` needs no encoding.
    """
    rng, classifying = np.random.default_rng(seed), OUTPUTS[voting].task == "classification"

    def leaf_value():
        if voting == "plurality":
            return [rng.integers(n_classes)]
        return rng.normal(size=n_classes if voting == "sum" and n_classes != 2 else 1)

    def random_tree():
        nodes = [{"cover": 100.0, "depth": 0}]
        for node in nodes:
            if node["depth"] == depth or rng.random() > split_chance:
                node["value"] = leaf_value()
                continue
            feature = rng.integers(len(n_codes))
            node.update(feature=feature, left=len(nodes), gain=rng.random())
            node["missing_left"] = rng.random() < 0.5
            if n_codes[feature]:
                node["categories"] = np.flatnonzero(rng.random(n_codes[feature]) < rng.random())
            else:
                extreme = rng.random() < 0.05
                node["threshold"] = rng.choice([-np.inf, np.inf]) if extreme else _grid(rng, None)
            share = rng.uniform(0.1, 0.9)
            for part in (share, 1 - share):
                nodes.append({"cover": node["cover"] * part, "depth": node["depth"] + 1})
        return tree_from_nodes(nodes)

    columns = tuple(
        Column(f"x{j}", "category", tuple(range(n))) if n else Column(f"x{j}")
        for j, n in enumerate(n_codes)
    )
    return Model(
        Schema(columns, named=False),
        Forest.concatenate([random_tree() for _ in range(n_trees)]),
        OUTPUTS[voting](n_classes * classifying),
        History(rng.uniform(0.1, 1, n_trees), rng.uniform(0.1, 0.5, n_trees), ending=MADE_UP),
        np.arange(n_classes) if classifying else None,
        parameters={"n_estimators": n_trees},
    )


def random_rows(model, n_rows=200, seed=0, missing=0.1):
    """Rows with NaN, infinities and values that lie exactly on thresholds."""
    rng = np.random.default_rng(seed)
    X = _grid(rng, (n_rows, len(model.schema.columns)))
    X[rng.random(X.shape) < missing / 5] = np.inf
    X[rng.random(X.shape) < missing / 5] = -np.inf
    for j in np.flatnonzero(model.schema.categorical):
        X[:, j] = rng.integers(model.schema.n_codes[j], size=n_rows)
    X[rng.random(X.shape) < missing] = np.nan
    return X


def naive_leaves(model, matrix):
    """[rows, trees] indices into the forest's nodes, one row and one step at a time."""
    forest = model.forest

    def descend(row, root):
        node = root
        while forest.feature[node] != LEAF:
            value = float(row[forest.feature[node]])
            if np.isnan(value):
                left = forest.missing_left[node]
            elif model.schema.categorical[forest.feature[node]]:
                left = value in forest.categories_of(node)
            else:
                left = value <= forest.threshold[node]
            node = root + forest.left[node] + (not left)
        return node

    return np.array([[descend(row, root) for root in forest.starts[:-1]] for row in matrix])


def _grid(rng, size):
    return np.round(rng.normal(size=size) * 4) / 4
