"""Model files of format version 1, and their migration.

These records never change: a file's checksum was taken of them. Today's record checks the values.
"""

from typing import Any

import msgspec

from stumpwise.formats.model_record import ModelRecord

_Label = str | bool | int | float


class _Saved(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _SavedColumn(_Saved):
    name: str
    kind: str
    categories: tuple[_Label, ...] = ()
    pooled: tuple[_Label, ...] = ()


class _SavedRounds(_Saved):
    weights: list[float]
    errors: list[float]
    scales: list[float] | None
    stop_reason: str


class _SavedTrees(_Saved):
    sizes: list[int]
    feature: list[int]
    cover: list[float]
    left: list[int]
    threshold: list[float | str]
    missing_left: list[bool]
    gain: list[float]
    set_sizes: list[int]
    set_codes: list[int]
    value: list[float]


class SavedModel(_Saved):
    voting: str
    target: str | None
    classes: dict[str, Any] | None
    parameters: dict[str, Any]
    named: bool
    columns: list[_SavedColumn] | int
    rounds: _SavedRounds
    trees: _SavedTrees
    file_columns: tuple[str, ...] = ()


def migrate(saved: SavedModel) -> ModelRecord:
    """Version 1 had no intercept, and told how a run ended only by its sentence and weights."""
    plain = msgspec.to_builtins(saved)
    rounds = plain["rounds"]
    sentence = rounds.pop("stop_reason")
    rounds["ending"] = [{"cause": "recorded", "facts": {"sentence": sentence}}]
    rounds["last_round"] = "perfect" if sentence.endswith("every row.") else "ordinary"
    if rounds["weights"] in ([0.0], [1e-12]):
        rounds["last_round"] = "useless"
    plain["output"], plain["intercept"] = plain.pop("voting"), [0.0]
    return msgspec.convert(plain, ModelRecord)
