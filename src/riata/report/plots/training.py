"""Plots of how the model was found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from riata.arrays import Floats, Ints
from riata.report.drivers import spreads
from riata.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    SERIES,
    legend,
    log_ticks,
    name_axes,
    prepared,
    whole_ticks,
)
from riata.report.screen import figure
from riata.report.subjects import NothingToDraw, evidence_of, shortened

if TYPE_CHECKING:
    from riata.model.evidence import Tuning
    from riata.model.fitted import FittedModel

_SETTINGS = {
    "alpha": "Alpha (a stronger penalty to the right)",
    "neighbors": "Neighbours",
    "max_depth": "Depth of the tree",
}
_MOST_LINES = 60
_MOST_STEPS = 300


def _spaced(count: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, _MOST_STEPS).round().astype(np.intp))


def _alongside(tuning: Tuning) -> Ints:
    """The candidates that differ from the chosen one only in the setting that is plotted."""
    relax = tuning.curve.candidates.get("relax")
    if relax is None:
        return np.arange(len(tuning.curve.mean))
    return np.flatnonzero(relax == relax[tuning.chosen])


def _scale_x(ax: Axes, values: Floats, setting: str) -> None:
    if values.min() > 0 and values.max() > (20 if setting == "alpha" else 150) * values.min():
        ax.set_xscale("log")
        log_ticks(ax.xaxis)
    elif setting != "alpha":
        whole_ticks(ax.xaxis)


def validation_curve(model: FittedModel, ax: Axes | None = None) -> Axes:
    """Training and validation error against alpha, neighbours or depth, with both choices."""
    tuning, summary = evidence_of(model).tuning, model.contents.summary
    setting = next((name for name in _SETTINGS if tuning and name in tuning.curve.candidates), None)
    if tuning is None or setting is None or len(along := _alongside(tuning)) < 2:
        raise NothingToDraw("No setting of this model was chosen by cross-validation.")
    ax = prepared(ax)
    values = np.asarray(tuning.curve.candidates[setting], np.float64)
    along = along[np.isfinite(values[along])]
    along = along[_spaced(len(along))]
    huber = summary.get("loss") == "huber"

    def shown(errors: Floats) -> Floats:
        return errors if huber else np.sqrt(np.maximum(errors, 0.0))

    x, mean, spread = values[along], tuning.curve.mean[along], tuning.curve.standard_error[along]
    ax.fill_between(x, shown(mean - spread), shown(mean + spread), color=BLUE, alpha=0.14, lw=0)
    entries: list[tuple[Any, str]] = [
        (ax.plot(x, shown(mean), color=BLUE, linewidth=1.8)[0], "validation ± 1 SE"),
        (ax.plot(x, shown(tuning.training_errors[along]), color=GREY, lw=1.2)[0], "training"),
    ]
    one_se = summary.get("rule") == "1se"
    choices = [(tuning.minimum, "minimum", not one_se), (tuning.one_se, "one-SE rule", one_se)]
    for index, name, used in choices:
        line = ax.axvline(values[index], color=ORANGE, linewidth=1.2, ls="-" if used else ":")
        entries.append((line, f"{name}: {figure(values[index], 3)}{' (used)' * used}"))
    legend(ax, entries)
    _scale_x(ax, x, setting)
    measure = "Huber score" if huber else "Error (RMSE)"
    name_axes(ax, _SETTINGS[setting], measure + " of the log" * bool(summary.get("log_target")))
    return ax


def coefficient_paths(model: FittedModel, ax: Axes | None = None) -> Axes:
    """Each coefficient, times its column's SD, against alpha. The largest are named."""
    evidence, summary = evidence_of(model), model.contents.summary
    path, tuning = evidence.path, evidence.tuning
    if path is None or len(path.alphas) < 2 or not len(path.support):
        raise NothingToDraw("The model has no path of coefficients over several alphas.")
    ax = prepared(ax)
    along = _alongside(tuning) if tuning else np.arange(len(path.alphas))
    along = along[_spaced(len(along))]
    x = path.alphas[along]
    design = evidence.recipe.matrix(evidence.rows.frame)[:, path.support]
    effects = path.values[along] * spreads(design, evidence.rows.weights)
    at_choice = np.abs(effects[np.abs(x - summary["alpha"]).argmin()])
    order = np.lexsort((-np.abs(effects).max(axis=0), -at_choice))[:_MOST_LINES]
    named, rest = order[: len(SERIES)], order[len(SERIES) :]
    _scale_x(ax, x, "alpha")
    others = [np.column_stack([x, effects[:, j]]) for j in rest]
    ax.add_collection(LineCollection(others, colors=PALE, linewidths=0.7, zorder=1.5))
    entries = [
        (
            ax.plot(x, effects[:, j], color=colour, linewidth=1.5)[0],
            shortened(evidence.recipe.names[path.support[j]], 16),
        )
        for j, colour in zip(named, SERIES, strict=False)
    ]
    ax.axvline(summary["alpha"], color=GREY, linewidth=1, linestyle="--")
    legend(ax, entries, columns=3)
    part = f" ({len(order)} of {len(path.support):,})" if len(order) < len(path.support) else ""
    name_axes(ax, _SETTINGS["alpha"], f"Weight × SD{part}")
    return ax


def loss_curve(model: FittedModel, ax: Axes | None = None) -> Axes:
    """Gradient descent's objective after each epoch."""
    losses = evidence_of(model).loss_curve
    if losses is None or not len(losses):
        raise NothingToDraw("Only a model fitted with --solver gd has a loss curve.")
    ax = prepared(ax)
    epochs = np.unique(np.geomspace(1, len(losses), _MOST_STEPS).round().astype(np.intp))
    shown = np.asarray(losses)[epochs - 1]
    (line,) = ax.plot(epochs, shown, color=BLUE, marker="o" if len(epochs) < 20 else "", ms=3)
    _scale_x(ax, epochs.astype(np.float64), "epochs")
    if shown.min() > 0 and shown.max() > 150 * shown.min():
        ax.set_yscale("log")
        log_ticks(ax.yaxis)
    legend(ax, [(line, f"ends at {figure(shown[-1], 6)}")])
    name_axes(ax, "Epoch", "Objective")
    return ax
