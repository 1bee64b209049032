"""Sums over rows from which every reported error follows. Those of disjoint rows merge."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.selection.search import error_of_mean

WORST_ROWS = 20


def _sums(blocks: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(blocks, values, count).astype(np.float64, copy=False)


class TargetSums(NamedTuple):
    """The target in each block of rows."""

    rows: Ints
    weight: Floats
    mean: Floats
    scatter: Floats  # the weighted sum of squared deviations from the mean

    @classmethod
    def of(cls, y: Floats, weights: Floats, blocks: Ints, count: int) -> "TargetSums":
        weight = _sums(blocks, weights, count)
        # Measured from one of its own values, a constant block is exactly constant.
        origin = np.zeros(count)
        origin[blocks] = y
        above = y - origin[blocks]
        rise = _sums(blocks, weights * above, count) / np.where(weight > 0, weight, 1.0)
        scatter = _sums(blocks, weights * (above - rise[blocks]) ** 2, count)
        return cls(np.bincount(blocks, minlength=count), weight, origin + rise, scatter)

    def merge(self, other: "TargetSums") -> "TargetSums":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1.0)
        scatter = self.scatter + other.scatter + step**2 * share * self.weight
        return TargetSums(self.rows + other.rows, weight, self.mean + step * share, scatter)

    def centre(self, blocks: Iterable[int]) -> float:
        chosen = sorted(blocks)
        means = self.mean[chosen]
        return float(means[0] + np.average(means - means[0], weights=self.weight[chosen]))

    def squares_about(self, centre: float, blocks: Iterable[int]) -> float:
        chosen = sorted(blocks)
        offsets = self.mean[chosen] - centre
        return float((self.scatter[chosen] + self.weight[chosen] * offsets**2).sum())


class ErrorSums(NamedTuple):
    """Weighted sums of residuals in each block; NaN in a block that was not predicted."""

    squares: Floats
    sizes: Floats

    @classmethod
    def of(cls, residuals: Floats, weights: Floats, blocks: Ints, count: int) -> "ErrorSums":
        sizes = np.abs(residuals)
        weighted = weights * sizes
        return cls(_sums(blocks, weighted * sizes, count), _sums(blocks, weighted, count))

    def merge(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(self.squares + other.squares, self.sizes + other.sizes)


def error_figures(
    spread: TargetSums, losses: ErrorSums, blocks: list[int]
) -> dict[str, float | None]:
    """The errors over these blocks together. R² is None for a constant target."""
    weight, rss = float(spread.weight[blocks].sum()), float(losses.squares[blocks].sum())
    total = spread.squares_about(spread.centre(blocks), blocks)
    return {
        "rss": rss,
        "mse": rss / weight,
        "rmse": (rss / weight) ** 0.5,
        "mae": float(losses.sizes[blocks].sum()) / weight,
        "r2": 1 - rss / total if total > 0 else None,
        "rows": int(spread.rows[blocks].sum()),
    }


def standard_error(spread: TargetSums, losses: ErrorSums, blocks: list[int]) -> float | None:
    """Of the mean squared error, from how it varies between blocks."""
    if len(blocks) < 2:
        return None
    weight = spread.weight[blocks]
    return float(error_of_mean(losses.squares[blocks] / weight, weight / weight.sum()))


class LagSums(NamedTuple):
    """Consecutive residuals, for the correlation of each with the next."""

    rows: int = 0
    first: float = 0.0
    last: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    products: float = 0.0

    @classmethod
    def of(cls, r: Floats) -> "LagSums":
        return (
            cls(len(r), r[0], r[-1], r.sum(), float(r @ r), float(r[1:] @ r[:-1]))
            if len(r)
            else cls()
        )

    def merge(self, later: "LagSums") -> "LagSums":
        if not (self.rows and later.rows):
            return self if self.rows else later
        return LagSums(
            self.rows + later.rows,
            self.first,
            later.last,
            self.total + later.total,
            self.squares + later.squares,
            self.products + later.products + self.last * later.first,
        )

    def correlation(self) -> float | None:
        mean = self.total / self.rows
        scatter = self.squares - mean * self.total
        if self.rows < 3 or not scatter > 1e-12 * self.squares:
            return None
        inner = 2 * self.total - self.first - self.last
        return float((self.products - mean * inner + (self.rows - 1) * mean**2) / scatter)


class LocatedRows(NamedTuple):
    """Some training rows: where they are, and their targets."""

    numbers: Ints
    parts: Ints
    places: Ints  # in their parts
    y: Floats

    def take(self, rows: Ints) -> "LocatedRows":
        return LocatedRows._make(field[rows] for field in self)

    def merge(self, later: "LocatedRows") -> "LocatedRows":
        return LocatedRows._make(map(np.append, self, later))


class LargestErrors(NamedTuple):
    """The rows with the largest errors, worst first, and the earlier first among equals."""

    rows: LocatedRows
    predicted: Floats

    @classmethod
    def of(cls, rows: LocatedRows, predicted: Floats) -> "LargestErrors":
        sizes = np.abs(rows.y - predicted)
        edge = np.partition(sizes, -WORST_ROWS)[-WORST_ROWS] if len(sizes) > WORST_ROWS else 0.0
        large = np.flatnonzero(sizes >= edge)
        kept = large[(-sizes[large]).argsort(kind="stable")[:WORST_ROWS]]
        return cls(rows.take(kept), predicted[kept])

    def merge(self, later: "LargestErrors") -> "LargestErrors":
        return LargestErrors.of(
            self.rows.merge(later.rows), np.append(self.predicted, later.predicted)
        )
