"""From what `fit` is given to a data set on the cluster: local checks, on facts from all of it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from distributed import Client
from numpy.typing import NDArray

from stumpwise.array_types import Floats, Integers
from stumpwise.dask.cluster import Cluster, Remote
from stumpwise.dask.dataset import ClusterDataset, take_part
from stumpwise.dask.host import Each, Partition
from stumpwise.dask.partitions import matched_partitions, partition_length, unpack
from stumpwise.dask.rows import cluster_booster
from stumpwise.data.cells import Label, TypedCells, is_missing, read_cells
from stumpwise.data.schema import Column, EncodedSchema, NumberedColumns, Schema
from stumpwise.data.splits import group_units
from stumpwise.data.table import open_table
from stumpwise.data.targets import class_indices, read_labels, read_targets
from stumpwise.data.task import Task
from stumpwise.data.training_columns import TrainingColumns
from stumpwise.errors import InputError
from stumpwise.estimators import inputs
from stumpwise.estimators.intake import Intake, class_factors
from stumpwise.estimators.parameters import DEFAULT_BINS, directed_columns
from stumpwise.kernels.growing.grouping import count_classes
from stumpwise.model.model import Model
from stumpwise.training.boosting import Booster
from stumpwise.training.dataset import Dataset, is_even
from stumpwise.training.settings import Settings


class Survey(NamedTuple):
    """One partition's weights and labels."""

    number: int
    heaviest: float
    labels: NDArray[Any] | None  # of the rows that have some weight
    totals: NDArray[Any]  # for each label, or for all rows: the weight, in units of `heaviest`


class Kinds(NamedTuple):
    """What one partition's columns hold, as far as their types tell."""

    n_columns: int
    names: list[str] | None
    kinds: list[str]  # empty if all are plain numbers


def _kind(cells: TypedCells) -> str:
    if cells.kind == "category" and not cells.declared:
        return "text"
    return "zoned date" if cells.zoned else cells.kind


class GivenPart:
    """A partition on its worker, on the way to being a `Dataset`."""

    _targets: NDArray[Any]

    def __init__(self, given: tuple[Any, ...], number: int) -> None:
        self._number = number
        self._X, self._y, self._sample_weight, self._groups = unpack(given)

    def survey(self, classifying: bool) -> Survey | None:
        """Check the weights and the targets. Gives None if no row counts."""
        n_rows, labels = partition_length(self._X), None
        if not n_rows:
            return None
        with self._naming():
            inputs.count_rows(self._X)
            self._own = inputs.checked_weights(self._sample_weight, n_rows)
            heaviest, self._kept = float(self._own.max()), _positive(self._own)
            if not heaviest:
                return None
            if classifying:
                labels, self._targets = read_labels(self._y, n_rows, self._kept)
                totals = self._class_weights(len(labels), heaviest)
            else:
                self._targets = read_targets(self._y, n_rows, self._kept)
                totals = np.array([_divided(self._own, heaviest).sum()])
        return Survey(self._number, heaviest, labels, totals)

    def _class_weights(self, n_classes: int, unit: float) -> NDArray[Any]:
        if is_even(self._own):
            return count_classes(self._targets, n_classes)
        return np.bincount(self._targets.clip(0), self._own / unit)

    def weigh(self, heaviest: float, indices: Any, factors: Floats | None) -> tuple[int, float]:
        """Take the whole data's classes and their weights. Give the rows left, and their weight."""
        self._weights = self._own = _divided(self._own, heaviest)
        if indices is not None and (indices != np.arange(len(indices))).any():
            self._targets = indices[self._targets]
        if factors is not None:
            self._weights = self._own * factors[self._targets]
        self._kept = _positive(self._weights)
        n_kept = len(self._weights) if self._kept is None else int(self._kept.sum())
        return n_kept, float(self._weights.sum())

    def kinds(self, categorical_features: Any, ordered: list[Any]) -> Kinds:
        with self._naming():
            given = TrainingColumns(self._X, categorical_features, ordered)
            positions = range(given.n_columns)
            if given.are_plain_numbers():
                return Kinds(given.n_columns, None, [])
            kinds = [_kind(given.cells(j)) for j in positions]
        return Kinds(
            given.n_columns, list(map(given.name, positions)) if given.named else None, kinds
        )

    def count_labels(self, columns: list[int]) -> list[Counter[Label]]:
        column = open_table(self._X).column
        return [read_cells(column(j), True).label_counts(self._kept) for j in columns]

    def encode(
        self, schema: Schema, n_classes: int, mean: float, here: Partition
    ) -> Dataset | None:
        with self._naming():
            matrix = schema.encode(self._X, here.n_threads)
            groups = None if self._groups is None else self._group_keys()
        own = None if self._sample_weight is None else self._own
        encoded = EncodedSchema.of(schema)
        data = Dataset(
            matrix, encoded, self._targets, n_classes, _divided(self._weights, mean), own, groups
        )
        return data if self._kept is None else take_part(data, np.flatnonzero(self._kept))

    def _group_keys(self) -> Integers:
        """A hash of each row's group, which is the same in every partition."""
        units = group_units(self._groups, len(self._targets))
        names = np.asarray(self._groups)[np.unique(units, return_index=True)[1]].tolist()
        keys = bytearray()
        for unit, name in enumerate(names):
            name = int(name) if isinstance(name, float) and name.is_integer() else name
            text = repr((self._number, unit) if is_missing(name) else name)
            keys += blake2b(text.encode(), digest_size=8).digest()
        return np.frombuffer(keys, np.int64)[units]

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"In partition {self._number}: {error}") from None


