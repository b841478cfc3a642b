"""Checking an estimator's parameters, and turning them into training settings."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stumpwise.data.task import Task
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.threads import thread_count
from stumpwise.training.settings import Settings, TreeSettings
from stumpwise.training.variants import VARIANTS, variant_names
from stumpwise.training.variants.base import Variant

DEFAULT_BINS = 255
_FEWEST_BINS, _ROWS_PER_CELL = 63, 10
MAX_BINS = 65_534
_FEWEST_ORDERED_LEAVES = 512

TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "max_features",
    "max_leaf_nodes",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
)
_CONSTRAINTS = ("monotonic_cst", "interaction_cst")
# The parameter that names the variant, and its default.
_VARIANT_PARAMETERS = {
    Task.CLASSIFICATION: ("algorithm", "SAMME"),
    Task.REGRESSION: ("loss", "linear"),
}
_ALIASES = {"samme.r": "real"}
_CLASS_CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy", "error": "error"}
# With one output, Friedman's criterion ranks splits as squared error does.
_NUMBER_CRITERIA = {"squared_error": "squared_error", "friedman_mse": "squared_error"}

Filled = TypeVar("Filled", Settings, TreeSettings)
Test = Callable[[Any], bool]
Rule = tuple[str, *tuple[Test, ...]]  # what is wanted, and tests of which one must hold


def _whole(least: int, most: float = math.inf) -> Test:
    return lambda v: isinstance(v, Integral) and not isinstance(v, bool) and least <= int(v) <= most


def _number(low: float, high: float, ends: str = "()") -> Test:
    def test(value: Any) -> bool:
        if not isinstance(value, Real) or isinstance(value, bool):
            return False
        number = float(value)
        return (
            low < number < high
            or (number, "[") == (low, ends[0])
            or (number, "]") == (high, ends[1])
        )

    return test


def _fraction(ends: str) -> Test:
    return lambda value: not isinstance(value, Integral) and _number(0, 1, ends)(value)


def _one_of(*choices: Any) -> Test:
    return lambda value: isinstance(value, str | None) and value in choices


def _flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_learner(value: Any) -> bool:
    return not isinstance(value, type) and all(hasattr(value, name) for name in ("fit", "predict"))


def _is_scorer_name(value: Any) -> bool:
    from sklearn.metrics import get_scorer_names

    return isinstance(value, str) and value in get_scorer_names()


def canonical_variant_name(given: str) -> str:
    return _ALIASES.get(given.lower(), given.lower())


def _variant_rule(task: Task) -> Rule:
    names = variant_names(task)
    spelled = [f'"{name}"'.replace("samme", "SAMME") for name in names]
    wanted = f"{', '.join(spelled[:-1])} or {spelled[-1]}"
    return wanted, lambda value: isinstance(value, str) and canonical_variant_name(value) in names


_NONE = _one_of(None)
_RULES: dict[str, Rule] = {
    "estimator": ("None or an estimator object with fit and predict", _NONE, _is_learner),
    "n_estimators": ("a whole number, 1 or more", _whole(1)),
    "learning_rate": ("a number above 0 and at most 1e100", _number(0, 1e100, "(]")),
    "random_state": (
        "None, a whole number from 0 to 2**32 - 1, or a RandomState",
        _NONE,
        _whole(0, 2**32 - 1),
        lambda value: isinstance(value, np.random.RandomState),
    ),
    "algorithm": _variant_rule(Task.CLASSIFICATION),
    "loss": _variant_rule(Task.REGRESSION),
    "l2_regularization": ("None or a number, 0 or more", _NONE, _number(0, 1e100, "[]")),
    "splitter": ('"best" or "random"', _one_of("best", "random")),
    "monotonic_cst": (
        "None, a dict by column name, or a list with 1, 0 or -1 for each column",
        _NONE,
        lambda value: isinstance(value, Mapping | list | tuple) or np.ndim(value) == 1,
    ),
    "interaction_cst": (
        'None, "no_interactions", "pairwise" or a list of lists of columns',
        _one_of(None, "no_interactions", "pairwise"),
        lambda value: isinstance(value, Collection) and not isinstance(value, str | Mapping),
    ),
    "categorical_features": ("checked against the table's columns", lambda value: True),
    "derived": (
        "None or a list of [kind, column, ...]",
        _NONE,
        lambda value: isinstance(value, list | tuple),
    ),
    "max_depth": ("None or a whole number, 1 or more", _NONE, _whole(1)),
    "max_leaf_nodes": ("None or a whole number, 2 or more", _NONE, _whole(2)),
    "min_samples_leaf": (
        "a whole number, 1 or more, or a share below 1",
        _whole(1),
        _fraction("()"),
    ),
    "min_samples_split": ("a whole number, 2 or more, or a share", _whole(2), _fraction("(]")),
    "min_weight_fraction_leaf": ("a number from 0 to 0.5", _number(0, 0.5, "[]")),
    "max_features": (
        'None, "sqrt", "log2", a whole number, 1 or more, or a share',
        _one_of(None, "sqrt", "log2"),
        _whole(1),
        _fraction("(]"),
    ),
    "max_bins": (
        f'"auto", None or a whole number from 2 to {MAX_BINS}',
        _one_of("auto", None),
        _whole(2, MAX_BINS),
    ),
    "binning": ('"quantile" or "uniform"', _one_of("quantile", "uniform")),
    "subsample": ("a share above 0 and at most 1", _number(0, 1, "(]")),
    "sampling": ('"uniform" or "weighted"', _one_of("uniform", "weighted")),
    "early_stopping": ('"auto", True or False', _one_of("auto"), _flag),
    "quantile": ("a share between 0 and 1, such as 0.9", _number(0, 1)),
    "scoring": (
        '"loss", None, a name from sklearn.metrics.get_scorer_names() or a scorer',
        _one_of("loss", None),
        callable,
        _is_scorer_name,
    ),
    "validation_fraction": ("a share between 0 and 1", _number(0, 1)),
    "n_iter_no_change": ("a whole number, 1 or more", _whole(1)),
    "n_jobs": ("None or a whole number other than 0", _NONE, _whole(1), _whole(-(2**31), -1)),
    "verbose": ("True or False", _flag, _whole(0)),
    "class_weight": (
        'None, "balanced" or a dict from label to weight',
        _one_of(None, "balanced"),
        lambda value: (
            isinstance(value, Mapping) and all(map(_number(0, math.inf, "[)"), value.values()))
        ),
    ),
    "target_error": ("None or a share from 0 to 1", _NONE, _number(0, 1, "[]")),
    "probability": ('"calibrated" or "sklearn"', _one_of("calibrated", "sklearn")),
    **dict.fromkeys(("warm_start", "undersample", "resample"), ("True or False", _flag)),
}


def checked_parameters(booster: Any) -> dict[str, Any]:
    """The booster's `task`, and those of its parameters that have a rule: no other gets further.

    A tree that the built-in ones can stand in for is merged in.
    """
    parameters, classifying = booster.get_params(deep=False), is_classifier(booster)
    criteria = _CLASS_CRITERIA if classifying else _NUMBER_CRITERIA
    if _is_built_in(parameters["estimator"], classifying, criteria):
        tree = parameters["estimator"].get_params()
        parameters |= {name: tree[name] for name in TREE_PARAMETERS} | {"estimator": None}
        if tree["monotonic_cst"] is not None:
            if parameters["monotonic_cst"] is not None:
                raise InputError("monotonic_cst is set here and in `estimator`. Leave one out.")
            parameters["monotonic_cst"] = tree["monotonic_cst"]
    rules = _RULES | {"criterion": (" or ".join(f'"{c}"' for c in criteria), _one_of(*criteria))}
    parameters = {name: value for name, value in parameters.items() if name in rules}
    for name, value in parameters.items():
        wanted, *tests = rules[name]
        if not any(test(value) for test in tests):
            raise InputError(
                f"The {name!r} parameter of {type(booster).__name__} must be {wanted}; "
                f"got {value!r}."
            )
    if hasattr(parameters["monotonic_cst"], "to_dict"):  # a model records a Series' labels too
        parameters["monotonic_cst"] = parameters["monotonic_cst"].to_dict()
    for name in _CONSTRAINTS:
        if parameters[name] is not None and parameters["estimator"] is not None:
            raise InputError(
                f"{name} needs the built-in trees, but this "
                f"{type(parameters['estimator']).__name__} is boosted as it is. Leave out "
                "`estimator`, or give a plain decision tree."
            )
    return parameters | {"task": Task.CLASSIFICATION if classifying else Task.REGRESSION}


def variant_name(task: Task, parameters: Mapping[str, Any]) -> str:
    """The name in the table of variants, from an estimator's parameters or a model's."""
    return canonical_variant_name(str(parameters.get(*_VARIANT_PARAMETERS[task])))


def variant_of(model: Model) -> type[Variant]:
    """The variant that fitted a model; the task's first, if a later release added it."""
    name = variant_name(model.task, model.parameters)
    return VARIANTS.get(name, VARIANTS[variant_names(model.task)[0]])


