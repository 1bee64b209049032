"""Bar charts of columns and of models. The page draws the same bars inside its tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from riata.report.drivers import drivers
from riata.report.effects.profiles import Profiles
from riata.report.effects.uncertainty import no_draws
from riata.report.measures import error_label, ranking
from riata.report.plots.style import BLUE, GREY, ORANGE, PALE, name_axes, name_rows, prepared
from riata.report.subjects import NothingToDraw, shortened

if TYPE_CHECKING:
    from riata.model.fitted import Contest, FittedModel


def driver_effects(model: FittedModel, ax: Axes | None = None, *, most: int = 15) -> Axes:
    """The largest effects: blue raises the prediction, orange lowers it, grey does either."""
    leading, summary = drivers(Profiles(model, no_draws(model)), most), model.contents.summary
    if not leading:
        raise NothingToDraw("Every weight of the model is zero.")
    ax = prepared(ax)
    colours = [{1: BLUE, -1: ORANGE, 0: GREY}[each.sign] for each in leading]
    ax.barh(range(len(leading)), [each.effect for each in leading], 0.65, color=colours)
    name_rows(ax, [each.name for each in leading])
    scale = {"identity": "", "logit": "log odds of "}.get(
        model.contents.predictor.scale.kind, "log "
    )
    name_axes(ax, f"Typical effect on {scale}{shortened(summary['target'], 22)}", "")
    return ax


def model_errors(comparison: Contest, ax: Axes | None = None) -> Axes:
    """Each model's error with its likely range, the smallest first."""
    ranked = ranking(comparison.summary())
    ax = prepared(ax)
    colours = [BLUE if each.best else PALE for each in ranked]
    ax.barh(range(len(ranked)), [each.error.value for each in ranked], 0.65, color=colours)
    for position, each in enumerate(ranked):
        if each.error.likely:
            ax.plot(each.error.likely, [position, position], color=GREY, linewidth=1.2)
    name_rows(ax, [each.name for each in ranked])
    name_axes(ax, error_label(ranked[0].error.measure), "")
    return ax
