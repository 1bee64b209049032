"""What every term provides. A model is an intercept plus terms, each linear in its weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from riata.arrays import Bools, Floats
from riata.recipe.columns import Columns
from riata.recipe.profile import Kind, Survey

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from riata.recipe.terms.sql_writer import SqlWriter

# The penalty scale of a 0/1 column. By its own SD, a level with one row would be all but free.
INDICATOR_SD = 0.5


class Term(ABC):
    """An immutable group of design columns, made from one or two source columns.

    Methods that describe the design columns return one entry for each, in order.
    """

    tag: ClassVar[str]  # its "type" in the model file
    kind: ClassVar[str]  # as users see it: linear, levels, curve, pair or words
    learns: ClassVar[bool] = False  # whether `learn` reads the survey of its sources
    uses_fills: ClassVar[bool] = False  # whether its cells depend on how gaps are filled

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def sources(self) -> tuple[str, ...]:
        """The columns of the table that it reads."""

    @abstractmethod
    def column_names(self) -> list[str]: ...

    @property
    def width(self) -> int:
        return len(self.column_names())

    @property
    def cells_a_row(self) -> int:
        """About how many of a row's cells are not zero."""
        return self.width

    def indicators(self) -> Sequence[bool]:
        """Which columns hold only 0 and 1 in training."""
        return [False] * self.width

    def penalty_scales(self) -> Iterable[float]:
        """What stands for each column's standard deviation in the penalty; NaN for its own."""
        return [INDICATOR_SD if flag else np.nan for flag in self.indicators()]

    def signed(self) -> Sequence[bool]:
        """Which weights have a sign that means something, and so may be bound by --positive."""
        return [False] * self.width

    def learn(self, survey: Survey) -> Self:
        """The same design columns, with whatever fills them learned from these training rows."""
        return self

    @abstractmethod
    def write(self, columns: Columns, out: Floats) -> None:
        """Put its cells in `out`, which is (rows, width) and all zeros."""

    def sparse_design(self, columns: Columns) -> csc_array:
        from scipy.sparse import csc_array

        out = np.zeros((columns.height, self.width), order="F")
        self.write(columns, out)
        return csc_array(out)

    def effects(self, weights: Floats) -> Floats:
        """The weights in the form that `adds` and `sql` take, worked out once for a model."""
        return weights

    @abstractmethod
    def adds(self, columns: Columns, effects: Floats) -> Floats:
        """What it adds to each row's prediction.

        A row alone must give the same bits as in a batch, so no BLAS and no pairwise sum.
        """

    def novelties(self, columns: Columns) -> Iterable[tuple[str, Bools]]:
        """The rows with something "unseen", "missing" or "outside" that training did not have."""
        return ()

    @abstractmethod
    def treatment(self) -> str:
        """A phrase for the account of how its source columns are treated."""

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterable[str]:
        """Expressions whose sum is `adds`."""
        raise NotImplementedError

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        """Whether it can read source columns of these kinds, as a model file says they are."""
        return True

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain values, without the "type"."""

    @classmethod
    @abstractmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Raises ValueError for anything that `to_json` cannot write."""
