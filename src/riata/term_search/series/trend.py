"""How stiff a trend is and how it goes on, and what a search's model forecasts under that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.recipe.terms.base import Term
from riata.recipe.terms.basis import Basis
from riata.recipe.terms.tabulated import Tabulated
from riata.recipe.terms.time_axes import TrendKnots
from riata.term_search.blocks import TabulatedBlock
from riata.term_search.mixed_model import MixedModel


class Stiffness(NamedTuple):
    """Factors on the prior variances that the marginal likelihood gave."""

    bends: float = 1.0
    pairs: float = 1.0  # those with the trend

    def factors(self, model: MixedModel) -> Floats:
        """For each block."""
        return np.array([self._factor(block.term) for block in model.blocks])

    def _factor(self, term: Term) -> float:
        if not is_trend(term):
            return 1.0
        assert isinstance(term, Tabulated)
        if len(term.bases) == 2:
            return self.pairs
        return self.bends if term.bases[0].axis.size > 2 else 1.0


class Onward(NamedTuple):
    """Level is a pace of 0, the overall slope a memory of 1, and the latest slope a short one."""

    pace: float = 1.0  # the share of its slope that the trend keeps
    memory: float = 1.0  # the latest share of the period, over which that slope is taken

    def anchor(self, times: Floats) -> int:
        """The one of these rising times from which the slope is taken."""
        since = times[-1] - self.memory * (times[-1] - times[0])
        return int(np.abs(times[:-1] - since).argmin())

    def applied_to(self, term: Term) -> Term:
        if not is_trend(term):
            return term
        assert isinstance(term, Tabulated)
        return replace(term, bases=tuple(map(self._continued, term.bases)))

    def _continued(self, basis: Basis) -> Basis:
        if not isinstance(axis := basis.axis, TrendKnots):
            return basis
        anchor = self.anchor(np.array(axis.knots))
        return replace(basis, axis=replace(axis, pace=self.pace, anchor=anchor))


def is_trend(term: Term) -> bool:
    """Whether it is the line, its bends, or a pair with the trend."""
    bases = term.bases if isinstance(term, Tabulated) else ()
    return any(isinstance(basis.axis, TrendKnots) for basis in bases)


class _TrendColumns(NamedTuple):
    """Each design column of a trend or a pair with it, as a product of two functions."""

    columns: Ints  # where they lie in the design
    of_time: Floats  # (columns, all rows)
    of_partner: Floats  # (columns, later rows); ones without a partner

    @classmethod
    def of(cls, block: TabulatedBlock, columns: Ints, places: Ints, later: Ints) -> "_TrendColumns":
        chosen = zip(block.variables, block.term.chosen[:, places], strict=True)
        time_first = sorted(chosen, key=lambda each: not isinstance(each[0].basis.axis, TrendKnots))
        of_time, *others = (variable.functions[own] for variable, own in time_first)
        ones = np.ones_like(of_time, shape=(len(columns), len(later)))
        return cls(columns, of_time, others[0][:, later] if others else ones)


class Forecaster:
    """The later rows of a search, as seen from the time at which its `known` rows end.

    A forecast is the model's value with the trend stopped at that time, plus its onward slope
    times the distance.
    """

    def __init__(self, model: MixedModel, times: Floats, known: Ints, later: Ints) -> None:
        self._grid, first = np.unique(times[known], return_index=True)
        self._rows = known[first]  # one for each time
        self._ahead = times[later] - self._grid[-1]
        self._trends = [
            _TrendColumns.of(block, *model.rows_of(at), later)
            for at, block in enumerate(model.blocks)
            if isinstance(block, TabulatedBlock) and is_trend(block.term)
        ]
        self._stopped = model.design.columns[:, later]
        for columns, of_time, of_partner in self._trends:
            self._stopped[columns] += (of_time[:, self._rows[-1:]] - of_time[:, later]) * of_partner

    def values(self, coefs: Floats, onwards: list[Onward]) -> Floats:
        """(onwards, later rows): what the design adds under these weights."""
        level = coefs @ self._stopped
        return np.array([level + self._ahead * self._slope(coefs, each) for each in onwards])

    def _slope(self, coefs: Floats, onward: Onward) -> Floats | float:
        if len(self._grid) < 2:
            return 0.0
        anchor = onward.anchor(self._grid)
        first, last = self._rows[[anchor, -1]]
        rise = sum(
            (coefs[columns] * (of_time[:, last] - of_time[:, first])) @ of_partner
            for columns, of_time, of_partner in self._trends
        )
        return onward.pace * rise / (self._grid[-1] - self._grid[anchor])
