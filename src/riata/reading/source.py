"""What every reader is given, and what it hands back."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import polars as pl

from riata.errors import InputError

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

MIXED_MARKS = "mixed"
"""The --decimal that lets each column have a mark of its own."""

_SEPARATOR_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": BLANKS,
    "blanks": BLANKS,
    "whitespace": BLANKS,
}


@dataclass(frozen=True)
class Reading:
    """Overrides of what would be found in a file."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    date_format: str | None = None
    na: tuple[str, ...] = ()
    last_row: int | None = None
    strict: bool = False

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "Reading":
        """From those of these options that concern reading."""
        return cls(
            **{each.name: options[each.name] for each in fields(cls) if each.name in options}
        )

    @property
    def decimal_mark(self) -> str:
        """The mark that the user has given for every column, or ''."""
        return "" if self.decimal in (None, MIXED_MARKS) else str(self.decimal)

    def __post_init__(self) -> None:
        markers = [self.na] if isinstance(self.na, str | int | float) else self.na or ()
        object.__setattr__(self, "na", tuple(str(marker).strip() for marker in markers))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(
                    f"--separator takes one ASCII character, 'tab' or 'space', not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ",", MIXED_MARKS):
            raise InputError(f"--decimal takes '.', ',' or 'mixed', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows takes 0 or more, not {self.skip_rows}.")
        if self.last_row is not None and self.last_row <= (self.skip_rows or 0):
            raise InputError(f"--last-row {self.last_row} leaves no rows. Raise it.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252."
                ) from None


@dataclass(frozen=True)
class OpenRequest:
    """How to open one file."""

    reading: Reading
    part_bytes: int  # the most that a chunk should take as float64
    largest_part: int  # the same, where the file is costly to cut
    expected: Sequence[str] = ()  # names that the header is likely to hold
    keep_every_row: bool = False  # predictions line up with the input's records
    target: str = ""  # the name of a column that the table must have


class ChunkHolder:
    """Work on some rows, which may still have to be read from a chunk.

    Those who schedule the work ask for the chunk, to learn its size or to compute it elsewhere.
    """

    def stored_chunk(self) -> "Chunk | None":
        """The chunk that this reads, or None if the rows are already in memory."""
        return None

    def with_chunk(self, chunk: "Chunk") -> "ChunkHolder":
        """The same work, with `chunk` in place of its own."""
        raise NotImplementedError


@dataclass(frozen=True)
class Chunk(ChunkHolder):
    """Consecutive rows that can be read again, in any process."""

    origin: str
    names: list[str]

    def stored_chunk(self) -> "Chunk":
        return self

    def with_chunk(self, chunk: "Chunk") -> "Chunk":
        return chunk

    def file_path(self) -> str | None:
        """The file that it is read from, if any."""
        return None

    def loaded_bytes(self) -> int:
        """The memory that it takes once read, if that may be more than a usual part's."""
        return 0

    def cells(self, names: Sequence[str], verbatim: Collection[str] = ()) -> pl.DataFrame:
        """Those columns as stored. Text may come as Float64 if it is plain and not `verbatim`."""
        raise NotImplementedError

    def locate(self, rows: Sequence[int]) -> list[str]:
        """Where a person finds these rows, such as 'line 17'."""
        raise NotImplementedError

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        """The rows' numbers as --skip-rows and --last-row count them, where those apply."""
        return None

    def origins(self, rows: Sequence[int]) -> list[str]:
        """The file of each of these rows."""
        return [self.origin] * len(rows)

    def place(self, row: int) -> str:
        """A row with its file, to open a message."""
        return f"{self.origins([row])[0]}, {self.locate([row])[0]}"

    def preview(self, names: Sequence[str]) -> pl.DataFrame | None:
        """No rows but the dtypes that `cells` will give, where those are known unread."""
        return None


class TotalHints(NamedTuple):
    """Signs, in a table's first and last rows, that some rows hold totals."""

    value_columns: list[int]
    first_row: bool  # may be a total, though its label does not say so plainly
    first_is_total: bool  # by its label alone
    last_row: bool  # stands apart from the others


@dataclass
class Source:
    """One opened file or frame."""

    name: str
    header: list[str] | None  # as written
    names: list[str]
    chunks: list[Chunk]
    size: int  # estimated bytes once loaded
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    decimal: str = ""  # the mark that its first rows show, if they agree
    maybe_empty: list[str] = field(default_factory=list)  # unnamed, and empty in the first rows
    total_hints: TotalHints | None = None
    # Of columns that come already parsed: a cell of each that proves the decimal mark.
    proofs: dict[str, str] = field(default_factory=dict)
    advice: str = ""  # for when a column is not found
    laid_out: bool = False  # as text and sheets are, which have no schema
    whole: Chunk | None = None  # all rows, where reading them at once is faster
    remote: bool = False  # never gathered into this process
    padded: dict[str, str] = field(default_factory=dict)  # header cells with the blanks they lost


def second_table(place: str, lines: Sequence[int] | None) -> InputError:
    """The error for a header among the rows. `lines` are the last row's above it, and its own."""
    remedy = "Keep the rows of one table"
    if lines:
        remedy = (
            f"Pass --last-row {lines[0]} to take the first table, or --skip-rows {lines[1] - 1} to "
            "take the second"
        )
    return InputError(
        f"{place}: a second table starts here. {remedy}. If this is a row of data, empty the cells "
        "that have words in place of values."
    )
