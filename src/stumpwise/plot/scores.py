"""Figures of how good the predictions are. Give them rows that the model was not trained on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay

from stumpwise.data.targets import class_positions
from stumpwise.errors import InputError
from stumpwise.explain.effects import sample_rows
from stumpwise.plot import inputs, style

_MOST_NAMED_CURVES = 4
_MOST_GREY_CURVES = 30
_MOST_CLASSES_IN_MATRIX = 30
_MOST_CLASSES_WITH_COUNTS = 10
_MOST_POINTS = 2_000


class _ThresholdCurve(NamedTuple):
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    area: float
    drawstyle: str


def roc(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Figure:
    """The ROC curve of the positive class; with more classes, of each against the rest."""

    def trace(is_class: NDArray[np.bool_], scores: NDArray[Any]) -> _ThresholdCurve:
        false_alarms, found, _ = metrics.roc_curve(is_class, scores)
        return _ThresholdCurve(false_alarms, found, metrics.auc(false_alarms, found), "default")

    inputs.require_task(estimator, "roc", classifier=True)
    ax = _curve_of_each_class(estimator, X, y, trace, "AUC", "lower right", ax)
    _diagonal(ax)
    style.name_axes(ax, "False positive rate", "True positive rate")
    return style.figure_of(ax)


def precision_recall(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Figure:
    """Precision against recall for the positive class; with more, for each against the rest."""

    def trace(is_class: NDArray[np.bool_], scores: NDArray[Any]) -> _ThresholdCurve:
        precision, recall, _ = metrics.precision_recall_curve(
            is_class, scores, drop_intermediate=True
        )
        return _ThresholdCurve(recall, precision, -np.diff(recall) @ precision[:-1], "steps-post")

    inputs.require_task(estimator, "precision_recall", classifier=True)
    ax = _curve_of_each_class(estimator, X, y, trace, "AP", "lower left", ax)
    style.name_axes(ax, "Recall", "Precision")
    return style.figure_of(ax)


def calibration(
    estimator: Any, X: Any, y: Any, n_bins: int = 10, *, ax: Axes | None = None
) -> Figure:
    """Predicted probability against how often it came true, in groups of equally many rows.

    With more than two classes, the probability is that of the predicted class.
    """
    inputs.require_task(estimator, "calibration", classifier=True)
    true, probabilities = inputs.truth(estimator, X, y), estimator.predict_proba(X)
    if probabilities.shape[1] == 2:
        positive = inputs.positive_position(estimator)
        came_true, claimed = true == positive, probabilities[:, positive]
        subject = inputs.positive_class(estimator)
    else:
        came_true, claimed = true == probabilities.argmax(axis=1), probabilities.max(axis=1)
        subject = "the predicted class"
    ax = style.panel(ax)
    display = CalibrationDisplay.from_predictions(
        came_true,
        claimed,
        n_bins=n_bins,
        strategy="quantile",
        pos_label=True,
        ref_line=False,
        ax=ax,
    )
    display.line_.set(color=style.BLUE, marker="o", markersize=5)
    style.add_legend(ax, [_diagonal(ax)], ["perfectly calibrated"], loc="upper left")
    top = min(1.3 * max(display.prob_true.max(), display.prob_pred.max(), 1e-4), 1)  # if it is rare
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    style.name_axes(ax, f"Probability of {subject}", "Share that came true")
    return style.figure_of(ax)


def confusion_matrix(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Figure:
    """Rows by true and predicted class, shaded by their share of the true class.

    Past 30 classes, the rarest are shown as one.
    """
    inputs.require_task(estimator, "confusion_matrix", classifier=True)
    true = inputs.truth(estimator, X, y)
    predicted = class_positions(estimator.classes_, estimator.predict(X), len(true))
    names = list(estimator.classes_)
    if len(names) > _MOST_CLASSES_IN_MATRIX:
        common = np.sort(np.argsort(-np.bincount(true, minlength=len(names)))[:29])
        place = np.full(len(names), len(common))
        place[common] = range(len(common))
        true, predicted, names = (
            place[true],
            place[predicted],
            [*(names[k] for k in common), "(others)"],
        )
    size = len(names)
    counts = np.bincount(true * size + predicted, minlength=size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    ax, few = style.panel(ax, height=5), size <= _MOST_CLASSES_WITH_COUNTS
    # The square root keeps rare mistakes visible.
    display = metrics.ConfusionMatrixDisplay(shares).plot(
        ax=ax,
        cmap="Blues",
        colorbar=not few,
        include_values=few,
        im_kw={"norm": PowerNorm(0.5, 0, 1)},
    )
    if few:
        for cell, text in np.ndenumerate(display.text_):
            colour = "white" if shares[cell] > 0.4 else style.INK
            text.set(text=f"{counts[cell]:,}", color=colour, size="small" if size > 4 else "large")
    else:
        display.im_.colorbar.set_ticks(
            [0, 0.01, 0.1, 0.5, 1], labels=["0", "1%", "10%", "50%", "100%"]
        )
        display.im_.colorbar.outline.set_visible(False)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="medium" if few else "x-small")
    crowded = size * max(map(len, style.shortened(names))) > 30
    style.name_ticks(ax.xaxis, names, rotation=90 if crowded else 0)
    style.name_ticks(ax.yaxis, names)
    style.name_axes(ax, "Predicted", "True")
    return style.figure_of(ax)


def predicted_against_true(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Figure:
    """A regressor's predictions against the true values, for up to 2,000 rows."""
    inputs.require_task(estimator, "predicted_against_true", classifier=False)
    true, predicted = inputs.truth(estimator, X, y), estimator.predict(X)
    ax, shown = style.panel(ax, height=5), sample_rows(len(true), _MOST_POINTS)
    opacity = 0.7 if len(shown) < 300 else 0.3
    metrics.PredictionErrorDisplay(y_true=true[shown], y_pred=predicted[shown]).plot(
        ax,
        kind="actual_vs_predicted",
        scatter_kwargs={"color": style.BLUE, "s": 14, "alpha": opacity, "linewidths": 0},
        line_kwargs={"color": style.INK, "linewidth": 1},
    )
    ax.set_aspect("auto")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(style.few_ticks())
    style.number_ticks(ax.xaxis, ax.yaxis)
    style.name_axes(ax, "Predicted", "True")
    return style.figure_of(ax)


