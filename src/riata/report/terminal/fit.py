"""What `riata fit` prints."""

from riata.report.screen import Screen, figures
from riata.report.subjects import Summary
from riata.report.terminal.errors import error_grid, errors_by_alpha, fold_grid
from riata.report.terminal.lines import heading, how_fitted
from riata.report.terminal.weights import inference_grid, weight_grid
from riata.report.verdict import TITLES, estimate


def show_fit(screen: Screen, fit: Summary) -> None:
    heading(screen, f"{TITLES[fit['model']]} for {fit['target']}", fit)
    screen.paragraph(how_fitted(fit))
    if fit["cv"] or fit["test"]:
        screen.line()
        screen.paragraph(_verdict(fit), "bold")
    screen.line()
    error_grid(screen, fit)
    if fit["cv"]:
        fold_grid(screen, fit["cv"]["folds"])
    errors_by_alpha(screen, fit)
    if fit["inference"]:
        inference_grid(screen, fit)
    elif fit["coefficients"]:
        weight_grid(screen, fit)


def _verdict(fit: Summary) -> str:
    error = estimate(fit)
    ours, theirs, *ends = figures([error.rmse, error.baseline, *(error.likely or ())])
    likely = f", likely {' to '.join(ends)}" if ends else ""
    return f"Expected RMSE {ours}{likely}. Predicting the mean: {theirs}."
