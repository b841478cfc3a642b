"""Which rows calibration scores, and which each twin trains on.

The rows may be on a cluster, so only samples of bounded size are read.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Floats
from stumpwise.data.schema import learn_schema
from stumpwise.data.table import Matrix, is_sparse, open_table
from stumpwise.errors import InputError
from stumpwise.threads import row_blocks
from stumpwise.training.dataset import Dataset

Positions = NDArray[np.intp]

_POOLED_ROWS = 30_000, 150_000  # the least and the most
_POOLED_ROWS_PER_CLASS = 200
_MOST_SCORED_ROWS = 4000
_MOST_SCORED_VOTES = 80_000
_SURVEYED_ROWS = 1000
_SURVEYED_SPARSE_COLUMNS = 256
_BLOCK_CELLS = 2**16
_CHANCE_COPIES = 0.05  # for each distinct row, from which copies are the columns' own doing
_COMMONPLACE = 10  # times the copies of its class's median row, from which a row will recur


class Sample(NamedTuple):
    """Rows that stand for others, under weights that make up for how they were drawn."""

    data: Dataset
    targets: NDArray[Any]
    weights: Floats


def pooled(data: Dataset) -> Dataset:
    """The rows to draw a scored sample from: all, or enough to hold some of the rarest class."""
    if len(data) <= _POOLED_ROWS[1]:
        return data
    sizes = data.class_sizes()
    n_wanted = _POOLED_ROWS_PER_CLASS * len(data) // sizes[sizes > 0].min()
    return data.sample(int(np.clip(n_wanted, *_POOLED_ROWS)))


def scored_sample(data: Dataset, among: Positions | None = None) -> Sample:
    """Enough rows to fit one number on. Heavy rows and rare classes are drawn more often."""
    targets, weights = data.targets, data.weights
    if among is not None:
        targets, weights = targets[among], weights[among]
    n_wanted = int(np.clip(_MOST_SCORED_VOTES // data.n_classes, 100, _MOST_SCORED_ROWS))
    if len(targets) > n_wanted:
        favours = 1 / np.sqrt(np.bincount(targets, weights).clip(1e-100))
        ends = np.cumsum(weights * favours[targets])
        marks = np.arange(n_wanted) + np.random.default_rng(0).random(n_wanted)
        drawn, times = np.unique(ends.searchsorted(marks * ends[-1] / n_wanted), return_counts=True)
        targets, weights = targets[drawn], times * (ends[-1] / n_wanted) / favours[targets[drawn]]
        among = drawn if among is None else among[drawn]
    return Sample(data if among is None else data.take(among), targets, weights)


def group_copies(data: Dataset) -> Positions:
    """A number for each row, from 0 up, which the copies of one observation share.

    A twin is flattered by held-out copies of its training rows, as after oversampling. But some
    rows recur by themselves, and new rows will be copies too: where the columns have few
    combinations, or a row is far commoner than the rest. Those get a number each.

    The numbers follow the rows' values, so neither their order nor the columns' units matter.
    """
    try:
        surveyed = _gather(data.sample(_SURVEYED_ROWS))
    except InputError:  # cells that only another learner understands
        return np.arange(len(data))
    direction = _random_direction(surveyed)
    keys = data.map_rows(_project, *direction)
    _, firsts, groups, sizes = np.unique(keys, True, True, True)
    if len(sizes) == len(groups):
        return groups

    distinct = surveyed[np.unique(_keys(surveyed, *direction), return_index=True)[1]]
    targets = data.targets
    recurs = np.full(len(sizes), len(sizes) * _chance_of_equal_rows(distinct) >= _CHANCE_COPIES)
    labels = targets[firsts]
    for label in np.unique(labels[sizes > _COMMONPLACE]):
        recurs |= (labels == label) & (sizes > _COMMONPLACE * np.median(sizes[labels == label]))
    order = np.lexsort((targets, groups))
    in_order = groups[order]
    groups[order] = np.cumsum(np.append(False, np.diff(in_order) > 0) | recurs[in_order])
    return groups - groups.min()


def count_observations(groups: Positions, n_rows: int) -> float:
    """How many groups `n_rows` rows have, judged from a sample's (Chao, 1984)."""
    sizes = np.bincount(groups)
    once, twice = np.count_nonzero(sizes == 1), np.count_nonzero(sizes == 2)
    unsampled = n_rows / len(groups) - 1
    if not twice:
        return len(sizes) + once * unsampled
    return len(sizes) + min(once * once / (2 * twice), once * unsampled)


