"""A saved record as a model.

msgspec has checked the types. What is checked here is how the parts fit together, because the
kernels do not check bounds. A fault is a ValueError that says what does not hold.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from stumpwise.data.derived.columns import Arithmetic, DerivedColumn, Lookup
from stumpwise.data.derived.learning import LOOKED_UP
from stumpwise.data.derived.specs import read_specs
from stumpwise.data.schema import Column, NumberedColumns, Schema
from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.formats.model_record import (
    MAX_NESTING,
    ClassesRecord,
    DerivedRecord,
    IntervalRecord,
    ModelRecord,
    RoundsRecord,
    TreesRecord,
)
from stumpwise.formats.recording import classes_record
from stumpwise.model.decision import Costs, Threshold
from stumpwise.model.ending import Event
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.forest import LEAF, Forest
from stumpwise.model.history import History
from stumpwise.model.model import Model
from stumpwise.model.outputs import OUTPUTS
from stumpwise.model.prediction_interval import PredictionInterval, schema_with_prediction
from stumpwise.model.split_columns import SplitColumns

_MAX_LABEL_BYTES = 2**30  # of the classes, as one NumPy array
_MAX_SET_BITS = 2**33  # of the predictor's category sets

_LABEL_DTYPE = re.compile(
    r"bool|object|u?int(8|16|32|64)|float(16|32|64)|[US]\d{1,8}|(datetime|timedelta)64\[\w{1,2}\]"
)


def from_record(record: ModelRecord) -> Model:
    classes = None if record.classes is None else _classes(record.classes)
    _require(record.output in OUTPUTS, "its output is unknown")
    output = OUTPUTS[record.output](0 if classes is None else len(classes))
    _require(
        (classes is None) == (output.task is Task.REGRESSION), "its classes do not fit its task"
    )
    _require(len(record.intercept) in (1, output.n_totals), "its intercept has the wrong length")
    schema = _with_derived(_schema(record), record.derived, output.n_classes)
    profile = record.profile or FileProfile()
    schema = replace(schema, missing=profile.missing, from_file=bool(record.file_columns))
    forest = _forest(record.trees, schema, output.leaf_size)
    _require(output.accepts(forest.value), "a leaf votes for no class")
    history = _history(record.rounds, forest.n_trees, output.n_totals)
    parameters = {name: _unplain(value, depth=4) for name, value in record.parameters.items()}
    model = Model(
        schema,
        forest,
        output,
        history,
        classes,
        np.array(record.intercept),
        record.target,
        parameters,
        record.file_columns,
        rule=_rule(record, output.n_classes),
        positive=record.positive,
        profile=profile,
        split=SplitColumns(record.group, record.time),
        training_digest=int(record.training_digest, 16) if record.training_digest else None,
        interval=None if record.interval is None else _interval(record.interval, schema, classes),
        column_shares=_column_shares(record, schema),
        step_errors=_step_errors(record, forest, output.n_totals),
    )
    with np.errstate(over="ignore"):
        _require(np.isfinite(model.normaliser), "its votes overflow")
    return model


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _unplain(value: Any, depth: int) -> Any:
    if isinstance(value, list | dict) and depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, list):
        return [_unplain(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {key: _unplain(part, depth + 1) for key, part in value.items()}
    try:
        return dict(parts["pairs"])
    except (KeyError, TypeError):
        raise ValueError("a parameter is malformed") from None


def _classes(record: ClassesRecord) -> NDArray[Any]:
    _require(_LABEL_DTYPE.fullmatch(record.dtype), "its classes have an unknown type")
    labels: list[Any] = record.labels
    _require(0 < len(labels) == len(set(labels)), "its classes are absent or repeated")
    try:
        dtype = np.dtype(record.dtype)
        _require(dtype.itemsize * len(labels) <= _MAX_LABEL_BYTES, "its classes are too long")
        if dtype.kind == "S":
            labels = [str(label).encode("latin-1") for label in labels]
        classes = np.array(labels, dtype=dtype)
    except TypeError:
        raise ValueError("its classes do not fit their type") from None
    _require(classes_record(classes) == record, "its classes do not fit their type")
    return classes


def _schema(record: ModelRecord) -> Schema:
    if isinstance(record.columns, int):
        return Schema(NumberedColumns(record.columns), record.named)
    columns = tuple(Column(**asdict(c)) for c in record.columns)
    n_names = len({column.name for column in columns})
    _require(0 < n_names == len(columns), "its columns are absent or repeated")
    for column in columns:
        labels = column.categories + column.pooled
        _require(column.kind == "category" or not labels, "a numeric column has categories")
        _require(len(set(labels)) == len(labels), "a column repeats a category")
    return Schema(columns, record.named)


def _column_shares(record: ModelRecord, schema: Schema) -> dict[int, tuple[float, ...]]:
    for j, shares in record.column_shares:
        fits = j < len(schema.columns) and len(shares) == schema.columns[j].n_codes + 1
        _require(fits, "its shares do not fit its columns")
    return dict(record.column_shares)


def _step_errors(record: ModelRecord, forest: Forest, n_totals: int) -> NDArray[Any] | None:
    if record.step_errors is None:
        return None
    _require(len(record.step_errors) == forest.is_leaf.sum() * n_totals, "a step has no error")
    return np.reshape(record.step_errors, (-1, n_totals))


def _rule(record: ModelRecord, n_classes: int) -> Threshold | Costs | None:
    _require(record.threshold is None or record.costs is None, "it has a threshold and costs")
    try:
        if record.threshold is not None:
            return Threshold.checked(record.threshold, n_classes)
        return None if record.costs is None else Costs.checked(record.costs, n_classes)
    except InputError:
        raise ValueError("its threshold or costs do not fit its classes") from None


def _interval(
    record: IntervalRecord, schema: Schema, classes: NDArray[Any] | None
) -> PredictionInterval:
    _require(classes is None, "it has classes and an interval")
    own = schema_with_prediction(schema)
    forest, weights = _forest(record.trees, own, 1), np.array(record.weights)
    _require(len(weights) == forest.n_trees, "a round of its interval is missing")
    with np.errstate(over="ignore"):
        _require(np.isfinite((weights * forest.largest_values()).sum()), "its interval overflows")
    edges, n_bands = np.array(record.edges), len(record.edges) + 1
    _require(len(record.below) == len(record.above) == n_bands, "its interval lacks a band")
    _require((edges[:-1] < edges[1:]).all(), "its interval's bands are out of order")
    return PredictionInterval(
        record.coverage,
        edges,
        np.column_stack([record.below, record.above]),
        record.never_negative,
        own,
        forest,
        weights,
        record.intercept,
    )


def _with_derived(schema: Schema, records: Sequence[DerivedRecord], n_classes: int) -> Schema:
    try:
        derivations = read_specs([record.spec for record in records], schema, n_classes)
    except InputError:
        raise ValueError("a derived column does not fit its columns") from None
    derived: list[DerivedColumn] = []
    for record, derivation in zip(records, derivations, strict=True):
        keys, values = np.array(record.keys, np.int64), np.array(record.values)
        looked_up = derivation.kind in LOOKED_UP
        _require(
            len(keys) == len(values) and bool(len(keys)) == looked_up, "a derived table is off"
        )
        n_codes = tuple(schema.columns[source].n_codes for source in derivation.sources)
        steps = np.diff(keys, append=np.prod(np.add(n_codes, 1)))
        _require((steps > 0).all(), "a derived table's keys are out of order or range")
        derived.append(
            Lookup(derivation, n_codes, keys, values) if looked_up else Arithmetic(derivation)
        )
    return replace(schema, derived=tuple(derived))


def _history(record: RoundsRecord, n_trees: int, n_totals: int) -> History:
    lists = (record.weights, record.errors, record.scales)
    _require(all(len(each) == n_trees for each in lists if each is not None), "a round is missing")
    scales = None if record.scales is None else np.array(record.scales)
    offsets = None if record.offsets is None else np.array(record.offsets)
    if offsets is not None:
        _require(len(offsets) == n_trees * n_totals, "an offset is missing")
        offsets = offsets.reshape(n_trees, n_totals)
    ending = tuple(Event(event.cause, event.facts) for event in record.ending)
    scores = record.validation_scores
    history = History(
        np.array(record.weights),
        np.array(record.errors),
        scales,
        ending,
        record.last_round,
        offsets,
        None if scores is None else np.array([-np.inf if s is None else s for s in scores]),
    )
    try:
        _require(history.stop_reason, "it has no ending")
    except KeyError:
        raise ValueError("its ending lacks a fact") from None
    return history


def _forest(record: TreesRecord, schema: Schema, n_outputs: int) -> Forest:
    feature, sizes = np.fromiter(record.feature, np.int32), np.array(record.sizes, np.int64)
    _require(len(sizes) and sizes.all() and sizes.sum() == len(feature), "its trees' sizes are off")
    _require(feature.max() < schema.n_features, "a split uses a column that does not exist")
    leaves, splits = np.flatnonzero(feature == LEAF), np.flatnonzero(feature != LEAF)
    set_splits = splits[schema.categorical[feature[splits]]]

    def spread(name: str, nodes: NDArray[np.intp], dtype: Any, *width: int) -> NDArray[Any]:
        listed = np.fromiter(getattr(record, name), dtype)
        _require(listed.size == len(nodes) * np.prod(width), f"{name!r} has the wrong length")
        values = np.zeros((len(feature), *width), dtype=dtype)
        values[nodes] = listed.reshape(len(nodes), *width)
        return values

    _require(len(leaves) == len(splits) + len(sizes), "its nodes do not form trees")
    forest = Forest(
        starts=np.append(0, sizes.cumsum()),
        feature=feature,
        threshold=spread("threshold", splits, np.float64),
        missing_left=spread("missing_left", splits, np.bool_),
        left=spread("left", splits, np.int32),
        category_starts=np.append(0, spread("set_sizes", set_splits, np.int64).cumsum()),
        left_categories=np.array(record.set_codes, dtype=np.int32),
        cover=spread("cover", np.arange(len(feature)), np.float64),
        gain=spread("gain", splits, np.float64),
        value=spread("value", leaves, np.float64, n_outputs),
    )
    _check_children(forest, splits)
    _check_sets(forest, schema)
    return forest


def _check_children(forest: Forest, splits: NDArray[np.intp]) -> None:
    """Children follow their parent inside its tree, and each node but a root has one parent."""
    trees = forest.tree_of_node[splits]
    lefts = forest.starts[trees] + forest.left[splits]
    inside = (lefts > splits) & (lefts + 1 < forest.starts[trees + 1])
    _require(inside.all(), "a split's children are out of place")
    reached = np.bincount(np.concatenate([forest.starts[:-1], lefts, lefts + 1]))
    _require(len(reached) == len(forest.feature) and reached.all(), "its nodes do not form trees")


def _check_sets(forest: Forest, schema: Schema) -> None:
    codes, sizes = forest.left_categories, np.diff(forest.category_starts)
    _require(sizes.sum() == len(codes), "'set_codes' has the wrong length")
    if not len(codes):
        return
    nodes = np.repeat(np.arange(len(sizes)), sizes)
    _require((codes < schema.n_codes[forest.feature[nodes]]).all(), "a category does not exist")
    _require(((np.diff(codes) > 0) | (np.diff(nodes) > 0)).all(), "categories are out of order")
    highest = codes[forest.category_starts[1:][sizes > 0] - 1]
    _require(highest.sum(dtype=np.int64) <= _MAX_SET_BITS, "its category sets are too large")
