"""From what `fit` is given to the data sets that training takes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.schema import Column, EncodedSchema, NumberedColumns, Schema, learn_schema
from stumpwise.data.splits import group_units
from stumpwise.data.table import open_table
from stumpwise.data.targets import class_indices, read_labels, read_targets
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.estimators import inputs
from stumpwise.estimators.foreign import GivenRows, as_given, outline
from stumpwise.estimators.parameters import directed_columns
from stumpwise.model.model import Model
from stumpwise.threads import thread_count
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Data, Dataset
from stumpwise.training.local.booster import tree_booster
from stumpwise.training.local.coding import code_rows
from stumpwise.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Intake(ABC, Generic[Data]):
    """The training rows that count, and what it takes to read other rows alike."""

    data: Data
    schema: Schema
    classes: NDArray[Any] | None
    class_weights: NDArray[np.float64] | None
    kept: NDArray[np.bool_] | None  # which of the given rows count; None if all

    @abstractmethod
    def tree_booster(
        self,
        data: Data,
        settings: Settings,
        generator: np.random.RandomState,
        earlier: Model | None,
    ) -> AbstractContextManager[Booster]:
        """Start boosting the built-in trees on these rows, or some of them, where they are."""

    @abstractmethod
    def read_held_out(self, X: Any, y: Any, sample_weight: Any) -> Data: ...

    def recognising(self, model: Model) -> Model:
        """The model with a digest of these rows, if they are in this process."""
        rows = self.data
        if not isinstance(rows, Dataset) or isinstance(rows, GivenRows):
            return model
        return replace(model, training_digest=model.digest_of(rows.matrix, rows.targets))


class LocalIntake(Intake[Dataset]):
    def tree_booster(
        self,
        data: Dataset,
        settings: Settings,
        generator: np.random.RandomState,
        earlier: Model | None,
    ) -> AbstractContextManager[Booster]:
        return tree_booster(code_rows(data, settings), settings, generator, earlier)

    def read_held_out(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        foreign, n_classes = isinstance(self.data, GivenRows), self.data.n_classes
        n_rows = inputs.count_rows(outline(X) if foreign else X)
        weights = inputs.read_weights(sample_weight, n_rows)
        if self.classes is None:
            targets: Any = read_targets(y, n_rows, weights > 0)
        else:
            labels, positions = read_labels(y, n_rows, weights > 0)
            targets = class_indices(labels, self.classes, "y_val")[positions]
        if self.class_weights is not None:
            weights = weights * self.class_weights[targets]
        if not weights.any():
            raise InputError("class_weight is zero for every label in y_val. Give other rows.")
        every_column = range(len(self.schema.columns))
        matrix = as_given(X, self.schema) if foreign else self.schema.encode(X, used=every_column)
        rows = type(self.data)(matrix, self.data.schema, targets, n_classes, weights, None)
        return rows if weights.all() else rows.take(np.flatnonzero(weights))


def read_training_rows(
    X: Any,
    y: Any,
    sample_weight: Any,
    parameters: Mapping[str, Any],
    schema: Schema | None = None,
    groups: Any = None,
) -> LocalIntake:
    """Check and encode the rows, less any that weigh nothing. `schema` is an earlier fit's."""
    foreign = parameters.get("estimator") is not None
    n_rows = inputs.count_rows(outline(X) if foreign else X)
    weights = own_weights = inputs.read_weights(sample_weight, n_rows)
    kept = None if sample_weight is None or weights.all() else weights > 0
    classes = class_weights = None
    if parameters["task"] is Task.REGRESSION:
        targets: Any = read_targets(y, n_rows, kept)
    else:
        classes, targets = read_labels(y, n_rows, kept)
        if parameters["class_weight"] is not None or parameters["undersample"]:
            totals = np.bincount(targets.clip(0), weights, len(classes))
            class_weights = class_factors(parameters, classes, totals)
    inputs.warn_of_column_vector(y)
    if class_weights is not None:
        weights = inputs.read_weights(weights * class_weights[targets], n_rows)
        kept = None if weights.all() else weights > 0

    if foreign:
        schema = schema or _names_only(outline(X))
        matrix = as_given(X, schema)
    else:
        ordered = directed_columns(parameters)
        schema = schema or learn_schema(X, parameters["categorical_features"], kept, ordered)
        matrix = schema.encode(X, thread_count(parameters["n_jobs"]))
    data = (GivenRows if foreign else Dataset)(
        matrix,
        EncodedSchema.of(schema),
        targets,
        0 if classes is None else len(classes),
        weights,
        None if sample_weight is None else own_weights,
        None if groups is None else group_units(groups, n_rows),
    )
    data = data if kept is None else data.take(np.flatnonzero(kept))
    return LocalIntake(data, schema, classes, class_weights, kept)


def _names_only(X: Any) -> Schema:
    table = open_table(X)
    if table.names is None:
        return Schema(NumberedColumns(table.shape[1]), named=False)
    return Schema(tuple(map(Column, table.names)), named=True)


def class_factors(
    parameters: Mapping[str, Any], classes: NDArray[Any], totals: NDArray[Any]
) -> NDArray[np.float64] | None:
    """Undersampling draws the classes evenly, so it starts them with even weights too."""
    given, balanced = parameters["class_weight"], parameters["undersample"]
    if given is None and not balanced:
        return None
    factors = np.ones(len(classes))
    if balanced or given == "balanced":
        factors = totals.min() / totals
    if isinstance(given, Mapping):
        # A label that these rows lack is no mistake in one fold, but it is if another is left out.
        known = {label: given[label] for label in classes.tolist() if label in given}
        if len(known) < min(len(given), len(classes)):
            class_indices(np.fromiter(given, object), classes, "class_weight")
        factors *= [known.get(label, 1.0) for label in classes.tolist()]
    if not factors.any():
        raise InputError("Every class_weight is zero. Give at least one class a weight above zero.")
    return factors / factors.max()
