"""Figures of which columns matter, and how."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from stumpwise.errors import InputError
from stumpwise.explain.effects import Effect, column_effect
from stumpwise.explain.shapley import mean_absolute_values
from stumpwise.model.model import Model
from stumpwise.plot import inputs, style

Response = Literal["log-odds", "decision", "probability"]

_MOST_CLASSES = 4
_MOST_CATEGORIES = 12


def _log_odds(model: Model, X: Any) -> NDArray[np.float64]:
    """Of two classes, the positive one's."""
    return model.log_odds(X) * (1 if model.positive else -1)


_RESPONSES: dict[str, Callable[[Model, Any], NDArray[np.float64]]] = {
    "log-odds": _log_odds,
    "decision": Model.decision_function,
    "probability": Model.probabilities,
}


def importances(estimator: Any, X: Any = None, top: int = 15, *, ax: Axes | None = None) -> Figure:
    """The `top` columns by `feature_importances_` or, given X, by mean absolute Shapley value."""
    model = inputs.model_of(estimator)
    if X is None:
        return draw_importances(model, model.feature_importances(), "importance", top, ax)
    return draw_importances(model, mean_absolute_values(model, X), "the Shapley values", top, ax)


def draw_importances(
    model: Model, sizes: NDArray[np.float64], of_what: str, top: int, ax: Axes | None
) -> Figure:
    shown, shares = np.argsort(-sizes, kind="stable")[:top], sizes / (sizes.sum() or 1)
    ax = style.panel(ax, height=1.2 + 0.26 * len(shown))
    bars = ax.barh(range(len(shown)), shares[shown], height=0.7, color=style.BLUE)
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize="small")
    style.name_ticks(ax.yaxis, [model.schema.columns[j].name for j in shown])
    ax.set(xlim=(0, 1.25 * shares.max() or 1), ylim=(len(shown) - 0.4, -0.6))
    ax.xaxis.set_major_locator(style.few_ticks())
    style.percentages(ax.xaxis)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    style.name_axes(ax, f"Share of {of_what}", "")
    return style.figure_of(ax)


def effect(
    estimator: Any,
    X: Any,
    column: int | str,
    response: Response = "log-odds",
    *,
    ax: Axes | None = None,
) -> Figure:
    """The model's mean output on X as one column, given by name or position, is varied.

    For stumps this is the column's exact step function. A classifier's output is its log odds,
    or its `decision_function` or `predict_proba`, as `response` says; with many classes, the four
    that the column moves most are drawn. Ticks along the bottom mark X's deciles.
    """
    model = inputs.model_of(estimator)
    position = _position(model, column)
    if response not in _RESPONSES:
        raise InputError(
            f'response must be "log-odds", "decision" or "probability"; got {response!r}.'
        )
    by_probability = model.classes is not None and response == "probability"
    of_classifier = _RESPONSES[response]
    found = column_effect(model, X, position, of_classifier if model.n_classes else Model.predict)

    outputs = np.vstack([found.outputs, found.if_missing])
    shown = np.argsort(-np.ptp(outputs, axis=0), kind="stable")[:_MOST_CLASSES]
    shown = np.sort(shown) if model.n_classes != 2 else np.array([model.positive * by_probability])
    ax, described = style.panel(ax), model.schema.columns[position]
    (name,), measure = style.shortened([described.name], 40), _measure(estimator, response)
    axis = ax.xaxis if described.kind == "category" else ax.yaxis
    if described.kind == "category":
        lines = _draw_categories(ax, found, shown, described.code_names)
        style.name_axes(ax, measure, name)
        axis.set_major_locator(style.few_ticks())
    else:
        lines = _draw_numbers(ax, found, shown, described.kind == "date")
        style.name_axes(ax, name, measure)
    style.number_ticks(axis)
    if by_probability:
        style.percentages(axis)
    classes = np.asarray(model.classes)[shown].tolist() if model.n_classes > 2 else []
    has_gaps = described.kind != "category" and bool(np.isnan(found.cells).any())
    style.add_class_legend(ax, lines, classes, has_gaps)
    return style.figure_of(ax)


