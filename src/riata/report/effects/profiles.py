"""What a term adds at each value of its column, from the model file alone."""

from __future__ import annotations

import calendar
import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.model.bins import NumberBins
from riata.model.explaining import shown_terms
from riata.recipe.clock import YEARS
from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Codes, Knots, Labels
from riata.recipe.terms.base import Term
from riata.recipe.terms.basis import Basis
from riata.recipe.terms.category import Category
from riata.recipe.terms.number import Number
from riata.recipe.terms.tabulated import Curve, Pair
from riata.recipe.terms.time_axes import ClockKnots
from riata.recipe.terms.words import Words
from riata.report.effects.uncertainty import Draws, weights_of
from riata.report.numbers import figure
from riata.report.subjects import NothingToDraw

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

DATE, DAY_OF_YEAR, TIME_OF_DAY = "%Y-%m-%d", "%b %d", "%H:%M"

_MOST_IN_ORDER = 31  # codes, past which they are more likely labels than hours or days
_DRAWN_DAYS = -500_000, 2_500_000  # since 1970
_CALENDAR_WORDS: dict[str | None, dict[str, str]] = {
    "month": {str(month): calendar.month_abbr[month] for month in range(1, 13)},
    "hour": {str(hour): f"{hour}:00" for hour in range(24)},
}


class Histogram(NamedTuple):
    """Where the training rows lie along a number."""

    places: Floats  # rising
    shares: Floats  # of the rows nearest to each

    def central(self, share: float) -> tuple[float, float]:
        """The places between which about this share of the rows lie."""
        below = np.cumsum(self.shares) / (self.shares.sum() or 1.0)
        ends = self.places.take(below.searchsorted([0.5 - share / 2, 0.5 + share / 2]), mode="clip")
        low, high = ends if ends[0] < ends[1] else self.places[[0, -1]]
        return float(low), float(high)


@dataclass(frozen=True, eq=False)
class Profile:
    """`values` are on the scale that was fitted, measured from the average row.

    Their first row is the model's, and each other is that of one of the draws' deviations.
    """

    name: str
    values: Floats  # (1 + draws, positions)


@dataclass(frozen=True, eq=False)
class NumberProfile(Profile):
    """Straight between its places."""

    places: Floats
    histogram: Histogram
    time_format: str | None = None  # if the places are days since 1970

    def label(self, place: float, digits: int = 2) -> str:
        """With so many digits of the span that the rows cover."""
        if self.time_format:
            return f"{datetime(1970, 1, 1) + timedelta(place):{self.time_format}}"
        low, high = self.histogram.central(0.95)
        if YEARS[0] <= low and high <= YEARS[1]:
            return f"{place:.0f}" if high - low > 3 else f"{place:.6g}"
        decimals = digits - 1 - math.floor(math.log10((high - low) or 1.0))
        return figure(round(place, decimals) or float(f"{place:.1g}"), 8)


@dataclass(frozen=True, eq=False)
class LevelProfile(Profile):
    labels: list[str]
    shares: Floats  # of the training rows; zeros where the model has not kept them
    in_order: bool = False  # as months are
    places: Floats | None = None  # of codes


class WordProfile(LevelProfile):
    """Each word's effect is measured from a row without it."""


ColumnProfile = NumberProfile | LevelProfile


class PairProfile(NamedTuple):
    """What two columns add together, beyond what each adds alone."""

    name: str
    sides: tuple[ColumnProfile, ...]  # the positions of each column, with no values
    values: Floats  # (first's positions, second's)
    shares: Floats  # of the rows in each cell; without the rows, as if the columns were unrelated
    term: Pair
    weights: Floats  # (1 + draws, its design columns)

    def at(self, first: int, second: int) -> Floats:
        """(1 + draws,): the value of one cell, up to a constant."""
        (one, other), (own, others) = self.term.bases, self.term.chosen
        return self.weights @ (one.table[own, first] * other.table[others, second])


