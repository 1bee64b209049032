"""Plots of how the predictions meet the target."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from riata.arrays import Floats
from riata.report.measures import FIGURES, error_label, measure_of
from riata.report.numbers import r_squared
from riata.report.plots.style import BLUE, GREY, ORANGE, legend, name_axes, prepared, whole_ticks
from riata.report.subjects import NothingToDraw, Predictions, predictions, shortened

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

MOST_POINTS = 3_000
_MOST_STEPS = 120


def _thinned(rows: Predictions, most: int) -> tuple[Floats, Floats]:
    """The actual and predicted values of a fair sample."""
    count = len(rows.actual)
    kept = np.random.default_rng(0).choice(count, most, False) if count > most else slice(None)
    return rows.actual[kept], rows.predicted[kept]


def _dots(ax: Axes, x: Floats, y: Floats, total: int) -> tuple[object, str]:
    few = min(1.0, (60 / len(x)) ** 0.3)
    (dots,) = ax.plot(
        x, y, "o", color=BLUE, markersize=1.2 + 4.2 * few, markeredgewidth=0, alpha=0.75 * few
    )
    dots.set_rasterized(len(x) > 300)
    return dots, f"{len(x):,} rows" if len(x) >= total else f"{len(x):,} of {total:,} rows"


def predicted_vs_actual(
    model: FittedModel, ax: Axes | None = None, *, most: int = MOST_POINTS
) -> Axes:
    """Predictions against the target, out of fold if there were folds; `most` rows at most."""
    rows, summary = predictions(model), model.contents.summary
    ax = prepared(ax)
    actual, predicted = _thinned(rows, most)
    dots = _dots(ax, actual, predicted, summary["rows"])
    # The same span on both axes, and for every model of a comparison, unless one strays far.
    ends = [actual.min(), actual.max()]
    (ideal,) = ax.plot(ends, ends, color=ORANGE, linewidth=1.2)
    legend(ax, [dots, (ideal, "ideal")])
    key = measure_of(summary).explained
    if (share := summary["cv" if rows.held_out else "train"][key]) is not None:
        ax.text(
            0.04,
            0.96,
            f"{FIGURES[key]} {r_squared(share)}",
            transform=ax.transAxes,
            va="top",
            weight="bold",
        )
    how = "Predicted, out of fold" if rows.held_out else "Fitted, on training rows"
    name_axes(ax, f"Actual {shortened(summary['target'], 30)}", how)
    return ax


def over_rows(model: FittedModel, ax: Axes | None = None) -> Axes:
    """The target and its prediction as lines in file order. Many rows are averaged in runs."""
    rows, summary = predictions(model), model.contents.summary
    ax = prepared(ax)
    run = -(-len(rows.actual) // _MOST_STEPS)
    starts = np.arange(0, max(len(rows.actual) - run // 2, 1), run)
    counts = np.diff(starts, append=len(rows.actual))
    x, actual, predicted = (
        np.add.reduceat(each, starts) / counts
        for each in (rows.numbers + 1.0, rows.actual, rows.predicted)
    )
    (truth,) = ax.plot(x, actual, color=GREY, linewidth=1.1)
    (guess,) = ax.plot(x, predicted, color=BLUE, linewidth=1.3)
    legend(ax, [(truth, "actual"), (guess, "predicted" if rows.held_out else "fitted")])
    whole_ticks(ax.xaxis)
    kind = "sampled rows" if model.evidence and model.evidence.rows.sampled else "rows"
    name_axes(
        ax, f"Row (each step averages {run:,} {kind})" if run > 1 else "Row", summary["target"]
    )
    return ax


def residuals(model: FittedModel, ax: Axes | None = None, *, most: int = MOST_POINTS) -> Axes:
    """Actual minus predicted, against predicted."""
    rows, summary = predictions(model), model.contents.summary
    ax = prepared(ax)
    actual, predicted = _thinned(rows, most)
    dots = _dots(ax, predicted, actual - predicted, summary["rows"])
    legend(ax, [dots, (ax.axhline(0, color=ORANGE, linewidth=1.2), "no error")])
    how = "Predicted" if rows.held_out else "Fitted"
    name_axes(ax, f"{how} {shortened(summary['target'], 30)}", f"Actual − {how.lower()}")
    return ax


def fold_errors(model: FittedModel, ax: Axes | None = None) -> Axes:
    """The error of each fold, beside that of all of them and that of predicting the mean."""
    summary = model.contents.summary
    if not summary["cv"]:
        raise NothingToDraw("The model was fitted with --folds 0, so it has no folds.")
    ax = prepared(ax)
    measure = measure_of(summary)
    errors = np.array([measure.of(fold) for fold in summary["cv"]["folds"]], np.float64)
    numbers = np.arange(1, len(errors) + 1)
    if len(errors) <= 30:
        ax.bar(numbers, errors, 0.6, color=BLUE, alpha=0.8)
    else:
        _dots(ax, numbers.astype(np.float64), errors, len(errors))
    lines = [(ax.axhline(measure.of(summary["cv"]), color=ORANGE, linewidth=1.2), "all folds")]
    if summary["baseline"]:
        mean = ax.axhline(
            measure.of(summary["baseline"]), color=GREY, linewidth=1.2, linestyle="--"
        )
        lines.append((mean, "predicting the mean"))
    legend(ax, lines)
    whole_ticks(ax.xaxis)
    if len(errors) <= 12:
        ax.set_xticks(numbers)
    ax.grid(False, axis="x")
    ax.set_ylim(bottom=0)
    name_axes(ax, "Fold", error_label(measure))
    return ax
