"""The report's plots. Each takes a model and a matplotlib axis, draws on it and returns it.

Without an axis, one is made on a figure of its own that pyplot does not know about.
"""

from riata.report.plots.descent import loss_curve
from riata.report.plots.outcomes import actual_vs_expected, calibration, probabilities, roc_curve
from riata.report.plots.penalties import coefficient_paths, validation_curve
from riata.report.plots.predictions import fold_errors, over_rows, predicted_vs_actual, residuals
from riata.report.plots.rankings import driver_effects, model_errors
from riata.report.plots.series import fold_forecasts
from riata.report.plots.terms import term_effect

__all__ = [
    "actual_vs_expected",
    "calibration",
    "coefficient_paths",
    "driver_effects",
    "fold_errors",
    "fold_forecasts",
    "loss_curve",
    "model_errors",
    "over_rows",
    "predicted_vs_actual",
    "probabilities",
    "residuals",
    "roc_curve",
    "term_effect",
    "validation_curve",
]
