"""All of a recipe's numbers, booleans and trends as one block of columns.

Filling from neighbours needs them together, and a table of 20,000 numbers, or a single row, would
otherwise spend its time in calls to NumPy.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from riata.arrays import Bools, Floats
from riata.recipe.columns import Columns
from riata.recipe.imputation import Donors
from riata.recipe.terms.number import Number

_FEW_ROWS = 64


class NumberBlock:
    """Each array has one entry a term."""

    def __init__(self, terms: Sequence[Number], starts: Sequence[int], donors: Donors | None):
        self.terms, self._donors = terms, donors
        self.sources = [term.source for term in terms]
        self.positions = {source: position for position, source in enumerate(self.sources)}
        self.varies = np.array([term.varies for term in terms], bool)
        self.gaps = np.array([term.gaps for term in terms], bool)
        self.fill = np.array([term.fill for term in terms])
        self.low = np.array([term.low for term in terms])
        self.high = np.array([term.high for term in terms])
        # The design columns of the value and of the indicator, where `varies` and `gaps` hold.
        self.value_columns = np.array(starts, np.intp)
        self.gap_columns = self.value_columns + self.varies
        self._held = [position for position, term in enumerate(terms) if term.is_held]
        self._gappy = np.flatnonzero(self.gaps)
        self._varying = slice(None) if self.varies.all() else self.varies

    def prepare(self, columns: Columns) -> tuple[Floats, Bools]:
        """The cells of the value columns and of the indicators. `columns` keeps what is filled."""
        values = columns.block(self.sources)
        absent = np.isnan(values[:, self._gappy])
        if columns.lacks_any(self.sources, values):
            if self._donors is not None:
                self._donors.fill(values)
            np.copyto(values, self.fill, where=np.isnan(values))
        for j in self._held:
            values[:, j] = np.minimum(np.maximum(values[:, j], self.low[j]), self.high[j])
        columns.keep_filled(self.positions, values)
        return values[:, self._varying], absent

    def novelties(self, columns: Columns) -> Iterator[tuple[str, Sequence[str], Bools]]:
        values = columns.block(self.sources, writable=False)
        yield "missing", self.sources, np.isnan(values) & ~self.gaps
        yield "outside", self.sources, (values < self.low) | (values > self.high)


def add_weighted(total: Floats, block: Floats | Bools, weights: Floats) -> Floats:
    """total + block @ weights, added column by column: BLAS's order depends on the row count."""
    if len(total) > _FEW_ROWS:
        for j in np.flatnonzero(weights):
            total += block[:, j] * weights[j]
    elif len(weights):
        products = np.where(weights != 0, block, 0.0) * weights
        products[:, 0] += total
        total = np.add.accumulate(products, axis=1)[:, -1].copy()
    return total
