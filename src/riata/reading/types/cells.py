"""What any cell may be, whatever its column holds: missing, true or false, or a label."""

from collections.abc import Sequence
from string import ascii_lowercase

import polars as pl

from riata.reading.names import INVISIBLE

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

# The letters and stops of the widely used scripts, none of which Unicode's form NFC ever changes.
_SETTLED = (
    " -~\u00a1-\u02ff\u0391-\u03ce\u0400-\u0482\u05d0-\u05ea\u0621-\u064a\u1e00-\u1eff"
    "\u2010-\u2027\u20ac\u3001-\u3029\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)
UNTIDY = f'[^{_SETTLED}]|="'
"""Found in every cell that `labels` changes by more than outer spaces."""


def labels(text: pl.Series, na: Sequence[str], *, na_is_label: bool = False) -> pl.Series:
    """Trimmed text in one Unicode form, with null for what is missing."""
    text = text.str.strip_chars()
    if (untidy := text.str.contains(UNTIDY)).any():
        text = _tidied(text.set(~untidy, None)).fill_null(text)
    missing = text.is_in([*(each for each in MISSING if each != "NA" or not na_is_label), *na])
    return text.set(missing, None) if missing.any() else text


def _tidied(text: pl.Series) -> pl.Series:
    text = text.str.replace_all(INVISIBLE, "").str.strip_chars().str.normalize("NFC")
    text = text.str.replace_all("\r\n", "\n", literal=True).str.replace_all("[\u00a0\u202f]", " ")
    return text.str.replace(r'^="([^"]*)"$', "$1")  # how exports keep Excel from dropping zeros


def is_placeholder(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(PLACEHOLDERS)
