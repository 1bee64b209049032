"""A bar chart of how many times faster riata is than the fastest peer."""

from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator

from benchmarks.layout import times

MET, MISSED, INK = "#2b6cb0", "#dd8a2e", "#333333"


class Panel(NamedTuple):
    title: str
    bars: list[tuple[str, float, float]]  # label, ratio, target


def draw(panels: list[Panel], file: str) -> None:
    """Bars grow from 1 on a log scale, so a loss points to the left."""
    height = 1.6 + 0.34 * max(len(panel.bars) for panel in panels)
    figure = Figure(figsize=(5.5 * len(panels), height), layout="constrained")
    every = [ratio for panel in panels for _, *pair in panel.bars for ratio in pair]
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        labels, ratios, targets = zip(*panel.bars, strict=True)
        places = range(len(labels))
        colours = [MET if ratio >= target else MISSED for _, ratio, target in panel.bars]
        axes.barh(places, [ratio - 1 for ratio in ratios], left=1, height=0.62, color=colours)
        marks = axes.scatter(targets, places, s=260, marker="|", color="black", zorder=3)
        for place, (_, ratio, target) in enumerate(panel.bars):
            axes.text(max(ratio, target) * 1.08, place, times(ratio), va="center", color=INK)
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.set_xscale("log")
        axes.set_xlim(min(1, *every) * 0.8, max(every) * 2.2)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
        axes.minorticks_off()
        axes.set_yticks(places, labels)
        axes.get_yticklabels()[-1].set_fontweight("bold")
        axes.invert_yaxis()
        axes.tick_params(left=False)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.set_title(panel.title, loc="left", fontweight="bold")
        axes.set_xlabel("times faster than the fastest peer")
    figure.legend(
        [marks], ["target (orange bars fall short)"], loc="outside lower right", frameon=False
    )
    with rc_context({"svg.hashsalt": "riata"}):  # the same results give the same file
        figure.savefig(file, dpi=150, metadata={"Date": None} if file.endswith(".svg") else None)
