"""The words that occur in a text column, as one 0/1 column a word.

A word is what lies between spaces and ASCII punctuation, in lower case. That is simple enough for
any database to repeat exactly.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from riata.arrays import Bools, Floats, Ints
from riata.json_checks import field, require
from riata.recipe.columns import Columns
from riata.recipe.levels import FEW_ROWS
from riata.recipe.profile import Kind, labels_of
from riata.recipe.terms.base import Term

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from riata.recipe.terms.sql_writer import SqlWriter

MAX_WORDS = 400

_WORD = r"[^\x00-/:-@\[-`{-\x7f]+"
_FIND_WORDS = re.compile(_WORD).findall
_LONGEST_WORD = 30
_LEAST_ROWS = 5  # with a word, and without it
_WORDS_A_ROW = 10  # about, of those in a vocabulary


@dataclass(frozen=True, eq=False)
class Words(Term):
    """Missing text has no words, and a word outside the vocabulary has no effect."""

    tag = kind = "words"

    source: str
    vocabulary: tuple[str, ...]

    @classmethod
    def common_in(cls, sample: pl.DataFrame, source: str, most: int = MAX_WORDS) -> Self | None:
        """The words that most rows have, commonest first. None if no word recurs enough.

        The target plays no part, so one vocabulary can serve every fold.
        """
        found = _split(labels_of(sample, source, None))
        counted = found.group_by("word").len().sort("len", "word", descending=[True, False])
        useful = counted.filter(
            pl.col("len").is_between(_LEAST_ROWS, sample.height - _LEAST_ROWS),
            pl.col("word").str.len_chars() <= _LONGEST_WORD,
        )
        return cls(source, tuple(useful["word"].head(most))) if useful.height else None

    def take(self, columns: Ints | Bools) -> Self:
        """With only these of its words."""
        kept = np.arange(self.width)[columns]
        return type(self)(self.source, tuple(self.vocabulary[at] for at in kept))

    @property
    def name(self) -> str:
        return f"{self.source} words"

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    @property
    def cells_a_row(self) -> int:
        return min(self.width, _WORDS_A_ROW)

    def column_names(self) -> list[str]:
        return [f"{self.source} has {word}" for word in self.vocabulary]

    def indicators(self) -> list[bool]:
        return [True] * self.width

    def write(self, columns: Columns, out: Floats) -> None:
        out[self._occurrences(columns)] = 1.0

    def sparse_design(self, columns: Columns) -> csc_array:
        from scipy.sparse import csc_array

        cells = self._occurrences(columns)
        return csc_array((np.ones(len(cells[0])), cells), shape=(columns.height, self.width))

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        rows, words = self._occurrences(columns)
        return np.bincount(rows, effects[words], columns.height).astype(np.float64, copy=False)

    def treatment(self) -> str:
        return f"split into words, of which {self.width:,} are used"

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        for word, effect in zip(self.vocabulary, effects, strict=True):
            if effect:
                found = writer.has_word(self.source, word)
                yield f"CASE WHEN {found} THEN {writer.literal(effect)} ELSE 0 END"

    def accepts(self, kinds: Mapping[str, Kind]) -> bool:
        return kinds[self.source] == "text"

    def to_json(self) -> dict[str, Any]:
        return {"source": self.source, "vocabulary": list(self.vocabulary)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        source, words = field(data, "source", str), field(data, "vocabulary", list)
        valid = all(type(word) is str and _FIND_WORDS(word.lower()) == [word] for word in words)
        valid = valid and len(set(words)) == len(words) > 0
        require(valid, f"the vocabulary of {source!r} is not a list of different words")
        return cls(source, tuple(words))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.vocabulary)}

    def _occurrences(self, columns: Columns) -> tuple[Ints, Ints]:
        """The row and the word of each cell that is 1, in order of row and then of word."""
        texts, places = columns.text(self.source), self._places
        if isinstance(texts, pl.Series) and len(texts) >= FEW_ROWS:
            found = _split(texts)
            words = found["word"].replace_strict(places, default=-1, return_dtype=pl.Int64)
            cells = found["row"].to_numpy().astype(np.intp) * self.width + words.to_numpy()
            cells = cells[words.to_numpy() >= 0]
        else:
            cells = np.array(
                [
                    row * self.width + places[word]
                    for row, text in enumerate(texts)
                    for word in places.keys() & _FIND_WORDS((text or "").lower())
                ],
                np.intp,
            )
        return np.divmod(np.sort(cells), self.width)


def _split(texts: pl.Series) -> pl.DataFrame:
    """Each `row` and each different `word` of it."""
    words = texts.str.to_lowercase().str.extract_all(_WORD).list.unique().alias("word")
    return words.to_frame().with_row_index("row").explode("word").drop_nulls()
