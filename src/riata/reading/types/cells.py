"""How numbers, dates, times and missing values are spelled.

Each parser takes trimmed text and gives null where it does not apply. The same parsers find a
column's format and convert it, so the two cannot disagree.
"""

import re
from collections.abc import Sequence
from string import ascii_lowercase

import polars as pl

from riata.reading.source import INVISIBLE

MISSING = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "?", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#N/D", "#NA", "#N/A N/A", "#ERROR!"),
)
"""Missing in any column."""

PLACEHOLDERS = (
    *("none", "nil", "null", "missing", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "+nan"),
    *("-", "--", "---", "–", "\u2014", ".", "..", "...", "\u2026", ":", "nd", "n.d.", "n/d"),
    *("k.a.", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan", "0000-00-00", "0000-00-00 00:00:00"),
    *(f".{letter}" for letter in ascii_lowercase),  # Stata's and SAS's kinds of missing
    *(f"err:{code}" for code in range(501, 540)),  # LibreOffice's errors
)
"""Missing among numbers and dates, in any case; a level among words."""

TRUTHS = (
    *(("true", "false"), ("yes", "no"), ("t", "f")),
    *(("wahr", "falsch"), ("vrai", "faux"), ("waar", "onwaar")),  # as spreadsheets translate them
    *(("verdadero", "falso"), ("verdadeiro", "falso"), ("vero", "falso")),
)
"""The pairs of words that make a column boolean."""

FLAGS = {
    word: word == pair[0]
    for pair in (*TRUTHS, ("y", "n"), ("1", "0"), ("1.0", "0.0"))
    for word in pair
}

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs\.?)"
UNIT = (
    r"(?:[%‰€£¥₹₩₽₺₪฿$]|(?:°? ?|(?:[Ss]q|[Cc]u)\.? ?)"
    r"[A-Za-zµμΩłč]{1,10}[23.]?(?:/[A-Za-z]{1,5}[23]?)?|°)"
)
_AMOUNT = (
    rf"^(?<before>[-+(]?) *(?<currency>{CURRENCY})? *(?<sign>[-+(]?)"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)"
    rf"(?<close>\)?) *(?<unit>{UNIT})?(?<after>[-)]?)$"
)
# Spellings that _AMOUNT takes once they are rewritten.
_AMOUNT_RESPELLINGS = (
    (rf"^({CURRENCY}) *-$|^- *({CURRENCY})$", "${1}0$2"),  # the zero of accounts
    (r"([0-9])[.,]--?( |$)", "$1$2"),  # a round price: 12,-
    (r"(\.[0-9]+)[dD]([-+][0-9]+)$", "${1}e$2"),  # Fortran's exponent
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r" ?(?:(?<half>[ap])\.?m\.?)?"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3])(?::[0-5][0-9]){2}(?:\.[0-9]{1,6})?$"
_STAMP = (
    rf"^(?<a>[0-9]{{1,4}}|{_MONTH})[-/., ]+(?<b>[0-9]{{1,2}}|{_MONTH})[-/., ]+(?<c>[0-9]{{1,4}})"
    rf"(?:(?:t|,? +){_CLOCK} ?(?:z|utc|gmt)?"
    r"(?:(?<east>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?)?(?: ?(?:utc|[a-z]{2,3}t))?)?$"
)
# Spellings that _STAMP takes once they are rewritten.
_DATE_RESPELLINGS = (
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9]{2}):?([0-9]{2}):?([0-9]{2})", "$1-$2-$3 $4:$5:$6"),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
    (r"^([0-9]{4})[.年년] ?([0-9]{1,2})[.月월] ?([0-9]{1,2})[.日일]", "$1-$2-$3"),
    (r"([0-9])(?:st|nd|rd|th)([ ,])", "$1$2"),
    (r"^((?:19|20)[0-9]{2})[-/]([01][0-9])$", "$1-$2-01"),
    (r"^([01]?[0-9])/((?:19|20)[0-9]{2})$", "$2-$1-01"),
    (rf"^({_MONTH})(?:[- ]([0-9]{{4}})|-([0-9]{{2}}))$", "1 $1 $2$3"),
    (r"^([0-9]{1,2})([a-z]{3})([0-9]{4})(?::|\b)", "$1 $2 $3 "),  # Stata and SAS
    (r"^([a-z]{3} +[0-9]{1,2}) ([0-9:]{8}.*) ([0-9]{4})$", "$1 $3 $2"),  # ctime
    (" $", ""),
)


def labels(text: pl.Series, na: Sequence[str]) -> pl.Series:
    """Trimmed text in one Unicode form, with null for what is missing."""
    text = text.str.strip_chars()
    if text.str.contains(r'[^ -~]|="').any():
        text = text.str.replace_all(INVISIBLE, "").str.strip_chars().str.normalize("NFC")
        text = text.str.replace_all("\r\n", "\n", literal=True)
        text = text.str.replace_all("[\u00a0\u202f]", " ")
        text = text.str.replace(r'^="([^"]*)"$', "$1")  # how exports keep Excel from dropping zeros
    missing = text.is_in([*MISSING, *na])
    return text.set(missing, None) if missing.any() else text


