"""A design matrix that gains and loses columns, and its Gram matrix, which follows it."""

import copy
from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple, Self

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.term_search.blocks import ColumnBlock

_CACHED_CELLS = 100_000
_ALL = slice(None)


class RowProducts(NamedTuple):
    """What some rows add to the Gram matrix."""

    weights: Floats  # of every row; zero for the others
    gram: Floats


class GrowingDesign:
    """Its first column is the intercept's. Each other is one column of one block, in no order."""

    def __init__(self, capacity: int, weights: Floats) -> None:
        self._buffer: np.ndarray = np.empty((1 + capacity, len(weights)), np.float32)
        self._buffer[0] = 1
        self.owners = np.empty(0, np.intp)  # after the intercept: each column's block
        self.places = np.empty(0, np.intp)  # and which of that block's columns it is
        self.noises = np.empty(0)  # and the relative noise in the rows where it is not zero
        self.reweigh(weights)

    @property
    def columns(self) -> Floats:
        """(columns, rows)"""
        return self._buffer[: 1 + len(self.owners)]

    def times(self, coefs: Floats, which: Ints | slice = _ALL) -> Floats:
        size = np.abs(coefs).max() or 1.0  # any units must stay within the range of float32
        return size * ((coefs / size).astype(np.float32) @ self.columns[which]).astype(np.float64)

    def products(self, values: Floats) -> Floats:
        """Of each column with these values, one for each row."""
        size, rows = np.abs(values).max() or 1.0, _span(values)
        scaled = (values[rows] / size).astype(np.float32)
        return size * (self.columns[:, rows] @ scaled).astype(np.float64)

    def row_products(self, weights: Floats) -> RowProducts:
        rooted = _rooted(self.columns, weights)
        return RowProducts(weights, rooted @ rooted.T)

    def reweigh(self, weights: Floats) -> None:
        self.weights, self.gram = self.row_products(weights)

    def with_rows(self, added: Iterable[RowProducts]) -> Self:
        """A copy that shares the columns, so neither may gain or lose any."""
        other = copy.copy(self)
        other.weights, other.gram = self.weights.copy(), self.gram.copy()
        for weights, gram in added:
            other.weights += weights
            other.gram += gram
        return other

    def keep(self, kept: Bools) -> Ints:
        """Returns where each column was. The last ones fill the holes, so that few move."""
        order = np.arange(np.count_nonzero(kept))
        holes = np.flatnonzero(~kept[order])
        order[holes] = len(order) + np.flatnonzero(kept[len(order) :])
        self._buffer[1 + holes] = self._buffer[1 + order[holes]]
        self.owners, self.places = self.owners[order], self.places[order]
        self.noises = self.noises[order]
        order = np.append(0, 1 + order)
        self.gram = self.gram[order][:, order]
        return order

    def append(
        self, blocks: Sequence[ColumnBlock], owners: Ints, places: Ints, noise: Floats
    ) -> None:
        """Centred columns of these blocks. `owners` is sorted."""
        old, rows = self.columns, _span(self.weights)
        new = self._buffer[len(old) : len(old) + len(owners)]
        weights = self.weights[rows].astype(np.float32)
        shares = weights / weights.sum()
        both = np.array([shares * noise[rows], shares], np.float32)
        sums = np.empty((2, len(new)))
        # A few columns at a time, so that they stay in the cache from one step to the next.
        cuts = np.arange(0, len(new), max(_CACHED_CELLS // new.shape[1], 4))
        cuts = np.union1d(cuts, owners.searchsorted(np.arange(len(blocks) + 1)))
        for own in starmap(slice, pairwise(cuts)):
            columns = new[own]
            blocks[owners[own.start]].write(places[own], columns)
            columns -= (columns[:, rows] @ shares)[:, None]
            sums[:, own] = both @ np.square(columns[:, rows]).T
        weighted = new[:, rows] if (weights == 1).all() else new[:, rows] * weights
        between = weighted @ old[:, rows].T
        self.gram = np.block([[self.gram, between.T], [between, weighted @ new[:, rows].T]])
        self.owners, self.places = np.append(self.owners, owners), np.append(self.places, places)
        self.noises = np.append(self.noises, np.divide(*(sums + np.finfo(np.float32).tiny)))


def _span(weights: Floats) -> slice:
    """From the first row that counts to the last. Held-out rows at either end then cost nothing."""
    counted = weights != 0
    return slice(int(counted.argmax()), len(counted) - int(counted[::-1].argmax()))


def _rooted(columns: Floats, weights: Floats) -> Floats:
    rows = _span(weights)
    if (weights[rows] == 1).all():
        return columns[:, rows]
    return columns[:, rows] * np.sqrt(weights[rows]).astype(np.float32)
