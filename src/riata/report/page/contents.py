"""The parts of a model's page that take more than its summary, each of bounded size."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from riata.report.drivers import Driver, drivers, partners, unused_columns
from riata.report.effects.profiles import Profiles
from riata.report.effects.statements import Statement
from riata.report.effects.uncertainty import draws_of, no_draws, selects
from riata.report.effects.units import Amounts, units_note, units_of
from riata.report.measures import LOG_LOSS, measure_of
from riata.report.subjects import Summary, strongest

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

MOST_DRIVERS = 15
MOST_WEIGHTS = 500
_MOST_EXAMINED = 60  # terms, for whether their effect is clear
_WORST = 10


class Phrase(NamedTuple):
    amount: str
    words: str
    ends: str | None  # of its range
    is_clear: bool


class DriverRow(NamedTuple):
    driver: Driver
    size: str
    phrases: list[Phrase]
    partners: list[tuple[str, float]]


class DriverTable(NamedTuple):
    rows: list[DriverRow]
    profiles: Profiles
    used: int  # terms in all
    columns: int  # the original columns behind them
    unused: list[str]  # columns with no weight
    unclear: list[str]  # columns with weights, whose every range includes no effect
    resamples: int  # 0 without refits
    too_slow: bool  # whether they were given up
    units_note: str

    @property
    def has_ranges(self) -> bool:
        return len(self.profiles.draws.deviations) > 0


def driver_table(model: FittedModel, most: int, *, examine: bool) -> DriverTable | None:
    """None unless the model is linear. To `examine` it is to find ranges and correlations."""
    if (terms := model.contents.summary["terms"]) is None:
        return None
    examine = bool(examine and terms and model.evidence)
    profiles = Profiles(model, draws_of(model) if examine else no_draws(model))
    found = drivers(profiles, _MOST_EXAMINED if examine else most)
    close = partners(model, [each.name for each in found[:most]]) if examine else {}
    units = units_of(model.contents.predictor.scale)
    rows = [
        DriverRow(
            each,
            units.size(each.effect),
            [_phrase(statement, units) for statement in each.statements],
            close.get(each.name, []),
        )
        for each in found[:most]
    ]
    columns = dict.fromkeys(name for term in terms for name in term["columns"])
    doubted = {each.name for each in found if not each.is_clear}
    clear = {name for term in terms if term["name"] not in doubted for name in term["columns"]}
    refits = profiles.draws.refits
    return DriverTable(
        rows,
        profiles,
        len(terms),
        len(columns),
        unused_columns(model),
        [name for name in columns if name not in clear],
        0 if refits is None else len(refits),
        examine and selects(model) and refits is None,
        units_note(model),
    )


def _phrase(statement: Statement, units: Amounts) -> Phrase:
    effect, margin = statement.effect, statement.margin
    if margin is None:
        return Phrase(units.text(effect), statement.words, None, statement.is_clear)
    for digits in (3, 4, 5):  # as few as tell the three apart
        low, middle, high = (units.text(effect + side * margin, digits) for side in (-1, 0, 1))
        if low != middle != high:
            break
    return Phrase(middle, statement.words, f"{low} to {high}", statement.is_clear)


def worst_rows(model: FittedModel) -> list[tuple[str, ...]]:
    """The place, the target, the prediction and, unless that is a probability, the error."""
    if model.evidence is None:
        return []
    worst = model.evidence.worst
    count = min(_WORST, len(worst.y))
    rows = zip(worst.locate(np.arange(count)), worst.y, worst.predicted, strict=False)
    if measure_of(model.contents.summary) == LOG_LOSS:
        labels = model.contents.predictor.scale.labels or ("0", "1")
        return [(place, labels[int(y)], f"{guess:.1%}") for place, y, guess in rows]
    largest = abs(worst.y[0] - worst.predicted[0])
    # Decimals enough for three digits of the largest miss, however large the targets are.
    form = f",.{max(0, 2 - math.floor(math.log10(largest)))}f" if 1e-4 < largest < 1e9 else ".5g"
    return [
        (place, f"{y:z{form}}", f"{guess:z{form}}", f"{y - guess:+z{form}}")
        for place, y, guess in rows
    ]


def errors_by_label(fit: Summary) -> dict[str, Summary]:
    """The model's figures on each kind of rows, and then those of its rivals."""
    labels = {"train": "Training", "cv": "Cross-validated", "nested": "Nested, tuning too"}
    labels |= {"test": "Test", "plain": "The plain model"}
    errors = {label: fit[key] for key, label in labels.items() if fit.get(key)}
    for naive in fit["time"]["naive"] if fit["time"] else ():
        errors[f"Repeating {naive['name']}"] = naive
    if baseline := fit["baseline"]:
        measure = measure_of(fit)
        errors["Predicting the mean"] = {**baseline, measure.figures[0]: measure.of(baseline)}
    return {
        label: score for label, score in errors.items() if score.keys() & measure_of(fit).figures
    }


def leading_weights(fit: Summary) -> list[str]:
    """The design columns to list: all when few, or else the most important that are not zero."""
    return strongest(fit["coefficients"] or {}, fit["importance"] or {}, 40, MOST_WEIGHTS)


def grouped(words_by_column: Mapping[str, str]) -> list[tuple[str, list[str]]]:
    """The columns that share each description, with like descriptions together."""
    groups = defaultdict(list)
    for column, words in words_by_column.items():
        groups[words].append(column)
    padded = {words: re.sub(r"[\d,]+", lambda n: n[0].zfill(9), words) for words in groups}
    return sorted(groups.items(), key=lambda group: ("levels" in group[0], padded[group[0]]))
