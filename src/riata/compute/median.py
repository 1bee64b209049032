"""The median of weighted values."""

import numpy as np

from riata.arrays import Floats

_TIE = 1e-10  # a half that is missed by this share is missed only by rounding
HALVES = np.array([1 - _TIE, 1 + _TIE]) / 2


def weighted_median(values: Floats, weights: Floats) -> float:
    """The median as if each value were repeated by its weight. NaN is left out; 0 if all is."""
    counted = ~np.isnan(values) & (weights > 0)
    values, weights = values[counted], weights[counted]
    if not values.size:
        return 0.0
    if weights.min() == weights.max():
        return float(np.median(values))  # which needs no sort
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] * HALVES)]].mean())
