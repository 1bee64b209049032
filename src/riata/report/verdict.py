"""The error to expect, in words, beside that of simpler rivals."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from riata.report.measures import LOG_LOSS, estimate, measure_of
from riata.report.numbers import percent, rough
from riata.report.subjects import NothingToDraw, Summary, predictions

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel


def nine_in_ten(model: FittedModel) -> float | None:
    """The error that nine tenths of the held-out rows stay within."""
    with suppress(NothingToDraw):
        rows = predictions(model)
        if rows.held_out and len(rows.actual) >= 20:
            misses = np.abs(rows.actual - rows.predicted)
            return float(np.quantile(misses, 0.9, weights=rows.weights, method="inverted_cdf"))
    return None


def commoner_share(model: FittedModel) -> float | None:
    """The accuracy of always giving the same answer."""
    reference = model.contents.reference
    share = reference.null_predictions[0] if reference and reference.null_predictions else None
    return None if share is None else max(share, 1 - share)


def in_plain_words(model: FittedModel) -> str:
    """The expected error, for a reader who has never met an RMSE or a log loss."""
    error = estimate(model.contents.summary)
    if error.measure == LOG_LOSS:
        right, always = error.score["accuracy"], commoner_share(model)
        beside = f"; always giving the commoner answer, {always:.1%}" if always else ""
        return f"It gets {right:.1%} of rows right{beside}."
    bound = nine_in_ten(model)
    within = "" if bound is None else f"; 9 in 10 rows are within {rough(bound)}"
    return f"It is off by about {rough(error.score['mae'])} on average{within}."


def rivals(fit: Summary) -> Iterator[str]:
    """How the model compares with the plain one, and with forecasts that need no model."""
    if (plain := fit["plain"]) and fit["cv"]:
        measure = measure_of(fit)
        # A robust fit is not judged by the outliers that it was asked to resist.
        name, key = ("MAE", "mae") if fit["loss"] == "huber" else (measure.name, measure.figures[0])
        gain = percent(1 - fit["cv"][key] / plain[key] if plain[key] else 0.0)
        yield f"The search cut the {name} by {gain}, from the plain model's {rough(plain[key])}."
    if fit["time"] and fit["time"]["naive"] and fit["cv"]:
        best, *others = sorted(fit["time"]["naive"], key=lambda each: each["rmse"])
        lead = 1 - estimate(fit).score["rmse"] / best["rmse"] if best["rmse"] else 0.0
        outcome = f"beats by {percent(lead)}" if lead >= 0.01 else "does not beat"
        rest = "".join(f" ({each['name']}: {rough(each['rmse'])})" for each in others)
        name = best["name"].replace("last value", "the last value")
        error = rough(best["rmse"]) + rest
        yield f"Repeating {name} has an RMSE of {error}, which the model {outcome}."
