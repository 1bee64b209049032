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
_CACHED_ROWS = 2_000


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


def gains_of(blocks: Sequence[ColumnBlock], slopes: Floats, model: MixedModel) -> list[Gain]:
    if not blocks:
        return []
    own = [block.projections(slopes) for block in blocks]
    products, variances = map(np.concatenate, zip(*own, strict=True))
    by_block = _membership([len(each) for each, _ in own])
    totals = variances @ by_block
    priors = _priors(model)[:, None] / np.where(totals > 0, totals, 1.0)
    by_column = priors @ by_block.T
    information = 1 + by_column * variances * model.curvatures.sum()
    gains = (by_column * products**2 / information - np.log(information)) @ by_block / 2
    best = gains.argmax(axis=0), np.arange(len(blocks))
    return list(map(Gain, gains[best].tolist(), priors[best].tolist()))


class PairScreen:
    """Every pair of some variables at once: the products of their modes are one matrix product."""

    def __init__(self, variables: Sequence[Variable], leading: int, model: MixedModel) -> None:
        """Strongest first. Past the `leading` variables, only two modes of each are tried."""
        self.variables, self._priors = variables, _priors(model)
        modes = [
            each.mode_values(_MOST_MODES if place < leading else 2)
            for place, each in enumerate(variables)
        ]
        self._by_variable = _membership([each.shape[1] for each in modes])
        self._modes = np.hstack(modes)
        squares, priors = np.square(self._modes), self._priors.astype(np.float32)[:, None, None]
        sums = _cross_products(squares, model.curvatures)
        noisy = _cross_products(squares, model.curvatures * model.noise())
        # Where the noise is m times the usual, b and v both count 1 / m as much.
        noises = (noisy + _TINY) / (sums + _TINY)
        information = 1 + priors * sums / noises
        self._shrinkage = priors / information / noises**2
        self._charges = self._by_pair(np.log(information))

    def gains(self, slopes: Floats, least: float) -> list[tuple[Gain, Variable, Variable]]:
        """Those above `least`, once each is charged for how far down its variables stand.

        The best of many pairs would gain something by chance alone, and columns that matter little
        by themselves seldom matter together. So a pair's prior odds fall with their ranks.
        """
        products = _cross_products(self._modes, slopes)
        gains = (self._by_pair(self._shrinkage * np.square(products)) - self._charges) / 2
        best, priors = gains.max(axis=0), self._priors[gains.argmax(axis=0)]
        ranks = np.log(1 + np.arange(len(best)))
        best -= _BY_RANK * (ranks[:, None] + ranks)
        return [
            (Gain(float(best[i, j]), float(priors[i, j])), self.variables[i], self.variables[j])
            for i, j in np.argwhere(np.triu(best > least, 1))
        ]

    def _by_pair(self, values: Floats) -> Floats:
        return self._by_variable.T @ values @ self._by_variable


def _membership(sizes: list[int]) -> np.ndarray:
    """(members, groups): a product with it sums over each of these consecutive groups."""
    return np.eye(len(sizes), dtype=np.float32).repeat(sizes, axis=0)


def _cross_products(values: Floats, weights: Floats) -> np.ndarray:
    """V' diag(weights) V. Each sign's part is a matrix times itself, which is half the work."""
    total = np.zeros((values.shape[1],) * 2, np.float32)
    for sign in (1, -1):
        rows = np.flatnonzero(sign * weights > 0)
        for start in range(0, len(rows), _CACHED_ROWS):
            some = rows[start : start + _CACHED_ROWS]
            rooted = values[some]
            rooted *= np.sqrt(sign * weights[some, None]).astype(np.float32)
            total += sign * (rooted.T @ rooted)
    return total


def _priors(model: MixedModel) -> Floats:
    return _SIGNALS * model.rows / model.curvatures.sum()
