"""A column's effect: the model's mean output as that column is set to one value after another.

This is Friedman's partial dependence. It only changes at the model's thresholds, so probing
those gives the function itself. For a classifier of stumps it is the sum of the column's stumps,
plus a constant from the other columns. Derived columns follow the column that is set.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.derived.calculator import Calculator
from stumpwise.data.derived.columns import DerivedColumn
from stumpwise.data.schema import EncodedSchema
from stumpwise.data.table import is_sparse
from stumpwise.model.model import Model

ROWS_AVERAGED = 300
_MOST_PROBES = 100  # for deeper trees; stumps are probed at every threshold


@dataclass(frozen=True)
class Effect:
    """`outputs[i]` is the mean output with the column at `probes[i]`, one entry for each class.

    Where `exact`, it holds for all values in `(probes[i - 1], probes[i]]`; the last probe is inf.
    In a categorical column the probes are the codes of the commonest categories.
    """

    probes: NDArray[np.float64]
    outputs: NDArray[np.float64]
    if_missing: NDArray[np.float64]
    exact: bool
    cells: NDArray[np.float64]  # the column, encoded


def column_effect(
    model: Model, X: Any, column: int, respond: Callable[[Model, Any], NDArray[np.float64]]
) -> Effect:
    """`respond` is a method such as `Model.decision_function`."""
    forest, schema = model.trees("A column's effect"), model.schema
    matrix, used = schema.encode(X), forest.used_features()
    cells = _dense(matrix[:, [column]])[:, 0]
    followers = [j for j in used if j != column and column in schema.sources(j)]
    probes = np.unique(np.append(forest.threshold[forest.feature == column], np.inf))
    finite = cells[np.isfinite(cells)]
    few_steps = len(probes) <= _MOST_PROBES or forest.depths().max() == 1
    exact = bool((few_steps and not followers) or not len(finite))
    if schema.categorical[column]:
        counts = np.bincount(finite.astype(np.intp), minlength=schema.n_codes[column])
        probes, exact = np.sort(np.argsort(-counts, kind="stable")[:_MOST_PROBES]) * 1.0, True
    elif not exact:
        shares = np.linspace(0.005, 0.995, _MOST_PROBES // 2)
        quantiles = np.quantile(finite, shares, method="nearest")
        probes = np.union1d(quantiles, np.linspace(quantiles[0], quantiles[-1], len(shares)))

    # Only the features that matter, as a sparse matrix may have millions.
    kept = np.union1d(used, [column, *schema.columns_behind(followers)]).astype(np.intp)
    rows = _dense(matrix[sample_rows(len(cells), ROWS_AVERAGED)][:, kept])
    narrow = EncodedSchema(tuple(map(schema.feature, kept)), named=False)
    on_kept, outputs = replace(model, schema=narrow, forest=forest.reading(kept)), []
    following = Calculator(
        [_reading(schema.derived[j - len(schema.columns)], kept) for j in followers]
    )
    followed = np.empty((len(followers), len(rows)))
    for probe in [*probes, np.nan]:
        rows[:, kept.searchsorted(column)] = probe
        if followers:
            following.fill(rows, followed)
            rows[:, kept.searchsorted(followers)] = followed.T
        outputs.append(np.atleast_1d(respond(on_kept, rows).mean(axis=0)))
    return Effect(probes, np.array(outputs)[:-1], outputs[-1], exact, cells)


def sample_rows(n_rows: int, most: int) -> NDArray[np.intp]:
    """Every position, or a repeatable draw of `most`, ascending."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def _dense(matrix: Any) -> NDArray[np.float64]:
    return np.array(matrix.toarray() if is_sparse(matrix) else matrix, dtype=np.float64)


def _reading(derived: DerivedColumn, kept: NDArray[Any]) -> DerivedColumn:
    """The same column, for rows that have only the `kept` features."""
    sources = tuple(kept.searchsorted(derived.derivation.sources).tolist())
    return replace(derived, derivation=derived.derivation._replace(sources=sources))