class Profiles:
    """Those of a linear model's terms, by the names in its summary."""

    def __init__(self, model: FittedModel, draws: Draws) -> None:
        self.model, self.draws = model, draws
        self.weights = np.vstack([weights_of(model), draws.deviations])
        self._recipe = model.contents.predictor.recipe
        self._shown = shown_terms(model.contents.predictor)
        self._rows = Columns(model.evidence.rows.frame) if model.evidence else None

    def has(self, name: str) -> bool:
        return name in self._shown

    def parts(self, name: str) -> list[tuple[Term, slice]]:
        """The recipe's terms that are shown under this name, and their design columns."""
        if name not in self._shown:
            raise NothingToDraw(f"The model has no term {name!r}. summary()['terms'] lists them.")
        first = self._recipe.terms[self._shown[name].places[0]]
        return [
            (term, span)
            for term, span in zip(self._recipe.terms, self._recipe.spans, strict=True)
            if term.name == first.name and term.sources == first.sources
        ]

    def of(self, name: str) -> ColumnProfile | PairProfile | None:
        """None for a product of numbers, and for a column of which only the gaps are used."""
        parts = [(term, self.weights[:, span]) for term, span in self.parts(name)]
        term, weights = parts[0]
        if isinstance(term, Pair):
            return self._of_pair(name, term, weights)
        if isinstance(term, Words):
            return WordProfile(name, weights, [*term.vocabulary], np.zeros(term.width))
        if isinstance(term, Category):
            return _of_category(name, term, weights)
        curves = [(term, weights) for term, weights in parts if isinstance(term, Curve)]
        line = next(
            (part for part in parts if isinstance(part[0], Number) and part[0].varies), None
        )
        if not (curves or line):
            return None
        profile = self._positions(name, [curve.bases[0] for curve, _ in curves], line and line[0])
        for curve, weights in curves:
            own = self._side(curve.bases[0])
            values = _effects(curve, weights)[:, :-1]
            own = replace(own, values=values - (values @ curve.bases[0].shares)[:, None])
            profile.values[:] += resampled(own, profile)
        if line and isinstance(line[0], Number):
            places = np.arange(2.0) if profile.places is None else profile.places
            profile.values[:] += np.outer(line[1][:, 0], places - line[0].fill)
        return profile

    def own_effect(self, side: ColumnProfile) -> ColumnProfile | None:
        """What one column of a pair adds by itself."""
        own = self.of(side.name) if side.name in self._shown else None
        return None if isinstance(own, PairProfile) else own

    def _positions(self, name: str, bases: list[Basis], line: Term | None) -> ColumnProfile:
        """With zeros for values: at each code if there are codes, and otherwise at every knot."""
        sides = [self._side(basis) for basis in bases]
        if isinstance(line, Number):
            ends = np.array([line.low, line.high])
            histogram = self._histogram(line.source, Histogram(ends, np.zeros(2)))
            dated = _date_format(ends) if line.source_kind == "date" else None
            sides.append(self._boolean(name, NumberProfile(name, ends, ends, histogram, dated)))
        found = next((side for side in sides if isinstance(side, LevelProfile)), sides[0])
        if isinstance(found, NumberProfile):
            knots = [side.places for side in sides if side.places is not None]
            places = np.unique(np.concatenate([found.histogram.places, *knots]))
            found = replace(found, places=places)
        return replace(found, name=name, values=np.zeros((len(self.weights), size_of(found))))

    def _side(self, basis: Basis) -> ColumnProfile:
        """The positions of an axis."""
        axis, none = basis.axis, np.empty((0, basis.axis.size))
        if not isinstance(axis, Knots):
            codes = np.array(axis.codes) if isinstance(axis, Codes) else None
            part = axis.part if isinstance(axis, Labels) else None
            in_order = (codes is not None or part is not None) and axis.size <= _MOST_IN_ORDER
            labels = _in_calendar_words(axis.labels(), part)
            return LevelProfile(axis.name, none, labels, basis.shares, in_order, codes)
        places = np.array(axis.knots)
        time_format = _date_format(places) if axis.dated else None
        if axis.wraps:
            time_format = DAY_OF_YEAR if places[-1] > 1 else TIME_OF_DAY
        elif isinstance(axis, ClockKnots) and not axis.dated:
            places = axis.clock.as_shown(places)
        histogram = Histogram(places, basis.shares)
        if not isinstance(axis, ClockKnots):
            histogram = self._histogram(axis.source, histogram)
        return self._boolean(
            axis.source, NumberProfile(axis.name, none, places, histogram, time_format)
        )

    def _boolean(self, source: str, side: NumberProfile) -> ColumnProfile:
        """A yes-or-no column has two levels, and nothing between them."""
        form = self.model.contents.formats.get(source)
        if form is None or form.kind != "boolean":
            return side
        shares = np.resize(side.histogram.shares, 2)
        return LevelProfile(side.name, side.values, ["no", "yes"], shares, places=np.arange(2.0))

    def _histogram(self, source: str, otherwise: Histogram) -> Histogram:
        """From what the model keeps for telling drift, which a file of format 1 lacks."""
        reference = self.model.contents.reference
        for column in reference.columns if reference and reference.target else ():
            bins = column.bins
            if isinstance(bins, NumberBins) and bins.source == source and len(bins.knots) > 1:
                return Histogram(bins.knots, column.shares[:-1])
        return otherwise

    def _of_pair(self, name: str, pair: Pair, weights: Floats) -> PairProfile:
        first, second = pair.bases
        values = pair.effects(weights[0])[:-1, :-1]
        shares: Any = np.outer(first.shares, second.shares)
        values -= (shares * values).sum()
        if self._rows is not None:
            one, other = (basis.axis.cells(self._rows) for basis in pair.bases)
            shape = first.axis.size + 1, second.axis.size + 1
            cells = one.index[:, None] * shape[1] + other.index
            # Past the last knot of a trend, a share can be negative.
            parts = np.maximum(one.share[:, None] * other.share, 0) / self._rows.height
            shares = np.bincount(cells.ravel(), parts.ravel(), math.prod(shape))
            shares = shares.reshape(shape)[:-1, :-1]
        return PairProfile(name, tuple(map(self._side, pair.bases)), values, shares, pair, weights)


