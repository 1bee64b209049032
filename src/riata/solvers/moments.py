"""Weighted means and centred cross-products of [X, Y]: all a linear model needs of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riata.arrays import Floats, Ints, frozen
from riata.errors import InputError
from riata.solvers.blas import LOWER, PLAIN, TRANSPOSED, syrk
from riata.solvers.jit import lean_kernel
from riata.solvers.threads import checkpoint, parallel_map, spans

_BLOCK_ROWS = 384  # centred at a time, in cache
_BATCH_CELLS = 1 << 17  # taken from one group of rows before the next has its turn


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


def require_finite_sums(sums: Floats) -> None:
    """NaN and infinity anywhere in the data show in its sums, so they need no pass of their own."""
    if not np.isfinite(sums).all():
        raise InputError(
            "The data contains NaN or infinity, or values too large to square (over 1e150). "
            "Fill in, remove or rescale them."
        )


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


@lean_kernel
def _add_rows(
    X: np.ndarray, Y: Floats, rows: Ints, roots: Floats, shift: Floats, space: Floats, sums: Floats
) -> None:
    """sums += Z'Z, for Z = roots * [X - shift, Y - shift, 1] on these rows; upper triangle only."""
    p, width = X.shape[1], len(sums)
    by_column = X.strides[0] < X.strides[1]
    for first in range(0, len(rows), _BLOCK_ROWS):
        block, root = rows[first : first + _BLOCK_ROWS], roots[first:]
        count = len(block)
        if by_column:
            for j in range(p):
                out, centre = space[j * count :], shift[j]
                for i in range(count):
                    out[i] = (X[np.uintp(block[i]), j] - centre) * root[i]
        else:
            for i in range(count):
                out, row, scale = space[i * width :], X[block[i]], root[i]
                for j in range(p):
                    out[j] = (row[j] - shift[j]) * scale
        down, across = (1, count) if by_column else (width, 1)
        for i in range(count):
            for j in range(p, width - 1):
                space[i * down + j * across] = (Y[block[i], j - p] - shift[j]) * root[i]
            space[i * down + (width - 1) * across] = root[i]
        layout = TRANSPOSED if by_column else PLAIN
        syrk((LOWER, layout, width, count, 1.0, space, max(down, across), 1.0, sums, width))


@lean_kernel
def _centre(sums: Floats, drift: Floats, scatter: Floats) -> None:
    """Move the sums of products from the shift to the mean, and fill both triangles."""
    width, tile = len(drift), 32
    for top in range(0, width, tile):
        for left in range(top, width, tile):
            for i in range(top, min(top + tile, width)):
                for j in range(max(left, i), min(left + tile, width)):
                    scatter[i, j] = scatter[j, i] = sums[i, j] - sums[i, width] * drift[j]


class _Sums:
    """Sums of products about a point near the mean, so that nothing cancels at large offsets."""

    def __init__(
        self, X: np.ndarray, Y: Floats, weights: Floats | None, rows: Ints, shift: Floats | None
    ) -> None:
        self.X, self.Y, self.weights, self.rows = X, Y, weights, rows
        self.roots = np.ones(len(rows)) if weights is None else np.sqrt(weights[rows])
        counted = rows if weights is None else rows[self.roots > 0]
        self.count = len(counted)
        self.shift_is_guess = shift is None
        if shift is None and self.count:
            sample = counted[:: self.count // 16 + 1]
            values = np.concatenate([X[sample], Y[sample]], axis=1)
            # Written so that a constant column's shift is exactly its value.
            shift = values[0] + (values - values[0]).sum(axis=0) / len(values)
        self.shift = np.zeros(X.shape[1] + Y.shape[1]) if shift is None else shift
        self.sums = np.zeros((len(self.shift) + 1,) * 2)

    def add(self, batch: slice, space: Floats) -> None:
        _add_rows(self.X, self.Y, self.rows[batch], self.roots[batch], self.shift, space, self.sums)

    def moments(self) -> Moments:
        squares, weight = self.sums.diagonal(), float(self.sums[-1, -1])
        require_finite_sums(squares)
        if not self.count:
            return Moments.empty(len(self.shift))
        drift = self.sums[:-1, -1] / weight
        if self.shift_is_guess and (weight * drift**2 > 0.9 * squares[:-1]).any():
            return _take([_Sums(self.X, self.Y, self.weights, self.rows, self.shift + drift)])[0]
        scatter = np.empty((len(drift),) * 2)
        _centre(self.sums, drift, scatter)
        return Moments(self.count, weight, self.shift + drift, scatter)


def _take(groups: list[_Sums]) -> list[Moments]:
    """Groups take turns, so that interleaved ones share each stretch of X while it is in cache."""
    width, longest = len(groups[0].sums), max(len(group.rows) for group in groups)
    space = np.empty(min(longest, _BLOCK_ROWS) * width)
    step = _BLOCK_ROWS * max(1, _BATCH_CELLS // (_BLOCK_ROWS * width))
    for first in range(0, longest, step):
        checkpoint()
        for group in groups:
            group.add(slice(first, first + step), space)
    return [group.moments() for group in groups]


def grouped_moments(
    X: np.ndarray, Y: Floats, weights: Floats | None, groups: Sequence[Ints]
) -> list[Moments]:
    """The moments of each group of rows of X (n, p) and Y (n, targets), from one read of X."""
    X, Y = frozen(X), frozen(np.ascontiguousarray(Y))

    def take(parts: Sequence[Ints]) -> list[Moments]:
        with np.errstate(invalid="ignore", over="ignore"):
            return _take([_Sums(X, Y, weights, np.ascontiguousarray(r), None) for r in parts])

    if len(groups) > 1 and X.shape[1] > 200:
        # The products now outweigh the reading, and a set of sums per thread would be large.
        return parallel_map(lambda rows: take([rows])[0], groups)
    shares = len(spans(len(X), len(X) * (X.shape[1] + 8) ** 2 / 4))
    if shares == 1:
        return parallel_map(take, [groups])[0]
    by_thread = zip(*(np.array_split(rows, shares) for rows in groups), strict=True)
    return [merge(parts) for parts in zip(*parallel_map(take, by_thread), strict=True)]


def dense_moments(
    X: np.ndarray, Y: Floats, weights: Floats | None = None, rows: Ints | None = None
) -> Moments:
    """The moments of the given rows, or of all."""
    return grouped_moments(X, Y, weights, [np.arange(len(X)) if rows is None else rows])[0]
