"""Plots as SVG elements for the page."""

import io
import re
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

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
HALF, THIRD = (4.8, 3.6), (3.7, 3.2)  # of the page's width, in inches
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
            plot(subject, figure.add_axes(box), **options)
        except NothingToDraw:
            return None
        FigureCanvasSVG(figure).print_svg(stream, metadata=_NO_METADATA)
    drawing = stream.getvalue()
    # Several drawings share the page, so each loses its prologue, its style sheet and its ids.
    drawing = re.sub(r"<style.*?</style>", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'(?<=<g) id="[^"]*"', "", drawing))
