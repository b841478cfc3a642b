"""A model as the plain data of the current format version. See docs/model-file.md."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from stumpwise.data.cells import Label
from stumpwise.model.ending import Cause
from stumpwise.model.file_profile import FileProfile
from stumpwise.model.forest import LEAF
from stumpwise.model.history import RoundKind

MAX_NESTING = 32
MAX_SAVED_COLUMNS = 2**27

_Count = Annotated[int, Meta(ge=0, lt=2**31)]
_Amount = Annotated[float, Meta(ge=0)]


class _StrictRecord(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ColumnRecord(_StrictRecord):
    name: str
    kind: Literal["number", "date", "category"]
    categories: tuple[Label, ...] = ()
    pooled: tuple[Label, ...] = ()
    known_share: Annotated[float, Meta(ge=0, le=1)] = 1.0
    zoned: bool | None = None


class DerivedRecord(_StrictRecord):
    spec: list[str | int | dict[str, int | float]]
    keys: tuple[Annotated[int, Meta(ge=0, le=2**63 - 1)], ...] = ()
    values: tuple[float, ...] = ()


class ClassesRecord(_StrictRecord):
    dtype: str
    labels: list[Label]


class EventRecord(_StrictRecord):
    cause: Cause
    facts: dict[str, int | float | str]


class RoundsRecord(_StrictRecord):
    weights: list[_Amount]
    errors: list[float]
    scales: list[_Amount] | None
    ending: list[EventRecord]
    last_round: RoundKind
    offsets: list[float] | None = None  # of each round and total
    validation_scores: list[float | None] | None = None  # JSON has null for minus infinity


class TreesRecord(_StrictRecord):
    sizes: list[_Count]  # of each tree
    feature: list[Annotated[int, Meta(ge=LEAF, lt=MAX_SAVED_COLUMNS)]]  # of each node
    cover: list[float]
    left: list[_Count]  # of each split
    threshold: list[float | Literal["inf", "-inf"]]
    missing_left: list[bool]
    gain: list[float]
    set_sizes: list[_Count]  # of each categorical split
    set_codes: list[_Count]
    value: list[float]  # of each leaf and output


class IntervalRecord(_StrictRecord):
    coverage: Annotated[float, Meta(gt=0, lt=1)]
    edges: list[float]
    below: list[_Amount]  # of each band
    above: list[_Amount]
    never_negative: bool
    intercept: float
    weights: list[_Amount]
    trees: TreesRecord


class ModelRecord(_StrictRecord):
    output: str
    intercept: list[float]
    target: str | None
    classes: ClassesRecord | None
    parameters: dict[str, Any]
    named: bool
    columns: list[ColumnRecord] | Annotated[int, Meta(ge=1, le=MAX_SAVED_COLUMNS)]
    rounds: RoundsRecord
    trees: TreesRecord
    file_columns: tuple[str, ...] = ()
    derived: tuple[DerivedRecord, ...] = ()
    positive: Literal[0, 1] = 1
    threshold: float | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    profile: FileProfile | None = None
    group: str | None = None
    time: str | None = None
    training_digest: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")] | None = None
    interval: IntervalRecord | None = None
    column_shares: tuple[tuple[_Count, tuple[_Amount, ...]], ...] = ()
    step_errors: list[_Amount] | None = None  # of each leaf and total