def effects(
    estimator: Any,
    X: Any,
    columns: Sequence[int | str] | int | None = None,
    response: Response = "log-odds",
) -> Figure:
    """A panel of `effect` for each of `columns`; by default, for the six most important."""
    model = inputs.model_of(estimator)
    if columns is None:
        columns = np.argsort(-model.feature_importances(), kind="stable")[:6].tolist()
    positions = [_position(model, column) for column in inputs.several(columns, "columns")]
    axes = style.panels(len(positions), size=(4.2, 3.2))
    for position, ax in zip(positions, axes, strict=True):
        effect(estimator, X, position, response, ax=ax)
    return style.figure_of(axes[0])


def _position(model: Model, column: int | str) -> int:
    columns = model.schema.columns
    if isinstance(column, str) and column in model.schema.names:
        return model.schema.names.index(column)
    if not isinstance(column, str) and column in range(len(columns)):
        return int(column)
    raise InputError(
        f"The model has no column {column!r}. Give a position from 0 to {len(columns) - 1}, "
        f"or a name such as {columns[0].name!r}."
    )


def _measure(estimator: Any, response: Response) -> str:
    model = estimator.model_
    if model.classes is None:
        return "Mean prediction"
    if model.n_classes != 2:
        return f"Mean {response}"
    if response != "decision":
        return f"{response.capitalize()} of {inputs.positive_class(estimator)}"
    return f"Decision for {inputs.class_name(estimator, 1)}"


def _draw_numbers(ax: Axes, found: Effect, shown: NDArray[np.intp], is_date: bool) -> list[Any]:
    """A line for each shown output, and a diamond for a missing value if the column has any."""
    present = found.cells[np.isfinite(found.cells)]
    present = present if len(present) else np.zeros(1)
    x, outputs = found.probes, found.outputs
    if found.exact:
        ends = np.append(np.quantile(present, [0.005, 0.995]), x[np.isfinite(x)])
        pad = 0.04 * np.ptp(ends) or 0.5
        x = np.clip(np.append(-np.inf, x), ends.min() - pad, ends.max() + pad)
        outputs = np.vstack([outputs[0], outputs])
    deciles = np.quantile(present, np.linspace(0.1, 0.9, 9))
    if is_date:
        x, deciles = ((seconds * 1e3).astype("datetime64[ms]") for seconds in (x, deciles))
    drawstyle, lines = "steps-pre" if found.exact else "default", []
    for series, k in enumerate(shown):
        lines += ax.plot(x, outputs[:, k], drawstyle=drawstyle, **style.line_style(series))
    ax.plot(deciles, [0.02] * 9, "|", color=style.INK, transform=ax.get_xaxis_transform())
    ax.margins(x=0.01, y=0.1)
    if np.isnan(found.cells).any():
        beside = {"transform": ax.get_yaxis_transform(), "clip_on": False, "mfc": "white"}
        for series, k in enumerate(shown):
            ax.update_datalim([(0, found.if_missing[k])], updatex=False)
            colour = style.line_style(series)["color"]
            ax.plot(1, found.if_missing[k], "D", color=colour, markersize=5, **beside)  # type: ignore[arg-type]
        ax.autoscale_view()
    if is_date:
        style.date_ticks(ax)
    else:
        ax.xaxis.set_major_locator(style.few_ticks(whole=not (present % 1).any()))
        style.number_ticks(ax.xaxis)
    return lines


def _draw_categories(
    ax: Axes, found: Effect, shown: NDArray[np.intp], names: list[str]
) -> list[Any]:
    """A dot for each shown output at each of the commonest categories."""
    codes = np.nan_to_num(found.cells, nan=len(names)).astype(np.intp)
    probed = np.append(found.probes, len(names)).astype(np.intp)
    counts = np.bincount(codes, minlength=len(names) + 1)[probed]
    common = np.argsort(-counts, kind="stable")[: min(_MOST_CATEGORIES, np.count_nonzero(counts))]
    outputs = np.vstack([found.outputs, found.if_missing])
    common = common[np.argsort(outputs[common, shown[0]], kind="stable")]
    lines = []
    for series, k in enumerate(shown):
        look = {"color": style.COLOURS[series], "marker": style.MARKERS[series], "linestyle": ""}
        lines += ax.plot(outputs[common, k], range(len(common)), **look)  # type: ignore[arg-type]
    labels = [[*names, "(missing)"][code] for code in probed[common]]
    style.name_ticks(ax.yaxis, style.shortened(labels, 22), fontsize="small")
    ax.set_ylim(-0.6, len(common) - 0.4)
    ax.margins(x=0.1)
    return lines
