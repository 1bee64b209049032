"""The grammar of dates, times of day and durations.

Each parser takes trimmed text and gives null where it does not apply. The same parsers find a
column's format and convert it, so the two cannot disagree.
"""

import re
from datetime import datetime
from typing import NamedTuple

import polars as pl

UTC, LOCAL = "UTC", "local"
POSIX_LAST_YEAR = 2068
"""Two-digit years stand for the hundred years that end here, unless a column shows otherwise."""

OFFSET = r"[-+][0-9]{2}:[0-5][0-9]"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = "(?:1[6-9]|2[01])[0-9]{2}"
_CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r" ?(?:(?<half>[ap])\.?m\.?)?"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:\.[0-9]{1,6})?$"
_STAMP = (
    rf"^(?<a>[0-9]{{1,4}}|{_MONTH})[-/., ]+(?<b>[0-9]{{1,2}}|{_MONTH})[-/., ]+(?<c>[0-9]{{1,4}})"
    rf"(?:(?:t|,? +){_CLOCK} ?(?<utc>z|utc|gmt)?"
    r"(?:(?<east>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?(?: ?(?:utc|[a-z]{2,3}t))?)?$"
)
# Spellings that _STAMP takes once they are rewritten.
_RESPELLINGS = (
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9]{2}):?([0-9]{2}):?([0-9]{2})", "$1-$2-$3 $4:$5:$6"),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
    (r"^([0-9]{4})[.年년] ?([0-9]{1,2})[.月월] ?([0-9]{1,2})[.日일]", "$1-$2-$3"),
    (r"([0-9])(?:st|nd|rd|th)([ ,])", "$1$2"),
    (r"^([0-9]{1,2})([a-z]{3})([0-9]{4})(?::|\b)", "$1 $2 $3 "),  # Stata and SAS
    (r"^([a-z]{3} +[0-9]{1,2}) ([0-9:]{8}.*) ([0-9]{4})$", "$1 $3 $2"),  # ctime
    (" $", ""),
)
_TO_RESPELL = "|".join(before for before, _ in _RESPELLINGS)
# A month, a quarter or a half-year stands for its first day.
_PERIODS = (
    (rf"^({_YEAR})(?:[-/]([01][0-9])|[- ]?m([01]?[0-9])|[-/ ]?({_MONTH}))$", "$1-$2$3$4-01"),
    (rf"^({_YEAR})[年년] ?([01]?[0-9])[月월]$", "$1-$2-01"),
    (rf"^(?:([01]?[0-9])/|([01][0-9])-)({_YEAR})$", "$3-$1$2-01"),
    (rf"^({_MONTH})(?:[-/., ]*([0-9]{{4}})|-([0-9]{{2}}))$", "1 $1 $2$3"),
    (rf"^({_YEAR})[-/:. ]?(q[1-4]|h[12])$", "1 $2 $1"),
    (rf"^(q[1-4]|h[12])(?:[-/ ]*({_YEAR})|[-/' ]+([0-9]{{2}}))$", "1 $1 $2$3"),
    (rf"^([1-4])q[-' ]?({_YEAR}|[0-9]{{2}})$", "1 q$1 $2"),
)
_FIRST_MONTHS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct", "h1": "jan", "h2": "jul"}
_WEEK = rf"^({_YEAR})[- ]?w([0-5][0-9])$"
PERIOD = "(?i)" + "|".join([_WEEK, *(pattern for pattern, _ in _PERIODS)])

_SPAN_UNITS = {
    24.0: "d|days?",
    1.0: "h|hrs?|hours?",
    1 / 60: "m|mins?|minutes?",
    1 / 3600: "s|secs?|seconds?",
}
_SPAN = "".join(rf"(?:([0-9]+(?:[.,][0-9]+)?) ?(?:{u})\.?[,: ]*)?" for u in _SPAN_UNITS.values())


SERIALS = (20_000, 60_000)
"""The numbers that a spreadsheet has for the days from 1954 to 2064."""

RECENT_SERIALS = (36_526, 49_000)  # from 2000 to 2034: few columns of amounts stay within these

_DATE_NAME = re.compile(
    r"(?!.*to date).*\b(?:date|datum|fecha|dob)\b.*|.+ (?:on|at)"
    r"|day|week|month|period|timestamp|datetime|year ?month|yyyymm(?:dd)?"
)
_DIGIT_DATES = {"%Y%m%d": (1900_01_01, 2100_12_31), "%Y%m": (1900_01, 2100_12)}


