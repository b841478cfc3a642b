"""Seeded problems that reach every path of the engine, and the check of a fit on one."""

from collections import Counter
from dataclasses import dataclass, fields

import naive
import numpy as np
from scipy import sparse

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.estimators.fitting import fit_model
from stumpwise.training.boosting import NoEdgeError

ALGORITHMS = ("samme", "real", "gentle", "logit", "r2")
ADDITIVE_LOSSES = ("least_squares", "huber", "quantile", "poisson")
NUMBER_KINDS = ("normal", "coarse", "skewed", "zeros", "missing", "infinite", "constant", "copy")
KINDS = (*NUMBER_KINDS, "few categories", "many categories")


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def make_column(rng, kind, n_rows, previous):
    x, chance = rng.normal(size=n_rows), rng.random(n_rows)
    if kind == "coarse":
        return np.round(x * pick(rng, 0.5, 2, 20, 100))
    if kind == "skewed":
        return np.exp(3 * x)
    if kind == "zeros":
        return np.where(chance < 0.8, 0, x)
    if kind == "missing":
        return np.where(chance < pick(rng, 0.02, 0.3, 0.95), np.nan, x.round(pick(rng, 0, 9)))
    if kind == "infinite":
        return np.select([chance < 0.1, chance < 0.2, chance < 0.25], [np.inf, -np.inf, np.nan], x)
    if kind == "constant":
        return np.full(n_rows, pick(rng, 0.0, 3.0, np.nan))
    if kind == "copy" and previous:
        return previous[-1] * pick(rng, 1, -1)
    if kind.endswith("categories"):
        codes = rng.integers(5 if kind.startswith("few") else n_rows // 15 + 2, size=n_rows)
        return np.where(chance < pick(rng, 0, 0.1), np.nan, codes)
    return x


def make_rows(rng, n_rows, kinds, n_classes, noise):
    """X and y. With `n_classes=0`, y is a quantity."""
    columns, scores = [], noise * rng.normal(size=(n_rows, max(n_classes, 1)))
    for kind in kinds:
        columns.append(make_column(rng, kind, n_rows, columns))
        ranks = np.unique(columns[-1], return_inverse=True)[1]
        waves = rng.uniform(1, 8, scores.shape[1]) * (50 if kind.endswith("categories") else 1)
        scores += np.sin(ranks[:, None] / (ranks.max() + 1) * waves + rng.uniform(0, 6, len(waves)))
    if not n_classes:
        return np.column_stack(columns), scores[:, 0].round(pick(rng, 0, 12, 12))
    y = (scores - scores.mean(axis=0) + rng.normal(0, 0.3, n_classes)).argmax(axis=1)
    y[: min(n_classes, n_rows)] = np.arange(min(n_classes, n_rows))
    return np.column_stack(columns), y


def noisy_rows(n_rows, n_classes, n_columns=5, seed=0):
    return make_rows(np.random.default_rng(seed), n_rows, ["normal"] * n_columns, n_classes, 0.7)


@dataclass
class Problem:
    estimator: object
    X: object
    y: np.ndarray
    weights: np.ndarray | None = None


def random_problem(
    seed, algorithm, n_rows, kinds=KINDS, is_sparse=False, n_classes=None, n_columns=None, **fixed
):
    """Whatever is not `fixed` is drawn at random."""
    rng = np.random.default_rng(seed)
    kinds = [pick(rng, *kinds) for _ in range(n_columns or pick(rng, 1, 3, 3, 6))]
    n_classes = 0 if algorithm == "r2" else n_classes or pick(rng, 2, 2, 2, 3, 4, 7)
    X, y = make_rows(rng, n_rows, kinds, n_classes, pick(rng, 0.0, 0.3, 1.0))
    X = X.astype(pick(rng, np.float64, np.float32), order=pick(rng, "C", "F"))
    weights = pick(rng, None, None, rng.integers(1, 4, n_rows), np.exp(2 * rng.normal(size=n_rows)))
    max_leaf_nodes, max_bins = pick(rng, None, None, None, 3, 9), pick(rng, None, None, 4, 255, 700)
    parameters = {
        "n_estimators": 6,
        "learning_rate": pick(rng, 1.0, 1.0, 0.3),
        "max_depth": pick(rng, 1, 1, 2, 3, 5, None if n_rows <= 100 or max_leaf_nodes else 4),
        "max_leaf_nodes": max_leaf_nodes,
        "min_samples_leaf": pick(rng, 1, 1, 1, 2, n_rows // 20 + 1),
        "min_samples_split": pick(rng, 2, 2, 2, n_rows // 5 + 2),
        "min_weight_fraction_leaf": pick(rng, 0.0, 0.0, 0.0, 0.07),
        "max_features": pick(rng, None, None, None, None, 2),
        "max_bins": max_bins,
        "binning": pick(rng, "quantile", "uniform")
        if fixed.get("max_bins", max_bins)
        else "quantile",
        "subsample": pick(rng, 1.0, 1.0, 1.0, 0.6),
        "categorical_features": [i for i, kind in enumerate(kinds) if "categories" in kind] or None,
        "early_stopping": False,
        "random_state": seed,
        "n_jobs": 1,
    }
    if algorithm == "r2":
        parameters["loss"] = pick(rng, "linear", "square", "exponential")
        estimator = AdaBoostRegressor(resample=pick(rng, True, False), **parameters)
    else:
        parameters["criterion"] = pick(rng, "gini", "gini", "entropy", "error")
        parameters["undersample"] = pick(rng, False, False, False, False, True)
        estimator = AdaBoostClassifier(algorithm=algorithm, probability="sklearn", **parameters)
    return Problem(
        estimator.set_params(**fixed), sparse.csr_array(X) if is_sparse else X, y, weights
    )


# `conftest.py` fails a test in which too few of the problems were compared.
tally = Counter()


def assert_agrees_with_naive(problem, tolerance=1e-9):
    """Fit, and have the naive version follow the trees on the same bins and the same draws."""
    estimator, y, shards, drawn = problem.estimator, problem.y, [], []
    given = estimator.get_params()
    tally["tried"] += 1

    def watch(booster):
        shard = booster.rows
        shards.append(shard)
        if len(shard.drawn):
            drawn.append(shard.drawn[np.argsort(shard.order)])

    try:
        model = fit_model(estimator, problem.X, y, problem.weights, after_round=watch)
    except NoEdgeError:
        model = None
    algorithm = given.get("algorithm", "r2").lower()
    weights, chances = np.ones(len(y)) if problem.weights is None else problem.weights, 1.0
    if given.get("undersample"):
        weights, chances = (
            weights / np.bincount(y, weights)[y],
            np.bincount(y).min() / np.bincount(y)[y],
        )
    options = {"loss": given["loss"]} if algorithm == "r2" else {}
    if algorithm == "r2" and model.output.adds_up:
        algorithm, options = "additive", options | {"quantile": given["quantile"]}
    elif given.get("resample"):
        options |= {"generator": np.random.RandomState(given["random_state"])}
        options, drawn = options | {"share": given["subsample"]}, []
    if model is None or model.history.weights[0] <= naive.CHANCE:
        return None  # boosting could not start, which other tests cover
    if not all(flags.any() for flags in drawn):
        return None  # a tree on no rows, which the papers do not define
    tally["compared"] += 1

    X, bins = model.schema.encode(problem.X), shards[0].coded.bins
    X = X.toarray() if sparse.issparse(X) else X
    rules = naive.TreeRules(
        **{part.name: given[part.name] for part in fields(naive.TreeRules) if part.name in given},
        categorical=tuple(np.flatnonzero(model.schema.categorical)),
        edges=given["max_bins"] and np.split(bins.edges, bins.starts[1:-1]),
        own_column_only=given["max_features"] is not None,
        tie_rule=given["max_features"] is None,
    )
    repeatable = not drawn and given["max_features"] is None and not model.schema.categorical.any()
    run = naive.boost(
        X,
        y,
        algorithm,
        given["n_estimators"] if repeatable and algorithm != "r2" else model.n_rounds,
        rules,
        sample_weight=weights,
        learning_rate=given["learning_rate"],
        follow=naive.trees_of(model),
        draws=[flags / (chances * given["subsample"]) for flags in drawn] or None,
        **options,
    )
    close = {"rtol": tolerance, "atol": tolerance}
    np.testing.assert_allclose(model.history.errors, run.errors, **close)
    np.testing.assert_allclose(model.history.weights, run.weights, **close)
    if algorithm == "r2":
        np.testing.assert_allclose(model.predict(problem.X), run.median(run.X), **close)
    else:
        np.testing.assert_allclose(model.votes(problem.X), run.votes(run.X), **close)
    own = np.ones(len(y)) if problem.weights is None else problem.weights / problem.weights.mean()
    covers = [own[rows].sum() for tree in run.trees for _, rows in tree.leaves(run.X)]
    np.testing.assert_allclose(np.sort(model.forest.cover[model.forest.is_leaf]), np.sort(covers))
    return model


def assert_same_model(first, second, rtol=0.0):
    """The same splits, and the same numbers in them; by default to the last bit."""
    one, other = first.model_, second.model_
    for name in ("starts", "feature", "threshold", "missing_left", "left", "left_categories"):
        np.testing.assert_array_equal(getattr(one.forest, name), getattr(other.forest, name), name)
    np.testing.assert_allclose(one.forest.value, other.forest.value, rtol, rtol)
    np.testing.assert_allclose(one.history.weights, other.history.weights, rtol)
    np.testing.assert_allclose(one.history.errors, other.history.errors, rtol, rtol)


def booster(algorithm, **parameters):
    """An estimator that keeps all of its rounds, and fits nothing else."""
    parameters = {"random_state": 0, "early_stopping": False} | parameters
    if algorithm == "r2":
        return AdaBoostRegressor(**parameters)
    return AdaBoostClassifier(algorithm=algorithm, **{"probability": "sklearn"} | parameters)
