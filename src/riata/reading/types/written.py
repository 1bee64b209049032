"""How a table's columns were written before they were tidied, which a query on it must know."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from riata.json_checks import field as member
from riata.json_checks import require
from riata.reading.types import cells

_MOST_SHAPES = 200
_MOST_SPELLINGS = 5_000
_GLANCE = 2_000
_PLAIN = r"^-?1+(\.1+)?$"
_TEXTS, _TIMES = {pl.String, pl.Categorical, pl.Enum}, {pl.Time, pl.Duration}
_TIME = "11:11:11"


@dataclass(frozen=True)
class Written:
    header: str = ""  # if it differs from the column's name
    # Of text, the cells that differ from their labels by more than outer spaces. Of other kinds,
    # the shapes of the cells: each with 1 for every digit, so that they give no value away.
    cells: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, data: Any) -> "Written":
        header, listed = member(data, "header", str), member(data, "cells", list)
        require(all(type(cell) is str for cell in listed), "a written cell is not text")
        return cls(header, tuple(listed))


@dataclass
class WrittenCells:
    """Both kinds of `Written.cells` for each column, until its kind is known.

    Past the limits the shortest are kept, so the result does not depend on how rows are cut.
    """

    shapes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    spellings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, stored: pl.DataFrame, na: Sequence[str]) -> "WrittenCells":
        found, texts = cls(), []
        for name, dtype in zip(stored.columns, stored.dtypes, strict=True):
            if type(dtype) in _TEXTS:
                texts.append(_thinned(stored[name].alias("cell").cast(pl.String)).alias(name))
            elif type(dtype) in _TIMES:
                found.shapes[name] = [_TIME]
            elif type(dtype) is pl.Datetime and dtype.time_zone:
                found.shapes[name] = [f"1111-11-11 {_TIME}+11:11"]
        if not texts:
            return found
        cell = pl.concat(texts).alias("cell").str.strip_chars(" ")
        owner = np.repeat(np.arange(len(texts), dtype=np.uint32), [len(each) for each in texts])
        table, names = pl.DataFrame({"owner": owner, "cell": cell}), [each.name for each in texts]
        table = table.filter(~cell.is_in([*cells.MISSING, *cells.PLACEHOLDERS, *na]))
        if (untidy := table["cell"].str.contains(cells.UNTIDY)).any():
            odd = table.filter(untidy).unique()
            odd = odd.filter(cells.labels(odd["cell"], na).ne_missing(odd["cell"]))
            found.spellings |= _shortest_by_name(odd, names, _MOST_SPELLINGS)
        shapes = table.with_columns(pl.col("cell").str.replace_many(list("023456789"), ["1"]))
        shapes = shapes.unique().filter(~pl.col("cell").str.contains(_PLAIN))
        found.shapes |= _shortest_by_name(shapes, names, _MOST_SHAPES)
        return found

    def update(self, other: "WrittenCells") -> None:
        for name, new in other.shapes.items():
            self.shapes[name] = _shortest([*self.shapes[name], *new], _MOST_SHAPES)
        for name, new in other.spellings.items():
            self.spellings[name] = _shortest([*self.spellings[name], *new], _MOST_SPELLINGS)

    def of_kind(self, name: str, kind: str) -> tuple[str, ...]:
        found = (self.spellings if kind == "text" else self.shapes).get(name, ())
        return tuple(cell for cell in found if "\0" not in cell)


def _thinned(column: pl.Series) -> pl.Series:
    """A column without most of its repeats: of whole cells, or else of its first shape."""
    if len(column) <= _GLANCE:
        return column.unique()
    first = column.head(_GLANCE).drop_nulls()
    if 2 * first.n_unique() < _GLANCE or re.search(cells.UNTIDY, first[0]):
        return column.unique()
    shape = re.sub("[0-9]", "[0-9]", pl.escape_regex(first[0]))
    return pl.concat([first, column.filter(~column.str.contains(f"^{shape}$"))])


def _shortest(texts: Iterable[str], most: int) -> list[str]:
    return sorted(set(texts), key=lambda text: (len(text), text))[:most]


def _shortest_by_name(table: pl.DataFrame, names: Sequence[str], most: int) -> dict[str, list[str]]:
    cell = pl.col("cell")
    shortest = table.group_by("owner").agg(cell.bottom_k_by([cell.str.len_chars(), cell], most))
    return {names[owner]: found for owner, found in shortest.rows()}