def _date_format(days: Floats) -> str | None:
    """None near the ends of the calendar, such as 9999-12-31, which an axis would run past."""
    return DATE if _DRAWN_DAYS[0] < days[0] and days[-1] < _DRAWN_DAYS[1] else None


def size_of(profile: ColumnProfile) -> int:
    return len(profile.places if isinstance(profile, NumberProfile) else profile.labels)


def is_unordered(profile: ColumnProfile) -> bool:
    return isinstance(profile, LevelProfile) and not profile.in_order


def labels_of(profile: ColumnProfile) -> list[str]:
    if isinstance(profile, LevelProfile):
        return profile.labels
    for digits in (2, 3, 4):  # as few as tell them apart
        labels = [profile.label(place, digits) for place in profile.places.tolist()]
        if len(set(labels)) == len(labels):
            break
    return labels


def resampled(profile: ColumnProfile, onto: ColumnProfile) -> Floats:
    """Its values at the positions of another profile of the same column."""
    if profile.places is not None and onto.places is not None:
        place = np.interp(onto.places, profile.places, np.arange(len(profile.places)))
        below, above = np.floor(place).astype(np.intp), np.ceil(place).astype(np.intp)
        values = profile.values
        return values[:, below] + (place - below) * (values[:, above] - values[:, below])
    known = {label: at for at, label in enumerate(labels_of(profile))}
    padded = np.pad(profile.values, [(0, 0), (0, 1)])
    return padded[:, [known.get(label, -1) for label in labels_of(onto)]]


def _of_category(name: str, term: Category, weights: Floats) -> LevelProfile:
    """The effect of an unfamiliar label is the average one."""
    effects, shares = _effects(term, weights), np.zeros(len(term.levels))
    shares[term.coded] = term.shares
    if term.skips_first:
        shares[0] = max(1 - shares.sum(), 0.0)
    labels = ["missing" if level is None else term.label(level) for level in term.levels]
    labels, in_order = _in_calendar_words(labels, term.index.part), term.index.part is not None
    return LevelProfile(name, effects[:, :-1] - effects[:, -1:], labels, shares, in_order)


def _in_calendar_words(labels: list[str], part: str | None) -> list[str]:
    words = _CALENDAR_WORDS.get(part, {})
    return [words.get(label, label) for label in labels]


def _effects(term: Term, weights: Floats) -> Floats:
    """`term.effects` of each row of weights. It is linear, so a narrow term needs few calls."""
    if term.width < len(weights):
        return weights @ np.array([term.effects(unit) for unit in np.eye(term.width)])
    return np.array([term.effects(row) for row in weights])
