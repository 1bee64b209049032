"""The source columns of some rows as NumPy arrays, each taken out once however many terms read it.

Every conversion works cell by cell, so a row alone gives the same bits as in a batch.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riata.arrays import Floats, Ints
from riata.recipe.levels import LevelIndex
from riata.recipe.profile import CALENDAR, as_block, as_floats

Derived = TypeVar("Derived")
Stamps = NDArray[np.datetime64]

_EPOCH = np.datetime64(0, "us")
_MANY_ROWS = 5_000
_DAY = np.timedelta64(1, "D")
_MICROSECONDS_AN_HOUR = 3_600_000_000


class Columns:
    """Typed rows: a frame, or equally long lists of floats, booleans, datetimes, text and None.

    Lists spare a single row the cost of polars. Terms must not write to the arrays they get.
    """

    def __init__(self, rows: pl.DataFrame | Mapping[str, Sequence[Any]]) -> None:
        self._rows = rows
        self.height = (
            rows.height if isinstance(rows, pl.DataFrame) else len(next(iter(rows.values())))
        )
        self._numbers: dict[str, Floats] = {}
        self._stamps: dict[str, Stamps] = {}
        self._codes: dict[LevelIndex, Ints] = {}
        self._derived: dict[Hashable, Any] = {}
        self._filled: tuple[Mapping[str, int], Floats] = {}, np.empty((self.height, 0))

    def piece(self, rows: slice) -> "Columns":
        """Some consecutive rows."""
        if isinstance(self._rows, pl.DataFrame):
            return Columns(self._rows[rows])
        return Columns({name: cells[rows] for name, cells in self._rows.items()})

    def numbers(self, name: str) -> Floats:
        """With NaN where missing, booleans as 0 and 1, and dates as days since 1970."""
        if name not in self._numbers:
            self._numbers[name] = self.block([name], writable=False)[:, 0]
        return self._numbers[name]

    def block(self, names: Sequence[str], *, writable: bool = True) -> Floats:
        """(rows, names): the `numbers` of many columns at once."""
        rows = self._rows
        if isinstance(rows, pl.DataFrame):
            return as_block(as_floats(rows, names), writable=writable)
        cells = [
            (np.datetime64(cell, "us") - _EPOCH) / _DAY if isinstance(cell, datetime) else cell
            for name in names
            for cell in rows[name]
        ]
        return np.array(cells, np.float64).reshape(len(names), self.height).T

    def lacks_any(self, names: Sequence[str], block: Floats) -> bool:
        """Whether their `block` has a gap. polars knows without a look, but at a cost a column."""
        rows = self._rows
        if isinstance(rows, pl.DataFrame) and self.height > _MANY_ROWS:
            return any(rows.get_column(name).has_nulls() for name in names)
        return bool(np.isnan(block).any())

    def filled(self, name: str) -> Floats:
        """`numbers`, with gaps filled by the recipe. The column must have a `Number` term."""
        positions, block = self._filled
        return block[:, positions[name]]

    def keep_filled(self, positions: Mapping[str, int], block: Floats) -> None:
        self._filled = positions, block

    def stamps(self, name: str) -> Stamps:
        """A date column in microseconds, with NaT where missing."""
        if name not in self._stamps:
            column = self._rows[name]
            dates = column.alias("date").to_numpy() if isinstance(column, pl.Series) else column
            self._stamps[name] = np.asarray(dates, "datetime64[us]")
        return self._stamps[name]

    def text(self, name: str) -> pl.Series | Sequence[str | None]:
        column = self._rows[name]
        # polars reads a name like ^a$ as a pattern.
        return column.alias("label") if isinstance(column, pl.Series) else column

    def codes(self, index: LevelIndex) -> Ints:
        """Each row's position among the levels, or UNFAMILIAR (-1)."""
        if index not in self._codes:
            self._codes[index] = self._look_up(index)
        return self._codes[index]

    def derived(self, key: Hashable, compute: Callable[["Columns"], Derived]) -> Derived:
        """Something that several terms want of these rows, worked out once."""
        if (found := self._derived.get(key)) is None:
            found = self._derived[key] = compute(self)
        return found

    def _look_up(self, index: LevelIndex) -> Ints:
        if index.part is None:
            return index.codes(self.text(index.source))
        stamps = self.stamps(index.source)
        code_of = index.codes([*range(CALENDAR[index.part].stop), None])
        return code_of[np.where(np.isnat(stamps), -1, _calendar_part(stamps, index.part))]


def _calendar_part(stamps: Stamps, part: str) -> Ints:
    if part == "month":
        return stamps.astype("datetime64[M]").view(np.int64) % 12 + 1
    hours = stamps.view(np.int64) // _MICROSECONDS_AN_HOUR
    # 1 January 1970 was a Thursday, and Monday is 1.
    return hours % 24 if part == "hour" else (hours // 24 + 3) % 7 + 1


def as_columns(rows: pl.DataFrame | Columns) -> Columns:
    return rows if isinstance(rows, Columns) else Columns(rows)
