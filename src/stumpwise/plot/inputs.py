"""The checks on what a figure is asked to draw."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from stumpwise.data.table import open_table
from stumpwise.data.targets import class_positions, read_targets
from stumpwise.errors import InputError
from stumpwise.model.model import Model
from stumpwise.plot.style import shortened


def model_of(estimator: Any) -> Model:
    check_is_fitted(estimator)
    model = getattr(estimator, "model_", None)
    if not isinstance(model, Model):
        raise InputError(
            f"This figure needs a stumpwise estimator, not {type(estimator).__module__}."
            f"{type(estimator).__name__}. From a pipeline, pass its last step and transformed rows."
        )
    return model


def truth(estimator: Any, X: Any, y: Any) -> NDArray[Any]:
    """Each row's position in `classes_`, or its numeric target."""
    check_is_fitted(estimator)
    n_rows = open_table(X).shape[0]
    if is_classifier(estimator):
        return class_positions(estimator.classes_, y, n_rows)
    return read_targets(y, n_rows)


def positive_position(estimator: Any) -> int:
    """Of two classes, the one that the model was told to look for; by default the second."""
    return getattr(getattr(estimator, "model_", None), "positive", 1)


def positive_class(estimator: Any) -> str:
    return class_name(estimator, positive_position(estimator))


def class_name(estimator: Any, position: int) -> str:
    """What to call one of two classes. A bare 1 or True says little without the target."""
    label, target = (
        estimator.classes_[position],
        getattr(getattr(estimator, "model_", None), "target", None),
    )
    named = label if isinstance(label, str) or not target else f"{target} = {label}"
    return shortened([named], 24)[0]


def require_task(estimator: Any, figure: str, classifier: bool) -> None:
    if is_classifier(estimator) != classifier:
        wanted = "classifier" if classifier else "regressor"
        raise InputError(f"plot.{figure} needs a {wanted}, not {type(estimator).__name__}.")


def several(given: Any, what: str) -> list[Any]:
    """A lone name or number stands for a list of one."""
    items = [given] if np.isscalar(given) else list(given)
    if not items:
        raise InputError(f"The list of {what} is empty. Name some, or leave it out.")
    return items


def chosen_rounds(rounds: Sequence[int], n_rounds: int) -> list[int]:
    rounds = several(rounds, "rounds")
    if not all(each in range(1, n_rounds + 1) for each in rounds):
        raise InputError(f"Give rounds from 1 to {n_rounds}, the model's last; got {rounds}.")
    return [int(each) for each in rounds]


def numeric_columns(X: Any, count: int, remedy: str) -> tuple[NDArray[np.float64], list[str]]:
    """X as an array of `count` columns, and their names."""
    table = open_table(X)
    if table.shape[1] != count:
        raise InputError(
            f"This figure draws {count} of X's columns, but X has {table.shape[1]}. {remedy}"
        )
    names = table.names or (["x"] if count == 1 else [f"x{j}" for j in range(count)])
    try:
        return np.column_stack([np.asarray(table.column(j), float) for j in range(count)]), names
    except (TypeError, ValueError) as error:
        raise InputError(f"This figure needs numeric columns, but {error}. {remedy}") from None


def like(X: Any, points: NDArray[np.float64]) -> Any:
    """`points` in a table of X's kind, so that a pipeline finds its columns by name."""
    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return points
    columns = dict(zip(frame.columns, points.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()
