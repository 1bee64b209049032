"""The parts of a model's page that take more than its summary, each of bounded size."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from riata.report.drivers import (
    Driver,
    affordable_resamples,
    drivers,
    partners,
    selection_frequencies,
    selects,
)
from riata.report.screen import figure
from riata.report.subjects import NothingToDraw, Summary, predictions, strongest

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

MOST_DRIVERS = 15
MOST_WEIGHTS = 500
_MOST_TERMS = 3
_WORST = 10


class DriverRow(NamedTuple):
    driver: Driver
    terms: list[tuple[str, str]]  # an amount, and what it is for
    selected: float | None
    partners: list[tuple[str, float]]


class DriverTable(NamedTuple):
    rows: list[DriverRow]
    used: int  # drivers in all
    columns: int  # the original columns behind them
    resamples: int  # 0 without selection frequencies
    too_slow: bool  # whether they were given up


def driver_table(model: FittedModel, most: int, *, resample: bool) -> DriverTable | None:
    """None unless the model is linear."""
    try:
        found = drivers(model)
    except NothingToDraw:
        return None
    leading = found[:most]
    examined = bool(resample and leading and model.evidence)
    close = partners(model, [each.name for each in leading]) if examined else {}
    wanted = examined and selects(model)
    resamples = affordable_resamples(model) if wanted else 0
    shares = selection_frequencies(model, resamples).shares if resamples else {}
    rows = [
        DriverRow(each, _terms(model, each), shares.get(each.name), close.get(each.name, []))
        for each in leading
    ]
    recipe, coefficients = model.contents.predictor.recipe, model.contents.summary["coefficients"]
    terms = zip(recipe.names, recipe.sources, strict=True)
    columns = {column for term, sources in terms if coefficients[term] for column in sources}
    return DriverTable(rows, len(found), len(columns), resamples, wanted and not resamples)


def signed(value: float, digits: int = 3) -> str:
    return ("+" if value > 0 else "") + figure(value, digits)


def _terms(model: FittedModel, driver: Driver) -> list[tuple[str, str]]:
    contents, name = model.contents, driver.name
    kind = contents.formats[name].kind if name in contents.formats else None

    def amount(coef: float) -> str:
        if contents.summary["log_target"]:
            return signed(100 * math.expm1(coef)) + "%" if abs(coef) < 5 else f"{signed(coef)} log"
        return signed(coef)

    def what(term: str) -> str:
        if term == name:
            return "if yes" if kind == "boolean" else "per unit"
        if term == f"{name} trend" and kind == "date":
            return "per day"
        if term.startswith((f"{name}=", f"{name} ")):
            return f"if {term[len(name) + 1 :].replace('=', ' is ', kind == 'date')}"
        return f"per unit of {term}"

    return [(amount(coef), what(term)) for term, coef in list(driver.terms.items())[:_MOST_TERMS]]


def worst_rows(model: FittedModel) -> list[tuple[str, ...]]:
    """The place, the target, the prediction and the error of the largest misses."""
    if model.evidence is None:
        return []
    worst = model.evidence.worst
    count = min(_WORST, len(worst.y))
    largest = abs(worst.y[0] - worst.predicted[0])
    # Decimals enough for three digits of the largest miss, however large the targets are.
    form = f",.{max(0, 2 - math.floor(math.log10(largest)))}f" if 1e-4 < largest < 1e9 else ".5g"
    rows = zip(worst.locate(np.arange(count)), worst.y, worst.predicted, strict=False)
    return [
        (place, f"{y:z{form}}", f"{guess:z{form}}", f"{y - guess:+z{form}}")
        for place, y, guess in rows
    ]


def nine_in_ten(model: FittedModel) -> float | None:
    """The error that nine tenths of the held-out rows stay within."""
    with suppress(NothingToDraw):
        rows = predictions(model)
        if rows.held_out and len(rows.actual) >= 20:
            misses = np.abs(rows.actual - rows.predicted)
            return float(np.quantile(misses, 0.9, weights=rows.weights, method="inverted_cdf"))
    return None


def leading_weights(fit: Summary) -> list[str]:
    """The design columns to list: all when few, or else the most important that are not zero."""
    return strongest(fit["coefficients"] or {}, fit["importance"], 40, MOST_WEIGHTS)


def grouped(words_by_column: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """The columns that share each description, with like descriptions together."""
    groups = defaultdict(list)
    for column, words in words_by_column.items():
        groups[words].append(column)
    padded = {words: re.sub(r"[\d,]+", lambda n: n[0].zfill(9), words) for words in groups}
    return sorted(groups.items(), key=lambda group: ("levels" in group[0], padded[group[0]]))
