"""Plots as SVG elements for the page."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedFormatter

from riata.report.plots.style import GREY, PALE
from riata.report.subjects import NothingToDraw, shortened

_STYLE = {
    "svg.fonttype": "none",  # text stays text, which the browser draws in any script
    "svg.hashsalt": "riata",
    "font.size": 10.5,
    "text.color": "#1c2530",
    "axes.labelcolor": "#48525e",
    "axes.edgecolor": PALE,
    **{f"{axis}tick.labelsize": 9.5 for axis in "xy"},
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
}
WIDE, HALF, THIRD = (10.0, 3.4), (4.8, 3.6), (3.7, 3.2)  # of the page's width, in inches
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# In inches: left, bottom, right and top. Fitting them to the labels would double the time.
_MARGINS = (0.8, 0.52, 0.15, 0.42)
_settings_lock = threading.Lock()  # matplotlib's settings are global while a style is in force


def svg(
    plot: Callable[..., Any], subject: Any, size: tuple[float, float] = HALF, **options: Any
) -> Markup | None:
    """The plot, or None if the subject has nothing for it to show."""
    width, height = size
    left, bottom, right, top = _MARGINS
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    stream = io.StringIO()
    with _settings_lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), dpi=170, frameon=False)
        try:
            ax = plot(subject, figure.add_axes(box), **options)
        except NothingToDraw:
            return None
        _make_room_for_names(ax, width, height)
        FigureCanvasSVG(figure).print_svg(stream, metadata=_NO_METADATA)
    drawing = stream.getvalue()
    # Several drawings share the page, so each loses its prologue, its style sheet and its ids.
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'(?<=<g) id="[^"]*"', "", drawing))


def _make_room_for_names(ax: Any, width: float, height: float) -> None:
    """Widen the margins for ticks that are labelled with text, and keep a name within them."""
    box = ax.get_position()
    if isinstance(ax.xaxis.get_major_formatter(), FixedFormatter):  # perhaps on two lines
        box.y0 += np.ptp([tick.get_pad() for tick in ax.xaxis.get_major_ticks(2)]) / 72 / height
    formatter = ax.yaxis.get_major_formatter()
    if isinstance(formatter, FixedFormatter) and formatter.seq:
        label = ax.yaxis.get_major_ticks(1)[0].label1
        left = max(_inches(text, label) for text in formatter.seq) + 0.1
        box.x0 = min(max(box.x0, (left + 0.25 * bool(ax.get_ylabel())) / width), 0.65)
    ax.set_position(box)
    name, room = ax.get_xlabel(), width * (2 - box.x0 - box.x1)
    if (needed := _inches(name, ax.xaxis.label)) > room:
        ax.xaxis.label.set_text(shortened(name, max(int(len(name) * room / needed), 3)))


def _inches(text: str, like: Text) -> float:
    font = like.get_fontproperties()
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72
