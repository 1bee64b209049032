"""The grammar of a number: a sign, a currency, digits with their marks, and a suffix.

The patterns suit both Python's `re` and polars. So the glance at a file's first rows, the tally
of a column and its conversion all agree on what a number is.
"""

import re
from functools import cache

import polars as pl

_SYMBOLS = "€£¥₹₩₽₺₪฿"
CURRENCY = rf"(?:[A-Z]{{0,2}}\$|[{_SYMBOLS}]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|CNY|R[sp]\.?|kr\.?)"
MULTIPLIER_WORDS = {
    **dict.fromkeys(("k", "thousand", "tsd"), 1e3),
    **dict.fromkeys(("lakh", "lac"), 1e5),
    **dict.fromkeys(("million", "millionen", "mn", "mln", "mio"), 1e6),
    **dict.fromkeys(("crore", "cr"), 1e7),
    **dict.fromkeys(("billion", "bn", "bln", "mrd", "milliard"), 1e9),
    **dict.fromkeys(("trillion", "trn"), 1e12),
    "万": 1e4,
    "億": 1e8,
    "亿": 1e8,
}
MULTIPLIER_LETTERS = {"K": 1e3, "L": 1e5, "M": 1e6, "m": 1e6, "B": 1e9, "b": 1e9, "T": 1e12}
"""These may also be kelvins, litres or metres, or part of a code such as 12B."""

MULTIPLIERS = MULTIPLIER_WORDS | MULTIPLIER_LETTERS
_MULTIPLIER = rf"(?:[{''.join(MULTIPLIER_LETTERS)}]|(?i:{'|'.join(MULTIPLIER_WORDS)}))"
_UNIT = (
    rf"(?:[%‰${_SYMBOLS}]|(?:°? ?|(?:[Ss]q|[Cc]u)\.? ?)"
    r"[A-Za-zµμΩłč]{1,10}[23.]?(?:/[A-Za-z]{1,5}[23]?)?|°)"
)
FOOTNOTE_MARK = r"(?:[*†‡]{1,3}|\((?:[A-Za-z]|est\.?|prov\.?)\)|\[[a-z0-9]{1,2}\])"
# As statistical offices mark a break in a series, or an estimated, provisional or revised value.
USUAL_FLAG = r"[bepru][bdepru]{0,2}|d[bepru]|[EPR]"
_FLAG = rf"(?:{USUAL_FLAG}|[bcdfnsz]{{1,2}}|F|{FOOTNOTE_MARK})"
_SUFFIX = rf"{_UNIT}|{_MULTIPLIER}s?\.?(?: {_UNIT}|{CURRENCY})?|{FOOTNOTE_MARK}"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_RUN = r"[0-9](?:[0-9.,'’\s]*[0-9])?"
_AMOUNT = (
    rf"^(?P<before>[-+(−]?) *(?P<currency>{CURRENCY})? *(?P<sign>[-+(]?)"
    rf"(?P<digits>[.,]?{_RUN}\.?(?:[eEdD][-+]?[0-9]+)?)"
    rf"(?P<close>\)?)\s*(?P<suffix>{_SUFFIX})?(?P<after>[-)]?)$"
)
# Spellings that _AMOUNT takes once they are rewritten.
_RESPELLINGS = (
    (rf"^({CURRENCY}) *-$|^- *({CURRENCY})$", "${1}0$2"),  # the zero of accounts
    (r"([0-9])[.,]--?( |$)", "$1$2"),  # a round price: 12,-
    (r"([0-9]\.?)[dD]([-+][0-9]+)$", "${1}e$2"),  # Fortran's exponent
)
_OTHER_MARK = {".": ",", ",": "."}


def other_mark(decimal: str) -> str:
    """The mark that groups thousands where `decimal` is the decimal mark."""
    return _OTHER_MARK[decimal]


def plain_pattern(decimal: str) -> str:
    """A number as programs write it: no groups, currency or suffix."""
    return rf"[-+]?(?:[0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+){_EXPONENT}"


def _digits_pattern(decimal: str) -> str:
    """Digits that are plain, or grouped in threes, or in India's twos before a last three."""
    threes = rf"[1-9][0-9]{{0,2}}(?:[{other_mark(decimal)}'’\s][0-9]{{3}})+"
    twos = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (decimal == ".")
    return rf"^(?:{plain_pattern(decimal)}|(?:{threes}{twos})(?:[{decimal}][0-9]*)?)$"


_match_amount = re.compile(_AMOUNT).match
_match_simple = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})").fullmatch  # most cells, quickly
_match_plain = re.compile(plain_pattern(".")).fullmatch
_match_digits = {mark: re.compile(_digits_pattern(mark)).match for mark in _OTHER_MARK}


def possible_marks(cell: str) -> str:
    """The decimal marks under which one cell is a number: '', '.', ',' or both."""
    if _match_simple(cell):
        return "."
    if not (amount := _match_amount(cell)):
        return ""
    digits = amount["digits"].replace("D", "e")
    return "".join(mark for mark, match in _match_digits.items() if match(digits))


