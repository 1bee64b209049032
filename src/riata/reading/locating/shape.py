"""The shape of a table's rows of data, against which a row is judged a title, a header or data."""

import re
from collections.abc import Sequence
from itertools import pairwise

from riata.reading.locating.rows import (
    ABSENT,
    Row,
    filled_cells,
    is_comment,
    is_value,
    usual_width,
)
from riata.reading.types.numbers import plain_value

_SAMPLE_COLUMNS = 60
_DATE = re.compile(r"\d+([-/.])\d\d?\1\d+")


class TableShape:
    """Taken from the later rows of a sample, which lie below any titles and header."""

    def __init__(self, rows: Sequence[Row], na: Sequence[str]) -> None:
        self.width = usual_width(rows)
        self.absent = ABSENT.union(na)
        regular = [row for row in rows if len(row.cells) == self.width]
        self.later_rows = regular[len(regular) // 2 :][-20:]
        self.filled_width = max(filled_cells(row) for row in self.later_rows)
        self.value_columns = []
        half = _SAMPLE_COLUMNS // 2
        for index in sorted({*range(self.width)[:half], *range(self.width)[-half:]}):
            present = [row.cells[index] for row in self.later_rows]
            present = [cell for cell in present if cell not in self.absent]
            if present and 2 * sum(map(is_value, present)) >= len(present):
                self.value_columns.append(index)

    def values(self, row: Row) -> int:
        """How many of the columns of values have a value in this row."""
        return sum(map(is_value, self._in_value_columns(row)))

    def words(self, row: Row) -> int:
        """How many of them have a word."""
        return len(self._in_value_columns(row)) - self.values(row)

    def is_title(self, row: Row) -> bool:
        """A comment, or a row that starts with a word and is mostly empty."""
        label = next(filter(None, row.cells))
        if is_comment(row.cells) and (
            len(row.cells) != self.width or filled_cells(row) < self.filled_width
        ):
            return True
        if self.filled_width == 2 and len(row.cells) > 1 and not row.cells[0]:
            return False  # an unnamed index and one column
        return (
            2 * filled_cells(row) <= self.filled_width
            and not is_value(label)
            and label not in self.absent
        )

    def could_be_data(self, row: Row) -> bool:
        if is_comment(row.cells) and not self.values(row):
            return False
        return not self.is_title(row) or (len(row.cells) == self.width and self.values(row) > 0)

    def is_data(self, row: Row) -> bool:
        return not self.is_title(row) and self.values(row) > 0 and not self.words(row)

    def is_units(self, row: Row) -> bool:
        """Words over every column of values, where a row of data would have its labels too."""
        if not any(row.cells) or any(map(is_value, row.cells)) or not self.words(row):
            return False
        others = {cell for at, cell in enumerate(row.cells) if at not in self.value_columns}
        return self.words(row) > 1 or (len(row.cells) > 1 and others <= {""})

    def could_name(self, row: Row) -> bool:
        """Whether a row under headings could hold names: words, or years over other numbers."""

        def are_years(row: Row) -> bool:
            return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in self._in_value_columns(row))

        only_here = not any(are_years(other) for other in self.later_rows if other != row)
        return self.is_units(row) or (self.values(row) > 1 and are_years(row) and only_here)

    def has_numbers_as_names(self, row: Row) -> bool:
        """Dates, years, wavelengths or 0, 1, 2: a run that the rows below do not resemble."""
        if len(dated := self._dates(row)) > 1 and self.later_rows[-1] != row:
            plain = not any(self._dates(other) for other in self.later_rows if other != row)
            return plain and len(dated) == self.values(row)
        run = self._monotonic_run(row)
        if len(run) < 2 or any(
            self._monotonic_run(other) == run for other in self.later_rows if other != row
        ):
            return False
        below = [other for other in self.later_rows if other != row]
        cells = [cell for other in below for cell in self._in_value_columns(other)]
        numbers = [value for value in map(plain_value, cells) if value is not None]
        whole = all(number.is_integer() for number in run)
        if whole and all(1900 <= number <= 2100 for number in run):
            return (
                bool(below) and sum(1900 <= number <= 2100 for number in numbers) <= len(cells) / 4
            )
        if run == list(range(len(run))):  # as pandas names the columns of an array
            if not row.cells[0] and row.cells[1] == "0" and all(each.cells[0] for each in below):
                return True
            if len(run) > 5 or (len(run) > 3 and not any(map(self._monotonic_run, below))):
                return True
            return len(run) > 2 and not any(number.is_integer() for number in numbers)
        return len(run) >= 8 and bool(below) and not any(map(self._monotonic_run, below))

    def _dates(self, row: Row) -> list[str]:
        return list(filter(_DATE.match, self._in_value_columns(row)))

    def _monotonic_run(self, row: Row) -> list[float]:
        """The row's numbers, if they only rise or only fall."""
        try:
            run = [float(cell) for cell in self._in_value_columns(row) if is_value(cell)]
        except ValueError:
            return []
        steps = {(b > a) - (b < a) for a, b in pairwise(run)}
        return run if steps in ({1}, {-1}) else []

    def _in_value_columns(self, row: Row) -> list[str]:
        cells = (row.cell(index) for index in self.value_columns)
        return [cell for cell in cells if cell not in self.absent]
