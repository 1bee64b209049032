"""The exact weighted median of values that come in batches, by radix selection.

A float's bits, suitably flipped, sort as the float does. Each pass weighs the values by their next
sixteen bits, among those that share the median's leading bits. So four passes always find it, and
fewer do once only one value is left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.median import HALVES
from riata.solvers.samples import RowSample
from riata.solvers.streaming import StreamedBlocks

Values = Callable[[RowSample], tuple[Floats, Floats]]
"""From a batch to its values and their weights. It pickles."""

_DIGIT_BITS = 16


@dataclass(frozen=True)
class _Histogram:
    """The bins that hold any weight, rising, each with its least and greatest value."""

    bins: Ints
    weights: Floats
    low: Floats
    high: Floats

    def __add__(self, other: "_Histogram") -> "_Histogram":
        return _histogram(*map(np.append, vars(self).values(), vars(other).values()))


def _histogram(bins: Ints, weights: Floats, low: Floats, high: Floats) -> _Histogram:
    order = bins.argsort(kind="stable")
    distinct, starts = np.unique(bins[order], return_index=True)
    merges = (np.add, weights), (np.minimum, low), (np.maximum, high)
    return _Histogram(distinct, *(merge.reduceat(each[order], starts) for merge, each in merges))


def _weigh(values_of: Values, shift: int, low: float, high: float, batch: RowSample) -> _Histogram:
    values, weights = values_of(batch)
    inside = (values >= low) & (values <= high) & (weights > 0)
    values = values[inside] + 0.0  # -0.0 becomes 0.0
    bits = values.view(np.int64)
    rising = np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)
    return _histogram(rising >> shift, weights[inside], values, values)


def streamed_median(stream: StreamedBlocks, values_of: Values) -> float:
    """What `weighted_median` gives on all the batches together."""
    low, high, ranks = -np.inf, np.inf, None
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        found: _Histogram = stream.total(partial(_weigh, values_of, shift, low, high))
        if not len(found.bins):
            return 0.0
        below = found.weights.cumsum()
        ranks = below[-1] * HALVES if ranks is None else ranks
        first, last = below.searchsorted(ranks).clip(max=len(below) - 1)
        if first != last:  # half the weight lies on each side of a gap between bins
            return float(found.high[first] + found.low[last]) / 2
        low, high = found.low[first], found.high[first]
        if low == high:
            break
        ranks = ranks - (below[first] - found.weights[first])
    return float(low)
