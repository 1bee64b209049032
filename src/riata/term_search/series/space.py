"""The terms that time becomes: a line, the bends in it, and the seasons that the rows have seen."""

from collections.abc import Iterator

import numpy as np

from riata.arrays import Bools, Floats
from riata.recipe.clock import DAYS_A_YEAR, Clock, Timeline
from riata.recipe.columns import Columns
from riata.recipe.recipe import Recipe
from riata.recipe.terms.axes import Axis, Codes, Knots
from riata.recipe.terms.base import Term
from riata.recipe.terms.category import Category
from riata.recipe.terms.number import Number
from riata.recipe.terms.tabulated import CodeLevels, Curve
from riata.recipe.terms.time_axes import SeasonKnots, TrendKnots
from riata.term_search import bases
from riata.term_search.blocks import ColumnBlock, TabulatedBlock, Variable
from riata.term_search.space import Offer, SearchSpace, Wishes

_BEND_STEPS = 32
_PAIR_STEPS = 3  # with more, a pair follows passing events and carries the last one forward
_MOST_YEARLY_STEPS, _MOST_DAILY_STEPS = 52, 48
_MOST_CODES = 600
_MONTHLY = 27  # days between times, from which on a season is a level for each month
_HOURLY = 0.15  # days between times, below which the hours are a curve


class SeriesSpace(SearchSpace):
    """The terms in time take the place of the plain model's, and are always in the model."""

    def __init__(self, base: SearchSpace, timeline: Timeline, rows: Bools, known: Bools) -> None:
        """Of these `rows` of the base's, only the `known` ones train. The others come later."""
        plain, wishes, self.clock = base.plain, base.wishes, timeline.clock
        self.times = self.clock.times(base.columns)[rows]
        self.grid = np.unique(self.times[known])
        frame = base.frame.filter(rows)
        self._known = Columns(frame.filter(known))
        self.step = float(np.median(np.diff(self.grid))) if len(self.grid) > 1 else np.inf
        self.line = self._curve(self._trend(1)) if len(self.grid) > 1 else None
        self.bends = self._curve(self._trend(_BEND_STEPS)) if len(self.grid) > 2 else None

        coded = dict(self._coded(plain, timeline, wishes))
        kept = (term for term in plain.terms if term not in coded and self._stays(term, wishes))
        axes = [*coded.values(), *seasons_of(self.clock, self.grid)]
        own = filter(None, [self.line, self.bends, *map(self._curve, axes)])
        recipe = plain.restricted(kept)[0].with_terms(own)
        curves = [name for name in wishes.curves if name not in self.clock.sources]
        pairs = [pair for pair in wishes.pairs if {*pair} <= {*recipe.inputs}]
        all_rows = round(base.rows_a_sampled_row * frame.height)
        super().__init__(recipe, frame, wishes._replace(curves=curves, pairs=pairs), all_rows)

    def _plain_blocks(self) -> list[ColumnBlock]:
        """A forecast needs the trend's functions of time, which a tabulated block keeps."""
        blocks = super()._plain_blocks()
        for at, block in enumerate(blocks):
            if (term := block.term) is self.line or term is self.bends:
                blocks[at] = TabulatedBlock(Curve, Variable(term.bases[0], self.columns))
                blocks[at].term = term
        return blocks

    def _offers(self, term: Term) -> list[Offer]:
        if term is self.line:
            (basis,) = self._curve(self._trend(_PAIR_STEPS)).bases
            return [Offer(None, Variable(basis, self.columns), term)]
        if term is self.bends or self._follows_time(term):
            return []
        if isinstance(term, Curve):
            few = term.bases[0].axis.size <= bases.MOST_LEVELS_IN_A_PAIR
            return [Offer(None, Variable(term.bases[0], self.columns), term)] if few else []
        return super()._offers(term)

    def _first_offer(self, name: str, option: str) -> Offer:
        if name == self.clock.source:
            return self.offers(self.line)[0]
        return super()._first_offer(name, option)

    def _follows_time(self, term: Term) -> bool:
        """A year or a counter beside the date would be flat as a curve, and unseen as a code."""
        named = {*self.wishes.curves, *(name for pair in self.wishes.pairs for name in pair)}
        if not isinstance(term, Number) or term.source in named:
            return False
        values = self.plain.columns(self.columns).filled(term.source)
        vary = np.ptp(values) > 0 and np.ptp(self.times) > 0
        return bool(vary and np.corrcoef(values, self.times)[0, 1] > 0.85)

    def _stays(self, term: Term, wishes: Wishes) -> bool:
        """Of the plain terms in time, only levels that come round stay, and a month or a day that
        the user has put in a pair."""
        source = term.sources[0]
        paired = source != self.clock.source and any(source in pair for pair in wishes.pairs)
        if paired or source not in self.clock.sources:
            return True
        if not isinstance(term, Category):
            return False
        stays = {"weekday": self.step < 7, "hour": _HOURLY <= self.step < 1}
        return stays.get(term.index.part or "month", self._months_repeat)

    @property
    def _months_repeat(self) -> bool:
        return self.step >= _MONTHLY and float(np.ptp(self.grid)) > 0.99 * DAYS_A_YEAR

    def _coded(
        self, plain: Recipe, timeline: Timeline, wishes: Wishes
    ) -> Iterator[tuple[Term, Axis]]:
        """Numbers that are labels: those of a panel's series, and of the months."""
        months = self.clock.sources[1:] if self._months_repeat else ()
        names = {*(timeline.series or ()), *months}
        names -= {*wishes.curves, *wishes.increasing, *wishes.decreasing}
        for term in plain.numbers.terms:
            if term.source in names and term.source_kind == "number":
                values = self._known.numbers(term.source)
                if 2 < len(codes := np.unique(values[~np.isnan(values)])) <= _MOST_CODES:
                    yield term, Codes(term.source, tuple(codes.tolist()))

    def _trend(self, steps: int) -> TrendKnots:
        """Its knots are times that rows have, as evenly spaced as those allow."""
        even = np.linspace(self.grid[0], self.grid[-1], steps + 1)
        nearest = np.interp(even, self.grid, np.arange(len(self.grid))).round().astype(np.intp)
        return TrendKnots.on(self.clock, self.grid[np.unique(nearest)])

    def _curve(self, axis: Axis) -> Curve:
        if isinstance(axis, Knots):
            return Curve.whole(bases.basis_on(axis, "nested", self._known))
        return CodeLevels.whole(bases.basis_on(axis, "levels", self._known))


def seasons_of(clock: Clock, grid: Floats) -> Iterator[SeasonKnots]:
    """The year and the day, if these distinct times have gone round it in small enough steps."""
    if clock.unit == "number" or len(grid) < 3:
        return
    step, span = np.median(np.diff(grid)), np.ptp(grid)
    has_levels = step >= _MONTHLY and (clock.unit == "date" or bool(clock.subdivisions))
    if not has_levels and span > 0.99 * DAYS_A_YEAR > 1.5 * step:
        steps = min(round(DAYS_A_YEAR / step), _MOST_YEARLY_STEPS)
        yield SeasonKnots.on(clock, np.linspace(0, DAYS_A_YEAR, steps + 1))
    if step < _HOURLY and span > 1:
        yield SeasonKnots.on(clock, np.linspace(0, 1, min(round(1 / step), _MOST_DAILY_STEPS) + 1))
