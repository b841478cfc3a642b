"""Warnings for settings that were changed from their defaults, and yet have no effect."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from stumpwise.estimators.parameters import TREE_PARAMETERS, variant_name
from stumpwise.training.settings import Settings
from stumpwise.training.variants import VARIANTS, choose_variant
from stumpwise.training.variants.class_scores import ClassScored

_OF_BUILT_IN_TREES = (
    *TREE_PARAMETERS,
    "splitter",
    "sampling",
    "max_bins",
    "binning",
    "categorical_features",
)
_OF_EARLY_STOPPING = ("validation_fraction", "n_iter_no_change", "scoring")


def warn_of_idle_settings(
    estimator: Any, parameters: Mapping[str, Any], n_classes: int, holds_out: bool
) -> None:
    """`parameters` are those in force, with the settings of a tree given as `estimator`."""
    changed = {
        each.name: value
        for each in fields(estimator)
        if each.name in parameters and _differ(value := getattr(estimator, each.name), each.default)
    }
    reasons = dict(_reasons(estimator, changed, parameters, n_classes, holds_out))
    for name in changed:
        if name in reasons:
            message = f"{name}={changed[name]!r} has no effect, as {reasons[name]}."
            warnings.warn(message, UserWarning, stacklevel=4)


def _differ(value: Any, other: Any) -> bool:
    return not (np.isscalar(value) and value == other) and value is not other


def _reasons(
    estimator: Any,
    changed: Mapping[str, Any],
    parameters: Mapping[str, Any],
    n_classes: int,
    holds_out: bool,
) -> Iterator[tuple[str, str]]:
    """Settings that cannot count in this fit, each with the cause and the remedy."""
    depth, n_leaves = parameters["max_depth"], parameters["max_leaf_nodes"]
    if depth and n_leaves and int(n_leaves - 1).bit_length() > depth:
        cause = f"max_depth={depth} allows only {2**depth} leaves"
        yield "max_leaf_nodes", f"{cause}. Raise max_depth, or set it to None"

    name = variant_name(parameters["task"], parameters)
    variant = VARIANTS[name]
    if isinstance(choose_variant(Settings(name), n_classes), ClassScored):
        yield "criterion", f"{variant.title} fits these trees by least squares. Leave it out"
    else:
        yield "sampling", f'{variant.title} is quicker here with all rows. Try algorithm="logit"'
    if not variant.reads_quantile:
        yield "quantile", 'loss is not "quantile". Set loss="quantile"'
    if not holds_out:
        for each in _OF_EARLY_STOPPING:
            yield each, "no rows are held out. Set early_stopping=True"

    if parameters["estimator"] is not None:
        learner = type(parameters["estimator"]).__name__
        for each in _OF_BUILT_IN_TREES:
            yield each, f"this {learner} is boosted as it is. Give it its own settings"
    elif estimator.estimator is not None:
        for each in TREE_PARAMETERS:
            if each in changed and changed[each] != parameters[each]:
                cause = f"the tree given as estimator has its own, {parameters[each]!r}"
                yield each, f"{cause}. Set estimator__{each} instead"
