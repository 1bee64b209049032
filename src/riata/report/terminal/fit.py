"""What `riata fit` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from riata.report import descriptions, measures, verdict
from riata.report.numbers import figures
from riata.report.screen import Screen
from riata.report.subjects import Summary
from riata.report.terminal.errors import error_grid, errors_by_alpha, fold_grid
from riata.report.terminal.lines import heading, how_fitted
from riata.report.terminal.weights import inference_grid, weight_grid

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel


def show_fit(screen: Screen, fit: Summary, model: FittedModel) -> None:
    event = f" = {fit['event']}" if fit["loss"] == "logistic" and fit["event"] else ""
    heading(screen, f"{descriptions.title(fit)} for {fit['target']}{event}", fit)
    screen.paragraph(how_fitted(fit))
    if fit["cv"] or fit["test"]:
        screen.line()
        screen.paragraph(_expected_error(fit), "bold")
        for sentence in (verdict.in_plain_words(model), *verdict.rivals(fit)):
            screen.paragraph(sentence)
    screen.line()
    error_grid(screen, fit)
    if fit["cv"]:
        fold_grid(screen, fit)
    errors_by_alpha(screen, fit)
    if descriptions.has_shaped_terms(fit):
        from riata.report.terminal.terms import term_grid

        term_grid(screen, model)
    elif fit["inference"]:
        inference_grid(screen, fit)
    elif fit["coefficients"]:
        weight_grid(screen, model)


def _expected_error(fit: Summary) -> str:
    error = measures.estimate(fit)
    ours, theirs, *ends = figures([error.value, error.baseline, *(error.likely or ())])
    likely = f", likely {' to '.join(ends)}" if ends else ""
    return f"Expected {error.measure.name} {ours}{likely}. Predicting the mean: {theirs}."
