"""Read a date from a cell, by plain text and arithmetic, since databases share no date function.

A layout such as DD/MM/YYYY says where each field lies. The cell is first rewritten as ISO 8601,
which is also how every database writes its own dates as text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, product

from riata.reading.types.column_format import ColumnFormat
from riata.reading.types.dates import LOCAL, MONTHS, OFFSET, POSIX_LAST_YEAR, UTC
from riata.sql.dialect import SqlDialect, case, when
from riata.sql.numbers import time_of_day
from riata.sql.steps import QuerySteps

# Counting years from March puts the leap day last, so each month starts on a fixed day.
_MONTH_STARTS = dict(
    zip(
        [*range(3, 13), 1, 2],
        accumulate([0, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31]),
        strict=True,
    )
)
_EPOCH = 719_469  # the number of 1 January 1970, a Thursday, when 1 March of year 0 is day 1

# In a layout, N is a letter of a month's name, q a quarter, and h, m and s are of the time.
_FIELD = "[YMDNqhms]"
_DIRECTIVES = {"%Y": "YYYY", "%y": "YY", "%m": "MM", "%d": "DD", "%b": "NNN"}
_DIRECTIVES |= {"%H": "hh", "%M": "mm", "%S": "ss"}
_THREE_FIELDS = re.compile(r"(\d{1,4}|NNN)([-/., ]+)(\d\d?|NNN)([-/., ]+)(\d{1,4})(?: .*)?")
_OTHER_LAYOUTS = {
    r"\d{8}T\d{6}": "YYYYMMDDThhmmss",
    r"\d{4}([-/])\d\d": r"YYYY\1MM",
    r"\d\d([-/])\d{4}": r"MM\1YYYY",
    r"\d{4}([- ]?Q)\d": r"YYYY\1q",
    r"Q\d([- ])\d{4}": r"Qq\1YYYY",
    r"NNN([- ])\d{4}": r"NNN\1YYYY",
    r"NNN-\d\d": "NNN-YY",
}


class DateCell:
    """`is_valid` is the condition that the cell is in one of the layouts."""

    def __init__(
        self,
        sql: SqlDialect,
        steps: QuerySteps,
        text: str,
        form: ColumnFormat,
        shapes: Sequence[str],
    ) -> None:
        self._sql, self._steps, self._form = sql, steps, form
        padded = steps.shared(sql.joined(text, "' '"))
        rewritten = {
            f"{padded} LIKE {sql.string(re.sub(_FIELD, '_', layout) + ' %')}": self._as_iso(
                text, layout
            )
            for layout in dict.fromkeys(_layouts(form, shapes))
        }
        self._iso = iso = steps.shared(when(rewritten, text))
        time = steps.shared(sql.after(sql.piece(iso, 12), " "))
        self._hour, self._seconds = time_of_day(sql, steps, time)
        digits = sql.after(sql.piece(iso, 1, 10), "0123456789-")
        valid = (
            f"{iso} LIKE '____-__-__%' AND {digits} = '' AND {self._field(6, 2)} BETWEEN 1 AND 12"
        )
        if form.zone != LOCAL:  # a time that would have to be moved to another clock is not read
            in_utc = " OR ".join(f"{time} LIKE '%{mark}'" for mark in ("Z", "+00", "+00:00"))
            zoned = f"{time} LIKE '%+%' OR {time} LIKE '%-%' OR {time} LIKE '%Z'"
            if form.zone == UTC:
                valid += f" AND (NOT ({zoned}) OR {in_utc})"
            else:
                valid += f" AND NOT ({in_utc if re.fullmatch(OFFSET, form.zone) else zoned})"
        self.is_valid = steps.shared(when({valid: "1"}, "0")) + " = 1"

    @cached_property
    def days(self) -> str:
        """Since 1970, with the time of day as a fraction; NULL unless valid."""
        time = f"(3600 * {self._hour} + {self._seconds}) / 86400"
        return self._steps.shared(when({self.is_valid: f"{self._day_number} - {_EPOCH} + {time}"}))

    def part(self, name: str) -> str:
        """The month, weekday or hour, where the date `is_valid`."""
        if name == "weekday":
            weekday = self._remainder(f"({self._day_number} + {(3 - _EPOCH) % 7})", 7)
            return self._steps.shared(f"({weekday} + 1)")
        return self._hour if name == "hour" else self._field(6, 2)

    @cached_property
    def _day_number(self) -> str:
        month = self._field(6, 2)
        year = self._steps.shared(f"({self._field(1, 4)} - {when({f'{month} < 3': '1'}, '0')})")
        fourth, hundredth, four_hundredth = (
            f"({year} - {self._remainder(year, n)}) / {n}" for n in (4, 100, 400)
        )
        start = case(month, {str(number): str(day) for number, day in _MONTH_STARTS.items()})
        leap_days = f"{fourth} - {hundredth} + {four_hundredth}"
        return self._steps.shared(f"(365 * {year} + {leap_days} + {start} + {self._field(9, 2)})")

    def _remainder(self, value: str, divisor: int) -> str:
        return f"({self._sql.write('{0} % {1}', value, divisor)})"

    def _field(self, start: int, length: int) -> str:
        sql, digits = self._sql, self._sql.piece(self._iso, start, length)
        number = sql.write("CAST({0} AS INTEGER)", sql.joined("'0'", digits))
        return self._steps.shared(when({f"{sql.after(digits, '0123456789')} = ''": number}))

    def _as_iso(self, text: str, layout: str) -> str:
        sql = self._sql

        def field(letter: str, otherwise: str) -> str:
            if letter not in layout:
                return otherwise
            own = sql.piece(text, layout.index(letter) + 1, layout.count(letter))
            return sql.joined("'0'", own) if layout.count(letter) == 1 else own

        year, month = field("Y", "NULL"), field("M", "'01'")
        if layout.count("Y") == 2:
            century, last = divmod(self._form.last_year or POSIX_LAST_YEAR, 100)
            start = when({f"{year} <= '{last:02}'": f"'{century}'"}, f"'{century - 1}'")
            year = sql.joined(start, year)
        if "N" in layout:
            names = {f"'{name}'": f"'{at:02}'" for at, name in enumerate(MONTHS, 1)}
            month = case(f"LOWER({field('N', '')})", names)
        if "q" in layout:
            month = case(field("q", ""), {f"'0{q + 1}'": f"'{3 * q + 1:02}'" for q in range(4)})
        time = [sql.piece(text, len(layout) + 1)]
        if "h" in layout:
            time = ["' '", field("h", ""), "':'", field("m", "'00'"), "':'", field("s", "'00'")]
        return sql.joined(year, "'-'", month, "'-'", field("D", "'01'"), *time)


def _layouts(form: ColumnFormat, shapes: Sequence[str]) -> Iterator[str]:
    """Those of --date-format and of the training cells, other than ISO 8601."""
    layout = re.sub("%.", lambda match: _DIRECTIVES.get(match[0], "%"), form.pattern)
    if "Y" in layout and "%" not in layout and not layout.startswith("YYYY-MM-DD"):
        yield layout
    if not shapes and form.order in ("dmy", "mdy"):  # a model of format 1 recorded no shapes
        shapes = [f"11{mark}11{mark}1111" for mark in "/.-"]
    for shape in shapes:
        shape = re.sub("(?i)" + "|".join(MONTHS), "NNN", shape)
        if (match := _THREE_FIELDS.fullmatch(shape)) and not shape.startswith("1111-11-11"):
            yield from _widths(*match.groups(), order=form.order)
        for pattern, other in _OTHER_LAYOUTS.items():
            if match := re.fullmatch(pattern, shape):
                yield match.expand(other)


def _widths(a: str, first: str, b: str, second: str, c: str, *, order: str) -> Iterator[str]:
    """The layouts of a date in three fields, with and without leading zeros."""
    months = ["NNN"] if "NNN" in (a, b) else ["MM", "M"]
    for month, day in product(months, ["DD", "D"]):
        if len(a) == 4 or (order == "ymd" and len(c) < 4 and a != "NNN"):
            yield f"{'Y' * len(a)}{first}{month}{second}{day}"
        elif a == "NNN" or (b != "NNN" and order == "mdy"):
            yield f"{month}{first}{day}{second}{'Y' * len(c)}"
        else:
            yield f"{day}{first}{month}{second}{'Y' * len(c)}"
