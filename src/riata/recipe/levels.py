"""Find labels among the levels of a category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from riata.arrays import Ints
from riata.json_checks import field, require
from riata.recipe.profile import CALENDAR

UNFAMILIAR = -1
FEW_ROWS = 250  # below this, a dictionary is quicker than a call to polars

_QUOTES = re.compile("['\"\u2018-\u201d]")
_PADDED_INTEGER = re.compile(r"0*([0-9]+)(?:[.,]00?)?")


def loosened(label: str, *, format_1: bool = False) -> str:
    """Without case, quotes, or the zeros that programs drop and add: 02134, 2134 and 2134.0.

    Nor, since `format_1`, with full-width letters, doubled blanks or a closing point or comma.
    """
    if not format_1:
        label = " ".join(unicodedata.normalize("NFKC", label).split())
        label = label.rstrip(".,;") or label
    bare = _QUOTES.sub("", label.lower())
    integer = _PADDED_INTEGER.fullmatch(bare)
    return integer[1] if integer else bare


class LevelIndex:
    """The levels of a text column, or of one calendar part of a date. None stands for missing."""

    def __init__(
        self,
        source: str,
        levels: Sequence[Any],
        part: str | None = None,
        *,
        respelled: Mapping[str, str] | None = None,
        format_1: bool = False,
    ) -> None:
        self.source, self.levels, self.part = source, tuple(levels), part
        # The slips that training met, each with its level. Loosening finds them too, but SQL can't.
        self.respelled = dict(respelled or {})
        self.format_1 = format_1

    def code(self, label: Any) -> int:
        """The label's position in `levels`, or that of the one level like it, or UNFAMILIAR."""
        code = self._exact.get(label, UNFAMILIAR)
        if code == UNFAMILIAR and isinstance(label, str):
            return self.loose.get(loosened(label, format_1=self.format_1), UNFAMILIAR)
        return code

    def codes(self, labels: pl.Series | Sequence[Any]) -> Ints:
        if not isinstance(labels, pl.Series):
            return np.array([self.code(label) for label in labels], np.intp)
        if len(labels) < FEW_ROWS + len(self.levels):
            return self.codes(labels.to_list())
        exact = labels.cast(self._enum, strict=False).to_physical()
        if not exact.has_nulls():
            return exact.to_numpy().astype(np.intp)
        codes = exact.to_numpy(writable=True)
        others = np.flatnonzero(np.isnan(codes))
        distinct = (unmatched := labels[others]).unique()
        found = self.codes(distinct.to_list())
        alike = (found == found[0]).all()  # as when all are missing, or all unfamiliar
        codes[others] = found[0] if alike else unmatched.replace_strict(distinct, pl.Series(found))
        return codes.astype(np.intp)

    def to_json(self) -> dict[str, Any]:
        optional = {"part": self.part, "respelled": self.respelled, "format_1": self.format_1}
        given = {key: value for key, value in optional.items() if value}
        return {"source": self.source, **given, "levels": list(self.levels)}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        source, levels = field(data, "source", str), field(data, "levels", list)
        part = field(data, "part", str) if "part" in data else None
        labels = levels[:-1] if levels[-1:] == [None] else levels
        if part is None:
            valid = all(type(label) is str for label in labels)
        else:
            require(part in CALENDAR, f"{source!r} has no known calendar part")
            valid = all(type(label) is int and label in CALENDAR[part] for label in labels)
        require(
            valid and labels == sorted(set(labels)),
            f"the levels of {source!r} are not distinct labels in order",
        )
        respelled = field(data, "respelled", dict) if "respelled" in data else {}
        usual = {each if type(each) is str else None for each in respelled.values()}
        require(usual <= {*labels}, f"{source!r} respells a label as no level")
        return cls(source, levels, part, respelled=respelled, format_1=data.get("format_1") is True)

    @cached_property
    def loose(self) -> dict[str, int]:
        """The code of each loosened label that only one level has."""
        keys = [
            loosened(level, format_1=self.format_1) for level in self.levels if level is not None
        ]
        counts = Counter(keys)
        return {key: code for code, key in enumerate(keys) if counts[key] == 1}

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(pl.Series(self.levels, dtype=pl.String).drop_nulls())

    @cached_property
    def _exact(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}
