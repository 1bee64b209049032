"""Fitting, comparing and verifying, each followed by the files that the options ask for."""

import warnings
from typing import Any, Unpack

from riata.api.model import Comparison, Model
from riata.errors import ConvergenceWarning
from riata.options.catalogue import Options, options_from
from riata.options.keywords import FitKeywords, python_entry
from riata.watcher import Watcher
from riata.workflow.comparing import run_contest
from riata.workflow.fitting import fit_table


@python_entry
def fit(data: Any, **options: Unpack[FitKeywords]) -> Model:
    """Fit a model to a path, a glob, or a pandas, polars or Dask frame.

    The keywords are the options of `riata fit`, with underscores. Whatever they leave open is
    found in the data or chosen by cross-validation.
    """
    model = fit_with(data, options_from(options))
    _warn_of_shortfalls(model)
    return model


@python_entry
def compare(data: Any, **options: Unpack[FitKeywords]) -> Comparison:
    """Fit the mean, the four linear models, nearest neighbours and a tree; as for `riata.fit`."""
    comparison = compare_with(data, options_from(options, "compare"))
    for model in comparison.models.values():
        _warn_of_shortfalls(model)
    return comparison


def fit_with(data: Any, options: Options, watcher: Watcher | None = None) -> Model:
    """`fit`, with checked options. Every warning goes into the summary, and none is raised."""
    model = Model(**vars(fit_table(data, options, watcher)))
    _write_outputs(model, model, options)
    return model


def compare_with(data: Any, options: Options, watcher: Watcher | None = None) -> Comparison:
    """`compare`, with checked options."""
    contest = run_contest(data, options, watcher)
    models = {name: Model(**vars(fitted)) for name, fitted in contest.models.items()}
    comparison = Comparison(models, contest.skipped)
    _write_outputs(comparison.best, comparison, options)
    return comparison


def verify_with(data: Any, options: Options, watcher: Watcher | None = None) -> dict[str, Any]:
    """The object that `riata verify --json` prints."""
    from riata.workflow.verification.verifying import verify_fit

    fitted, verification = verify_fit(data, options, watcher)
    model = Model(**vars(fitted))
    _write_outputs(model, model, options)
    return verification


def _write_outputs(saved: Model, reported: Model | Comparison, options: Options) -> None:
    if options.output:
        saved.save(options.output)
    if options.report:
        reported.report(options.report)


def _warn_of_shortfalls(model: Model) -> None:
    """A program that never reads the summary must still hear that a solver stopped short."""
    for text in model.shortfalls:
        warnings.warn(text, ConvergenceWarning, stacklevel=4)
