"""The target through time, with what each fold forecast from the rows before it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from riata.arrays import Floats
from riata.report.plots.style import BLUE, GREY, ORANGE, legend, name_axes, prepared, whole_ticks
from riata.report.subjects import NothingToDraw, evidence_of

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_MOST_STEPS = 400
_ROUND_DAYS = (1.0, 7.0, 28.0)  # averaged whole, so that no part of a cycle shows as a ripple


def fold_forecasts(model: FittedModel, ax: Axes | None = None) -> Axes:
    """The series, and each fold's forecast over it. Rows of about the same time are averaged."""
    evidence = evidence_of(model)
    if evidence.forecasts is None:
        raise NothingToDraw("The folds did not run in time order. Fit again with --time COL.")
    (clock, times, folds), rows = evidence.forecasts, evidence.rows
    steps = _steps(times, calendar=clock.unit != "number")

    def line(values: Floats, kept: np.ndarray) -> tuple[np.ndarray, Floats]:
        own, weights = np.unique(steps[kept], return_inverse=True)[1], rows.weights[kept]
        when, mean = (
            np.bincount(own, weights * each[kept]) / np.bincount(own, weights)
            for each in (times, values)
        )
        return clock.as_shown(when), mean

    ax = prepared(ax)
    whole_ticks(ax.xaxis)
    (actual,) = ax.plot(*line(rows.y, np.arange(len(times))), color=GREY, linewidth=1.0)
    entries = [(actual, "actual")]
    for turn, fold in enumerate(np.unique(folds[folds >= 0])):
        when, forecast = line(rows.out_of_fold, folds == fold)
        shape = ".-" if len(when) < 4 else "-"
        (drawn,) = ax.plot(when, forecast, shape, color=(BLUE, ORANGE)[turn % 2], linewidth=1.3)
        if turn < 2:
            entries.append((drawn, ("a fold's forecast", "the next fold's")[turn]))
    legend(ax, entries, columns=3)
    if clock.unit == "date":
        locator = AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    target = model.contents.summary["target"]
    averaged = len(np.unique(steps)) < len(steps)
    name_axes(ax, clock.source, f"Mean {target}" if averaged else target)
    return ax


def _steps(times: Floats, *, calendar: bool) -> Floats:
    """The same number for the rows that are drawn as one point."""
    if len(np.unique(times)) <= _MOST_STEPS:
        return times
    length = float(np.ptp(times)) / _MOST_STEPS
    if calendar and length > 1 / 8:
        length = next((days for days in _ROUND_DAYS if days >= length), length)
    return np.floor((times - times.min()) / length)
