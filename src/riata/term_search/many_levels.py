"""A category with too many levels for a dense design. Its effects are fitted in turn."""

import numpy as np

from riata.arrays import Floats, Ints
from riata.recipe.terms.base import INDICATOR_SD, Term


class ManyLevels:
    """No row has two levels, so given the other terms, each effect is a shrunken mean."""

    def __init__(self, term: Term, codes: Ints, variance: float) -> None:
        self.term, self.codes = term, codes
        self.variance = variance  # as a block's
        self.effects = np.zeros(codes.max() + 1)
        self.freedom = 0.0  # its effective degrees of freedom

    def step(self, gradients: Floats, curvatures: Floats, longest: float) -> Floats:
        """Take a Newton step, and return what it adds to each row."""
        penalty = 1 / (self.variance * INDICATOR_SD**2)
        information = np.bincount(self.codes, curvatures)
        slopes = np.bincount(self.codes, gradients) + penalty * self.effects
        moves = (-slopes / (information + penalty)).clip(-longest, longest)
        self.effects = self.effects + moves
        self.freedom = float((information / (information + penalty)).sum())
        return moves[self.codes]

    def squared_weights(self) -> float:
        return float(self.effects @ self.effects) / INDICATOR_SD**2
