"""The textbooks' picture of boosting: weak learners in a plane, and their combination."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from sklearn.base import clone

from stumpwise.data.targets import class_positions
from stumpwise.errors import InputError
from stumpwise.estimators.loading import as_estimator
from stumpwise.estimators.trace import trace
from stumpwise.model.model import Model
from stumpwise.plot import inputs, style

_GRID_STEPS = 300


def boosting_in_2d(estimator: Any, X: Any, y: Any, rounds: Sequence[int] | None = None) -> Figure:
    """A panel for each of `rounds` (the first five by default), then the combined classifier.

    `X`, of two numeric columns, and `y` are the rows that `estimator` was fitted on. A round's
    panel shows its weak learner, and each point's area is its weight going into that round.
    Points that a panel gets wrong have a dark rim.
    """
    inputs.require_task(estimator, "boosting_in_2d", classifier=True)
    model, true = inputs.model_of(estimator), inputs.truth(estimator, X, y)
    points, names = inputs.numeric_columns(X, 2, "Fit the model on two numeric columns.")
    first_five = range(1, min(model.n_rounds, 5) + 1)
    rounds = inputs.chosen_rounds(first_five if rounds is None else rounds, model.n_rounds)
    weights = _weights_before_each_round(model, X, y, max(rounds))
    plane = _Plane(X, points, true, estimator.classes_)

    *steps, last = axes = style.panels(len(rounds) + 1, size=(3.6, 3.5))
    for ax, number in zip(steps, rounds, strict=True):
        plane.draw(ax, estimator.estimators_[number - 1], weights[number - 1])
        error, alpha = model.history.errors[number - 1], model.history.weights[number - 1]
        ax.set_title(f"Round {number}: error {error:.2f}, alpha {alpha:.2f}", fontsize="medium")
    wrong = plane.draw(last, estimator, np.ones(len(true)))
    title = f"All {model.n_rounds:,} combined: {wrong:,} of {len(true):,} wrong"
    last.set_title(title, fontsize="medium", fontweight="bold")
    for ax in axes:
        style.name_axes(ax, *names)
    keys = [Line2D([], [], linestyle="", **_look(k)) for k in range(model.n_classes)]
    keys.append(Line2D([], [], linestyle="", marker="o", mfc="white", mec=style.INK))
    labels, figure = [*style.shortened(estimator.classes_), "wrong"], style.figure_of(last)
    style.add_legend(figure, keys, labels, loc="outside lower center", ncols=min(len(keys), 8))
    return figure


def _weights_before_each_round(model: Model, X: Any, y: Any, n_rounds: int) -> list[Any]:
    """The model keeps no row weights, so its first rounds are run again and watched."""
    model.trees("plot.boosting_in_2d")
    unfitted = clone(as_estimator(model)).set_params(n_estimators=n_rounds, verbose=False)
    again = trace(unfitted.set_params(early_stopping=unfitted.early_stopping is True), X, y)
    errors = [each.error for each in again.rounds]
    recorded = model.history.errors[:n_rounds]
    if len(errors) != n_rounds or not np.allclose(errors, recorded):
        raise InputError(
            "Fitting again on these rows gives other rounds, so the points' weights cannot be "
            "found. Pass the rows that the estimator was fitted on, without sample weights, and "
            "fix its random_state if it draws at random."
        )
    return [again.start_weights, *(each.weights for each in again.rounds)]


def _look(k: int) -> dict[str, Any]:
    # The two lists' lengths share no factor, so 70 classes differ.
    colour, marker = style.COLOURS[k % len(style.COLOURS)], style.MARKERS[k % len(style.MARKERS)]
    return {"color": colour, "marker": marker}


class _Plane:
    def __init__(
        self, X: Any, points: NDArray[np.float64], true: NDArray[np.intp], classes: NDArray[Any]
    ) -> None:
        self._X, self._points, self._true, self._classes = X, points, true, classes
        finite = np.ma.masked_invalid(points)
        low, high = finite.min(axis=0).filled(0), finite.max(axis=0).filled(0)
        pad = np.where(high > low, 0.08 * (high - low), 0.5)
        self._across, self._up = np.meshgrid(*np.linspace(low - pad, high + pad, _GRID_STEPS).T)

    def draw(self, ax: Axes, learner: Any, weights: NDArray[np.float64]) -> int:
        """Draw the learner's regions and the points, and count its mistakes."""
        grid = np.column_stack([self._across.ravel(), self._up.ravel()])
        regions = self._predict(learner, inputs.like(self._X, grid)).reshape(self._up.shape)
        wrong = self._predict(learner, self._X) != self._true
        usual_area = np.clip(3000 / len(weights), 6, 70)
        areas = np.minimum(usual_area * weights / weights.mean(), 1000)
        for k in np.unique(regions):
            inside = self._across, self._up, (regions == k).astype(float)
            ax.contourf(*inside, [0.5, 1.5], colors=[_look(k)["color"]], alpha=0.14)
            if not inside[2].all():
                ax.contour(*inside, [0.5], colors=[style.INK], linewidths=0.8)
        for k in np.unique(self._true):
            own = self._true == k
            rims = np.where(wrong[own], style.INK, "white").tolist()
            widths = np.where(wrong[own], 1.1, 0.3)
            x, y = self._points[own].T
            ax.scatter(x, y, areas[own], edgecolors=rims, lw=widths, **_look(k))
        ax.grid(False)
        return int(wrong.sum())

    def _predict(self, learner: Any, X: Any) -> NDArray[np.intp]:
        labels = learner.predict(X)
        return class_positions(self._classes, labels, len(labels))