def _is_built_in(learner: Any, classifying: bool, criteria: Mapping[str, str]) -> bool:
    if type(learner) is not (DecisionTreeClassifier if classifying else DecisionTreeRegressor):
        return False
    defaults, given = type(learner)().get_params(), learner.get_params()
    others = given.keys() - {*TREE_PARAMETERS, "monotonic_cst", "random_state"}
    plain = all(
        np.isscalar(given[n]) == np.isscalar(defaults[n]) and np.all(given[n] == defaults[n])
        for n in others
    )
    return plain and given["criterion"] in criteria


def as_settings(
    parameters: Mapping[str, Any], n_rows: int, n_columns: int, n_classes: int = 0
) -> Settings:
    """Resolve checked parameters for a table of this shape."""
    max_bins, binning = parameters["max_bins"], parameters["binning"]
    if max_bins is None and binning == "uniform":
        raise InputError(
            'binning="uniform" needs a number of bins, but max_bins is None. Give one.'
        )
    variant = variant_name(parameters["task"], parameters)
    directed, built_in = directed_columns(parameters), parameters["estimator"] is None
    if max_bins == "auto":
        small = n_rows <= VARIANTS[variant].exact_up_to_rows
        exact = small and binning == "quantile" and parameters["splitter"] == "best"
        max_bins = None if exact and not directed else DEFAULT_BINS
        if max_bins and n_classes > 2 and not VARIANTS[variant].discrete:
            # A bin then holds sums for every class, which few rows cannot fill.
            max_bins = min(max(n_rows // (_ROWS_PER_CELL * n_classes), _FEWEST_BINS), max_bins)

    def count(value: float) -> int:
        return int(value) if isinstance(value, Integral) else math.ceil(value * n_rows)

    tree = _filled(
        TreeSettings,
        parameters,
        criterion=(_CLASS_CRITERIA | _NUMBER_CRITERIA)[parameters["criterion"]],
        min_samples_leaf=count(parameters["min_samples_leaf"]),
        min_samples_split=max(count(parameters["min_samples_split"]), 2),
        max_features=_count_features(parameters["max_features"], n_columns),
    )
    # Putting a tree's leaves in order takes up to the square of their number.
    affordable = max(_FEWEST_ORDERED_LEAVES, 8 * math.isqrt(n_rows))
    if directed and tree.max_leaf_nodes is None and tree.most_leaves > affordable:
        tree = replace(tree, max_leaf_nodes=affordable)
    return _filled(
        Settings,
        parameters,
        variant=variant,
        codes_by_column=VARIANTS[variant].codes_by_column,
        n_rounds=parameters["n_estimators"],
        learning_rate=float(parameters["learning_rate"]),
        tree=tree,
        max_bins=max_bins,
        subsample=float(parameters["subsample"]),
        sampling=parameters.get("sampling", "uniform") if built_in else "uniform",
        patience=parameters["n_iter_no_change"],
        cut_divergence=parameters["early_stopping"] == "auto",
        calibrate=parameters.get("probability") == "calibrated",
        n_threads=thread_count(parameters["n_jobs"]),
        verbose=bool(parameters["verbose"]),
    )


def directed_columns(parameters: Mapping[str, Any]) -> list[Any]:
    """The names or positions to which `monotonic_cst` gives a direction."""
    given = parameters["monotonic_cst"]
    pairs = given.items() if hasattr(given, "items") else enumerate(() if given is None else given)
    return [column for column, direction in pairs if np.any(direction)]


def _filled(settings: type[Filled], parameters: Mapping[str, Any], **worked_out: Any) -> Filled:
    """Every other field takes the parameter of its name. NumPy's scalars become Python's."""
    named = {
        each.name: parameters[each.name] for each in fields(settings) if each.name in parameters
    }
    values = named | worked_out
    return settings(**{k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()})


def _count_features(max_features: Any, n_columns: int) -> int | None:
    if max_features is None:
        return None
    if isinstance(max_features, Integral):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int((math.sqrt if max_features == "sqrt" else math.log2)(n_columns)))
    return max(1, int(max_features * n_columns))


def as_plain_data(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as a model records them."""
    plain = {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in parameters.items()
        if name not in ("estimator", "task")
        and not (isinstance(value, np.random.RandomState) or callable(value))
    }
    if isinstance(plain["categorical_features"], tuple | range):
        plain["categorical_features"] = list(plain["categorical_features"])
    return with_plain_keys(plain)


def with_plain_keys(value: Any) -> Any:
    """Dicts with 0 and 1 for the equal keys False and True, both of which skops reads as True."""
    if type(value) is not dict:
        return value
    return {int(k) if _flag(k) else k: with_plain_keys(v) for k, v in value.items()}