def _curve_of_each_class(
    estimator: Any,
    X: Any,
    y: Any,
    trace: Callable[[NDArray[np.bool_], NDArray[Any]], _ThresholdCurve],
    measure: str,
    corner: str,
    ax: Axes | None,
) -> Axes:
    """Where the classes are many, the weakest are named, and grey curves span the others."""
    true, probabilities = inputs.truth(estimator, X, y), estimator.predict_proba(X)
    classes, names = np.unique(true), style.shortened(estimator.classes_, 20)
    if len(classes) < 2:
        raise InputError("These rows are all of one class. This curve needs rows of at least two.")
    if probabilities.shape[1] == 2:
        positive = inputs.positive_position(estimator)
        classes, names[positive] = classes[[positive]], inputs.positive_class(estimator)
        if hasattr(estimator, "decision_function"):  # probabilities near 1 round into ties
            probabilities[:, positive] = estimator.decision_function(X) * (2 * positive - 1)
    ax = style.panel(ax)
    curves = [(trace(true == k, probabilities[:, k]), names[k]) for k in classes]
    curves.sort(key=lambda named: named[0].area)
    named, others = curves[:_MOST_NAMED_CURVES], curves[_MOST_NAMED_CURVES:]
    lines = []
    for series, (curve, _) in enumerate(named):
        look = style.line_style(series)
        lines += ax.plot(curve.x, curve.y, drawstyle=curve.drawstyle, zorder=3, **look)
    for curve, _ in others[:: 1 + len(others) // _MOST_GREY_CURVES]:
        look = {"color": style.GREY, "alpha": 0.5, "linewidth": 0.6}
        lines += ax.plot(curve.x, curve.y, drawstyle=curve.drawstyle, **look)
    labels = [f"{name} ({measure} {curve.area:.3f})" for curve, name in named]
    labels += [f"{len(others):,} stronger class{'es' * (len(others) > 1)}"] * bool(others)
    is_low = curves[-1][0].area < 0.4
    style.add_legend(ax, lines[: len(labels)], labels, loc="upper right" if is_low else corner)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="auto")
    return ax


def _diagonal(ax: Axes) -> Any:
    return ax.plot([0, 1], [0, 1], ":", color=style.GREY, linewidth=1, zorder=1)[0]
