"""The textbooks' picture of boosting: weak learners on a line or plane, and their combination."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from sklearn.base import clone

from stumpwise.array_types import Floats
from stumpwise.data.targets import class_positions
from stumpwise.errors import InputError
from stumpwise.estimators.inputs import target_name
from stumpwise.estimators.loading import as_estimator
from stumpwise.estimators.trace import trace
from stumpwise.model.model import Model
from stumpwise.plot import inputs, style

_GRID_STEPS = 300
_LINE_STEPS = 3_000


def boosting_in_1d(estimator: Any, X: Any, y: Any, rounds: Sequence[int] | None = None) -> Figure:
    """A panel for each of `rounds` (the first five by default), then the combined classifier.

    `X`, of one numeric column, and `y` are the rows that `estimator` was fitted on. A round's
    panel shows what its weak learner predicts, and each point's area is its weight going into that
    round. With two classes, the last panel shows the vote, whose sign is the prediction.
    """
    inputs.require_task(estimator, "boosting_in_1d", classifier=True)
    points, names = inputs.numeric_columns(X, 1, "For two columns, use plot.boosting_in_2d.")
    return _draw_rounds(estimator, X, y, rounds, _Line(estimator, X, y, points, names))


def boosting_in_2d(estimator: Any, X: Any, y: Any, rounds: Sequence[int] | None = None) -> Figure:
    """A panel for each of `rounds` (the first five by default), then the combined classifier.

    `X`, of two numeric columns, and `y` are the rows that `estimator` was fitted on. A round's
    panel shows its weak learner, and each point's area is its weight going into that round.
    Points that a panel gets wrong have a dark rim.
    """
    inputs.require_task(estimator, "boosting_in_2d", classifier=True)
    remedy = "Fit the model on two numeric columns; for one, use plot.boosting_in_1d."
    points, names = inputs.numeric_columns(X, 2, remedy)
    return _draw_rounds(estimator, X, y, rounds, _Plane(estimator, X, y, points, names))


def _draw_rounds(
    estimator: Any, X: Any, y: Any, rounds: Sequence[int] | None, scene: "_Line | _Plane"
) -> Figure:
    model = inputs.model_of(estimator)
    first_five = range(1, min(model.n_rounds, 5) + 1)
    rounds = inputs.chosen_rounds(first_five if rounds is None else rounds, model.n_rounds)
    weights = _weights_before_each_round(model, X, y, max(rounds))

    *steps, last = style.panels(len(rounds) + 1, size=scene.panel_size)
    for ax, number in zip(steps, rounds, strict=True):
        scene.draw(ax, estimator.estimators_[number - 1], weights[number - 1])
        error, alpha = model.history.errors[number - 1], model.history.weights[number - 1]
        ax.set_title(f"Round {number}: error {error:.2f}, alpha {alpha:.2f}", fontsize="medium")
    scene.draw(last, estimator, np.ones(len(weights[0])))
    wrong = scene.mistakes(estimator)
    title = f"All {model.n_rounds:,} combined: {wrong.sum():,} of {len(wrong):,} wrong"
    last.set_title(title, fontsize="medium", fontweight="bold")
    keys = [Line2D([], [], linestyle="", **_look(k)) for k in range(model.n_classes)]
    keys.append(Line2D([], [], linestyle="", marker="o", mfc="white", mec=style.INK))
    labels, figure = [*style.shortened(estimator.classes_), "wrong"], style.figure_of(last)
    style.add_legend(figure, keys, labels, loc="outside lower center", ncols=min(len(keys), 8))
    return figure


def _weights_before_each_round(model: Model, X: Any, y: Any, n_rounds: int) -> list[Any]:
    """The model keeps no row weights, so its first rounds are run again and watched."""
    model.trees("A figure of the weak learners")
    if model.history.n_members > 1 or model.step_errors is not None:
        raise InputError(
            "This model is an average of several runs, so it has no rounds of its own to draw. "
            'Fit AdaBoostClassifier, or AdaBoostClassifierCV(effort="quick").'
        )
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


class _Points:
    """The training rows, as every panel draws them."""

    def __init__(self, estimator: Any, X: Any, y: Any, points: Floats, names: list[str]) -> None:
        self._X, self._points, self._names = X, points, names
        self._true, self._classes = inputs.truth(estimator, X, y), estimator.classes_
        self._target = target_name(y) or "y"
        finite = np.ma.masked_invalid(points)
        low, high = finite.min(axis=0).filled(0), finite.max(axis=0).filled(0)
        pad = np.where(high > low, 0.08 * (high - low), 0.5)
        self._ends = low - pad, high + pad

    def mistakes(self, learner: Any) -> NDArray[np.bool_]:
        return self._predict(learner, self._X) != self._true

    def _scatter(self, ax: Axes, learner: Any, heights: NDArray[Any], weights: Floats) -> None:
        wrong, usual_area = self.mistakes(learner), np.clip(3000 / len(weights), 6, 70)
        areas = np.minimum(usual_area * weights / weights.mean(), 1000)
        for k in np.unique(self._true):
            own = self._true == k
            rims = np.where(wrong[own], style.INK, "white").tolist()
            look = {"edgecolors": rims, "lw": np.where(wrong[own], 1.4, 0.3), **_look(k)}
            ax.scatter(self._points[own, 0], heights[own], areas[own], zorder=3, **look)
        ax.grid(False)

    def _predict(self, learner: Any, X: Any) -> NDArray[np.intp]:
        labels = learner.predict(X)
        return class_positions(self._classes, labels, len(labels))


class _Line(_Points):
    panel_size = 3.8, 2.5

    def draw(self, ax: Axes, learner: Any, weights: Floats) -> None:
        grid = np.linspace(*self._ends, _LINE_STEPS)
        rows, x = inputs.like(self._X, grid), grid[:, 0]
        regions = self._predict(learner, rows)
        for k in np.unique(regions):
            shade = {"color": _look(k)["color"], "alpha": 0.14, "lw": 0}
            ax.fill_between(x, 0, 1, regions == k, transform=ax.get_xaxis_transform(), **shade)
        if hasattr(learner, "votes") and len(self._classes) == 2:
            curve, heights, meaning = learner.votes(rows), learner.votes(self._X), "Vote"
            ax.axhline(0, color=style.GREY, linewidth=1)
            ax.margins(y=0.25)
        else:
            curve, heights, meaning = regions, self._true, self._target
            style.name_ticks(ax.yaxis, self._classes.tolist())
            ax.set_ylim(-0.5, len(self._classes) - 0.5)
        ax.plot(x, curve, color=style.INK, linewidth=1)
        self._scatter(ax, learner, heights, weights)
        ax.set_xlim(x[0], x[-1])
        style.name_axes(ax, self._names[0], meaning)


class _Plane(_Points):
    panel_size = 3.6, 3.5

    def draw(self, ax: Axes, learner: Any, weights: Floats) -> None:
        across, up = np.meshgrid(*np.linspace(*self._ends, _GRID_STEPS).T)
        grid = np.column_stack([across.ravel(), up.ravel()])
        regions = self._predict(learner, inputs.like(self._X, grid)).reshape(up.shape)
        for k in np.unique(regions):
            inside = across, up, (regions == k).astype(float)
            ax.contourf(*inside, [0.5, 1.5], colors=[_look(k)["color"]], alpha=0.14)
            if not inside[2].all():
                ax.contour(*inside, [0.5], colors=[style.INK], linewidths=0.8)
        self._scatter(ax, learner, self._points[:, 1], weights)
        style.name_axes(ax, *self._names)
