"""What any cell may be, whatever its column holds: missing, true or false, or a label."""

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
    *(f": {letter}" for letter in ascii_lowercase),  # Eurostat's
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

UNTIDY = r'[^ -~]|="'
"""Found in every cell that `labels` changes by more than outer spaces."""


def labels(text: pl.Series, na: Sequence[str], *, na_is_label: bool = False) -> pl.Series:
    """Trimmed text in one Unicode form, with null for what is missing."""
    text = text.str.strip_chars()
    if text.str.contains(UNTIDY).any():
        text = text.str.replace_all(INVISIBLE, "").str.strip_chars().str.normalize("NFC")
        text = text.str.replace_all("\r\n", "\n", literal=True)
        text = text.str.replace_all("[\u00a0\u202f]", " ")
        text = text.str.replace(r'^="([^"]*)"$', "$1")  # how exports keep Excel from dropping zeros
    missing = text.is_in([*(each for each in MISSING if each != "NA" or not na_is_label), *na])
    return text.set(missing, None) if missing.any() else text


def is_placeholder(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(PLACEHOLDERS)
