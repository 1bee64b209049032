"""Whole numbers as labels, where they are hundreds or thousands, such as postcodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from riata.arrays import Floats, Ints
from riata.json_checks import require
from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Codes
from riata.recipe.terms.base import INDICATOR_SD
from riata.recipe.terms.basis import Basis
from riata.recipe.terms.tabulated import CodeLevels

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class ManyCodes(CodeLevels):
    """One 0/1 column for each code, as a category has, so that the design stays sparse.

    Any other value gets zero, which is where the penalty has pulled the effects.
    """

    tag = "many codes"

    @classmethod
    def whole(cls, *bases: Basis) -> Self:
        return cls(bases, np.arange(bases[0].axis.size)[None])

    @property
    def cells_a_row(self) -> int:
        return 1

    def codes(self, columns: Columns) -> Ints:
        """Each row's design column, or `width` if it has none."""
        return self.bases[0].axis.cells(columns).index[0]

    def column_names(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.bases[0].axis.labels()]

    def indicators(self) -> list[bool]:
        return [True] * self.width

    def penalty_scales(self) -> Floats:
        return np.full(self.width, INDICATOR_SD)

    def write(self, columns: Columns, out: Floats) -> None:
        out[self._cells(columns)] = 1.0

    def sparse_design(self, columns: Columns) -> csc_array:
        from scipy.sparse import csc_array

        cells = self._cells(columns)
        return csc_array((np.ones(len(cells[0])), cells), shape=(columns.height, self.width))

    def effects(self, weights: Floats) -> Floats:
        return np.append(weights, 0.0)

    def to_json(self) -> dict[str, Any]:
        return {"basis": self.bases[0].to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        basis = Basis.from_json(data.get("basis"))
        valid = isinstance(basis.axis, Codes) and basis.style == "levels"
        require(valid, f"{basis.axis.name!r} has no codes")
        return cls.whole(basis)

    def _cells(self, columns: Columns) -> tuple[Ints, Ints]:
        codes = self.codes(columns)
        rows = np.flatnonzero(codes < self.width)
        return rows, codes[rows]
