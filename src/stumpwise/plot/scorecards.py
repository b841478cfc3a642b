"""Figures of a scorecard's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from stumpwise.array_types import Floats
from stumpwise.errors import InputError
from stumpwise.explain.scorecard import Scorecard
from stumpwise.model.scorecard.terms import Steps, Term
from stumpwise.plot import inputs, style
from stumpwise.wording import visible

_MOST_CLASSES, _MOST_CATEGORIES, _MOST_TICKS = 4, 14, 6
_BAND = 2  # standard errors, to each side


def scorecard(estimator: Any, terms: Sequence[str | Sequence[str]] | None = None) -> Figure:
    """A panel for each term of `estimator.scorecard()`, or for each of `terms`: names, or pairs.

    A column's points have a band of two standard errors, if the model has them, and a pair is a
    heat map. With many classes, the four that a term moves most are drawn; for a pair, the one.
    """
    card = Scorecard(inputs.model_of(estimator))
    known = {frozenset(names): names for names in card.parts}
    asked = inputs.several(terms, "terms") if terms else known
    wanted = [frozenset(inputs.several(each, "columns")) for each in asked]
    if not known:
        raise InputError("The scorecard has no terms to draw: it gives every row the same answer.")
    if absent := [sorted(each) for each in wanted if each not in known]:
        raise InputError(f"The scorecard has no term {absent[0]}. Choose from {list(card.parts)}.")
    axes = style.panels(len(wanted), size=(4.6, 3.2))
    for each, ax in zip(wanted, axes, strict=True):
        draw_term(card, known[each], ax)
    return style.figure_of(axes[0])


def draw_term(card: Scorecard, names: tuple[str, ...], ax: Axes) -> None:
    term, ax, titles = card.parts[names], style.panel(ax), style.shortened(names, 40)
    moved = np.ptp(term.points.reshape(-1, term.points.shape[-1]), axis=0)
    shown = np.argsort(-moved, kind="stable")[:_MOST_CLASSES]
    classes = np.asarray(card.model.classes)[shown].tolist() if len(moved) > 1 else []
    if len(names) == 2:
        _draw_pair(card, term, ax, shown[0], f"Points for {classes[0]}" if classes else "Points")
        style.name_axes(ax, *titles)
        return
    errors = _BAND * (np.zeros_like(term.points) if term.errors is None else term.errors)
    if term.steps[0].cuts is None:
        handles = _draw_categories(card, term, ax, shown, errors)
        style.name_axes(ax, "Points", titles[0])
    else:
        handles = _draw_numbers(card, term, ax, shown, errors)
        style.name_axes(ax, titles[0], "Points")
    style.add_class_legend(ax, handles, classes, _has_missing_step(term.steps[0]))


def _draw_numbers(card: Scorecard, term: Term, ax: Axes, shown: Any, errors: Floats) -> list[Any]:
    (steps,), handles = term.steps, []
    bounds, finite = steps.bounds, steps.bounds[np.isfinite(steps.bounds)]
    finite = finite if len(finite) else np.zeros(1)
    pad, is_date = 0.1 * np.ptp(finite) or abs(finite[0]) / 2 or 1.0, _is_date(card, steps)
    x = np.r_[-np.inf, bounds, np.inf].clip(finite[0] - pad, finite[-1] + pad)
    x = (x * 1e3).astype("datetime64[ms]") if is_date else x
    of_x = np.r_[0, : len(bounds) + 1]
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    for series, k in enumerate(shown):
        look, points, band = style.line_style(series), term.points[:, k], errors[:, k]
        handles += ax.plot(x, points[of_x], drawstyle="steps-pre", **look)
        low, high = (points - band)[of_x], (points + band)[of_x]
        ax.fill_between(x, low, high, step="pre", color=look["color"], alpha=0.2, linewidth=0)
        if _has_missing_step(steps):
            marks = {"fmt": "D", "ms": 5, "mfc": "white", "clip_on": False, "color": look["color"]}
            ax.errorbar(x[-1:], points[-1:], band[-1:], **marks)
    ax.margins(x=0)
    style.number_ticks(ax.yaxis)
    if is_date:
        style.date_ticks(ax)
    else:
        ax.xaxis.set_major_locator(style.few_ticks())
        style.number_ticks(ax.xaxis)
    return handles


def _draw_categories(
    card: Scorecard, term: Term, ax: Axes, shown: Any, errors: Floats
) -> list[Any]:
    """The commonest steps, in the order of their points."""
    sizes = np.abs(term.points[:, shown[0]]) if term.shares is None else term.shares
    steps = np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES]
    steps, names = steps[np.argsort(term.points[steps, shown[0]])], card.step_names(term.steps[0])
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    handles = []
    for series, k in enumerate(shown):
        places = np.arange(len(steps)) + 0.15 * (series - (len(shown) - 1) / 2)
        look: dict[str, Any] = {"color": style.COLOURS[series], "fmt": style.MARKERS[series]}
        handles.append(ax.errorbar(term.points[steps, k], places, xerr=errors[steps, k], **look))
    style.name_ticks(ax.yaxis, [_clipped(names[step]) for step in steps], fontsize="small")
    ax.set_ylim(-0.6, len(steps) - 0.4)
    ax.xaxis.set_major_locator(style.few_ticks())
    style.number_ticks(ax.xaxis)
    return handles


def _draw_pair(card: Scorecard, term: Term, ax: Axes, total: int, measure: str) -> None:
    """Every step is equally wide."""
    points = term.points[..., total].T
    limit = np.abs(points).max()
    picture = ax.imshow(points, "PuOr_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    ax.grid(False)
    bar = ax.figure.colorbar(picture, ax=ax)
    bar.set_label(visible(measure), **style.as_typed(measure))
    _mark_steps(card, term.steps[0], ax.xaxis, rotation=35, ha="right")
    _mark_steps(card, term.steps[1], ax.yaxis)


def _mark_steps(card: Scorecard, steps: Steps, axis: Axis, **look: Any) -> None:
    """A number's cuts lie between its steps."""
    if steps.cuts is None:
        ticks = [(float(i), _clipped(name, 14)) for i, name in enumerate(card.step_names(steps))]
        ticks = ticks[:: len(ticks) // (_MOST_CATEGORIES + 2) + 1]
    else:
        column, bounds = card.model.schema.feature(steps.feature), steps.bounds.tolist()
        ticks = [(i + 0.5, column.spell(bound)) for i, bound in enumerate(bounds)]
        ticks = ticks[:: len(ticks) // _MOST_TICKS + 1]
        ticks += [(steps.missing, "missing")] * _has_missing_step(steps)
    places, texts = zip(*ticks, strict=True)
    axis.set_ticks(places, texts, fontsize="small", **style.as_typed(*texts), **look)


def _clipped(name: str, limit: int = 24) -> str:
    text = visible(name)
    return text if len(text) <= limit else text[: limit - 1] + "\N{HORIZONTAL ELLIPSIS}"


def _has_missing_step(steps: Steps) -> bool:
    """Of a column of numbers."""
    return steps.cuts is not None and steps.missing > len(steps.bounds)


def _is_date(card: Scorecard, steps: Steps) -> bool:
    return card.model.schema.feature(steps.feature).kind == "date"
