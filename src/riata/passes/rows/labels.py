"""A target with two values: finding them, choosing the event, and coding them as 0 and 1."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.errors import InputError
from riata.reading.types.cells import FLAGS
from riata.reading.types.column_format import spelled
from riata.wording import listed, shown

Labels = tuple[str, str]  # the other value, then the event

NEITHER = -1.0  # the code of a third value

_MOST_TALLIED = 20  # enough to hold the spellings of two labels, and to show that there are more
_GLANCE = 1_000


def tally(column: pl.Series) -> Counter[str]:
    """The rows of each value, as text. Of many values, only some are counted."""
    column = column.alias("value").drop_nulls()
    if column.head(_GLANCE).n_unique() > _MOST_TALLIED:
        column = column.head(_GLANCE)
    counted = column.value_counts(name="rows").sort("value").head(_MOST_TALLIED)
    values = spelled(counted.get_column("value"))
    return Counter(dict(zip(values, counted.get_column("rows"), strict=True)))


def merge_tallies(a: Counter[str], b: Counter[str]) -> Counter[str]:
    return a if len(a) >= _MOST_TALLIED else a + b


def distinct(counts: Counter[str]) -> Counter[str]:
    """Among more than two values, those that differ only in case count as their commonest."""
    if len(counts) <= 2:
        return counts
    commonest: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for value, rows in counts.most_common():
        merged[commonest.setdefault(value.casefold(), value)] += rows
    return merged


def ordered(counts: Counter[str], kind: str, event: str | None, target: str) -> Labels:
    """Unless it is named, the event is true, yes, the greater number, or the rarer label."""
    values = sorted(counts)
    if event is not None:
        chosen = _matching(event, values, kind)
        if chosen is None:
            raise InputError(
                f"The target {shown(target)} has the values {listed(values)}, and never "
                f"{shown(event)}. Give --event one of them."
            )
    elif kind == "number":
        chosen = max(values, key=float)
    else:
        chosen = min(reversed(values), key=lambda each: (not FLAGS.get(each.lower()), counts[each]))
    return values[values[0] == chosen], chosen


def coded(column: pl.Series, labels: Labels) -> Floats:
    """1 for the event, 0 for the other label, NaN where missing, and otherwise NEITHER."""
    column = column.alias("value")
    values = column.drop_nulls().unique()
    code = {labels[0]: 0.0, labels[1]: 1.0, None: NEITHER}
    codes = pl.Series([code[_matching(each, labels)] for each in spelled(values)], dtype=pl.Float64)
    found = column.replace_strict(values, codes, default=np.nan, return_dtype=pl.Float64)
    return found.to_numpy(writable=True)


def _matching(text: str, values: Iterable[str], kind: str = "text") -> str | None:
    """The value that this text spells: exactly, in another case, or as another number or flag."""
    spellings = [text, text.strip()]
    flag = FLAGS.get(text.strip().lower())
    if kind in ("boolean", "number") and flag is not None:
        spellings += [str(flag), str(int(flag))]
    if kind == "number":
        spellings.extend(spelled(pl.Series([text]).cast(pl.Float64, strict=False)).drop_nulls())
    known = {each.casefold(): each for each in values} | {each: each for each in values}
    found = (known.get(each) or known.get(each.casefold()) for each in spellings)
    return next(filter(None, found), None)
