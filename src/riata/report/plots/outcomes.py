"""Plots for probabilities, counts and amounts, where one row's error says little."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from riata.arrays import Floats
from riata.report.measures import LOG_LOSS, measure_of
from riata.report.plots.style import BLUE, ORANGE, legend, name_axes, prepared
from riata.report.subjects import NothingToDraw, Predictions, evidence_of, predictions, shortened

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_GROUPS = 10
_ROWS_A_GROUP = 5  # at least
_REACH = 1.645  # standard errors, for 90%
_MOST_STEPS = 300
_BINS = 20


class _Groups(NamedTuple):
    """Weighted means in equal groups of rows, from the lowest predictions to the highest."""

    predicted: Floats
    actual: Floats
    standard_error: Floats  # of their difference


def calibration(model: FittedModel, ax: Axes | None = None) -> Axes:
    """How often the event happened against its predicted probability, by tenths of the rows."""
    rows, ax = _probabilities(model), prepared(ax)
    predicted, actual, error = _grouped(rows)
    (dots,) = ax.plot(predicted, actual, "o-", color=BLUE, markersize=4.5, linewidth=0.8)
    low, high = np.clip(actual + np.outer([-_REACH, _REACH], error), 0, 1)
    ax.vlines(predicted, low, high, color=BLUE, alpha=0.3, linewidth=3)
    ends = [min(predicted.min(), 0), max(predicted.max(), high.max())]
    (ideal,) = ax.plot(ends, ends, color=ORANGE, linewidth=1.2, zorder=1.5)
    legend(ax, [(dots, _groups_label(len(actual))), (ideal, "ideal")])
    _in_percent(ax)
    name_axes(ax, f"{_how(rows)} probability", f"Share that were {_label(model, 1)}")
    return ax


def roc_curve(model: FittedModel, ax: Axes | None = None) -> Axes:
    """The share of events caught against that of false alarms, as the threshold falls."""
    rows, ax = _probabilities(model), prepared(ax)
    rank = np.unique(-rows.predicted, return_inverse=True)[1]
    alarms, caught = (
        np.append(0, np.bincount(rank, rows.weights * outcome).cumsum())
        for outcome in (1 - rows.actual, rows.actual)
    )
    x, y = alarms / (alarms[-1] or 1), caught / (caught[-1] or 1)
    # Evenly along the curve, since a rare event's rises within a few rows.
    steps = np.unique((x + y).searchsorted(np.linspace(0, x[-1] + y[-1], _MOST_STEPS)))
    (curve,) = ax.plot(x[steps], y[steps], color=BLUE, linewidth=1.8)
    (chance,) = ax.plot([0, 1], [0, 1], color=ORANGE, linewidth=1.2)
    auc = model.contents.summary["cv" if rows.held_out else "train"]["auc"]
    legend(ax, [(curve, "model" if auc is None else f"AUC {auc:.3f}"), (chance, "chance")])
    _in_percent(ax)
    name_axes(ax, f"False alarms among {_label(model, 0)}", f"Caught among {_label(model, 1)}")
    return ax


def probabilities(model: FittedModel, ax: Axes | None = None) -> Axes:
    """A histogram of the predicted probabilities for each of the two outcomes."""
    rows, ax = _probabilities(model), prepared(ax)
    edges = np.linspace(0, max(rows.predicted.max(), 1e-9), _BINS + 1)
    entries = []
    for outcome, colour in enumerate((ORANGE, BLUE)):
        weights = rows.weights * (rows.actual == outcome)
        shares = np.histogram(rows.predicted.clip(0), edges, weights=weights)[0]
        shares = shares / (weights.sum() or 1)
        drawn = ax.stairs(shares, edges, fill=True, color=colour, alpha=0.45, linewidth=0)
        entries.append((drawn, _label(model, outcome)))
    legend(ax, entries)
    _in_percent(ax)
    name_axes(ax, f"{_how(rows)} probability", "Share of the outcome's rows")
    return ax


def actual_vs_expected(model: FittedModel, ax: Axes | None = None) -> Axes:
    """The mean target beside the mean prediction, in each tenth of the rows by prediction.

    With an exposure, both are rates, and each tenth has a tenth of the exposure.
    """
    rows, ax, scale = predictions(model), prepared(ax), model.contents.predictor.scale
    target = f"Mean {shortened(model.contents.summary['target'], 26)}"
    sample = evidence_of(model).rows
    if (offsets := scale.offsets(sample.frame)) is not None:
        exposure = np.exp(offsets[sample.numbers.searchsorted(rows.numbers)])
        rows = rows._replace(
            actual=rows.actual / exposure,
            predicted=rows.predicted / exposure,
            weights=rows.weights * exposure,
        )
        target = f"{model.contents.summary['target']} / {scale.exposure}"
    predicted, actual, error = _grouped(rows)
    x = np.arange(1, len(actual) + 1)
    (dots,) = ax.plot(x, actual, "o", color=BLUE, markersize=5)
    ax.vlines(x, actual - _REACH * error, actual + _REACH * error, color=BLUE, alpha=0.3, lw=3)
    (line,) = ax.plot(x, predicted, color=ORANGE, linewidth=1.4, zorder=1.5)
    legend(ax, [(dots, "actual"), (line, "expected" if rows.held_out else "fitted")])
    ax.set_xticks(x)
    ax.grid(False, axis="x")
    name_axes(ax, f"{_groups_label(len(x)).capitalize()}, by prediction", target)
    return ax


def _probabilities(model: FittedModel) -> Predictions:
    if measure_of(model.contents.summary) != LOG_LOSS:
        raise NothingToDraw("Only a model of a yes-or-no target predicts probabilities.")
    return predictions(model)


def _grouped(rows: Predictions) -> _Groups:
    """Rows with the same prediction stay together, so there may be fewer than ten groups."""
    count = min(max(len(rows.actual) // _ROWS_A_GROUP, 1), _GROUPS)
    shares = np.arange(1, count) / count
    cuts = np.quantile(rows.predicted, shares, weights=rows.weights, method="inverted_cdf")
    group = np.unique(cuts.searchsorted(rows.predicted), return_inverse=True)[1]
    share = rows.weights / np.bincount(group, rows.weights)[group]
    predicted, actual = (
        np.bincount(group, share * each).astype(np.float64)
        for each in (rows.predicted, rows.actual)
    )
    variance = np.bincount(
        group, (share * (rows.actual - rows.predicted - (actual - predicted)[group])) ** 2
    )
    return _Groups(predicted, actual, np.sqrt(variance))


def _groups_label(count: int) -> str:
    return "tenths" if count == _GROUPS else "groups"


def _how(rows: Predictions) -> str:
    return "Predicted" if rows.held_out else "Fitted"


def _label(model: FittedModel, outcome: int) -> str:
    labels = model.contents.predictor.scale.labels or ("0", "1")
    return f"'{shortened(labels[outcome], 14)}'"


def _in_percent(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:z.3g}%"))