def proven_mark(cell: str) -> str:
    """The decimal mark that a cell proves: none for 12, for 1,234 or for what is no number."""
    marks = possible_marks(cell) if "." in cell.rstrip(".") or "," in cell else ""
    return marks if len(marks) == 1 else ""


def plain_value(cell: str) -> float | None:
    """The value of a plain number with either decimal mark."""
    cell = cell.replace(",", ".")
    return float(cell) if _match_plain(cell) else None


def amounts(text: pl.Series) -> pl.DataFrame:
    """Numbers taken apart: `digits` with their marks, a `sign` of 1 or -1, and a `suffix`.

    A currency in front counts as the start of the suffix, so that of '$4.6k' is '$k'.
    """
    if not text.str.contains(r"[^-0-9.,]|.-").any():
        return text.to_frame("text").select(
            digits=pl.col("text").str.strip_prefix("-"),
            sign=1.0 - 2.0 * pl.col("text").str.starts_with("-"),
            suffix=pl.lit(""),
        )
    if text.str.contains(r"[^ -~]").any():
        # Superscripts go first, or normalising would turn 10² into 102.
        text = text.str.replace(r"[0-9][²³¹⁰-⁹¼-¾]", "?").str.normalize("NFKC")
        text = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    # Taking cells apart is slow, so it is done once for each shape, such as that of '$1.5k' and
    # '$2,000k': the cell with a 1 in place of its run of digits.
    shapes = text.str.replace(_RUN, "1")
    distinct = respelled = shapes.unique()
    for before, after in _RESPELLINGS:
        respelled = respelled.str.replace(before, after)
    signs = pl.concat_str("before", "sign", "close", "after")
    digits = pl.when(signs.is_in(["", "+", "-", "()"])).then("digits").str.splitn("1", 2)
    by_shape = (
        respelled.str.extract_groups(_AMOUNT)
        .struct.unnest()
        .select(
            shape=distinct,
            head=digits.struct[0],
            tail=digits.struct[1].fill_null(""),
            sign=1.0 - 2.0 * signs.is_in(["-", "()"]),
            suffix=pl.col("currency").fill_null("") + pl.col("suffix").fill_null(""),
        )
    )
    parts = shapes.to_frame("shape").join(by_shape, on="shape", how="left", maintain_order="left")
    runs = pl.lit(text.str.extract(_RUN, 0).fill_null(""))
    return parts.select(digits=pl.concat_str("head", runs, "tail"), sign="sign", suffix="suffix")


def values(parts: pl.DataFrame, decimal: str) -> pl.Series:
    """The values of `amounts` under one decimal mark, or null where the digits do not allow it."""
    group = other_mark(decimal)
    digits = parts["digits"]
    if digits.str.contains(f"[{group}' ]").any():
        sound = digits.str.contains(_digits_pattern(decimal))
        digits = digits.set(~sound, None).str.replace_many([group, "'", " "], [""])
    if decimal == ",":
        digits = digits.str.replace_all(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False) * parts["sign"]


def infinities(text: pl.Series) -> pl.Series:
    """The values of cells such as 'inf' and '-Infinity'."""
    parsed = text.cast(pl.Float64, strict=False)
    return parsed.set(parsed.is_finite(), None).fill_nan(None)


def is_currency(suffix: str) -> bool:
    return re.fullmatch(CURRENCY, suffix) is not None


@cache
def unit_spellings(unit: str) -> frozenset[str]:
    """The ways to type one unit: kg, Kg, kgs. A case or an s can matter in mW, MW, m and ms."""
    stem = re.sub(r"(?<=[A-Za-z]{2})[sS]?\.?$", "", unit)
    if len(stem) < 2 or not stem[-1].isalpha():
        return frozenset({unit})
    cases = {stem}
    if len(stem) > 3 or stem[0] not in "mM":
        cases |= {stem.lower(), stem.upper(), stem.capitalize()}
    endings = ("", ".", "s", "s.", "S", "S.")
    return frozenset(case + ending for case in cases for ending in endings)


def split_multiplier(suffix: str) -> tuple[str, str]:
    """The key of MULTIPLIERS in a suffix, or '', and the rest: 'Mio. €' gives 'mio' and '€'."""
    pattern = rf"({CURRENCY})?({_MULTIPLIER})(?:(?<=\w\w\w)s)?\.?(?: ({_UNIT})|({CURRENCY}))?"
    if is_currency(suffix) or not (match := re.fullmatch(pattern, suffix)):
        return "", suffix
    currency, multiplier, *after = match.groups("")
    key = multiplier if multiplier in MULTIPLIER_LETTERS else multiplier.lower()
    return (key, currency + "".join(after)) if key in MULTIPLIERS else ("", suffix)


def split_flag(suffix: str) -> tuple[str, str]:
    """The flag in a suffix, or '', and the rest: '$p' gives 'p' and '$'."""
    match = re.fullmatch(rf"({CURRENCY})?({_FLAG})", suffix)
    return (match[2], match[1] or "") if match else ("", suffix)
