"""What a term may ask of the SQL export, which alone knows how the table's cells are spelled."""

from collections.abc import Sequence
from typing import Protocol

from riata.recipe.levels import LevelIndex


class SqlWriter(Protocol):
    """Each method returns an expression that can be an operand without further parentheses."""

    def literal(self, value: float) -> str:
        """A float, in full."""

    def shared(self, expression: str) -> str:
        """The same value, which the query works out once however often it is used."""

    def number(self, source: str) -> str:
        """As `Columns.numbers`, with NULL for NaN."""

    def filled(self, source: str) -> str:
        """As `Columns.filled`."""

    def if_missing(self, source: str, then: str, otherwise: str) -> str: ...

    def by_level(self, index: LevelIndex, values: Sequence[str]) -> str:
        """`values[code]`: there is one for each level and, last, one for any other label."""

    def has_word(self, source: str, word: str) -> str:
        """A condition that holds where a text has this word, and not where it is missing."""
