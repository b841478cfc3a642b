"""A model as the record that is saved."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpwise.data.derived.columns import DerivedColumn, Lookup
from stumpwise.data.derived.specs import as_spec
from stumpwise.data.schema import NumberedColumns, Schema
from stumpwise.errors import InputError
from stumpwise.formats.model_record import (
    MAX_SAVED_COLUMNS,
    ClassesRecord,
    ColumnRecord,
    DerivedRecord,
    EventRecord,
    IntervalRecord,
    ModelRecord,
    RoundsRecord,
    TreesRecord,
)
from stumpwise.model.decision import Costs, Threshold
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.forest import Forest, without_unused_derived
from stumpwise.model.model import Model
from stumpwise.model.prediction_interval import PredictionInterval


def to_record(model: Model) -> ModelRecord:
    schema, forest = without_unused_derived(model.schema, model.trees("Saving"))
    history, scores = model.history, model.history.validation_scores
    used, errors = set(forest.used_features().tolist()), model.step_errors
    if len(model.schema.columns) > MAX_SAVED_COLUMNS:
        raise InputError(f"A model file holds at most {MAX_SAVED_COLUMNS:,} columns. Use pickle.")
    return ModelRecord(
        output=model.output.name,
        intercept=_floats(model.intercept),
        target=model.target,
        classes=None if model.classes is None else classes_record(model.classes),
        parameters={name: _plain(value, name) for name, value in model.parameters.items()},
        named=model.schema.named,
        columns=_column_records(model),
        derived=tuple(_derived_record(column, schema) for column in schema.derived),
        rounds=RoundsRecord(
            _floats(history.weights),
            _floats(history.errors),
            None if history.scales is None else _floats(history.scales),
            [EventRecord(cause, dict(facts)) for cause, facts in history.ending],
            history.last_round,
            None if history.offsets is None else _floats(history.offsets),
            None if scores is None else [s if s > -np.inf else None for s in scores.tolist()],
        ),
        trees=_trees_record(forest, schema),
        file_columns=model.file_columns,
        positive=1 if model.positive else 0,
        threshold=model.rule.probability if isinstance(model.rule, Threshold) else None,
        costs=model.rule.costs if isinstance(model.rule, Costs) else None,
        profile=_profile_record(model),
        interval=None if model.interval is None else _interval_record(model.interval),
        group=model.split.group,
        time=model.split.time,
        training_digest=None if model.training_digest is None else f"{model.training_digest:016x}",
        column_shares=tuple((j, shares) for j, shares in model.column_shares.items() if j in used),
        step_errors=None if errors is None else _floats(errors[: forest.is_leaf.sum()]),
    )


def _floats(values: NDArray[Any]) -> list[float]:
    if not np.isfinite(values).all():
        raise InputError("The model holds a number that is not finite, so it cannot be saved.")
    return values.astype(np.float64, copy=False).ravel().tolist()


def _plain(value: Any, name: str) -> Any:
    """JSON's keys are text and a dict's need not be, so a dict becomes its list of pairs."""
    if isinstance(value, Mapping):
        return {"pairs": [_plain(pair, name) for pair in value.items()]}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range | Set):
        return [_plain(item, name) for item in value]
    if value is None or isinstance(value, str | int):
        return str(value) if isinstance(value, str) else value
    if isinstance(value, float) and np.isfinite(value):
        return value
    raise InputError(
        f"A model file holds text and numbers only, but {name} has {value!r}. "
        "Convert it, or pickle the estimator."
    )


def classes_record(classes: NDArray[Any]) -> ClassesRecord:
    kind = classes.dtype.kind
    if kind in "US":
        labels = classes if kind == "U" else np.strings.decode(classes, "latin-1")
        return ClassesRecord(classes.dtype.str[1:], labels.tolist())
    labels = classes.astype(np.int64) if kind in "Mm" else classes
    return ClassesRecord("object" if kind == "T" else classes.dtype.name, _plain(labels, "y"))


def _column_records(model: Model) -> list[ColumnRecord] | int:
    schema = model.schema
    if isinstance(schema.columns, NumberedColumns):
        return len(schema.columns)
    return [
        ColumnRecord(c.name, c.kind, c.categories, c.pooled, c.known_share, c.zoned)
        for c in schema.with_labels_only_for(model.columns_read()).columns
    ]


def _profile_record(model: Model) -> FileProfile | None:
    if model.profile == FileProfile():
        return None
    used = {model.schema.columns[j].name for j in model.columns_read()}
    return model.profile.for_columns({*used, model.target})


def _interval_record(interval: PredictionInterval) -> IntervalRecord:
    return IntervalRecord(
        interval.coverage,
        _floats(interval.edges),
        _floats(interval.reaches[:, 0]),
        _floats(interval.reaches[:, 1]),
        interval.never_negative,
        interval.intercept,
        _floats(interval.weights),
        _trees_record(interval.trees, interval.schema),
    )


def _derived_record(column: DerivedColumn, schema: Schema) -> DerivedRecord:
    spec = as_spec(column.derivation, schema)
    if isinstance(column, Lookup):
        return DerivedRecord(spec, tuple(column.keys.tolist()), tuple(_floats(column.values)))
    return DerivedRecord(spec)


def _trees_record(forest: Forest, schema: Schema) -> TreesRecord:
    splits = np.flatnonzero(~forest.is_leaf)
    infinite = np.isinf(forest.threshold[splits])
    thresholds: list[Any] = _floats(np.where(infinite, 0.0, forest.threshold[splits]))
    for position in np.flatnonzero(infinite):
        thresholds[position] = str(forest.threshold[splits[position]])
    set_splits = splits[schema.categorical[forest.feature[splits]]]
    return TreesRecord(
        sizes=np.diff(forest.starts).tolist(),
        feature=forest.feature.tolist(),
        cover=_floats(forest.cover),
        left=forest.left[splits].tolist(),
        threshold=thresholds,
        missing_left=forest.missing_left[splits].tolist(),
        gain=_floats(forest.gain[splits]),
        set_sizes=np.diff(forest.category_starts)[set_splits].tolist(),
        set_codes=forest.left_categories.tolist(),
        value=_floats(forest.value[forest.is_leaf]),
    )
