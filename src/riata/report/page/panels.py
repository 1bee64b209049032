"""Which plots a page has, by the kind of target, and what is said under each."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from riata.report import plots
from riata.report.descriptions import TITLES
from riata.report.effects.profiles import LevelProfile, PairProfile
from riata.report.measures import DEVIANCE, LOG_LOSS, RMSE, measure_of
from riata.report.page.contents import DriverTable
from riata.report.page.svg import HALF, THIRD, WIDE, svg
from riata.report.plots.terms import draw_term, grouping_side
from riata.report.subjects import abridged

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_MOST_SHAPES = 9
_LEAST_DRAWN = 0.02  # of the largest effect
_LONGEST_TITLE = 40
_POINTS_IN_PANEL = 1_500

_Plot = Callable[..., Any]

_CAPTIONS: dict[_Plot, str] = {
    plots.predicted_vs_actual: "The nearer a point is to the line, the better its prediction.",
    plots.over_rows: (
        "In file order. A stretch where the lines part is a pattern that the model misses."
    ),
    plots.residuals: "An even band is good. A curve or a fan is a pattern that the model misses.",
    plots.calibration: "Calibration: on the line, the probabilities can be taken at face value.",
    plots.roc_curve: (
        "The ROC curve: a lower threshold catches more events, and raises more false alarms."
    ),
    plots.probabilities: "The less the two overlap, the better the model tells them apart.",
    plots.actual_vs_expected: (
        "Actual against expected. The line should pass through most of the bars, which are 90% "
        "ranges. The steeper it is, the better the model tells rows apart."
    ),
    plots.coefficient_paths: (
        "The weights shrink as the penalty grows. The dashed line is the model."
    ),
    plots.validation_curve: (
        "The one-SE rule takes the simplest model within one standard error of the minimum."
    ),
    plots.loss_curve: "What gradient descent minimised, epoch by epoch.",
    plots.fold_errors: "Uneven folds mean a less certain estimate.",
    plots.fold_forecasts: "Each fold forecasts its period from the rows before it alone.",
}
# The main plot of the predictions, its companion, and the plot beside the worst rows.
_BY_MEASURE: dict[Any, tuple[_Plot, _Plot, _Plot]] = {
    RMSE: (plots.predicted_vs_actual, plots.over_rows, plots.residuals),
    LOG_LOSS: (plots.calibration, plots.roc_curve, plots.probabilities),
    DEVIANCE: (plots.actual_vs_expected, plots.over_rows, plots.predicted_vs_actual),
}


class Panel(NamedTuple):
    drawing: Markup
    caption: str = ""
    title: str = ""


def panels_of(
    model: FittedModel, drivers: DriverTable | None, contestants: dict[str, FittedModel]
) -> dict[str, list[Panel]]:
    """By section. A comparison has the main plot once for each of its `contestants`."""
    main, companion, of_misses = _BY_MEASURE[measure_of(model.contents.summary)]
    # A series is drawn wide, and again for a phone, where its labels would be too small to read.
    series = [svg(plots.fold_forecasts, model, size) for size in (WIDE, HALF)]
    if contestants:
        fewer = {"most": _POINTS_IN_PANEL} if main is plots.predicted_vs_actual else {}
        drawings = {
            TITLES[name]: svg(main, each, THIRD, **fewer) for name, each in contestants.items()
        }
        best = "The best" + ", in file order" * (companion is plots.over_rows)
        drawings[best] = svg(companion, model, THIRD)
        predictions = [Panel(each, title=title) for title, each in drawings.items() if each]
    else:
        # The series already shows the rows in order.
        if any(series) and companion is plots.over_rows:
            companion = (
                plots.actual_vs_expected if main is plots.predicted_vs_actual else plots.residuals
            )
        predictions = _drawn(model, main, companion)
    tuning = plots.coefficient_paths, plots.validation_curve, plots.loss_curve, plots.fold_errors
    return {
        "series": [Panel(each, _CAPTIONS[plots.fold_forecasts]) for each in series if each],
        "shapes": _shapes(drivers) if drivers else [],
        "predictions": predictions,
        "misses": _drawn(model, of_misses),
        "training": _drawn(model, *tuning),
    }


def _drawn(model: FittedModel, *wanted: _Plot) -> list[Panel]:
    return [Panel(each, _CAPTIONS[plot]) for plot in wanted if (each := svg(plot, model, HALF))]


def _shapes(table: DriverTable) -> list[Panel]:
    """Of the leading terms that a phrase cannot describe in full."""

    def panel(name: str, kind: str) -> Panel | None:
        profile = None if kind == "linear" else table.profiles.of(name)
        if profile is None or (isinstance(profile, LevelProfile) and len(profile.labels) < 3):
            return None
        caption = ""
        if isinstance(profile, PairProfile):
            caption = "The whole effect of the two."
            if grouping_side(profile) is None:
                caption = "Beyond each one's own effect."
        drawing = svg(draw_term, table.profiles, THIRD, term=name)
        return Panel(drawing, caption, abridged(name, _LONGEST_TITLE)) if drawing else None

    leading = [row.driver for row in table.rows if row.driver.is_clear]
    leading = [each for each in leading if each.effect >= _LEAST_DRAWN * leading[0].effect]
    return list(
        islice(filter(None, (panel(each.name, each.kind) for each in leading)), _MOST_SHAPES)
    )
