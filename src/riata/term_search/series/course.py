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

    def applied_to(self, term: Term) -> Term:
        if not is_trend(term):
            return term
        assert isinstance(term, Tabulated)
        return replace(term, bases=tuple(map(self._continued, term.bases)))

    def _continued(self, basis: Basis) -> Basis:
        if not isinstance(axis := basis.axis, TrendKnots):
            return basis
        since = axis.knots[-1] - self.memory * (axis.knots[-1] - axis.knots[0])
        anchor = int(np.abs(np.array(axis.knots[:-1]) - since).argmin())
        return replace(basis, axis=replace(axis, pace=self.pace, anchor=anchor))


def is_trend(term: Term) -> bool:
    """Whether it is the line, its bends, or a pair with the trend."""
    bases = term.bases if isinstance(term, Tabulated) else ()
    return any(isinstance(basis.axis, TrendKnots) for basis in bases)


class Forecaster:
    """The later rows of a search, as seen from the time of its `known` rows' end."""

    def __init__(self, model: MixedModel, times: Floats, known: Ints, later: Ints) -> None:
        self._known, self._times, self._end = known, times[known], times[known].max()
        self._ahead = times[later] - self._end
        self._design = model.design.columns[:, later]
        self._trends = []  # their rows of the design, functions of time, and partners at `later`
        for at, block in enumerate(model.blocks):
            if isinstance(block, TabulatedBlock) and is_trend(block.term):
                rows, places = model.rows_of(at)
                time, partner = None, np.ones((len(rows), len(later)), np.float32)
                for variable, own in zip(
                    block.variables, block.term.chosen[:, places], strict=True
                ):
                    if isinstance(variable.basis.axis, TrendKnots):
                        time = variable.functions[own]
                    else:
                        partner = variable.functions[:, later][own]
                self._trends.append((rows, time, partner))
                # A column less its centring is the product of these, so this holds the time still.
                held = time[:, [known[self._times.argmax()]]] - time[:, later]
                self._design[rows] += held * partner

    def values(self, coefs: Floats, onwards: list[Onward]) -> Floats:
        """(onwards, later rows): what the design adds under these weights."""
        level = coefs @ self._design
        return np.array([level + self._ahead * self._slope(coefs, each) for each in onwards])

    def _slope(self, coefs: Floats, onward: Onward) -> Floats | float:
        if not (self._trends and np.ptp(self._times)):
            return 0.0
        since = self._end - onward.memory * np.ptp(self._times)
        earlier = np.flatnonzero(self._times < self._end)
        anchor = earlier[np.abs(self._times[earlier] - since).argmin()]
        first, last = self._known[anchor], self._known[self._times.argmax()]
        rise = sum(
            (coefs[rows] * (time[:, last] - time[:, first])) @ partner
            for rows, time, partner in self._trends
        )
        return onward.pace * rise / (self._end - self._times[anchor])
