"""What a term would gain, estimated from the present model's residuals without fitting it.

Take a term as uncorrelated columns, with b_j the product of column j with the standardised
residuals and v_j its sum of squares. Under a prior variance s, adding it raises the logarithm of
the marginal likelihood by

    sum_j [s b_j^2 / (1 + s v_j) - log(1 + s v_j)] / 2.

The gain is the most of that over s. The second part charges for every column that could have
fitted noise, so that terms of any size compare fairly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.term_search.blocks import ColumnBlock, Variable
from riata.term_search.mixed_model import MixedModel

_SIGNALS = 10 ** np.arange(-4.5, 1.0, 0.5)  # the term's variance over that of the residuals
_OUTLYING = 4.0  # standard deviations, past which a residual counts no further
_TINY = 1e-20
_MOST_MODES = 50
_BY_RANK = 0.7


class Gain(NamedTuple):
    gain: float
    variance: float  # at which it is reached


def standardised(gradients: Floats, model: MixedModel) -> Floats:
    """Gradients whose squares sum to the curvatures'. Clipping keeps a few rows from choosing."""
    typical = model.curvatures.sum() / model.rows
    spreads = np.sqrt(np.maximum(model.curvatures, typical))
    limits = _OUTLYING * spreads * np.sqrt(gradients @ gradients / model.curvatures.sum())
    if model.loss.link_name != "logit":  # whose rare events are no outliers
        gradients = gradients.clip(-limits, limits)
    gradients = gradients - model.curvatures * (gradients.sum() / model.curvatures.sum())
    return gradients * np.sqrt(model.curvatures.sum() / (gradients @ gradients or 1.0))


def gain_of(block: ColumnBlock, slopes: Floats, model: MixedModel) -> Gain:
    products, variances = block.projections(slopes)
    priors = _priors(model)[:, None] / (variances.sum() or 1.0)
    information = 1 + priors * variances * model.curvatures.sum()
    gains = (priors * products**2 / information - np.log(information)).sum(axis=1) / 2
    return Gain(float(gains.max()), float(priors[gains.argmax(), 0]))


class PairScreen:
    """Every pair of some variables at once: the products of their modes are one matrix product."""

    def __init__(self, variables: Sequence[Variable], leading: int, model: MixedModel) -> None:
        """Strongest first. Past the `leading` variables, only two modes of each are tried."""
        self.variables, self._priors = variables, _priors(model)
        modes = [
            each.evaluate(each.modes[0][: _MOST_MODES if place < leading else 2])
            for place, each in enumerate(variables)
        ]
        self._starts = np.cumsum([0, *map(len, modes)])[:-1]
        self._modes = np.vstack(modes)
        squares = np.square(self._modes) * np.sqrt(model.curvatures, dtype=np.float32)
        priors = self._priors.astype(np.float32)[:, None, None]
        sums, rooted = squares @ squares.T, squares * np.sqrt(model.noise(), dtype=np.float32)
        # Where the noise is m times the usual, b and v both count 1 / m as much.
        noises = (rooted @ rooted.T + _TINY) / (sums + _TINY)
        information = 1 + priors * sums / noises
        self._shrinkage = priors / information / noises**2
        self._charges = self._by_pair(np.log(information))

    def gains(self, slopes: Floats, least: float) -> list[tuple[Gain, Variable, Variable]]:
        """Those above `least`, once each is charged for how far down its variables stand.

        The best of many pairs would gain something by chance alone, and columns that matter little
        by themselves seldom matter together. So a pair's prior odds fall with their ranks.
        """
        products = (self._modes * slopes.astype(np.float32)) @ self._modes.T
        gains = (self._by_pair(self._shrinkage * np.square(products)) - self._charges) / 2
        best, priors = gains.max(axis=0), self._priors[gains.argmax(axis=0)]
        ranks = np.log(1 + np.arange(len(best)))
        best -= _BY_RANK * (ranks[:, None] + ranks)
        return [
            (Gain(float(best[i, j]), float(priors[i, j])), self.variables[i], self.variables[j])
            for i, j in np.argwhere(np.triu(best > least, 1))
        ]

    def _by_pair(self, values: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(values, self._starts, 1), self._starts, 2)


def _priors(model: MixedModel) -> Floats:
    return _SIGNALS * model.rows / model.curvatures.sum()
