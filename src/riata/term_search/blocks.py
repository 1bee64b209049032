"""A term's design columns on the rows of the search.

Each column is multiplied by the prior spread of its weight, so that one variance describes the
whole block. They are rows of float32 arrays: the search only compares models, and its products run
twice as fast that way. The final fit is in float64.
"""

from functools import cached_property
from typing import Any

import numpy as np

from riata.arrays import Floats, Ints
from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Knots
from riata.recipe.terms.base import INDICATOR_SD, Term
from riata.recipe.terms.basis import ALONG_KNOTS, Basis
from riata.recipe.terms.many_codes import ManyCodes
from riata.recipe.terms.tabulated import Tabulated, write_products
from riata.term_search.bases import MOST_LEVELS_IN_A_PAIR

# Of a random walk, whose variance is nearly all in its few smoothest modes.
_SMOOTH_MODES = 16


class Variable:
    """One basis on the rows of the search. What is derived here is shared by all the folds."""

    def __init__(self, basis: Basis, columns: Columns) -> None:
        self.basis, self.cells = basis, basis.axis.cells(columns)
        self._mode_values: dict[int, Floats] = {}

    @cached_property
    def functions(self) -> Floats:
        """(functions, rows)"""
        return self._evaluate(self.basis.table * self.basis.spreads[:, None])

    @cached_property
    def modes(self) -> tuple[Floats, Floats]:
        """The prior as uncorrelated functions, largest first: their table and their variances."""
        basis, (index, share) = self.basis, self.cells
        positions = basis.axis.size + 1
        table = (basis.table - basis.table[:, -1:]) * basis.spreads[:, None]
        if basis.axis.size > MOST_LEVELS_IN_A_PAIR:  # so many levels are as good as uncorrelated
            return table, table[:, :-1] ** 2 @ basis.shares
        products = share[:, None] * share / share.shape[1]
        cells = (index[:, None] * positions + index).ravel()
        overlaps = np.bincount(cells, products.ravel(), positions**2).reshape(positions, -1)
        variances, vectors = np.linalg.eigh(table @ overlaps @ table.T)
        kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1]
        kept = kept[:_SMOOTH_MODES] if isinstance(basis.axis, Knots) else kept
        return vectors[:, kept].T @ table, variances[kept]

    def mode_values(self, count: int) -> Floats:
        """(rows, up to `count` modes)"""
        if count not in self._mode_values:
            self._mode_values[count] = self._evaluate(self.modes[0][:count]).T.copy()
        return self._mode_values[count]

    def _evaluate(self, table: Floats) -> Floats:
        """Tabulated functions at every row."""
        return self.cells.evaluate(table.astype(np.float32))


class ColumnBlock:
    """A term whose columns are simply held."""

    def __init__(self, term: Term, design: Floats) -> None:
        self.term, self._design = term, design

    @property
    def about(self) -> frozenset[str]:
        """The columns, or parts of dates, that it reads."""
        return frozenset(self.term.sources)

    @cached_property
    def sizes(self) -> Floats:
        """Each column's mean square."""
        return self._design.var(axis=1, dtype=np.float64)

    @property
    def divisible(self) -> bool:
        """Whether the columns that could add little may be left out."""
        return hasattr(self.term, "take")

    def write(self, which: Ints, out: Floats) -> None:
        """Put these columns in `out`, which is (which, rows)."""
        out[:] = self._design[which]

    def projections(self, slopes: Floats) -> tuple[Floats, Floats]:
        """Products with nearly uncorrelated columns that span the block, and their variances."""
        return self._design @ slopes.astype(np.float32), self.sizes

    def narrowed(self, which: Ints) -> Term:
        term: Any = self.term
        return term if len(which) == term.width else term.take(which)


class ManyCodesBlock(ColumnBlock):
    """It is only screened. In a model it becomes `ManyLevels`, and takes no room."""

    def __init__(self, term: ManyCodes, columns: Columns) -> None:
        self.term, self.codes = term, term.codes(columns)

    def projections(self, slopes: Floats) -> tuple[Floats, Floats]:
        """Each code is judged against its own rows' squares, so only rows that agree can count for
        it. Otherwise the rare, large values of a measurement would pass for codes."""
        size, squares = self.term.width + 1, slopes**2 / (slopes @ slopes or 1.0)
        totals, shares = (np.bincount(self.codes, each, size)[:-1] for each in (slopes, squares))
        return totals / INDICATOR_SD, shares / INDICATOR_SD**2


class TabulatedBlock(ColumnBlock):
    """A curve, codes or a pair, whose columns are made when they are wanted."""

    term: Tabulated

    def __init__(self, kind: type[Tabulated], *variables: Variable) -> None:
        self.term, self.variables = kind.whole(*(each.basis for each in variables)), variables

    @property
    def about(self) -> frozenset[str]:
        return frozenset(basis.axis.name for basis in self.term.bases)

    @cached_property
    def sizes(self) -> Floats:
        first, *others = (np.square(each.functions) for each in self.variables)
        totals = first @ others[0].T if others else first.sum(axis=1)
        return totals.ravel().astype(np.float64) / first.shape[1]

    @property
    def divisible(self) -> bool:
        # Without one of its ramps, a curve could not rise there at all.
        ramps = any(basis.style in ALONG_KNOTS for basis in self.term.bases)
        return not (self.term.monotone and ramps)

    def write(self, which: Ints, out: Floats) -> None:
        write_products([each.functions for each in self.variables], self.term.chosen[:, which], out)

    def projections(self, slopes: Floats) -> tuple[Floats, Floats]:
        (variable,) = self.variables
        table, variances = variable.modes
        return table @ variable.cells.totals(slopes, table.shape[1]), variances