class DateStyle(NamedTuple):
    """What it takes to read a date. `ColumnFormat` describes each field."""

    order: str = "dmy"
    pattern: str = ""
    last_year: int = POSIX_LAST_YEAR  # or 0, under which a pattern's %Y takes 23 for the year 23
    zone: str = LOCAL


def dates(text: pl.Series, style: DateStyle) -> pl.Series:
    """Dates and times, on the clock of the style's zone."""
    values = None if style.pattern else iso_times(text)
    if values is None or values.null_count() == len(text):
        return assembled(text, date_parts(text), style)
    if len(others := values.is_null().arg_true()):
        values.scatter(others, assembled(text[others], date_parts(text[others]), style))
    return values


def iso_times(text: pl.Series) -> pl.Series:
    """The quick way, for cells like 2024-03-14 18:30:00."""
    spaced = text.set(~text.str.contains(_ISO), None).str.replace("T", " ", literal=True)
    return spaced.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)


def date_parts(text: pl.Series) -> pl.DataFrame:
    """The date's fields `a`, `b` and `c`, the `seconds` of the day and the `offset` from UTC.

    The offset is in minutes, and null where none is written.
    """
    text = text.str.to_lowercase()
    if text.str.contains(PERIOD).any():
        for before, after in _PERIODS:
            text = text.str.replace(before, after)
        text = text.str.replace_many({f"1 {k} ": f"1 {v} " for k, v in _FIRST_MONTHS.items()})
        mondays = text.str.replace(_WEEK, "$1-w$2-1").str.to_date("%G-w%V-%u", strict=False)
        text = mondays.dt.to_string("%Y-%m-%d").fill_null(text)
    for before, after in _RESPELLINGS if text.str.contains(_TO_RESPELL).any() else ():
        text = text.str.replace(before, after)
    minutes = 60 * _number("hours") + _number("minutes")
    west = pl.when(pl.col("east") == "-").then(-minutes)
    offset = west.when(pl.coalesce("east", "utc").is_not_null()).then(minutes)
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    return parts.select("a", "b", "c", seconds=_seconds().fill_null(0), offset=offset)


def could_be_year_first() -> pl.Expr:
    """Which `date_parts` are like 23-01-15."""
    return pl.concat_str("a", "b", "c", separator="-").str.contains(r"^\d\d-\d\d?-\d\d?$")


def assembled(text: pl.Series, parts: pl.DataFrame, style: DateStyle) -> pl.Series:
    """The dates that the `date_parts` of some text make in one style."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains("^[0-9]{4}$") | (could_be_year_first() & (style.order == "ymd"))
    month_first = a.str.contains("^[a-z]") | (b.str.contains("^[0-9]") & (style.order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    in_window = _in_window(year.cast(pl.Int32, strict=False), style.last_year or POSIX_LAST_YEAR)
    year = pl.when(year.str.len_bytes() == 2).then(in_window.cast(pl.String)).otherwise(year)
    month = month.str.head(3).str.replace_many(list(MONTHS), [str(n) for n in range(1, 13)])
    iso = pl.when(year.str.len_bytes() == 4).then(pl.concat_str(year, month, day, separator="-"))
    midnight = iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    microseconds = (pl.col("seconds") * 1e6).round().cast(pl.Int64)
    written = midnight + microseconds.cast(pl.Duration("us"))
    values = parts.select(_on_clock(written, pl.col("offset"), style.zone)).to_series()
    if not style.pattern:
        return values
    own = patterned(text, style.pattern)
    if style.last_year:
        given = pl.lit(own.dt.year())
        short = (given < 100) | ("%y" in style.pattern)
        shift = pl.when(short).then(_in_window(given, style.last_year) - given).otherwise(0)
        own = own.dt.offset_by(pl.select(shift.cast(pl.String) + "y").to_series())
    # The pattern's own reading of an offset is in UTC, whatever the zone.
    return values.fill_null(own) if "%z" in style.pattern else own.fill_null(values)


def patterned(text: pl.Series, pattern: str) -> pl.Series:
    """Dates in a strftime format. Bare digits must fill it, so that 2024 is no %Y%m%d."""
    pattern = pattern.replace(".%f", "%.f")
    values = text.str.to_datetime(pattern, time_unit="us", strict=False)
    loose = text.str.contains("^[0-9]+$") & (values.dt.to_string(pattern) != text)
    return values.dt.replace_time_zone(None).set(loose, None)


def is_name_of_dates(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    return _DATE_NAME.fullmatch(words) is not None


def digits_pattern(name: str, numbers: pl.Series) -> str:
    """The format under which all of a column's numbers are dates, as 20240314 is; or ''."""
    for pattern, ends in _DIGIT_DATES.items():
        if pattern == "%Y%m" and "week" in name.lower():  # 202412 may be the twelfth week
            continue
        if numbers.is_between(*ends).all() and (numbers == numbers.floor()).all():
            digits = numbers.unique().cast(pl.Int64).cast(pl.String)
            return "" if patterned(digits, pattern).has_nulls() else pattern
    return ""


