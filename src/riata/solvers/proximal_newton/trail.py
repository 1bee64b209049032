"""The part of a path that is solved, from whose end the next models are guessed."""

from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.progress import Fits


class Solved(NamedTuple):
    """A run of alphas."""

    columns: Ints
    fits: Fits  # on those columns
    # For checking the other columns:
    slopes: Floats = np.empty((0, 0))  # (alphas, rows), weighted
    rounding: float = 0.0  # in a gradient, over its column's norm


class Trail:
    """The last two models of the path, on all columns, and the loss of the last."""

    def __init__(self, penalty: Penalty, model: Floats, loss: float) -> None:
        self.penalty, self.model, self.loss = penalty, model, loss
        self._before, self._alphas = model, np.full(2, np.nan)

    def extend(self, alphas: Floats, solved: Solved) -> None:
        if not len(alphas):
            return
        places, models = np.append(0, 1 + solved.columns), solved.fits.models
        for alpha, on_columns in zip(alphas[-2:], models[-2:], strict=True):
            if alpha < 0.999 * self._alphas[1]:
                self._before, self._alphas[0] = self.model, self._alphas[1]
            self.model, self._alphas[1] = np.zeros(len(self.model)), alpha
            self.model[places] = on_columns
        cost = self.penalty.take(solved.columns).value(models[-1, 1:])
        self.loss = solved.fits.objectives[-1] - alphas[-1] * cost

    def last_two(self, columns: Ints) -> tuple[Floats, Floats]:
        """Their alphas, which are NaN before the path has begun, and their models on `columns`."""
        places = np.append(0, 1 + columns)
        return self._alphas, np.array([self._before[places], self.model[places]])

    def guesses(self, alphas: Floats, columns: Ints) -> tuple[Floats, Floats, Floats]:
        """The line through the last two models; the last one; and its objective at each alpha."""
        (earlier, latest), (before, last) = self.last_two(columns)
        penalty, ahead = self.penalty.take(columns), (alphas - latest) / (latest - earlier)
        guesses = last + np.nan_to_num(ahead)[:, None] * (last - before)
        # A coefficient with an L1 term stops at zero.
        coefs = guesses[:, 1:] * ((guesses[:, 1:] * last[1:] > 0) | (penalty.l1 == 0))
        guesses[:, 1:] = coefs.clip(penalty.lower, penalty.upper)
        return guesses, last, self.loss + alphas * penalty.value(last[1:])