def _divided(weights: Floats, unit: float) -> Floats:
    return weights if unit == 1 else weights / unit


def _positive(weights: Floats) -> NDArray[np.bool_] | None:
    return None if is_even(weights) or weights.all() else weights > 0


def _given_part(given: tuple[Any, ...], here: Partition) -> GivenPart:
    return GivenPart(given, here.number)


def _only_if(part: GivenPart, wanted: bool) -> GivenPart | None:
    return part if wanted else None


class _Reading:
    """The steps that training rows and held-out rows share."""

    def __init__(self, cluster: Cluster, classifying: bool, weighted: bool, grouped: bool) -> None:
        parts = cluster.given.make(_given_part, Partition)
        surveys = parts.ask(GivenPart.survey, classifying)
        self._surveys: list[Survey] = [survey for survey in surveys if survey is not None]
        if not self._surveys:
            raise InputError(
                "There are no rows to learn from: X has 0 samples, or every sample weight is zero."
            )
        self.parts = parts.make(_only_if, Each([survey is not None for survey in surveys]))
        self._weighted, self._grouped = weighted, grouped
        self._heaviest = max(survey.heaviest for survey in self._surveys)
        self._indices: dict[int, Any] = {survey.number: None for survey in self._surveys}

    def labels(self) -> NDArray[Any]:
        found = [np.asarray(survey.labels) for survey in self._surveys]
        if len({labels.dtype.kind for labels in found}) > 1:  # or numbers could turn into text
            found = [labels.astype(object) for labels in found]
        return read_labels(np.concatenate(found), sum(map(len, found)))[0]

    def match(self, classes: NDArray[Any], name: str) -> Floats:
        """Find each partition's labels among the classes, and give each class's weight."""
        totals = np.zeros(len(classes))
        for number, heaviest, labels, own in self._surveys:
            self._indices[number] = class_indices(np.asarray(labels), classes, name)
            totals[self._indices[number]] += own * (heaviest / self._heaviest)
        return totals

    def weigh(self, factors: Floats | None) -> None:
        answers = self.parts.ask(GivenPart.weigh, self._heaviest, Each(self._indices), factors)
        counts, totals = zip(*answers, strict=True)
        if not sum(counts):
            raise InputError("Every row has a class_weight of zero. Give some classes more.")
        self._sizes = np.zeros(self.parts.cluster.n_partitions, np.int64)
        self._sizes[list(self._indices)] = counts
        self._mean = sum(totals) / sum(counts)

    def encode(self, schema: Schema, n_classes: int) -> ClusterDataset:
        parts = self.parts.make(GivenPart.encode, schema, n_classes, self._mean, Partition)
        encoded = EncodedSchema.of(schema)
        return ClusterDataset(parts, self._sizes, encoded, n_classes, self._weighted, self._grouped)


