"""How an effect on the fitted scale is said: as an amount, a percentage or an odds ratio."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from riata.recipe.clock import DAYS_A_YEAR
from riata.recipe.target_scale import TargetScale
from riata.recipe.terms.number import Number
from riata.report.numbers import figure, rough
from riata.report.subjects import abridged

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_LARGEST_LOGARITHM = 300.0
_DAYS_IN = {"year": DAYS_A_YEAR, "week": 7.0, "day": 1.0, "hour": 1 / 24}


class Amounts:
    """Effects add up, in the target's own units."""

    multiplies = False

    def text(self, effect: float, digits: int = 3) -> str:
        return "+" * bool(effect > 0) + rough(effect, digits)

    def size(self, spread: float) -> str:
        """Of an effect that goes either way."""
        return "±" + rough(spread, 3 if spread >= 100 else 2)

    def title(self, target: str) -> str:
        return f"Effect on {target}" if target else "Effect"


class Percentages(Amounts):
    """Effects on a logarithm multiply the prediction."""

    multiplies = True

    def text(self, effect: float, digits: int = 3) -> str:
        if effect > math.log(10):
            return "×" + rough(_ratio(effect), digits - 1)
        percent = 100 * math.expm1(effect)
        # Whole percentages, but for those close to nothing or to everything.
        return super().text(percent, digits - (-99 < percent < 100)) + "%"

    def size(self, spread: float) -> str:
        return "±" + self.text(spread).lstrip("+") if spread < math.log(2) else _fold(spread)


class OddsRatios(Percentages):
    """Effects on the log odds multiply the odds."""

    def text(self, effect: float, digits: int = 3) -> str:
        ratio = _ratio(effect)
        return f"×{ratio:.{digits - 1}f}" if 0.1 <= ratio < 10 else f"×{rough(ratio, digits - 1)}"

    def size(self, spread: float) -> str:
        return _fold(spread)

    def title(self, target: str) -> str:
        return "Odds ratio"


def units_of(scale: TargetScale) -> Amounts:
    return {"identity": Amounts, "logit": OddsRatios}.get(scale.kind, Percentages)()


def units_note(model: FittedModel) -> str:
    """What effects that multiply come to in the target's units; nothing for others."""
    contents, units = model.contents, units_of(model.contents.predictor.scale)
    target = contents.reference and contents.reference.target
    if not (units.multiplies and target):
        return ""
    if isinstance(units, OddsRatios):
        usual, doubled = (
            f"{100 * p:.2g}%" for p in (target.mean, 2 * target.mean / (1 + target.mean))
        )
        return f"An odds ratio of 2 takes the average probability, {usual}, to {doubled}."
    name = abridged(contents.summary["target"], 40)
    return f"At the mean {name}, 10% is {rough(target.mean / 10, 2)}."


class Step(NamedTuple):
    """A change in a column that a person can picture."""

    size: float
    words: str


def step_of(model: FittedModel, column: int) -> Step:
    """For this design column, which must have a weight."""
    recipe, fit = model.contents.predictor.recipe, model.contents.summary
    name, place = recipe.names[column], recipe.owners[column]
    sd = abs(((fit["importance"] or {}).get(name) or 0.0) / fit["coefficients"][name])
    term = recipe.terms[place]
    if isinstance(term, Number) and term.varies and column == recipe.spans[place].start:
        return _step_of_number(term, sd)
    return Step(1.0, "") if recipe.indicator[column] else _round_step(sd)


def _round_step(sd: float) -> Step:
    """The power of ten that is about as large as a usual difference between two rows."""
    size = 10.0 ** math.floor(math.log10(1.5 * sd)) if 0 < sd < math.inf else 1.0
    return Step(size, "per unit" if size == 1 else f"per {figure(size)}")


def _step_of_number(number: Number, sd: float) -> Step:
    low, high = number.low, number.high
    if number.source_kind == "boolean":
        return Step(1.0, "if yes")
    if number.source_kind == "date":
        period = next((name for name, days in _DAYS_IN.items() if days <= high - low), "hour")
        return Step(_DAYS_IN[period], f"per {period}")
    # Only a column with no value between its ends has so large a variance.
    if low < high and sd * sd >= (1 - 1e-9) * (number.fill - low) * (high - number.fill) > 0:
        return Step(high - low, f"if {figure(high)}, against {figure(low)}")
    counts = low.is_integer() and high.is_integer() and high - low > 1
    return _round_step(max(sd, 1.0) if counts else sd)


def _ratio(effect: float) -> float:
    return math.exp(min(effect, _LARGEST_LOGARITHM))


def _fold(spread: float) -> str:
    ratio = _ratio(spread)
    return f"{ratio:.{1 + (ratio < 1.2)}f}-fold" if ratio < 10 else f"{rough(ratio, 2)}-fold"
