"""The plain estimators' `derived` parameter, applied to the rows of one fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stumpwise.data.derived.columns import DerivedColumn, Lookup
from stumpwise.data.derived.specs import as_spec, read_specs
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.training.dataset import Dataset


def with_derived(
    data: Dataset, held_out: Dataset | None, parameters: Mapping[str, Any], earlier: Model | None
) -> tuple[Dataset, Dataset | None]:
    """The held-out rows are new rows: nothing is learned from them."""
    specs = list(parameters["derived"] or ())
    if specs and parameters["estimator"] is not None:
        raise InputError("derived needs the built-in trees. Leave out `estimator`, or `derived`.")
    before = () if earlier is None else earlier.schema.derived
    if before:  # the earlier trees need their columns in the same places
        kept = [column.derivation for column in before]
        asked = read_specs(specs, data.schema, data.n_classes, data.matrix)
        there = {each._replace(factor=None) for each in kept}
        more = [each for each in asked if each._replace(factor=None) not in there]
        specs = [as_spec(each, data.schema) for each in kept + more]
    if not specs:
        return data, held_out
    data = data.deriving(specs)
    if not all(map(_are_alike, before, data.schema.derived)):
        raise InputError(
            "With means or counts among its derived columns, warm_start can only go on with the "
            "same rows. Give those and a fixed random_state, or set warm_start to False."
        )
    return data, None if held_out is None else held_out.extended(data.schema)


def _are_alike(one: DerivedColumn, other: DerivedColumn) -> bool:
    if not (isinstance(one, Lookup) and isinstance(other, Lookup)):
        return True
    tolerance = 1e-9 * np.abs(one.values).max()
    return np.array_equal(one.keys, other.keys) and np.allclose(
        one.values, other.values, atol=tolerance
    )
