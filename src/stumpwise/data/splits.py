"""Which rows must stay on one side of a split, and stratified splits that keep them there.

A *unit* is a set of such rows: a group, or the copies of one observation. Units are numbered
from 0, without gaps. Integer targets are classes, from 0 up; floating-point ones are numbers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.array_types import Positions
from stumpwise.data.cells import is_missing
from stumpwise.data.fingerprints import fingerprints
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.errors import InputError

ALWAYS_TRAINED_ON = -1
SURVEYED_ROWS = 2000  # enough to judge how many combinations the columns allow

_SURVEYED_SPARSE_COLUMNS = 256
_FEWEST_DISTINCT_ROWS = 20  # with fewer, but more than its columns, it is a truth table
_COMMON = 10  # times the copies of its class's median row
_DEPENDENCE = 4  # real columns give about this many times the copies that independent ones would
_MOST_BANDS = 100
_LOTS_PER_FOLD = 8


def units_of(matrix: Matrix, targets: NDArray[Any], groups: Any = None) -> Positions:
    """Each row's unit: its group if there are `groups`, and otherwise its copies."""
    if groups is not None:
        return group_units(groups, matrix.shape[0])
    return copy_units(fingerprints(matrix), targets, surveyed_rows(matrix))


def surveyed_rows(matrix: Matrix, most: int = SURVEYED_ROWS) -> Matrix:
    """A repeatable draw, in random order."""
    n_rows = matrix.shape[0]
    return matrix[np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)]


def group_units(groups: Any, n_rows: int) -> Positions:
    """Groups are numbered as they first appear. A row whose group is missing stands alone."""
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise InputError(
            f"groups has shape {names.shape}, but X has {n_rows} rows. Give one group for each row."
        )
    if names.dtype.kind in "OT":
        first_row: dict[Any, int] = {}
        rows = enumerate(names.tolist())
        leaders = np.array([i if is_missing(g) else first_row.setdefault(g, i) for i, g in rows])
    else:
        _, firsts, which = np.unique(names, True, True, equal_nan=False)
        leaders = firsts[which]
    return (np.cumsum(leaders == np.arange(n_rows)) - 1)[leaders]


def copy_units(keys: NDArray[Any], targets: NDArray[Any], surveyed: Matrix) -> Positions:
    """Units from `keys` that are equal for equal rows, and some of the rows themselves.

    A held-out copy of a training row flatters a model, as after oversampling or a careless join.
    But some rows recur by themselves, and new data will repeat them too: those stand alone.
    The units follow the order of the keys, so the order of the rows does not matter.
    """
    _, distinct, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) == len(keys):
        return distinct
    classes = np.zeros(len(sizes), np.intp)
    if _are_classes(targets):  # a row of mixed labels counts in its largest class
        by_size = np.argsort(np.argsort(np.bincount(targets), kind="stable"))
        np.maximum.at(classes, distinct, by_size[targets])
    recurs = recurring_rows(sizes, classes, surveyed)
    if not recurs.any():
        return distinct
    order = np.lexsort((targets, distinct))
    in_order = distinct[order]
    distinct[order] = np.cumsum(np.append(False, (np.diff(in_order) > 0) | recurs[in_order[1:]]))
    return distinct


def recurring_rows(sizes: Positions, classes: Positions, surveyed: Matrix) -> NDArray[np.bool_]:
    """Which distinct rows new data will repeat, given each one's count and class.

    All of them, if the columns allow so few combinations that chance explains the copies.
    Otherwise those that are far commoner than the rest of their class: oversampling copies a
    whole class, so each class is measured against itself.
    """
    n_distinct = np.bincount(classes)
    present = n_distinct > 0
    copies = np.bincount(classes, sizes - 1)[present] / n_distinct[present]  # of a mean row
    by_chance = _DEPENDENCE * _chance_copies(surveyed, len(sizes))
    # Either chance fills the combinations as densely as the rows do, or every class has been
    # drawn so often that even its rarer combinations have come many times.
    explained = by_chance >= min(1, copies.max()) or by_chance * copies.min() >= 1
    if explained or surveyed.shape[1] < len(sizes) < _FEWEST_DISTINCT_ROWS:
        return np.ones(len(sizes), np.bool_)
    recurs = np.zeros(len(sizes), np.bool_)
    for label in np.unique(classes[sizes > _COMMON]):
        own = classes == label
        recurs |= own & (sizes > _COMMON * np.quantile(sizes[own], 0.5, method="lower"))
    return recurs


