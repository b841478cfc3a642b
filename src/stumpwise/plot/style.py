"""What the figures share: a palette that reads in grey, blank panels, and text as it was typed."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import ceil, log10
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import dates, font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from stumpwise.wording import visible

# Okabe and Ito's colours for the colour-blind. Series also differ in line style or marker.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, GREY, FAINT = "#1F2933", "#7B8794", "#E4E7EB"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, INK)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*", "<", ">")
DASHES = ("-", "--", "-.", ":")
_DRAWN_DAYS = np.array(["0001-01-02", "9999-12-30"], "datetime64[D]")


def panel(ax: Axes | None, height: float = 3.8) -> Axes:
    """`ax`, or a new pyplot figure's axes, in our style."""
    if ax is None:
        return panels(1, size=(5.8, height))[0]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.set_axisbelow(True)
    ax.grid(color=FAINT, linewidth=0.7)
    return ax


def panels(count: int, size: tuple[float, float], across: int = 3) -> list[Axes]:
    """A new pyplot figure of `count` panels, each of `size` inches."""
    # Imported late: the report draws without pyplot, and so without choosing a back end.
    from matplotlib import pyplot

    down = ceil(count / across)
    across = ceil(count / down)
    figure = pyplot.figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    return [panel(figure.add_subplot(down, across, place + 1)) for place in range(count)]


def figure_of(ax: Axes) -> Figure:
    figure: Any = ax.figure
    return figure.figure  # a subfigure's root, and a figure itself


def line_style(series: int) -> dict[str, Any]:
    return {"color": COLOURS[series % len(COLOURS)], "linestyle": DASHES[series % len(DASHES)]}


def few_ticks(whole: bool = False) -> MaxNLocator:
    return MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole)


def number_ticks(*axes: Axis) -> None:
    """Ticks such as 250,000 and 0.25, with no offset in a corner to overlook."""

    def spell(value: float, _position: int) -> str:
        rounded = float(f"{value:.12g}")
        whole = rounded.is_integer() and 10_000 <= abs(rounded) < 1e15
        return (f"{rounded:,.0f}" if whole else f"{rounded:.12g}").replace("-", "\N{MINUS SIGN}")

    for axis in axes:
        axis.set_major_formatter(FuncFormatter(spell))


def date_ticks(ax: Axes) -> None:
    """Along the bottom. 9999-12-31 often stands for "never", and matplotlib draws no later day."""
    ax.set_xlim(*np.clip(ax.get_xlim(), *dates.date2num(_DRAWN_DAYS)))
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)
    ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))


def percentages(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda share, _position: f"{100 * share:.10g}%"))


def figures(value: float) -> str:
    """A measured number for reading: three significant figures, or a whole number."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"


def percent(share: float) -> str:
    """To one decimal, or to as many as it takes not to read as none or all."""
    nearest_end = min(share, 1 - share)
    decimals = max(1, ceil(-log10(nearest_end)) - 2) if nearest_end > 1e-9 else 1
    return f"{share:.{decimals}%}"


def as_typed(*texts: object) -> dict[str, Any]:
    """Text properties under which `$` starts no formula, and fonts that have these characters."""
    characters = sorted({each for text in texts for each in str(text) if not each.isascii()})
    fallbacks = dict.fromkeys(filter(None, map(_family_with, characters)))
    families = [*mpl.rcParams["font.family"], *fallbacks]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(visible(x), **as_typed(x))
    ax.set_ylabel(visible(y), **as_typed(y))


def name_ticks(axis: Axis, labels: Sequence[object], **properties: Any) -> None:
    """Put `labels` at 0, 1, 2, ..."""
    texts = shortened(labels)
    axis.set_ticks(range(len(texts)), texts, **as_typed(*texts), **properties)


def add_legend(
    ax: Axes | Figure, handles: Sequence[Any], labels: Iterable[object], **place: Any
) -> Legend:
    texts = [visible(str(label)) for label in labels]
    # The texts go in afterwards, as matplotlib may leave out a label that starts with "_".
    legend = ax.legend(handles, [" "] * len(texts), **{"fontsize": "small", **place})
    legend.get_frame().set(edgecolor=FAINT, alpha=0.9)
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, **as_typed(text))
    return legend


def add_class_legend(ax: Axes, series: Sequence[Any], classes: Any, missing: bool) -> None:
    """Above the panel: the classes of the `series`, if any, and the mark of a missing value."""
    labels = shortened(classes, 20)
    keys = [*series[: len(labels)]]
    if missing:
        keys.append(Line2D([], [], ls="", marker="D", ms=5, mfc="white", mec=INK))
        labels.append("if missing")
    if keys:
        above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        across = max(1, 48 // (6 + max(map(len, labels))))
        add_legend(ax, keys, labels, ncols=across, columnspacing=1, **above)


def shortened(labels: Iterable[object], limit: int = 28) -> list[str]:
    """Labels cut in the middle to `limit` characters, unless two would then look alike."""
    texts, half = [visible(str(label)) for label in labels], limit // 2
    short = [
        text if len(text) <= limit else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
        for text in texts
    ]
    return short if len(set(short)) == len(set(texts)) else texts


@cache
def _family_with(character: str) -> str | None:
    """An installed font that has `character`, if the default one does not."""

    def has_it(path: Any) -> bool:
        return font_manager.get_font(path).get_char_index(ord(character)) != 0

    if has_it(font_manager.findfont(font_manager.FontProperties())):
        return None
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name))
    # Last Resort has every character, as a box.
    return next((f.name for f in fonts if "Last Resort" not in f.name and has_it(f.fname)), None)
