"""Levels or codes that are too many for a dense design. Their effects are fitted in turn."""

import numpy as np

from riata.arrays import Floats, Ints
from riata.recipe.terms.base import INDICATOR_SD, Term


class ManyLevels:
    """No row has two levels, so given the other terms, each effect is a shrunken mean.

    Rows whose code is the term's width have no level, and their effect stays zero.
    """

    def __init__(self, term: Term, codes: Ints, variance: float) -> None:
        self.term, self.codes = term, codes
        self.variance = variance  # as a block's: of an effect times its penalty scale
        self.effects = np.zeros(term.width + 1)
        self.freedom = 0.0  # its effective degrees of freedom

    def step(self, gradients: Floats, curvatures: Floats, longest: float) -> Floats:
        """Take a Newton step, and return what it adds to each row."""
        penalty, size = INDICATOR_SD**2 / self.variance, len(self.effects)
        information = np.bincount(self.codes, curvatures, size)
        slopes = np.bincount(self.codes, gradients, size) + penalty * self.effects
        information[-1] = slopes[-1] = 0.0
        moves = (-slopes / (information + penalty)).clip(-longest, longest)
        self.effects = self.effects + moves
        self.freedom = float((information / (information + penalty)).sum())
        return moves[self.codes]

    def squared_weights(self) -> float:
        return float(self.effects @ self.effects) * INDICATOR_SD**2
