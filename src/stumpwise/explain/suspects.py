"""The rows that fit the pattern least, which are the likeliest to be wrong.

Boosting bends towards a wrong row until it fits, so the finished model alone can hide one. Three
things see past that: the earlier rounds, the votes' smooth trend, and the other rows that the trees
put with it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from stumpwise.array_types import Floats
from stumpwise.data.derived.learning import derive
from stumpwise.data.derived.specs import as_spec
from stumpwise.data.schema import EncodedSchema
from stumpwise.data.splits import units_of
from stumpwise.data.table import Matrix, is_sparse, open_table
from stumpwise.data.targets import class_positions, read_targets
from stumpwise.explain.margins import leads
from stumpwise.explain.shapley_layout import ShapleyLayout
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model

_CHECKPOINTS = 10
_TREES_ASKED = 50
_FEWEST_NEIGHBOURS = 10
_TREND_WEIGHT = 4
_TREND_MISTAKES = 1.6  # for each mistake of the votes
_TREND_COLUMNS = 50
_ROWS_PER_TREND_COLUMN = 20


def suspects(model: Model, X: Any, y: Any, n_threads: int = 1) -> NDArray[np.intp]:
    """Every row's position, the most likely mislabelled or outlying first."""
    n_rows = open_table(X).shape[0]
    # Far fewer rows than the trees were grown on would leave each row no near neighbours.
    has_neighbours = isinstance(model.forest, Forest) and n_rows >= max(
        model.forest.cover[0] / 2, 2 * _FEWEST_NEIGHBOURS
    )
    classes = model.classes
    targets: Any = (
        read_targets(y, n_rows) if classes is None else class_positions(classes, y, n_rows)
    )
    if isinstance(model.forest, Forest):
        X = _features(model, X, targets if has_neighbours else None, n_threads)
        model = replace(model, schema=EncodedSchema.of(model.schema))
    if classes is None:
        misses = _over_the_run(model, lambda at: np.abs(at.predict(X, n_threads) - targets))
        if has_neighbours:
            misses = _among_neighbours(model, X, targets, misses, n_threads)
        return np.argsort(-misses, kind="stable")

    votes = _over_the_run(model, lambda at: at.votes(X, n_threads))
    # With more classes, a curve across them all would hide those in the middle.
    if model.n_classes == 2 and isinstance(model.forest, Forest):
        votes += _TREND_WEIGHT * _trend(model, X, votes, targets)
    fit = leads(votes, targets)
    # A stump cannot single a row out, and its sides are too wide to count as neighbours.
    if has_neighbours and model.n_classes > 1 and model.trees("Suspects").depths().max() > 1:
        nearby = leads(_neighbours_mean(model, X, np.ones(n_rows), targets, n_threads), targets)
        fit = fit / (fit.std() or 1) + nearby / (nearby.std() or 1)
    return np.argsort(_within_classes(fit, targets), kind="stable")


def _among_neighbours(
    model: Model, features: Matrix, targets: Floats, misses: Floats, n_threads: int
) -> Floats:
    """The model's miss and that of the neighbours' mean, each as a multiple of what is usual there.

    Otherwise the tail of a skewed target, where every row misses by much, would come first.
    """

    def mean_nearby(amounts: Floats) -> Floats:
        outputs = np.zeros(len(amounts), np.intp)
        return _neighbours_mean(model, features, amounts, outputs, n_threads)[:, 0]

    def relative(sizes: Floats) -> Floats:
        return sizes / (mean_nearby(sizes) + sizes.mean() / 2) if sizes.any() else sizes

    targets = targets - np.median(targets)
    return relative(misses) + relative(np.abs(mean_nearby(targets) - targets))


def _within_classes(fit: Floats, truth: NDArray[np.intp]) -> Floats:
    """Where most of a class fits badly, as a rare one does, its label alone is no suspicion.

    Each row is then placed among those of its own class.
    """
    sizes = np.bincount(truth)
    if (np.bincount(truth, fit < 0) <= sizes / 2).all():
        return fit
    order, places = np.lexsort((fit, truth)), np.empty(len(fit))
    places[order] = np.arange(len(fit)) - (np.cumsum(sizes) - sizes)[truth[order]]
    return places / sizes[truth]