def is_placeholder(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(PLACEHOLDERS)


def amounts(text: pl.Series) -> pl.DataFrame:
    """Numbers taken apart: the `digits` with their marks, a `sign` of 1 or -1, and the `unit`."""
    if not text.str.contains(r"[^-0-9.,]|.-").any():
        return text.to_frame("text").select(
            digits=pl.col("text").str.strip_prefix("-"),
            sign=1.0 - 2.0 * pl.col("text").str.starts_with("-"),
            unit=pl.lit(""),
        )
    if text.str.contains(r"[^ -~]").any():
        # Superscripts go first, or normalising would turn 10² into 102.
        text = text.str.replace(r"[0-9][²³¹⁰-⁹¼-¾]", "?").str.normalize("NFKC")
        text = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    for before, after in _AMOUNT_RESPELLINGS:
        text = text.str.replace(before, after)
    signs = pl.concat_str("before", "sign", "close", "after")
    currency, unit = pl.col("currency").fill_null(""), pl.col("unit").fill_null("")
    return _by_groups(text, _AMOUNT).select(
        digits=pl.when(signs.is_in(["", "+", "-", "()"])).then("digits"),
        sign=1.0 - 2.0 * signs.is_in(["-", "()"]),
        unit=currency + unit,
    )


def unit_spellings(unit: str) -> set[str]:
    """The ways to type one unit: kg, Kg, kgs. A case or an s can matter in mW, MW, m and ms."""
    stem = re.sub(r"(?<=[A-Za-z]{2})[sS]?\.?$", "", unit)
    if len(stem) < 2 or not stem[-1].isalpha():
        return {unit}
    cases = {stem}
    if len(stem) > 3 or stem[0] not in "mM":
        cases |= {stem.lower(), stem.upper(), stem.capitalize()}
    return {case + ending for case in cases for ending in ("", ".", "s", "s.", "S", "S.")}


def numbers(parts: pl.DataFrame, decimal: str) -> pl.Series:
    """The values of `amounts` under one decimal mark, where any grouping of digits is sound."""
    group = "," if decimal == "." else "."
    digits = parts["digits"]
    if digits.str.contains(f"[{group}' ]").any():
        # Threes, or the Indian twos before a last three.
        whole = (
            rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
        )
        sound = digits.str.contains(rf"^(?:{whole}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE].*)?$")
        digits = digits.set(~sound, None).str.replace_many([group, "'", " "], [""])
    if decimal == ",":
        digits = digits.str.replace_all(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False) * parts["sign"]


def infinities(text: pl.Series) -> pl.Series:
    """The values of cells such as 'inf' and '-Infinity'."""
    values = text.cast(pl.Float64, strict=False)
    return values.set(values.is_finite(), None).fill_nan(None)


def hours(text: pl.Series) -> pl.Series:
    """Times such as 18:30, 6:30 pm, 18.30.00, 47:10:00 and 1 days 23:10:00, in hours."""
    parts = _by_groups(text.str.to_lowercase(), f"^(?:(?<days>-?[0-9]+) days?,? [+]?)?{_CLOCK}$")
    values = parts.select(_seconds() / 3600 + 24 * _number("days")).to_series()
    of_a_day = text.str.contains(r":|\..*\.") & (values <= 24)
    return values.set(~(of_a_day | text.str.contains(":.*:")), None)


def dates(text: pl.Series, day_first: bool, pattern: str = "") -> pl.Series:
    """Dates and instants, the latter in UTC. `pattern` is a strftime format to try first."""
    if not pattern and text.str.contains(_ISO).all():
        spelled = text.str.replace("T", " ", literal=True)
        return spelled.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    spelled = text.str.to_lowercase()
    for before, after in _DATE_RESPELLINGS:
        spelled = spelled.str.replace(before, after)
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains("^[0-9]{4}$")
    month_first = a.str.contains("^[a-z]") | (b.str.contains("^[0-9]") & (not day_first))
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    # Two-digit years pivot as in POSIX, so that a file reads the same in any year.
    century = pl.when(year.str.len_bytes() > 2).then(pl.lit("")).when(year < "69")
    year = century.then(pl.lit("20")).otherwise(pl.lit("19")) + year
    month = month.str.head(3).str.replace_many(list(_MONTHS), [str(n) for n in range(1, 13)])
    iso = pl.when(year.str.len_bytes() == 4).then(pl.concat_str(year, month, day, separator="-"))
    offset = 3600 * _number("hours") + 60 * _number("minutes")
    offset = pl.when(pl.col("east") == "-").then(-offset).otherwise(offset)
    microseconds = ((_seconds().fill_null(0) - offset) * 1e6).round().cast(pl.Int64)
    midnight = iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    parts = _by_groups(spelled, _STAMP)
    values = parts.select(midnight + microseconds.cast(pl.Duration("us"))).to_series()
    return patterned(text, pattern).fill_null(values) if pattern else values


def patterned(text: pl.Series, pattern: str) -> pl.Series:
    """Dates in a strftime format. Bare digits must fill it, so that 2024 is no %Y%m%d."""
    pattern = pattern.replace(".%f", "%.f")
    values = text.str.to_datetime(pattern, time_unit="us", strict=False)
    loose = text.str.contains("^[0-9]+$") & (values.dt.to_string(pattern) != text)
    return values.dt.replace_time_zone(None).set(loose, None)


def _by_groups(text: pl.Series, pattern: str) -> pl.DataFrame:
    return text.str.extract_groups(pattern).struct.unnest()


def _number(part: str) -> pl.Expr:
    return pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)


def _seconds() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Float64), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    return 3600 * hour + 60 * _number("minute") + _number("second")
