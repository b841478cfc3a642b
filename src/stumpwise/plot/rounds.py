"""Figures of how a model changes as rounds are added."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from sklearn.base import is_classifier

from stumpwise.errors import InputError
from stumpwise.explain.margins import margins as margins_of
from stumpwise.model.model import Model
from stumpwise.plot import inputs, style
from stumpwise.training.variants.quantile import pinball_losses, predicted_quantile

Measure = Literal["error", "rmse", "pinball", "log_loss"]

_MEASURES = {
    "error": "Error",
    "rmse": "Root mean squared error",
    "pinball": "Pinball loss",
    "log_loss": "Log loss",
}


def error_by_round(
    estimator: Any,
    X_train: Any = None,
    y_train: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    *,
    ax: Axes | None = None,
) -> Figure:
    """Training and held-out error after each round, with the best held-out round marked.

    Either pair of X and y may be left out. A regressor's error is the root mean squared error,
    or for a quantile the pinball loss.
    """
    if X_train is None and X_test is None:
        raise InputError("There is nothing to draw. Give training rows, held-out rows or both.")
    pairs = {"training": (X_train, y_train), "held out": (X_test, y_test)}
    curves = {
        name: staged_errors(estimator, *pair) for name, pair in pairs.items() if pair[0] is not None
    }
    return draw_errors(curves, error_measure(estimator), best_of="held out", ax=ax)


def error_measure(estimator: Any) -> Measure:
    return "error" if is_classifier(estimator) else "pinball" if _quantile(estimator) else "rmse"


def _quantile(estimator: Any) -> float | None:
    model = getattr(estimator, "model_", None)
    return predicted_quantile(model) if isinstance(model, Model) else None


def staged_errors(estimator: Any, X: Any, y: Any, weights: Any = None) -> NDArray[np.float64]:
    """The estimator's `error_measure` after each round."""
    true, stages = inputs.truth(estimator, X, y), estimator.staged_predict(X)
    if level := _quantile(estimator):
        losses = (pinball_losses(stage, true, level) for stage in stages)
        return np.array([np.average(each, weights=weights) for each in losses])
    if not is_classifier(estimator):
        return np.sqrt([np.average((stage - true) ** 2, weights=weights) for stage in stages])
    labels = estimator.classes_[true]
    return np.array([np.average(stage != labels, weights=weights) for stage in stages])


def staged_log_losses(estimator: Any, X: Any, y: Any, weights: Any = None) -> NDArray[np.float64]:
    true = inputs.truth(estimator, X, y)
    chances = (stage[np.arange(len(true)), true] for stage in estimator.staged_predict_proba(X))
    return np.array([-np.average(np.log(p.clip(1e-15)), weights=weights) for p in chances])


def draw_errors(
    curves: Mapping[str, NDArray[np.float64]], measure: Measure, best_of: str, ax: Axes | None
) -> Figure:
    ax, lines, labels, shares = style.panel(ax), [], [], measure == "error"
    for name, errors in curves.items():
        look = {"color": style.BLUE} if name == best_of else {"color": style.ORANGE, "ls": "--"}
        marker = "." if len(errors) <= 20 else ""
        lines += ax.plot(np.arange(1, len(errors) + 1), errors, marker=marker, **look)  # type: ignore[arg-type]
        labels.append(name)
    if best_of in curves:
        best, least = curves[best_of].argmin() + 1, curves[best_of].min()
        lines += ax.plot(best, least, "o", color=style.INK, mfc="white", mew=1.5, clip_on=False)
        labels.append(
            f"best round: {best:,} ({(style.percent if shares else style.figures)(least)})"
        )
    style.name_axes(ax, "Round", _MEASURES[measure])
    ax.xaxis.set_major_locator(
        MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    )
    top = 1.15 * max(errors.max() for errors in curves.values()) or 0.01
    ax.set_ylim(-0.02 * top, top)
    style.number_ticks(ax.yaxis)
    if shares:
        style.percentages(ax.yaxis)
    style.add_legend(ax, lines, labels, loc="best")
    return style.figure_of(ax)


def margins(
    estimator: Any, X: Any, y: Any, rounds: Sequence[int] | None = None, *, ax: Axes | None = None
) -> Figure:
    """The cumulative distribution of the rows' margins after each of `rounds`.

    A curve's height at 0 is the error. By default it shows the last round and two earlier ones.
    """
    model = inputs.model_of(estimator)
    if rounds is None:
        rounds = sorted({-(-model.n_rounds // part) for part in (25, 5, 1)})
    rounds = inputs.chosen_rounds(rounds, model.n_rounds)
    found = [np.sort(margins_of(model.truncate(n), X, y)) for n in rounds]
    ax, lines = style.panel(ax), []
    for series, ascending in enumerate(found):
        shares = np.linspace(0, 1, len(ascending) + 1)
        look = style.line_style(len(rounds) - 1 - series)
        lines += ax.step(np.r_[-1, ascending, 1], np.r_[shares, 1], where="post", **look)
    ax.axvline(0, color=style.GREY, linewidth=1)
    ax.set(xlim=(-1.02, 1.02), ylim=(-0.02, 1.02))
    style.percentages(ax.yaxis)
    style.name_axes(ax, "Margin (below 0: a mistake)", "Rows with at most this margin")
    labels = [f"{n:,} round{'s' * (n > 1)}" for n in rounds]
    style.add_legend(ax, lines, labels, loc="upper left")
    return style.figure_of(ax)
