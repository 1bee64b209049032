"""Sums over rows from which every reported error follows. Those of disjoint rows merge."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.passes.sums.deviance_sums import NullSums, Ranking, block_sums, unit_deviances
from riata.selection.folds import error_of_mean
from riata.solvers.losses import SQUARED, Loss

WORST_ROWS = 20


class TargetSums(NamedTuple):
    """The target in each block of rows."""

    rows: Ints
    weight: Floats
    mean: Floats
    scatter: Floats  # the weighted sum of squared deviations from the mean
    null: NullSums | None = None  # of a loss with a link; without one, deviances are squares

    @classmethod
    def of(
        cls,
        y: Floats,
        weights: Floats,
        blocks: Ints,
        count: int,
        loss: Loss = SQUARED,
        offsets: Floats | None = None,
    ) -> "TargetSums":
        weight = block_sums(blocks, weights, count)
        # Measured from one of its own values, a constant block is exactly constant.
        origin = np.zeros(count)
        origin[blocks] = y
        above = y - origin[blocks]
        rise = block_sums(blocks, weights * above, count) / np.where(weight > 0, weight, 1.0)
        scatter = block_sums(blocks, weights * (above - rise[blocks]) ** 2, count)
        linked = loss.link_name != "identity"
        null = NullSums.of(loss, y, weights, offsets, blocks, count) if linked else None
        return cls(np.bincount(blocks, minlength=count), weight, origin + rise, scatter, null)

    def merge(self, other: "TargetSums") -> "TargetSums":
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1.0)
        scatter = self.scatter + other.scatter + step**2 * share * self.weight
        null = self.null and other.null and self.null.merge(other.null)
        return TargetSums(self.rows + other.rows, weight, self.mean + step * share, scatter, null)

    def centre(self, blocks: Iterable[int]) -> float:
        chosen = sorted(blocks)
        means = self.mean[chosen]
        return float(means[0] + np.average(means - means[0], weights=self.weight[chosen]))

    def squares_about(self, centre: float, blocks: Iterable[int]) -> float:
        chosen = sorted(blocks)
        offsets = self.mean[chosen] - centre
        return float((self.scatter[chosen] + self.weight[chosen] * offsets**2).sum())

    def null_deviance(
        self, blocks: Iterable[int], trained: "TargetSums", on: Iterable[int]
    ) -> float:
        """Summed over `blocks`, of the model with only an intercept that those other rows give."""
        if self.null is None or trained.null is None:
            return self.squares_about(trained.centre(on), blocks)
        on = sorted(on)
        centre, rows = trained.null.centre(on), trained.rows[on].sum()
        # Rows without an event are given half of one, as they are when a model is fitted to them.
        rare = 0.5 / (rows + 1) * trained.weight[on].sum() / trained.null.weight[on].sum()
        if centre == 0 or (centre == 1 and self.null.loss.link_name == "logit"):
            centre = abs(centre - rare)
        return self.null.deviance_about(centre, blocks)


class ErrorSums(NamedTuple):
    """Weighted sums of errors in each block; NaN in a block that was not predicted."""

    squares: Floats
    sizes: Floats
    deviances: Floats
    # Of probabilities: the rows whose label was the likelier one, and how they were all ranked.
    hits: Floats | None = None
    ranking: Ranking | None = None

    @classmethod
    def of(
        cls,
        y: Floats,
        predicted: Floats,
        weights: Floats,
        blocks: Ints,
        count: int,
        loss: Loss = SQUARED,
    ) -> "ErrorSums":
        def summed(values: Floats | Bools) -> Floats:
            return block_sums(blocks, weights * values, count)

        sizes = np.abs(y - predicted)
        squares = summed(sizes * sizes)
        if loss.link_name == "identity":
            return cls(squares, summed(sizes), squares)
        with np.errstate(invalid="ignore"):
            sums = squares, summed(sizes), summed(unit_deviances(loss, y, predicted))
        if loss.link_name != "logit":
            return cls(*sums)
        return cls(*sums, summed((predicted > 0.5) == y), Ranking.of(y, predicted, weights))

    def merge(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(
            self.squares + other.squares,
            self.sizes + other.sizes,
            self.deviances + other.deviances,
            None if self.hits is None or other.hits is None else self.hits + other.hits,
            self.ranking and other.ranking and self.ranking.merge(other.ranking),
        )


def error_figures(
    target: TargetSums, errors: ErrorSums, blocks: list[int]
) -> dict[str, float | None]:
    """The errors over these blocks together. R² and D² are None for a constant target.

    The AUC is that of all the rows that were predicted.
    """
    weight, rss = float(target.weight[blocks].sum()), float(errors.squares[blocks].sum())
    total = target.squares_about(target.centre(blocks), blocks)
    deviance = float(errors.deviances[blocks].sum())
    null = target.null_deviance(blocks, target, blocks)
    figures = {
        "rss": rss,
        "mse": rss / weight,
        "rmse": (rss / weight) ** 0.5,
        "mae": float(errors.sizes[blocks].sum()) / weight,
        "r2": 1 - rss / total if total > 0 else None,
        "deviance": deviance / weight,
        "d2": 1 - deviance / null if total > 0 and null > 0 else None,
        "rows": int(target.rows[blocks].sum()),
    }
    if errors.hits is not None and errors.ranking is not None:
        figures["log_loss"] = deviance / weight / 2
        figures["auc"] = errors.ranking.auc()
        figures["accuracy"] = float(errors.hits[blocks].sum()) / weight
    return figures


def standard_error(target: TargetSums, sums: Floats, blocks: list[int]) -> float | None:
    """Of a mean error, from how its sums vary between blocks."""
    if len(blocks) < 2:
        return None
    weight = target.weight[blocks]
    return float(error_of_mean(sums[blocks] / weight, weight / weight.sum()))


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
