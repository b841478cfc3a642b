"""Which rows calibration scores, and which each twin trains on.

The rows may be on a cluster, so only samples of bounded size are read.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.splits import Positions, deal_folds
from stumpwise.data.table import is_sparse
from stumpwise.kernels.growing.grouping import count_classes, order_by_class
from stumpwise.training.dataset import AnyDataset, gather, is_even, weights_at

_POOLED_ROWS = 100_000
MOST_SCORED_ROWS = 4000
_SCORED_VOTES = 40_000, 2_000_000  # as a rule, and at most
_SCORED_ROWS_PER_CLASS = 20
_SORTED_COLUMNS = 32


class Sample(NamedTuple):
    """Rows that stand for others, under weights that make up for how they were drawn."""

    data: AnyDataset
    targets: NDArray[Any]
    weights: Floats
    n_even: float  # how many rows of equal weight the others are worth (Kish, 1965)


def random_rows(data: AnyDataset, n_rows: int) -> AnyDataset:
    """Unlike an evenly spread sample, this one shows copies that are neighbours."""
    if len(data) <= n_rows:
        return data
    return data.take(np.sort(np.random.default_rng(0).choice(len(data), n_rows, replace=False)))


def scored_sample(data: AnyDataset, among: Positions | None = None) -> Sample:
    """Enough rows to fit a slope and offsets on, with each class at its true weight.

    Heavy rows and rare classes are drawn more often.
    """
    pool = random_rows(data, _POOLED_ROWS) if among is None else data
    targets, weights = pool.targets, pool.weights
    if among is not None:
        targets, weights = targets[among], weights[among]
    elif pool is not data:
        weights = weights * (data.class_sizes() / pool.class_sizes().clip(1))[targets]
    n_even = len(data) / len(pool) * even_rows(weights)
    usual, most = (n_votes // data.n_classes for n_votes in _SCORED_VOTES)
    n_wanted = min(max(usual, _SCORED_ROWS_PER_CLASS * data.n_classes), most, MOST_SCORED_ROWS)
    if len(targets) > n_wanted:
        drawn, weights = _draw_by_weight(targets, weights, n_wanted)
        targets, among = targets[drawn], drawn if among is None else among[drawn]
    return Sample(pool if among is None else pool.take(among), targets, weights, n_even)


def even_rows(weights: NDArray[Any]) -> float:
    return float(
        len(weights) if is_even(weights) else weights.sum() ** 2 / (weights * weights).sum()
    )


def _draw_by_weight(
    targets: NDArray[Any], weights: Floats, n_wanted: int
) -> tuple[Positions, Floats]:
    ends = np.cumsum(sizes := count_classes(targets, int(targets.max()) + 1))
    classes = np.split(order_by_class(targets, sizes).astype(np.intp), ends[sizes > 0][:-1])
    classes = classes[:: -(-len(classes) // n_wanted)]  # each one gets a row at least
    totals = [np.cumsum(weights_at(weights, rows)) for rows in classes]
    roots, generator = np.sqrt([each[-1] for each in totals]), np.random.default_rng(0)
    quotas, draws = np.ceil(n_wanted * roots / roots.sum()).astype(int), []
    for rows, running, quota in zip(classes, totals, quotas, strict=True):
        if len(rows) <= quota:
            draws.append((rows, weights[rows]))
        else:
            points = np.sort(generator.random(quota)) * running[-1]
            draws.append((rows[running.searchsorted(points)], np.full(quota, running[-1] / quota)))
    rows, shares = map(np.concatenate, zip(*draws, strict=True))
    drawn, places = np.unique(rows, return_inverse=True)
    return drawn, np.bincount(places, shares).astype(np.float64)


def count_units(units: Positions, n_rows: int) -> float:
    """How many units `n_rows` rows have, judged from a random sample's (Chao, 1984)."""
    sizes = np.bincount(units)
    once, twice = np.count_nonzero(sizes == 1), np.count_nonzero(sizes == 2)
    unsampled = n_rows / len(units) - 1
    if not twice:
        return len(sizes) + once * unsampled
    return len(sizes) + min(once * once / (2 * twice), once * unsampled)


def in_order_of_value(units: Positions, data: AnyDataset) -> Positions:
    """Renumbered, so that neither the rows' order nor the columns' scales change the folds."""
    firsts = np.sort(np.unique(units, return_index=True)[1])
    leading = gather(data.take(firsts))[:, :_SORTED_COLUMNS]
    leading = leading.toarray() if is_sparse(leading) else leading
    return np.argsort(units[firsts][np.lexsort((data.targets[firsts], *leading.T))])[units]


def twin_folds(units: Positions, targets: NDArray[Any], n_folds: int) -> Positions:
    """Each row's fold. Copies count once, so that weights in their place give the same folds."""
    n_classes = int(targets.max()) + 1
    pairs, pair_of_row = np.unique(units * n_classes + targets, return_inverse=True)
    return deal_folds(*np.divmod(pairs, n_classes), n_folds, np.random.default_rng(0))[pair_of_row]
