"""The progress of gradient descent."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from riata.report.numbers import figure
from riata.report.plots.style import BLUE, legend, log_ticks, name_axes, prepared, scale_x
from riata.report.subjects import NothingToDraw, evidence_of

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_MOST_STEPS = 300


def loss_curve(model: FittedModel, ax: Axes | None = None) -> Axes:
    """Gradient descent's objective after each epoch."""
    losses = evidence_of(model).loss_curve
    if losses is None or not len(losses):
        raise NothingToDraw("Only a model fitted with --solver gd has a loss curve.")
    ax = prepared(ax)
    epochs = np.unique(np.geomspace(1, len(losses), _MOST_STEPS).round().astype(np.intp))
    shown = np.asarray(losses)[epochs - 1]
    (line,) = ax.plot(epochs, shown, color=BLUE, marker="o" if len(epochs) < 20 else "", ms=3)
    scale_x(ax, epochs.astype(np.float64), whole=True)
    if shown.min() > 0 and shown.max() > 150 * shown.min():
        ax.set_yscale("log")
        log_ticks(ax.yaxis)
    legend(ax, [(line, f"ends at {figure(shown[-1], 6)}")])
    name_axes(ax, "Epoch", "Objective")
    return ax
