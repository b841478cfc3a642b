"""A column's effect: the model's mean output as that column is set to one value after another.

This is Friedman's partial dependence. It only changes at the model's thresholds, so probing
those gives the function itself. For a classifier of stumps it is the sum of the column's stumps,
plus a constant from the other columns.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import Column, Schema
from stumpwise.data.table import is_sparse
from stumpwise.explain.paths import Layout
from stumpwise.model.model import Model

ROWS_AVERAGED = 300
_MOST_PROBES = 100  # for deeper trees; stumps are probed at every threshold


@dataclass(frozen=True)
class Effect:
    """`outputs[i]` is the mean output with the column at `probes[i]`, one entry for each class.

    Where `exact`, it holds for all values in `(probes[i - 1], probes[i]]`; the last probe is inf.
    In a categorical column the probes are the codes.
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
    layout, matrix = Layout(model, "A column's effect"), model.schema.encode(X)
    cells = _dense(matrix[:, [column]])[:, 0]
    thresholds = layout.forest.threshold[layout.forest.feature == column]
    probes = np.unique(np.append(thresholds, np.inf))
    finite = cells[np.isfinite(cells)]
    exact = bool(len(probes) <= _MOST_PROBES or layout.depths.max() == 1 or not len(finite))
    if model.schema.categorical[column]:
        probes, exact = np.arange(float(model.schema.n_codes[column])), True
    elif not exact:
        shares = np.linspace(0.005, 0.995, _MOST_PROBES // 2)
        quantiles = np.quantile(finite, shares, method="nearest")
        probes = np.union1d(quantiles, np.linspace(quantiles[0], quantiles[-1], len(shares)))

    kept = np.union1d(layout.columns, [column])
    rows = _dense(matrix[sample_rows(len(cells), ROWS_AVERAGED)][:, kept])
    on_codes, outputs = _reading_codes(model, kept), []
    for probe in [*probes, np.nan]:
        rows[:, np.searchsorted(kept, column)] = probe
        outputs.append(np.atleast_1d(respond(on_codes, rows).mean(axis=0)))
    return Effect(probes, np.array(outputs)[:-1], outputs[-1], exact, cells)


def sample_rows(n_rows: int, most: int) -> NDArray[np.intp]:
    """Every position, or a repeatable draw of `most`, ascending."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def _dense(matrix: Any) -> NDArray[np.float64]:
    return np.array(matrix.toarray() if is_sparse(matrix) else matrix, dtype=np.float64)


def _reading_codes(model: Model, kept: NDArray[Any]) -> Model:
    """The same model for rows that are already encoded, and have only the `kept` columns."""
    forest, schema = model.trees("A column's effect"), model.schema
    columns = tuple(
        Column(f"x{j}", "category", tuple(range(schema.n_codes[j])))
        if schema.categorical[j]
        else Column(f"x{j}")
        for j in kept
    )
    feature = np.where(forest.is_leaf, forest.feature, np.searchsorted(kept, forest.feature))
    forest = replace(forest, feature=feature.astype(np.int32))
    return replace(model, schema=Schema(columns, named=False), forest=forest)