@dataclass(frozen=True, eq=False)
class ClusterIntake(Intake[ClusterDataset]):
    open_rows: Callable[[Any, Any, Any], _Reading]

    def tree_booster(
        self,
        data: ClusterDataset,
        settings: Settings,
        generator: np.random.RandomState,
        earlier: Model | None,
    ) -> AbstractContextManager[Booster]:
        settings = replace(settings, max_bins=settings.max_bins or DEFAULT_BINS)  # for "auto"
        return cluster_booster(data, settings, generator, earlier)

    def read_held_out(self, X: Any, y: Any, sample_weight: Any) -> ClusterDataset:
        reading = self.open_rows(X, y, sample_weight)
        if self.classes is not None:
            reading.match(self.classes, "y_val")
        reading.weigh(self.class_weights)
        return reading.encode(self.schema, self.data.n_classes)


def read_cluster_rows(
    client: Client,
    stack: ExitStack,
    X: Any,
    y: Any,
    sample_weight: Any,
    parameters: Mapping[str, Any],
    schema: Schema | None = None,
    groups: Any = None,
) -> ClusterIntake:
    """As `read_training_rows`. The rows stay on the cluster until `stack` closes."""
    if parameters["derived"]:
        raise InputError(
            "derived is not supported on Dask. Add those columns to X, or leave it out."
        )
    classifying, n_jobs = parameters["task"] is Task.CLASSIFICATION, parameters["n_jobs"] or 0

    def open_rows(X: Any, y: Any, sample_weight: Any, groups: Any = None) -> _Reading:
        partitions = stack.enter_context(matched_partitions(client, X, y, sample_weight, groups))
        cluster = stack.enter_context(Cluster(client, partitions, n_jobs if n_jobs > 0 else None))
        return _Reading(cluster, classifying, sample_weight is not None, groups is not None)

    reading = open_rows(X, y, sample_weight, groups)
    classes = factors = None
    if classifying:
        classes = reading.labels()
        factors = class_factors(parameters, classes, reading.match(classes, "y"))
    reading.weigh(factors)
    schema = schema or _merged_schema(reading.parts, parameters)
    data = reading.encode(schema, 0 if classes is None else len(classes))
    return ClusterIntake(data, schema, classes, factors, None, open_rows)


def _merged_schema(parts: Remote, parameters: Mapping[str, Any]) -> Schema:
    """A column that is empty in one partition, or all digits, takes its kind from the others."""
    found: list[Kinds] = parts.ask(
        GivenPart.kinds, parameters["categorical_features"], directed_columns(parameters)
    )
    n_columns, given_names, _ = found[0]
    if any(
        own.n_columns != n_columns or (given_names and own.names != given_names) for own in found
    ):
        raise InputError("The partitions of X have different columns. Give them all the same.")
    if not any(own.kinds for own in found):
        return Schema(NumberedColumns(n_columns), named=False)
    names = given_names or [f"x{j}" for j in range(n_columns)]
    kinds = [set(same) for same in zip(*(own.kinds for own in found if own.kinds), strict=True)]
    columns = [
        Column(name, "date", zoned="zoned date" in held)
        if held & {"date", "zoned date"}
        else Column(name)
        for name, held in zip(names, kinds, strict=True)
    ]
    if chosen := [j for j, held in enumerate(kinds) if held & {"category", "text"}]:
        by_column = zip(*parts.ask(GivenPart.count_labels, chosen), strict=True)
        for j, counts in zip(chosen, by_column, strict=True):
            total: Counter[Label] = Counter()
            for own in counts:
                total.update(own)
            learn = Column.from_counts if "category" in kinds[j] else Column.from_text
            columns[j] = learn(names[j], total)
    return Schema(tuple(columns), named=given_names is not None)
