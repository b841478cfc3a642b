"""The report's figures, as inline SVG. Their text stays text, which the browser's fonts draw."""

import io
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from stumpwise.plot.style import INK

_WIDTH = 4.6  # inches: half of a wide page, and still legible when shrunk to a phone's
_SETTINGS = {
    "svg.fonttype": "none",
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Picture(NamedTuple):
    title: str
    caption: str
    svg: Markup


def picture(title: str, caption: str, draw: Callable[..., object], height: float = 3.4) -> Picture:
    """`draw` takes `ax=`. The user's own matplotlib settings do not apply."""
    drawing = io.StringIO()
    with (
        style.context(["default", {**_SETTINGS, "svg.hashsalt": title}]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(drawing, format="svg", metadata=_NO_METADATA)
    svg = drawing.getvalue()
    # matplotlib numbers its groups alike in every figure, and a page's ids must differ.
    svg = re.sub(r'<g id="[\w.]+"', "<g", svg[svg.index("<svg") :])
    return Picture(title, caption, Markup(svg))
