"""Terms that are a table of values along one or two axes: curves, codes and pairs.

Each design column is a product of one basis function from each axis. A term has columns only for
the `chosen` products, but any weights on them collapse into one small table, which predicts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.json_checks import field, require
from riata.recipe.columns import Columns
from riata.recipe.profile import Kind
from riata.recipe.terms.base import Term
from riata.recipe.terms.basis import Basis

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter

_LONG_COLUMN = 1_500  # from here on, a call for each column costs less than copies of them all


@dataclass(frozen=True, eq=False)
class Tabulated(Term):
    """Its effects are the table: one value for each position, or for each two positions."""

    axes: ClassVar[int] = 1

    bases: tuple[Basis, ...]
    chosen: Ints  # (bases, width): the function that each basis gives to each design column

    @classmethod
    def whole(cls, *bases: Basis) -> Self:
        """With every column that these bases can make."""
        counts = [len(basis.table) for basis in bases]
        return cls(bases, np.indices(counts).reshape(len(bases), -1))

    def take(self, columns: Ints | Bools) -> Self:
        return type(self)(self.bases, self.chosen[:, columns])

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for basis in self.bases for name in basis.axis.sources))

    @property
    def width(self) -> int:
        return self.chosen.shape[1]

    @property
    def monotone(self) -> bool:
        """Whether its weights must not be negative."""
        return not all(basis.centred for basis in self.bases)

    def column_names(self) -> list[str]:
        factors = ([basis.names[at] for at in own] for basis, own in self._factors())
        return [" × ".join(names) for names in zip(*factors, strict=True)]

    def penalty_scales(self) -> Floats:
        """They charge the whole term as much as one standardised column with the same effect."""
        return 1 / reduce(np.multiply, (basis.spreads[own] for basis, own in self._factors()))

    def signed(self) -> list[bool]:
        return [self.monotone] * self.width

    def write(self, columns: Columns, out: Floats) -> None:
        write_products([basis.evaluate(columns) for basis in self.bases], self.chosen, out.T)

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return all(basis.axis.accepts(kinds) for basis in self.bases)

    def to_json(self) -> dict[str, Any]:
        return {"bases": [basis.to_json() for basis in self.bases], "chosen": self.chosen.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        bases, chosen = field(data, "bases", list), field(data, "chosen", list)
        require(len(bases) == len(chosen) == cls.axes, f"a {cls.kind} has the wrong number of axes")
        bases = tuple(map(Basis.from_json, bases))
        for basis, own in zip(bases, chosen, strict=True):
            valid = type(own) is list and len(own) == len(chosen[0]) > 0
            valid = valid and all(type(at) is int and 0 <= at < len(basis.table) for at in own)
            require(valid, f"a term names functions that {basis.axis.name!r} does not have")
        return cls(bases, np.array(chosen, np.intp))

    def _factors(self) -> Iterator[tuple[Basis, Ints]]:
        return zip(self.bases, self.chosen, strict=True)


class Curve(Tabulated):
    """A piecewise-linear function of a number or a date, flat beyond its training range.

    The column keeps its linear term, which is what goes on from there.
    """

    tag = kind = "curve"

    @property
    def name(self) -> str:
        """That of the column's linear term, with which it is shown as one."""
        return self.bases[0].axis.name

    def effects(self, weights: Floats) -> Floats:
        return (weights[:, None] * self.bases[0].table[self.chosen[0]]).sum(axis=0)

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        total: Any = 0.0
        for at, share in self.bases[0].axis.corners(columns):
            total += effects[at] * share
        return np.array(total, copy=None, ndmin=1)

    def treatment(self) -> str:
        return "with a curve"

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        yield self.bases[0].axis.sql(writer, effects)


class CodeLevels(Curve):
    """One effect for each value of a whole number. Any other value gets their mean."""

    tag, kind = "codes", "levels"

    def novelties(self, columns: Columns) -> Iterator[tuple[str, Bools]]:
        axis = self.bases[0].axis
        unfamiliar = axis.cells(columns).index[0] == axis.size
        yield "unseen", unfamiliar & ~np.isnan(columns.numbers(axis.source))

    def treatment(self) -> str:
        return f"with an effect for each of {self.width:,} codes"


class Pair(Tabulated):
    """A function of two columns, bilinear between the knots of those that are numbers."""

    tag = kind = "pair"
    axes = 2

    @property
    def name(self) -> str:
        return " × ".join(basis.axis.name for basis in self.bases)

    def effects(self, weights: Floats) -> Floats:
        first, second = (basis.table[own] for basis, own in self._factors())
        return np.einsum("ji,jk->ik", first * weights[:, None], second)

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        first, second = self.bases[0].axis.corners(columns), self.bases[1].axis.corners(columns)
        total: Any = 0.0
        for row, row_share in first:
            for column, column_share in second:
                total += effects[row, column] * (row_share * column_share)
        return np.array(total, copy=None, ndmin=1)

    def treatment(self) -> str:
        return "in pairs"

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        """The table as a short sum of products of a function of each column, by its SVD."""
        left, sizes, right = np.linalg.svd(effects, full_matrices=False)
        first, second = (basis.axis for basis in self.bases)
        for at in np.flatnonzero(sizes > 1e-14 * sizes[0]):
            yield f"{first.sql(writer, sizes[at] * left[:, at])} * {second.sql(writer, right[at])}"


def write_products(functions: Sequence[Floats], chosen: Ints, out: Floats) -> None:
    """From each basis's functions, (functions, rows), to the design columns, (width, rows)."""
    if len(functions) == 1 or out.shape[1] < _LONG_COLUMN:
        out[:] = reduce(np.multiply, map(getitem, functions, chosen))
        return
    for column, (first, second) in zip(out, chosen.T.tolist(), strict=True):
        np.multiply(functions[0][first], functions[1][second], out=column)
