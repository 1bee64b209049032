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
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedFormatter

from riata.report.plots.style import GREY, PALE
from riata.report.subjects import NothingToDraw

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
        _make_room_for_names(ax)
        FigureCanvasSVG(figure).print_svg(stream, metadata=_NO_METADATA)
    drawing = stream.getvalue()
    # Several drawings share the page, so each loses its prologue, its style sheet and its ids.
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'(?<=<g) id="[^"]*"', "", drawing))


def _make_room_for_names(ax: Axes) -> None:
    """Widen the margins for ticks that are labelled with text, at the left or on two lines."""
    box, (width, height) = ax.get_position(), ax.figure.bbox.size / ax.figure.dpi
    if isinstance(ax.xaxis.get_major_formatter(), FixedFormatter):
        box.y0 += np.ptp([tick.get_pad() for tick in ax.xaxis.get_major_ticks(2)]) / 72 / height
    formatter = ax.yaxis.get_major_formatter()
    if isinstance(formatter, FixedFormatter) and formatter.seq:
        font = ax.yaxis.get_major_ticks(1)[0].label1.get_fontproperties()
        sizes = (text_to_path.get_text_width_height_descent(t, font, False) for t in formatter.seq)
        inches = max(size[0] for size in sizes) / 72 + (0.35 if ax.get_ylabel() else 0.1)
        box.x0 = min(max(box.x0, inches / width), 0.65)
    ax.set_position(box)
