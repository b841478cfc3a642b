"""A scorecard as a model: a tree for each term, with a leaf for each step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.model.ending import Event
from stumpwise.model.forest import LEAF, Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.scorecard.terms import Term


def with_terms(
    model: Model, intercept: Floats, terms: Sequence[Term], n_rows: int, ending: Event
) -> Model:
    """A round's weight is the size of its term's points, and the largest come first."""
    nothing = np.zeros(len(intercept))
    terms = sorted(terms, key=_size, reverse=True) or [Term((), nothing, np.ones(()), nothing)]
    sizes = np.array([_size(term) or 1.0 for term in terms])
    trees, errors = zip(*map(_tree, terms, sizes), strict=True)
    forest, variances = Forest.concatenate(trees), (sizes / sizes.max()) ** 2
    return replace(
        model,
        forest=replace(forest, cover=forest.cover * n_rows),
        history=History(sizes, 1 - variances / variances.sum(), ending=(ending,)),
        intercept=intercept,
        step_errors=np.concatenate(errors),
    )


def _size(term: Term) -> float:
    """The standard deviation of its points."""
    largest = np.abs(term.points).max() or 1.0
    return float(largest * np.sqrt((((term.points / largest) ** 2).sum(-1) * term.shares).sum()))


def _tree(term: Term, weight: float) -> tuple[Forest, Floats]:
    """Each node halves a range of steps. Gives the leaves' errors too."""
    shape, n_totals = term.points.shape[:-1], term.points.shape[-1]
    n_nodes, bounds = 2 * int(np.prod(shape)) - 1, [steps.bounds for steps in term.steps]
    feature, left = np.full(n_nodes, LEAF, np.int32), np.zeros(n_nodes, np.int32)
    threshold, missing_left = np.zeros(n_nodes), np.zeros(n_nodes, np.bool_)
    categories = [np.zeros(0, np.intp)] * n_nodes
    nodes = [tuple(range(n) for n in shape)]
    for node, ranges in enumerate(nodes):
        axis = next((axis for axis, own in enumerate(ranges) if len(own) > 1), None)
        if axis is None:
            continue
        steps, own = term.steps[axis], ranges[axis]
        low, high = own[: len(own) // 2], own[len(own) // 2 :]
        feature[node], left[node], missing_left[node] = (
            steps.feature,
            len(nodes),
            steps.missing in low,
        )
        if steps.cuts is None:
            of_code = steps.of_level[:-1]
            categories[node] = np.flatnonzero((low.start <= of_code) & (of_code < low.stop))
        else:
            threshold[node] = bounds[axis][low[-1]] if low[-1] < len(bounds[axis]) else np.inf
        nodes += [(*ranges[:axis], half, *ranges[axis + 1 :]) for half in (low, high)]

    leaves, splits = np.flatnonzero(feature == LEAF), np.flatnonzero(feature != LEAF)
    places = tuple(np.array([[own.start for own in nodes[leaf]] for leaf in leaves], np.intp).T)
    value, cover = np.zeros((n_nodes, n_totals)), np.zeros(n_nodes)
    value[leaves], cover[leaves] = term.points[places] / weight, np.asarray(term.shares)[places]
    sums, lefts = np.column_stack([cover, value * cover[:, None]]), left[splits]
    for _ in range(sum(n.bit_length() for n in shape)):  # a level of the tree at a time
        sums[splits] = sums[lefts] + sums[lefts + 1]
    cover, gain = sums[:, 0], np.zeros(n_nodes)
    explained = (sums[:, 1:] ** 2).sum(axis=1) / cover.clip(1e-300)
    gain[splits] = (explained[lefts] + explained[lefts + 1] - explained[splits]).clip(0)
    tree = Forest(
        np.array([0, n_nodes]),
        feature,
        threshold,
        missing_left,
        left,
        np.cumsum([0, *map(len, categories)]),
        np.concatenate(categories).astype(np.int32),
        cover,
        gain,
        value,
    )
    return tree, np.asarray(term.errors)[places].reshape(-1, n_totals)