def deal_folds(
    units: Positions, targets: NDArray[Any], n_folds: int, generator: np.random.Generator
) -> Positions:
    """Each row's fold. The folds have about as many rows as each other, of each stratum.

    A class's only unit is `ALWAYS_TRAINED_ON`. With few units a fold may be empty.
    """
    sizes = np.bincount(units)
    strata, indispensable = _strata(units, sizes, targets, n_folds, generator)
    order = generator.permutation(np.flatnonzero(~indispensable))
    order = order[np.lexsort((-sizes[order], strata[order]))]
    folds = np.full(len(sizes), ALWAYS_TRAINED_ON)
    n_lots = _LOTS_PER_FOLD * n_folds
    totals = generator.random(n_folds)  # under one row each, to break ties
    for stratum in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        # Units are bundled into a few lots, and each lot goes to the fold that is shortest.
        lots = np.arange(len(stratum)) % n_lots
        loads, chosen = np.zeros(n_folds), []
        for n_rows in np.bincount(lots, sizes[stratum]):
            chosen.append(np.lexsort((totals, loads))[0])
            loads[chosen[-1]] += n_rows
        totals += loads
        folds[stratum] = np.array(chosen, np.intp)[lots]
    return folds[units]


def draw_held_out(
    units: Positions, targets: NDArray[Any], share: float, generator: np.random.Generator
) -> NDArray[np.bool_]:
    """About `share` of the rows of each stratum, but never all of a class."""
    sizes = np.bincount(units)
    strata, indispensable = _strata(units, sizes, targets, round(1 / share), generator)
    order = generator.permutation(len(sizes))
    order = order[np.argsort(strata[order], kind="stable")]
    strata, sizes = strata[order], sizes[order]
    ends = np.cumsum(np.bincount(strata, sizes))
    starts = np.append(0, ends[:-1])
    quotas = np.round(share * ends) - np.round(share * starts)
    middles = np.cumsum(sizes) - sizes / 2 - starts[strata]
    is_last = np.diff(strata, append=-1) != 0
    held_out = np.zeros(len(sizes), np.bool_)
    held_out[order] = (middles < quotas[strata]) & ~is_last
    return (held_out & ~indispensable)[units]


def _are_classes(targets: NDArray[Any]) -> bool:
    return targets.dtype.kind in "iu"


def _strata(
    units: Positions,
    sizes: Positions,
    targets: NDArray[Any],
    n_parts: int,
    generator: np.random.Generator,
) -> tuple[NDArray[np.int16], NDArray[np.bool_]]:
    """Each unit's rarest class, or band of mean targets; and whether a class has no other unit."""
    n_units = len(sizes)
    strata = np.empty(n_units, np.int16)
    if not _are_classes(targets):
        order = generator.permutation(n_units)
        order = order[np.argsort(np.bincount(units, targets / sizes[units])[order])]
        per_band = max(n_parts, 2) * -(-n_units // (max(n_parts, 2) * _MOST_BANDS))
        strata[order] = np.arange(n_units) // per_band
        return strata, np.zeros(n_units, np.bool_)
    n_classes = int(targets.max()) + 1
    if n_units < len(units):
        pairs = np.unique_counts(units * n_classes + targets).values  # `unique` hashes, far slower
        units, targets = np.divmod(pairs, n_classes)
    units_of_class = np.bincount(targets)
    by_rarity = np.argsort(units_of_class, kind="stable")
    strata[:] = n_classes - 1
    np.minimum.at(strata, units, np.argsort(by_rarity).astype(np.int16)[targets])
    return strata, units_of_class[by_rarity][strata] == 1


def _chance_copies(matrix: Matrix, n_distinct: int) -> float:
    """How many of `n_distinct` rows would equal a given one, were the columns independent."""
    matrix = matrix[np.unique(fingerprints(matrix), return_index=True)[1]]
    if is_sparse(matrix):
        stored = np.bincount(matrix.indices, minlength=matrix.shape[1])
        matrix = matrix[:, np.argsort(-stored, kind="stable")[:_SURVEYED_SPARSE_COLUMNS]].toarray()
    expected = float(n_distinct)
    for column in matrix.T:
        counts = np.unique(column, return_counts=True)[1]
        equal_pairs = counts @ (counts - 1) / max(len(column) * (len(column) - 1), 1)
        expected *= max(float(equal_pairs), 1 / n_distinct)
        if expected < 1e-12:
            break
    return expected
