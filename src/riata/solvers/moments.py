"""Weighted means and centred cross-products of [X, Y]: all that a linear model needs of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riata.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    """Moments of p features followed by the targets. Those of disjoint rows merge exactly."""

    rows: int  # with a positive weight
    weight: float
    mean: Floats  # (p + targets,)
    scatter: Floats  # weighted sums of products of deviations from the mean; symmetric


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows together."""
    parts = [part for part in parts if part.rows] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    weights = np.array([part.weight for part in parts])
    offsets = np.array([part.mean for part in parts]) - parts[0].mean
    shift = weights @ offsets / weights.sum()
    between = (offsets - shift) * np.sqrt(weights)[:, None]
    scatter = between.T @ between
    for part in parts:
        scatter += part.scatter
    return Moments(sum(part.rows for part in parts), weights.sum(), parts[0].mean + shift, scatter)


def dense_moments(
    X: np.ndarray, Y: Floats, weights: Floats | None = None, rows: Ints | None = None
) -> Moments:
    """The moments of the given rows (all by default) of X (n, p) and Y (n, targets)."""
    rows = np.arange(len(X)) if rows is None else rows
    w = np.ones(len(rows)) if weights is None else weights[rows]
    Z = np.column_stack([X[rows], Y[rows]]).astype(np.float64)
    mean = Z[0] + w @ (Z - Z[0]) / w.sum()
    Z = (Z - mean) * np.sqrt(w)[:, None]
    return Moments(int(np.count_nonzero(w)), float(w.sum()), mean, Z.T @ Z)
