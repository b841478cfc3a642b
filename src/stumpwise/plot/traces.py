"""Figures of a trace: the bound on the training error, and the rows' weights."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from stumpwise.errors import InputError
from stumpwise.estimators.trace import Trace
from stumpwise.plot import style

_MARKED_ROUNDS = 20
_NUMBERED_CELLS = 20, 9  # rows and columns
_WEIGHT_RANGE = 1e4  # the colours stop this far below the largest weight


def error_bound(record: Trace, *, ax: Axes | None = None) -> Figure:
    """The training error after each round of a trace, under the bound that boosting lowers.

    The product of the normalisers Z equals the mean exponential loss, and the training error is
    never above it. For the textbooks' algorithm, the looser bound exp(-2 Σ (½ - e)²) is drawn too.
    """
    rounds = _rounds_of(record, "error_bound")
    if getattr(rounds[0], "z", None) is None:
        raise InputError(
            "This trace has no normaliser Z, as its weights do not follow the exponential loss of "
            'one vote. Trace a classifier with algorithm="SAMME", or use plot.error_by_round.'
        )
    few = len(rounds) <= _MARKED_ROUNDS
    rings = {"ls": "", "marker": "o", "mfc": "none", "ms": 9, "markevery": 1 if few else 0.06}
    curves: list[tuple[str, str, dict[str, Any]]] = [
        (
            "edge_bound",
            "exp(\N{MINUS SIGN}2 Σ (½ \N{MINUS SIGN} e)²)",
            {"c": style.GREY, "ls": ":"},
        ),
        ("z_product", "product of Z", {"c": style.BLUE}),
        ("exponential_loss", "mean exponential loss", {"c": style.INK, **rings}),
        ("ensemble_error", "training error", {"c": style.ORANGE, "ls": "--", "marker": "." * few}),
    ]
    ax, lines, numbers = style.panel(ax), {}, [each.number for each in rounds]
    for field, label, look in curves:
        if getattr(rounds[0], field) is not None:
            (lines[label],) = ax.plot(numbers, [getattr(each, field) for each in rounds], **look)
    top = max(ax.get_ylim()[1], 1.02)
    ax.set_ylim(-0.03 * top, top)
    ax.xaxis.set_major_locator(style.few_ticks(whole=True))
    style.name_axes(ax, "Round", "Training error, and its bound")
    style.add_legend(ax, list(lines.values()), lines, loc="best")
    return style.figure_of(ax)


def row_weights(record: Trace, top: int = 30, *, ax: Axes | None = None) -> Figure:
    """Each row's weight at the start of a trace and after each round. Darker is heavier.

    Of more than `top` rows, it shows those that weighed most over the run, heaviest first. Rows are
    numbered from 1, as in the trace's tables.
    """
    rounds = _rounds_of(record, "row_weights")
    if top < 1:
        raise InputError(f"top is the number of rows to show, so give 1 or more; got {top}.")
    weights = np.column_stack([record.start_weights, *(each.weights for each in rounds)])
    n_rows, shown = len(weights), np.arange(len(weights))
    if n_rows > top:
        shown = np.argsort(-weights.sum(axis=1), kind="stable")[:top]
    weights, ax = weights[shown], style.panel(ax, height=max(3, 1 + 0.17 * len(shown)))
    most = weights.max()
    scale = LogNorm(np.clip(weights.min(), most / _WEIGHT_RANGE, most / 2), most, clip=True)
    cells = ax.imshow(weights, "Blues", scale, aspect="auto", interpolation="nearest")
    if (np.array(weights.shape) <= _NUMBERED_CELLS).all():
        for (row, column), weight in np.ndenumerate(weights):
            ink = "white" if scale(weight) > 0.6 else style.INK
            ax.text(column, row, f"{weight:.3f}", color=ink, ha="center", va="center", size="small")
    else:
        steps = LogLocator(subs=(1, 2, 5) if most < 100 * weights.min() else (1,))
        plain = FuncFormatter(lambda weight, _position: f"{weight:g}")
        bar = style.figure_of(ax).colorbar(cells, ax=ax, label="Weight", ticks=steps, format=plain)
        bar.ax.yaxis.set_minor_locator(NullLocator())
    ax.grid(False)
    ax.xaxis.set_major_locator(style.few_ticks(whole=True))
    style.name_ticks(ax.yaxis, record.row_numbers[shown].tolist(), fontsize="small")
    rows = f"Row (the heaviest {top:,} of {n_rows:,})" if n_rows > top else "Row"
    style.name_axes(ax, "Weights after round (0: the start)", rows)
    return style.figure_of(ax)


def _rounds_of(record: Any, figure: str) -> list[Any]:
    if not isinstance(record, Trace):
        raise InputError(f"plot.{figure} draws a trace. Pass stumpwise.trace(estimator, X, y).")
    return record.rounds
