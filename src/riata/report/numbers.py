"""Numbers as the terminal, the page and the plots write them."""

import math
import re
from collections.abc import Sequence

from riata.wording import rounded


def figure(value: float | None, digits: int = 4) -> str:
    """A number to so many significant digits; whole numbers under ten million in full."""
    if value is None:
        return "-"
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return _short_exponent(f"{value + 0.0:,.{digits}g}")


def _short_exponent(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)


def figures(values: Sequence[float | None], digits: int = 4, largest: float = 1e7) -> list[str]:
    """Numbers of one kind, in one notation with the same decimals if they are of a similar size."""
    sizes = [abs(value) for value in values if value]
    if not sizes or max(sizes) >= 1e3 * min(sizes):
        return [figure(value, digits) for value in values]
    spec = f",.{max(0, digits - 1 - math.floor(math.log10(min(sizes))))}f"
    if min(sizes) < 1e-3 or max(sizes) >= largest:
        spec = f".{digits - 1}e"
    return ["-" if each is None else _short_exponent(format(each, spec)) for each in values]


def on_the_point(texts: Sequence[str]) -> list[str]:
    """Numbers padded on the right, so that their decimal points line up in a column."""
    tails = [len(text.lstrip("-0123456789,")) for text in texts]
    return [text + " " * (max(tails) - tail) for text, tail in zip(texts, tails, strict=True)]


def rough(value: float, digits: int = 3) -> str:
    """As `figure`, but whole numbers are rounded too."""
    return figure(rounded(value, digits), max(digits, 4))


def r_squared(r2: float | None) -> str:
    return figure(r2, 2) if r2 is None or r2 < -100 else f"{r2:z.3f}"


def percent(share: float) -> str:
    """Never rounded up to the whole."""
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