def _features(model: Model, X: Any, targets: NDArray[Any] | None, n_threads: int) -> Matrix:
    """Given the targets of what may be the training rows, their means are derived afresh.

    The model's own would hold a wrong row's target, and so vouch for it.
    """
    schema = model.schema
    given = schema.encode_given(X, n_threads)
    if targets is None or not any(each.derivation.kind == "mean" for each in schema.derived):
        return schema.extend(given)
    specs = [as_spec(each.derivation, schema) for each in schema.derived]
    weights, units = np.ones(len(targets)), units_of(given, targets)
    return derive(specs, given, schema, targets, model.n_classes, weights, units)[1]


def _spread(n_rounds: int, most: int) -> list[int]:
    """Rounds, counted from 1, at even steps up to the last."""
    return sorted({-(-step * n_rounds // most) for step in range(1, most + 1)})


def _over_the_run(model: Model, measure: Callable[[Model], Floats]) -> Floats:
    stages = map(model.truncate, _spread(model.n_rounds, _CHECKPOINTS))
    return sum(map(measure, stages), start=np.zeros(1))


def _trend(model: Model, features: Matrix, votes: Floats, truth: NDArray[np.intp]) -> Floats:
    """The votes without their jagged steps: a line and a parabola in each main column's ranks.

    Each curve counts by the share of the votes that it explains, unless it makes far more mistakes
    than they do: then the steps are real.
    """
    importances = model.feature_importances()
    importances *= ~model.schema.categorical[: len(importances)]
    n_columns = min(np.count_nonzero(importances), len(votes) // _ROWS_PER_TREND_COLUMN)
    columns = np.argsort(-importances, kind="stable")[: min(n_columns, _TREND_COLUMNS)]
    trend, spread = np.zeros_like(votes), votes.var() if len(columns) else 0
    if not spread:
        return trend
    matrix = features[:, columns]
    ranks = rankdata(matrix.toarray() if is_sparse(matrix) else matrix, axis=0, nan_policy="omit")
    places = np.nan_to_num(ranks / np.isfinite(ranks).sum(axis=0).clip(1) - 0.5)
    basis, explained = np.ones((len(votes), 1)), 0.0
    most_mistakes = _TREND_MISTAKES * np.sum(leads(votes, truth) < 0)
    for degree in (1, 2):
        basis = np.hstack([basis, places**degree])
        curve = basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ votes, rcond=None)[0]
        gain = curve.var() / spread - explained
        if np.sum(leads(curve, truth) < 0) <= most_mistakes:
            trend += gain * curve
        explained += gain
    return trend


def _neighbours_mean(
    model: Model, matrix: Matrix, amounts: Floats, outputs: NDArray[np.intp], n_threads: int
) -> Floats:
    """[rows, outputs]: the mean of each row's neighbours, which add an amount to one output.

    In each tree, they are the other rows of the smallest node that has enough of them.
    """
    n_outputs = max(model.n_classes, 1)
    rounds, rows = _spread(model.n_rounds, _TREES_ASKED), np.arange(len(amounts))
    means = np.zeros((len(rows), n_outputs))
    for number in rounds:
        tree = model.trees("Suspects").tree(number - 1)
        layout, n_nodes = ShapleyLayout(replace(model, forest=tree)), len(tree.feature)
        nodes = tree.leaves(matrix, model.schema.categorical, n_threads)[:, 0]
        n_others = layout.subtree_sums(np.bincount(nodes, minlength=n_nodes)) - 1
        cells = np.bincount(nodes * n_outputs + outputs, amounts, n_nodes * n_outputs)
        sums = layout.subtree_sums(cells.reshape(n_nodes, n_outputs))
        splits, parents = np.flatnonzero(~tree.is_leaf), np.zeros(n_nodes, np.intp)
        parents[tree.left[splits]] = parents[tree.left[splits] + 1] = splits
        while (lonely := n_others[nodes] < _FEWEST_NEIGHBOURS).any():
            nodes[lonely] = parents[nodes[lonely]]
        means += sums[nodes] / n_others[nodes, None]
        means[rows, outputs] -= amounts / n_others[nodes]
    return means / len(rounds)
