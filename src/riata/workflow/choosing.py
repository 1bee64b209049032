"""The plain model, unless the search for terms gives one that is clearly better."""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.options.model_kinds import MODEL_KINDS
from riata.passes.fit_setup import FitSetup
from riata.workflow.finishing.finish import Measured, measure_all
from riata.workflow.measuring.summary import Summary
from riata.workflow.searching import PendingSearch, search_and_fit
from riata.workflow.training.memory import TooLarge

_LEAST_GAIN = 0.02  # of the mean squared error or deviance: 1% of the RMSE
_BENT = 0.85  # of the plain model's error on the training rows


class Chosen(NamedTuple):
    model: Measured
    setup: FitSetup  # with its terms, and the scale of its target


def better_than_plain(pending: PendingSearch, plain: Measured) -> Chosen | None:
    """The model that the search finds, if it is clearly better."""
    summary = plain.summary
    search = pending(plain.sample)
    try:
        outcome = search_and_fit(search, MODEL_KINDS[summary["model"]])
    except TooLarge as refusal:  # of thousands of codes, when the table is streamed
        summary["notes"].append(note := f"The searched model was given up. {refusal}")
        search.setup.note(note)
        return None
    if outcome is None:
        return None
    setup = outcome.training.setup
    model = measure_all(setup, [outcome], summary["command"])[0]
    model.summary["plain"] = summary["cv"]
    wins = _clearly_better(model, plain) or (setup.folds.forward and _may_bend(model, plain))
    return Chosen(model, setup) if wins else None


def _may_bend(searched: Measured, plain: Measured) -> bool:
    """A few forecasts seldom prove anything. So where a straight line plainly misses the past, it
    is the line that must be clearly better."""
    own, straight = (each.summary["train"]["deviance"] for each in (searched, plain))
    return own < _BENT * straight and not _clearly_better(plain, searched)


def _clearly_better(searched: Measured, plain: Measured) -> bool:
    """By a margin, and by more than the standard error of their difference between the folds."""
    summaries = searched.summary, plain.summary
    errors, plain_errors = map(_fold_errors, summaries)
    rows = np.array([fold["rows"] for fold in summaries[0]["cv"]["folds"]])
    if not rows @ errors < (1 - _LEAST_GAIN) * (rows @ plain_errors):
        return False
    # As shares, so that a fold with one wild row is one vote and not the whole spread.
    gains = (plain_errors - errors) / np.maximum(plain_errors + errors, np.finfo(float).tiny)
    return len(gains) < 2 or bool(gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)))


def _fold_errors(summary: Summary) -> Floats:
    folds = summary["cv"]["folds"]
    # A robust fit is not judged by the outliers that it was asked to resist.
    if summary["loss"] == "huber":
        return np.array([fold["mae"] for fold in folds]) ** 2
    return np.array([fold["deviance"] for fold in folds], float)
