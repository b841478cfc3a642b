"""Figures of under- and overfitting."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn import model_selection
from sklearn.base import clone, is_classifier

from stumpwise.estimators.inputs import target_name
from stumpwise.plot import inputs, style
from stumpwise.wording import visible

TrueFunction = Callable[[NDArray[np.float64]], Any]

_POINTS_ON_A_CURVE = 1_000


def against_one_tree(
    estimator: Any,
    X: Any,
    y: Any,
    true_function: TrueFunction | None = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """A boosted regression on one column, beside a single tree as deep as the boosted ones.

    `X` and `y` are the training rows: the single tree is fitted on them.
    """
    inputs.require_task(estimator, "against_one_tree", classifier=False)
    n_rounds = inputs.model_of(estimator).n_rounds
    x, name = _one_column(X, "Use plot.predicted_against_true or plot.effect.")
    single = estimator.estimator_
    if "splitter" in single.get_params():  # random thresholds suit an ensemble, not a lone tree
        single.set_params(splitter="best")
    single.fit(inputs.like(X, x[:, None]), inputs.truth(estimator, X, y))
    fits = {f"{n_rounds:,} boosted": estimator, "one tree": single}
    return _draw_fits(style.panel(ax), X, x, y, name, fits, true_function)


def under_and_overfitting(
    estimator: Any,
    X: Any,
    y: Any,
    parameter: str,
    values: Sequence[Any],
    true_function: TrueFunction | None = None,
    cv: Any = 10,
) -> Figure:
    """A panel for each value of one parameter of any scikit-learn estimator, on one column.

    Each shows the samples, the fit, and the cross-validated error with its standard deviation.
    `parameter` is named as in `set_params`, and `cv` is as in `cross_val_score`.
    """
    x, name = _one_column(X, "Use plot.validation_curve.")
    measure, _, held_out = _errors(estimator, X, y, parameter, values, cv)
    axes = style.panels(len(values), size=(4, 3.8))
    for ax, value, errors in zip(axes, values, held_out, strict=True):
        fitted = clone(estimator).set_params(**{parameter: value}).fit(X, y)
        _draw_fits(ax, X, x, y, name, {"fit": fitted}, true_function, legend=ax is axes[0])
        title = (
            f"{parameter.rpartition('__')[2]} = {visible(str(value))}\n"
            f"{measure.lower()} {errors.mean():.3g} \N{PLUS-MINUS SIGN} {errors.std():.3g}"
        )
        ax.set_title(title, fontsize="medium", **style.as_typed(title))
    return style.figure_of(axes[0])


def validation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    parameter: str,
    values: Sequence[Any],
    cv: Any = 5,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Training and cross-validated error for each value of one parameter of any estimator.

    The bands are one standard deviation over the folds.
    """
    measure, training, held_out = _errors(estimator, X, y, parameter, values, cv)
    ax, places, lines = style.panel(ax), range(len(values)), []
    for series, errors in enumerate([held_out, training]):
        mean, spread, look = errors.mean(axis=1), errors.std(axis=1), style.line_style(series)
        lines += ax.plot(places, mean, marker=style.MARKERS[series], markersize=5, **look)
        ax.fill_between(
            places,
            np.maximum(mean - spread, 0),
            mean + spread,
            color=look["color"],
            alpha=0.15,
            lw=0,
        )
    means = held_out.mean(axis=1)
    best = int(means.argmin())
    lines += ax.plot(best, means[best], "o", color=style.INK, mfc="none", markersize=12)
    if means.max() > 100 * means.min() > 0:
        ax.set_yscale("log")
    texts = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in values]
    style.name_ticks(ax.xaxis, texts, rotation=45 if len("".join(texts)) > 45 else 0)
    style.name_axes(ax, parameter.rpartition("__")[2], measure)
    style.add_legend(ax, lines, ["cross-validated", "training", f"best: {texts[best]}"], loc="best")
    return style.figure_of(ax)


def _errors(
    estimator: Any, X: Any, y: Any, parameter: str, values: Sequence[Any], cv: Any
) -> tuple[str, NDArray[np.float64], NDArray[np.float64]]:
    """The measure's name, then the training and held-out errors as [values, folds]."""
    classifies = is_classifier(estimator)
    scores = model_selection.validation_curve(
        estimator,
        X,
        y,
        param_name=parameter,
        param_range=values,
        cv=cv,
        scoring="accuracy" if classifies else "neg_mean_squared_error",
        error_score="raise",
    )
    training, held_out = (1 - each if classifies else -each for each in scores)
    return "Error" if classifies else "Mean squared error", training, held_out


def _one_column(X: Any, remedy: str) -> tuple[NDArray[np.float64], str]:
    cells, (name,) = inputs.numeric_columns(X, 1, remedy)
    return cells[:, 0], name


def _draw_fits(
    ax: Axes,
    X: Any,
    x: NDArray[np.float64],
    y: Any,
    name: str,
    fits: dict[str, Any],
    true_function: TrueFunction | None,
    legend: bool = True,
) -> Figure:
    first = next(iter(fits.values()))
    heights = inputs.truth(first, X, y)
    grid = np.linspace(np.nanmin(x), np.nanmax(x), _POINTS_ON_A_CURVE)
    shown: list[Any] = [ax.scatter(x, heights, s=14, color=style.INK, linewidths=0, zorder=3)]
    for series, fitted in enumerate(fits.values()):
        predicted = fitted.predict(inputs.like(X, grid[:, None]))
        curve = inputs.truth(fitted, grid[:, None], predicted)
        shown += ax.plot(grid, curve, **style.line_style(series))
    labels = ["samples", *fits]
    if true_function is not None:
        shown += ax.plot(grid, true_function(grid), ":", color=style.GREEN, linewidth=2, zorder=1.9)
        labels.append("true function")
    # The samples set the scale: an overfitted curve may run off to anywhere.
    pad = 0.3 * np.ptp(heights) or 1
    ax.set_ylim(heights.min() - pad, heights.max() + pad)
    if is_classifier(first):
        style.name_ticks(ax.yaxis, first.classes_)
    style.name_axes(ax, name, target_name(y) or "y")
    if legend:
        style.add_legend(ax, shown, labels, loc="best")
    return style.figure_of(ax)
