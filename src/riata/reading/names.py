"""The names of columns: tidying them, keeping them apart, and matching them loosely."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal

INVISIBLE = "[\x00\x1a\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
"""Marks without width, which come along with text pasted from a page, or end a DOS file."""


def caseless(name: str) -> str:
    """A name without its case, padding and Unicode form."""
    return _tidied(name, "NFKC").casefold()


def _tidied(name: str, form: Literal["NFC", "NFKC"]) -> str:
    if not name.isascii():
        name = unicodedata.normalize(form, re.sub(INVISIBLE, "", name))
    return " ".join(name.split())


def is_unnamed(written: str) -> bool:
    """Whether a header cell is blank, or is what pandas writes for a blank one."""
    return not written.strip() or (written.startswith("Unnamed: ") and written[9:].isdigit())


def column_names(header: Sequence[str]) -> list[str]:
    """Tidy, unique names: a blank in third place becomes c3, and a second x becomes x_2."""
    tidy = ["" if is_unnamed(cell) else _tidied(cell, "NFC") for cell in header]
    taken = set(tidy)
    met = {""}
    uses: Counter[str] = Counter()
    names = []
    for position, written in enumerate(tidy, 1):
        if written == "*" or (written.startswith("^") and written.endswith("$")):
            written = f"'{written}'"  # polars would take it for a pattern
        stem = name = written or f"c{position}"
        while written in met and name in taken:
            uses[stem] += 1
            name = f"{stem}_{uses[stem] + 1}"
        met.add(written)
        taken.add(name)
        names.append(name)
    return names
