"""Colours, axes and labels that the plots share."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import (
    FixedFormatter,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    ScalarFormatter,
)

from riata.arrays import Floats
from riata.report.effects.units import Amounts
from riata.report.numbers import figure
from riata.report.screen import printable
from riata.report.subjects import shortened

BLUE, ORANGE, GREY, PALE = "#2563a8", "#c8601a", "#66707c", "#c5cbd3"
SERIES = (BLUE, ORANGE, "#1f8a70", "#9350a8", "#b8365a", "#8a7500")

_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_SMALL_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
# Ladders of logarithms: of ratios that rise by even steps, and then by ever larger factors.
_ROUND_RATIOS = [
    *(np.log1p(step * np.arange(-min(40, round(0.8 / step)), 41)) for step in _SMALL_STEPS),
    np.log([0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10]),
    np.log(np.outer(10.0 ** np.arange(-6, 7), [1, 2, 5]).ravel()),
    np.log(np.outer(10.0 ** np.arange(-6, 7), [1, 3]).ravel()),
    *(np.log(10) * step * np.arange(-20, 21) for step in (1, 2, 5)),
]


class _Compact(ScalarFormatter):
    """250k for 250000, unless the ticks are too close together to be told apart that way."""

    _short = False

    def set_locs(self, locs: Any) -> None:
        super().set_locs(locs)
        largest = max(map(abs, locs), default=0.0)
        self._short = 1e4 <= largest < 1e15 and max(locs) - min(locs) > largest / 20

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not self._short:
            return super().__call__(x, pos)
        unit, suffix = next((each for each in _SUFFIXES if abs(x) >= each[0]), (1, ""))
        return self.fix_minus(f"{x / unit:zg}{suffix}")

    def get_offset(self) -> str:
        return "" if self._short else super().get_offset()


def prepared(ax: Axes | None) -> Axes:
    """The given axis or a new one, with light rules and few ticks."""
    if ax is None:
        ax = Figure(figsize=(5.5, 4), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_Compact())
    ax.grid(color=PALE, alpha=0.45, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def log_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda x, _: figure(x, 3).replace("1,000,000", "1e6")))
    axis.set_minor_locator(NullLocator())


def scale_x(ax: Axes, values: Floats, *, whole: bool) -> None:
    """Logarithmic if the values span many sizes. Whole numbers must span more."""
    if values.min() > 0 and values.max() > (150 if whole else 20) * values.min():
        ax.set_xscale("log")
        log_ticks(ax.xaxis)
    elif whole:
        whole_ticks(ax.xaxis)


@cache
def _family_with(character: str, preferred: str) -> str | None:
    """An installed font family that can draw the character; "" if the preferred font can."""
    if font_manager.get_font(preferred).get_char_index(ord(character)):
        return ""
    for entry in font_manager.fontManager.ttflist:
        plain = entry.style == "normal" and "Last Resort" not in entry.name
        if plain and font_manager.get_font(entry.fname).get_char_index(ord(character)):
            return entry.name
    return None


def verbatim(label: Text, text: str) -> None:
    """Show someone's text as it is: never as mathematics, nor as empty boxes."""
    text = printable(text)
    # Where an SVG file keeps its text as text, the viewer finds the glyphs.
    if not text.isascii() and matplotlib.rcParams["svg.fonttype"] != "none":
        preferred = str(font_manager.findfont(label.get_fontproperties()))
        families = {each: _family_with(each, preferred) for each in text}
        text = "".join(ascii(each)[1:-1] if families[each] is None else each for each in text)
        label.set_fontfamily([*label.get_fontfamily(), *sorted({*filter(None, families.values())})])
    label.set(text=text, parse_math=False, usetex=False)


def name_axes(ax: Axes, x: str, y: str) -> None:
    verbatim(ax.xaxis.label, shortened(x, 52))
    verbatim(ax.yaxis.label, shortened(y, 34))


def name_ticks(axis: Axis, positions: Sequence[float], names: Sequence[str]) -> None:
    axis.set_ticks(positions)
    labels = [tick.label1 for tick in axis.get_major_ticks(len(names))]
    for label, name in zip(labels, names, strict=True):
        verbatim(label, name)
    axis.set_major_formatter(FixedFormatter([label.get_text() for label in labels]))


def effect_ticks(axis: Axis, units: Amounts, most: int) -> None:
    """The axis is on the scale that was fitted. Where effects multiply, mark round ratios."""
    if not units.multiplies:
        axis.set_major_locator(MaxNLocator(most + 1, steps=[1, 2, 5, 10]))
        return
    axis.axes.autoscale_view()
    low, high = axis.get_view_interval()
    ladders = [ladder[(ladder >= low) & (ladder <= high)] for ladder in _ROUND_RATIOS]
    roomy = [each for each in ladders if (np.diff(each) >= (high - low) / (most + 3)).all()]
    ticks = max(roomy, key=len, default=np.zeros(1)).tolist()
    name_ticks(axis, ticks, [units.text(tick).replace("-", "−") for tick in ticks])


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the positions 0, 1, ... from the top down."""
    name_ticks(ax.yaxis, range(len(names)), [shortened(name, 30) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(False, axis="y")


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], columns: int = 2) -> None:
    """Above the plot, where it hides nothing."""
    # Given to matplotlib directly, a name that starts with an underscore would be left out.
    box = ax.legend(
        [handle for handle, _ in entries],
        ["."] * len(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1.01),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        borderpad=0.1,
        labelspacing=0.25,
        columnspacing=1.2,
        handlelength=1.5,
        handletextpad=0.5,
    )
    for sample in box.get_lines():
        sample.set(alpha=1, markersize=4)
    for label, (_, text) in zip(box.get_texts(), entries, strict=True):
        verbatim(label, text)