def deal_folds(groups: Positions, targets: NDArray[Any], n_folds: int) -> Positions:
    """Each row's fold, with every class dealt evenly and its first group in fold 0.

    A class of one group is in fold -1, for every twin to train on.
    """
    labels = np.zeros(groups.max() + 1, np.min_scalar_type(targets.max()))
    labels[groups] = targets
    sizes, ranks = np.bincount(labels), np.empty(len(labels), np.intp)
    places = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    ranks[np.argsort(labels, kind="stable")] = places
    # Each pass round the folds starts at random, so that no period in the rows bites.
    starts = np.append(0, np.random.default_rng(0).integers(n_folds, size=sizes.max() // n_folds))
    folds = (ranks + starts[ranks // n_folds]) % n_folds
    return np.where(sizes[labels] > 1, folds, -1)[groups]


def _numbers(data: Dataset) -> Matrix:
    """Other learners' rows are as the user gave them."""
    numbers = open_table(data.matrix).numbers()
    return learn_schema(data.matrix).encode(data.matrix) if numbers is None else numbers


def _itself(matrix: Matrix) -> Matrix:
    return matrix


def _gather(data: Dataset) -> Matrix:
    parts = data.attach(_numbers).ask(_itself)
    if not is_sparse(parts[0]):
        return np.concatenate(parts)
    from scipy import sparse

    return sparse.vstack(parts, format="csr")


def _random_direction(matrix: Matrix) -> tuple[Floats, Floats]:
    """An origin, and a factor for each column that is random but for the column's range."""
    if is_sparse(matrix):
        lows, highs = np.zeros((2, matrix.shape[1]))
        finite = np.isfinite(matrix.data)
        columns, values = matrix.indices[finite], matrix.data[finite].astype(np.float64)
        full = np.bincount(matrix.indices, minlength=len(lows)) == matrix.shape[0]
        lows[full], highs[full] = np.inf, -np.inf
        np.minimum.at(lows, columns, values)
        np.maximum.at(highs, columns, values)
    else:
        finite = np.where(np.isfinite(matrix), matrix, np.nan)
        lows, highs = (f.reduce(finite, axis=0).astype(np.float64) for f in (np.fmin, np.fmax))
    halves = highs / 2 - lows / 2
    factors = np.random.default_rng(0).uniform(1, 2, len(halves))
    return np.nan_to_num(lows), factors / np.where(halves > 1e-300, halves, 1)


def _project(data: Dataset, origin: Floats, factors: Floats) -> Floats:
    return _keys(_numbers(data), origin, factors)


@np.errstate(over="ignore")
def _keys(matrix: Matrix, origin: Floats, factors: Floats) -> Floats:
    """Equal for equal rows, and hardly ever for others."""

    def tamed(terms: Floats, factors: Floats) -> Floats:
        if np.isfinite(terms).all():
            return terms
        marks = np.frexp(factors)[0]  # tell apart the columns in which they stand
        return np.where(np.isfinite(terms), terms, np.nan_to_num(terms, True, -7, 11, -13) * marks)

    if is_sparse(matrix):
        own = factors[matrix.indices]
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        return np.bincount(rows, tamed(matrix.data * own, own), matrix.shape[0]).astype(np.float64)
    blocks = row_blocks(len(matrix), _BLOCK_CELLS // matrix.shape[1] + 1)
    terms = (np.subtract(matrix[rows], origin, order="C") * factors for rows in blocks)
    return np.concatenate([tamed(block, factors).sum(axis=1) for block in terms])


def _chance_of_equal_rows(matrix: Matrix) -> float:
    """For two rows whose cells are drawn from these columns independently."""
    if is_sparse(matrix):
        stored = np.bincount(matrix.indices, minlength=matrix.shape[1])
        matrix = matrix[:, np.argsort(-stored, kind="stable")[:_SURVEYED_SPARSE_COLUMNS]].toarray()
    chance = 1.0
    for column in matrix.T:
        chance *= float(((np.unique(column, return_counts=True)[1] / len(column)) ** 2).sum())
        if chance < 1e-12:
            break
    return chance