def from_serials(days: pl.Series) -> pl.Series:
    """A spreadsheet's numbers for dates, which count days from the end of 1899, to the second."""
    seconds = (days.set(~days.is_between(*SERIALS), None) * 86_400).round().cast(pl.Int64)
    return pl.select(datetime(1899, 12, 30) + pl.duration(seconds=pl.lit(seconds))).to_series()


def without_zone(times: pl.Series, zone: str) -> pl.Series:
    """Typed times that have a zone, on the clock of `zone`."""
    written = times.dt.replace_time_zone(None)
    in_utc = times.dt.convert_time_zone(UTC).dt.replace_time_zone(None)
    offset = (written - in_utc).dt.total_microseconds() / 60e6
    return pl.select(_on_clock(pl.lit(written), pl.lit(offset), zone)).to_series()


def offset_text(minutes: float) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02.0f}:{abs(minutes) % 60:02.0f}"


def offset_minutes(text: str) -> int:
    return int(text[:3]) * 60 + int(text[0] + text[4:])


def _on_clock(written: pl.Expr, offset: pl.Expr, zone: str) -> pl.Expr:
    """Move times from the clock that they were written on, `offset` minutes ahead of UTC."""
    if zone == LOCAL:
        return written
    if re.fullmatch(OFFSET, zone):
        moved = written + pl.duration(minutes=offset_minutes(zone))
        return pl.when(offset == 0).then(moved).otherwise(written)
    in_utc = written - (offset * 60e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    moved = in_utc.dt.replace_time_zone(UTC).dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return moved.fill_null(written)


def _in_window(year: pl.Expr, last_year: int) -> pl.Expr:
    """The latest year up to `last_year` that ends in the same two digits."""
    return last_year - (last_year - year % 100) % 100


def hours(text: pl.Series) -> pl.Series:
    """Times such as 18:30, 6:30 pm, 18.30.00, 47:10:00, 1 days 23:10:00 and 2h 50m, in hours."""
    text = text.str.to_lowercase()
    parts = text.str.extract_groups(f"^(?:(?<days>-?[0-9]+) days?,? [+]?)?{_CLOCK}$")
    values = parts.struct.unnest().select(_seconds() / 3600 + 24 * _number("days")).to_series()
    of_a_day = text.str.contains(r":|\..*\.") & (values <= 24)
    values = values.set(~(of_a_day | text.str.contains(":.*:")), None)
    return values.fill_null(_spans(text)) if values.null_count() > text.null_count() else values


def hours_in(unit: str) -> float | None:
    """The length of a unit such as 'min', if it is one of time."""
    matches = (size for size, names in _SPAN_UNITS.items() if re.fullmatch(names, unit.lower()))
    return next(matches, None)


def _spans(text: pl.Series) -> pl.Series:
    """Durations with their units: 2h 50m, 2h50, 1 hr 5 mins, or ISO 8601's PT2H50M."""
    text = text.str.replace(r"^p([0-9]+d)?t", "$1").str.replace(r"([0-9] ?h ?[0-5][0-9])$", "${1}m")
    parts = text.str.extract_groups(f"^{_SPAN}$").struct.unnest()
    total = sum(_number(name) * size for name, size in zip(parts.columns, _SPAN_UNITS, strict=True))
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(total)).to_series()


def _number(part: str) -> pl.Expr:
    return pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)


def _seconds() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Float64), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    return 3600 * hour + 60 * _number("minute") + _number("second")
