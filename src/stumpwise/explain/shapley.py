"""Shapley values: each column's share in a row's decision or prediction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import EncodedSchema
from stumpwise.data.table import Matrix, is_sparse
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.explain.shapley_layout import ShapleyLayout
from stumpwise.explain.shapley_of_medians import median_shapley
from stumpwise.explain.shapley_of_sums import summed_shapley
from stumpwise.model.model import Model


@dataclass(frozen=True, eq=False)
class Explanation:
    """`values.sum(axis=1) + base_values` is the decision, the log odds or the prediction.

    Attributes
    ----------
    values : [rows, columns], or with more than two classes [rows, columns, classes]
    base_values : [rows], or [rows, classes]
        What the model says when it knows no column.
    data : [rows, columns]
        The rows as the trees read them: categories as codes, and dates as seconds since 1970.
    feature_names : the columns' names
    output_names : the classes, where `values` has an axis for them
    """

    values: NDArray[np.float64]
    base_values: NDArray[np.float64]
    data: Matrix
    feature_names: list[str]
    output_names: list[str] | None
    _category_names: dict[int, list[str]]

    def __repr__(self) -> str:
        return f"Explanation(values={self.values!r},\nbase_values={self.base_values!r})"

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, which is what shap's plots ask for."""
        import shap

        data = self.data.toarray() if is_sparse(self.data) else self.data
        shown: Any = data.astype(object) if self._category_names else None
        for column, names in self._category_names.items():
            codes = np.nan_to_num(data[:, column], nan=-1).astype(np.intp)
            shown[:, column] = np.array([*names, "(missing)"], dtype=object)[codes]
        return shap.Explanation(
            self.values,
            self.base_values,
            data,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=self.output_names,
        )


def explain(model: Model, X: Any, n_threads: int = 1, units: str = "decision") -> Explanation:
    """Exact where the trees add up; for a median, an estimate that still adds up.

    A derived column's value goes to its sources, in equal parts.
    """
    if units not in ("decision", "log-odds"):
        raise InputError(f'units must be "decision" or "log-odds"; got {units!r}.')
    if units == "log-odds" and model.task is Task.REGRESSION:
        raise InputError("A regression model has no log odds. Leave out `units`.")
    schema = model.schema
    matrix, columns, values, base = _by_used_column(model, X, n_threads, units)
    if len(columns) < len(schema.columns):
        used, values = values, np.zeros((len(values), len(schema.columns), *base.shape))
        values[:, columns] = used
    return Explanation(
        values,
        np.full((len(values), *base.shape), base),
        matrix[:, : len(schema.columns)].copy(),
        list(schema.names),
        [str(label) for label in np.asarray(model.classes)] if base.ndim else None,
        {j: schema.columns[j].code_names for j in np.flatnonzero(schema.categorical).tolist()},
    )


def used_column_values(
    model: Model, X: Any, n_threads: int = 1
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The positions of the columns that the model uses, and their values alone: of a classifier,
    in log odds."""
    units = "log-odds" if model.task is Task.CLASSIFICATION else "decision"
    return _by_used_column(model, X, n_threads, units)[1:3]


def mean_absolute_values(model: Model, X: Any, n_threads: int = 1) -> NDArray[np.float64]:
    """Each column's mean absolute Shapley value; of a classifier in log odds, over all classes."""
    columns, values = used_column_values(model, X, n_threads)
    each, sizes = np.abs(values).mean(axis=0), np.zeros(len(model.schema.columns))
    sizes[columns] = each.sum(axis=1) if each.ndim == 2 else each
    return sizes


def _by_used_column(
    model: Model, X: Any, n_threads: int, units: str
) -> tuple[Matrix, NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """X's features, the columns used, their values, and one row's base values."""
    layout, schema = ShapleyLayout.of(model), model.schema
    columns = schema.columns_behind(layout.features)
    matrix = schema.encode(X, n_threads, set(columns))
    values, base = _by_used_feature(model, layout, matrix, n_threads, units)
    values = schema.by_column(layout.features, values.swapaxes(1, -1)).swapaxes(1, -1)
    return matrix, np.array(columns, np.intp), values, base


def _by_used_feature(
    model: Model, layout: ShapleyLayout, matrix: Matrix, n_threads: int, units: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    forest, weights = layout.forest, model.history.weights
    if not model.output.adds_up:
        predictions = replace(model, schema=EncodedSchema.of(model.schema)).predict(
            matrix, n_threads
        )
        values, middle = median_shapley(layout, weights, matrix, predictions, n_threads)
        return values, np.array(middle)

    output = model.output.summed()
    terms = output.terms(forest.value, weights[forest.tree_of_node])
    values, votes = summed_shapley(layout, *terms, output.n_totals, matrix, n_threads)
    base = output.start_votes(1, votes + model.intercept)
    values = values.reshape(*values.shape[:2], *base.shape[1:])
    if units == "log-odds":
        values *= model.scale()
        return values, model.log_odds_of(base)[0]
    values *= decision_slope(model)
    return values, output.decisions(base, model.normaliser)[0]


def decision_slope(model: Model) -> float:
    """How far `decision_function` moves for each vote. It is linear in them."""
    output = model.output.summed()
    ends = output.start_votes(2, np.zeros(1))
    ends[1] = model.normaliser
    rise = np.diff(output.decisions(ends, model.normaliser), axis=0).flat[-1]
    return float(rise / model.normaliser) if rise else 0.0
