"""The report's plots. Each takes a model and a matplotlib axis, draws on it and returns it.

Without an axis, one is made on a figure of its own that pyplot does not know about.
"""

from riata.report.plots.predictions import fold_errors, over_rows, predicted_vs_actual, residuals
from riata.report.plots.rankings import driver_effects, model_errors
from riata.report.plots.series import fold_forecasts
from riata.report.plots.training import coefficient_paths, loss_curve, validation_curve

__all__ = [
    "coefficient_paths",
    "driver_effects",
    "fold_errors",
    "fold_forecasts",
    "loss_curve",
    "model_errors",
    "over_rows",
    "predicted_vs_actual",
    "residuals",
    "validation_curve",
]
