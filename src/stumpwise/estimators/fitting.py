"""The `fit` that the classifier and the regressor share."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from stumpwise.errors import InputError
from stumpwise.estimators.deriving import with_derived
from stumpwise.estimators.foreign import foreign_booster
from stumpwise.estimators.idle_settings import warn_of_idle_settings
from stumpwise.estimators.inputs import target_name
from stumpwise.estimators.intake import Intake, read_training_rows
from stumpwise.estimators.parameters import as_plain_data, as_settings, checked_parameters
from stumpwise.estimators.scoring import held_out_curve
from stumpwise.model.ending import SETBACKS
from stumpwise.model.forest import Forest
from stumpwise.model.model import Model
from stumpwise.training.boosting import Watcher
from stumpwise.training.calibration.twins import calibrate
from stumpwise.training.column_shares import count_column_shares
from stumpwise.training.constraints import read_directions
from stumpwise.training.dataset import Data
from stumpwise.training.settings import Settings
from stumpwise.training.stalling import find_stall
from stumpwise.training.tallying import Tallier
from stumpwise.training.trainer import Trainer
from stumpwise.training.variants import VARIANTS

HeldOut = tuple[Any, Any, Any]  # X_val, y_val and sample_weight_val


@dataclass(eq=False, repr=False)
class Trainable:
    """The parameters that the two estimators share. Their docstrings describe them."""

    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    random_state: int | np.random.RandomState | None = None
    criterion: str = "gini"
    max_depth: int | None = 1
    max_leaf_nodes: int | None = None
    min_samples_leaf: float = 1
    min_samples_split: float = 2
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    l2_regularization: float | None = None
    splitter: str = "best"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    max_bins: int | str | None = "auto"
    binning: str = "quantile"
    categorical_features: Any = "from_dtype"
    derived: Sequence[Any] | None = None
    subsample: float = 1.0
    early_stopping: bool | str = "auto"
    scoring: str | Callable[..., float] | None = "loss"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 50
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on the rows X and their targets y. A row with zero weight counts as absent.

        Rows with the same label in `groups`, such as one patient's, stay on one side of the splits
        that early stopping and calibration make.
        `X_val` and `y_val` are rows for early stopping to watch, in place of a part of X.
        """
        held_out = (X_val, y_val, sample_weight_val)
        self.model_ = fit_model(self, X, y, sample_weight, held_out, groups=groups)
        return self


def fit_model(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    given: HeldOut = (None, None, None),
    after_round: Watcher | None = None,
    read: Callable[..., Intake] = read_training_rows,
    groups: Any = None,
) -> Model:
    parameters = checked_parameters(estimator)
    earlier = getattr(estimator, "model_", None) if parameters["warm_start"] else None
    schema = earlier and replace(earlier.schema, derived=())
    intake = read(X, y, sample_weight, parameters, schema, groups)
    generator = check_random_state(parameters["random_state"])
    data, held_out = _hold_out(intake, given, parameters, generator)
    data, held_out = with_derived(data, held_out, parameters, earlier)
    settings = as_settings(parameters, len(intake.data), data.schema.n_features, data.n_classes)
    if earlier is not None:
        _check_continuable(earlier, intake, parameters, settings)
        earlier = replace(earlier, schema=data.schema)

    learner = parameters["estimator"]
    trainer = Trainer(
        intake.tree_booster
        if learner is None
        else partial(foreign_booster, learner, intake.classes)
    )
    warn_of_idle_settings(estimator, parameters, data.n_classes, held_out is not None)
    tallier = Tallier(earlier)
    watchers: list[Watcher] = [tallier, after_round] if after_round else [tallier]
    curve = (
        None if held_out is None else held_out_curve(estimator, held_out, intake.classes, settings)
    )
    model = trainer.boost(
        data, settings, generator, earlier=earlier, held_out=curve, watchers=watchers
    )
    model = tallier.added_to(model)
    if settings.calibrate:
        model = calibrate(model, data, settings, trainer, held_out)
    if stall := find_stall(model, data, settings, trainer):
        model = model.ended_by(*model.history.ending, stall)
    for event in model.history.ending:
        if event.cause in SETBACKS:
            warnings.warn(event.sentence, ConvergenceWarning, stacklevel=3)
    covers_tell_rows = sample_weight is None and held_out is None and earlier is None
    if data.schema.derived or not covers_tell_rows:
        model = intake.recognising(model)
    if earlier is not None:
        model = replace(model, profile=earlier.profile, file_columns=earlier.file_columns)
    may_be_a_card = settings.tree.most_leaves <= 4 or parameters.get("interaction_cst") is not None
    return replace(
        model,
        column_shares=count_column_shares(model, data) if may_be_a_card else {},
        schema=replace(intake.schema, derived=data.schema.derived),
        classes=intake.classes,
        target=target_name(y),
        parameters=as_plain_data(parameters),
    )


def _hold_out(
    intake: Intake[Data],
    given: HeldOut,
    parameters: Mapping[str, Any],
    generator: np.random.RandomState,
) -> tuple[Data, Data | None]:
    """The rows to train on, and those that early stopping watches."""
    data, asked = intake.data, parameters["early_stopping"]
    if any(part is not None for part in given):
        if given[0] is None or given[1] is None:
            raise InputError("X_val and y_val go together. Give both, or neither.")
        if not asked:
            raise InputError("X_val is given, but early_stopping is False. Set it to True.")
        return data, intake.read_held_out(*given)
    if asked == "auto" or not asked:
        return data, None

    sides = data.hold_out(parameters["validation_fraction"], generator)
    if sides is None:
        rows = "these groups leave" if data.grouped else f"n_samples={len(data)} leaves"
        raise InputError(
            f"early_stopping=True needs rows to hold out, but {rows} none. Raise "
            "validation_fraction, give X_val and y_val, or set early_stopping=False."
        )
    return sides


def _check_continuable(
    earlier: Model, intake: Intake, parameters: Mapping[str, Any], settings: Settings
) -> None:
    if settings.n_rounds < earlier.n_rounds:
        raise InputError(
            f"With warm_start, n_estimators={settings.n_rounds} must be at least the "
            f"{earlier.n_rounds} rounds already fitted. To drop rounds, use truncate."
        )
    before = as_settings({**parameters, **earlier.parameters}, 1, 1)
    variant = VARIANTS[settings.variant]
    earlier_directions, directions = (
        read_directions(each.get("monotonic_cst"), intake.data.schema, intake.data.n_classes)
        for each in (earlier.parameters, parameters)
    )
    changes = {
        "classes": intake.classes is not None
        and not np.array_equal(intake.classes, np.asarray(earlier.classes)),
        "algorithm": VARIANTS[before.variant].title != variant.title,
        "quantile": variant.reads_quantile and before.quantile != settings.quantile,
        "directions in monotonic_cst": not directions.items() <= earlier_directions.items(),
        "kind of estimator": isinstance(earlier.forest, Forest)
        != (parameters["estimator"] is None),
    }
    for name, changed in changes.items():
        if changed:
            raise InputError(f"warm_start cannot go on with different {name}. Set it to False.")
