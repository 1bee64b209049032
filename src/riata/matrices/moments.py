"""Weighted means and centred cross-products of [X, Y]: all a linear model needs of its rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.jit import lean_kernel


@dataclass(frozen=True)
class Moments:
    """Moments of p features followed by the targets. Those of disjoint rows merge exactly."""

    rows: int  # with a positive weight
    weight: float
    mean: Floats  # (p + targets,)
    scatter: Floats  # weighted sums of products of deviations from the mean; symmetric

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(0, 0.0, np.zeros(width), np.zeros((width, width)))

    def take(self, columns: Ints) -> "Moments":
        scatter = self.scatter[np.ix_(columns, columns)]
        return Moments(self.rows, self.weight, self.mean[columns], scatter)


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows together."""
    parts = [part for part in parts if part.rows] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    weights = np.array([part.weight for part in parts])
    offsets = np.array([part.mean for part in parts]) - parts[0].mean
    shift = weights @ offsets / weights.sum()
    between = (offsets - shift) * np.sqrt(weights)[:, None]
    scatter = between.T @ between.copy()  # a plain product is quicker than a mirrored triangle
    for part in parts:
        scatter += part.scatter
    return Moments(sum(part.rows for part in parts), weights.sum(), parts[0].mean + shift, scatter)


def without(whole: Moments, part: Moments) -> Moments | None:
    """The moments of the other rows, or None where the difference would cancel."""
    weight = whole.weight - part.weight
    if weight < whole.weight / 4:
        return None
    offset = whole.mean - part.mean
    between = offset * np.sqrt(whole.weight / weight * part.weight)
    spreads = whole.scatter.diagonal()
    cancels = spreads - part.scatter.diagonal() - between**2 < spreads / 4
    # The means' own rounding must be small beside the spread, too.
    if (cancels | ((spreads > 0) & (spreads < 1e-6 * whole.weight * whole.mean**2))).any():
        return None
    scatter = np.empty_like(whole.scatter)
    _subtract(whole.scatter, part.scatter, between, scatter)
    return Moments(
        whole.rows - part.rows, weight, whole.mean + offset * part.weight / weight, scatter
    )


@lean_kernel
def _subtract(whole: Floats, part: Floats, between: Floats, out: Floats) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = whole[i, j] - part[i, j] - between[i] * between[j]


def merge_some(parts: Sequence[Moments], chosen: Collection[int], whole: Moments) -> Moments:
    """The chosen parts together, given all of them together. Of wide ones, few are read."""
    absent = [part for position, part in enumerate(parts) if position not in chosen]
    if not absent:
        return whole
    # Taking the absent parts from the whole then reads fewer matrices than adding up the others.
    quick = len(absent) < len(chosen) - 2 and len(whole.mean) > 100
    return (quick and without(whole, merge(absent))) or merge([parts[i] for i in sorted(chosen)])
