"""Centred, weighted views of a matrix: the few operations that the row solvers need."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.threads import checkpoint


class ColumnSelection(Protocol):
    """A growing selection of the columns of A, held so that products with them are quick."""

    @property
    def entries(self) -> int:
        """How many values are stored."""

    def extend(self, indices: Ints) -> None: ...

    def gram(self, first: int) -> Floats:
        """The products of the columns from `first` on with all of them."""

    def combine(self, coefs: Floats) -> Floats:
        """A w for each row w of `coefs`."""

    def products(self, residuals: Floats) -> Floats:
        """A'r for each row r."""


class Design(Protocol):
    """A = sqrt(weights) * (X - mean), on the rows that have weight, without forming it."""

    shape: tuple[int, int]
    roots: Floats  # of the weights
    centred: bool
    sparse: bool

    def columns(self, indices: Ints) -> Floats:
        """These columns of A, as the rows of a dense array."""

    def row_blocks(self, step: int) -> Iterator[tuple[slice, Floats]]:
        """Runs of up to `step` rows of A: where each lies, and its values as a dense array."""

    def times(self, indices: Ints, values: Floats) -> Floats:
        """Aw, where w is `values` on these columns."""

    def products(self, residuals: Floats) -> Floats:
        """A'r for each row r of `residuals`, which are centred as A is."""

    def estimates(self, residuals: Floats) -> tuple[Floats, Floats]:
        """`products` in groups of lanes, and for each column a bound on their error over |r|."""

    def selection(self, indices: Ints) -> ColumnSelection: ...


def column_blocks(design: Design, indices: Ints) -> Iterator[tuple[slice, Floats]]:
    """Positions in `indices` and the columns there, in blocks that stay in cache if they can."""
    n = design.shape[0]
    step = max((1 << 16) // n, min(256, (1 << 20) // n), 16)
    for first in range(0, len(indices), step):
        checkpoint()
        yield slice(first, first + step), design.columns(indices[first : first + step])


def centred_target(y: Floats, weights: Floats, fit_intercept: bool) -> tuple[float, Floats]:
    """The target's mean, and the target as it stands beside A. A constant becomes exactly zero."""
    if not fit_intercept:
        return 0.0, np.sqrt(weights) * y
    anchor = y[weights.argmax()]
    deviations = y - anchor
    drift = weights @ deviations / weights.sum()
    return float(anchor + drift), np.sqrt(weights) * (deviations - drift)
