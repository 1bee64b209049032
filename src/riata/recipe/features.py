"""What each source column becomes, and where its design columns lie. Nothing here is learned."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from riata.arrays import Ints
from riata.recipe.profile import Kind, labels_of

UNFAMILIAR = -1

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_ALWAYS_DENSE = 1_000


class Quantity(NamedTuple):
    """A number, a boolean or a date's trend: its value, then its missing indicator."""

    source: str
    kind: Kind
    varies: bool  # whether the value has a column
    gaps: bool  # whether training had missing values, and so whether the indicator has one

    def names(self) -> list[str]:
        value = f"{self.source} trend" if self.kind == "date" else self.source
        return [value] * self.varies + [f"{self.source} missing"] * self.gaps


class Category(NamedTuple):
    """Text, or a calendar part of a date: one 0/1 column a level."""

    source: str
    part: str | None
    levels: tuple[Any, ...]  # sorted, and ending in None when training had missing values
    skips_first: bool

    @property
    def title(self) -> str:
        return self.source if self.part is None else f"{self.source} {self.part}"

    @property
    def coded(self) -> slice:
        """The levels that have a column. A missing date has its trend's indicator instead."""
        spare = self.part is not None and self.levels[-1] is None
        return slice(int(self.skips_first), len(self.levels) - spare)

    def names(self) -> list[str]:
        return [
            f"{self.title} missing"
            if level is None
            else f"{self.title}={_WEEKDAYS[level - 1] if self.part == 'weekday' else level}"
            for level in self.levels[self.coded]
        ]

    def codes(self, frame: pl.DataFrame) -> Ints:
        """Each row's position in `levels`, or that of the one level like it, or UNFAMILIAR."""
        labels = labels_of(frame, self.source, self.part)
        levels = pl.Series(self.levels, dtype=labels.dtype)
        codes = _positions(labels, levels, np.arange(len(levels)))
        if self.part is None and len(new := np.flatnonzero(codes == UNFAMILIAR)):
            loose = _loosened(levels)
            alone = loose.is_unique().arg_true().to_numpy()
            codes[new] = _positions(_loosened(labels[new]), loose[alone], alone)
        return codes


def _positions(labels: pl.Series, levels: pl.Series, positions: Ints) -> Ints:
    found = labels.replace_strict(
        levels, pl.Series(positions), default=UNFAMILIAR, return_dtype=pl.Int64
    )
    return found.to_numpy(writable=True).astype(np.intp, copy=False)


def _loosened(labels: pl.Series) -> pl.Series:
    """Without case, quotes, or the zeros that programs drop and add: 02134, 2134 and 2134.0."""
    bare = labels.str.to_lowercase().str.replace_all("['\"\u2018-\u201d]", "")
    return bare.str.replace(r"^0*([0-9]+)(?:[.,]00?)?$", "$1")


Feature = Quantity | Category


class Layout:
    """The design columns of some features, in their order, followed by those of the products.

    A product is the source names of its factors, which are numbers: ("a", "a", "b") is a^2*b.
    """

    def __init__(self, features: Iterable[Feature], products: Iterable[tuple[str, ...]]) -> None:
        self.features = tuple(features)
        self.products = tuple(products)
        self.quantities: list[Quantity] = []
        self.categories: list[Category] = []
        self.category_columns: list[slice] = []
        names: list[str] = []
        sources: list[tuple[str, ...]] = []
        starts = []
        for feature in self.features:
            own = feature.names()
            if isinstance(feature, Quantity):
                self.quantities.append(feature)
                starts.append(len(names))
            else:
                self.categories.append(feature)
                self.category_columns.append(slice(len(names), len(names) + len(own)))
            names += own
            sources += [(feature.source,)] * len(own)
        self.first_product = len(names)
        names += [_product_name(factors) for factors in self.products]
        sources += [tuple(dict.fromkeys(factors)) for factors in self.products]
        self.sources = tuple(sources)
        self.names = _unique(names, sources)
        self.inputs = tuple(dict.fromkeys(feature.source for feature in self.features))

        # These have one entry a quantity. A column number holds where its mask is true.
        self.positions = {q.source: position for position, q in enumerate(self.quantities)}
        self.varies = np.array([q.varies for q in self.quantities], bool)
        self.gaps = np.array([q.gaps for q in self.quantities], bool)
        self.dated = np.array([q.kind == "date" for q in self.quantities], bool)
        self.value_columns = np.array(starts, np.intp)
        self.gap_columns = self.value_columns + self.varies

        boolean = np.array([q.kind == "boolean" for q in self.quantities], bool)
        self.indicator = np.arange(len(names)) < self.first_product
        self.indicator[self.value_columns[self.varies & ~boolean]] = False

    @property
    def sparse(self) -> bool:
        """Whether the design is wide, and at most a quarter of a row is taken."""
        empty = sum(columns.stop - columns.start - 1 for columns in self.category_columns)
        return len(self.names) > _ALWAYS_DENSE and 4 * empty >= 3 * len(self.names)


def _product_name(factors: tuple[str, ...]) -> str:
    powers = Counter(factors).items()
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)


def _unique(names: list[str], sources: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Number the derived names that clash. The user's own columns keep theirs."""
    taken = set(names)
    if len(taken) == len(names):
        return tuple(names)
    own = [source == (name,) for name, source in zip(names, sources, strict=True)]
    given = {name for name, is_own in zip(names, own, strict=True) if is_own}
    unique = []
    for name, is_own in zip(names, own, strict=True):
        if name in given and not is_own:
            number = 2
            while f"{name} ({number})" in taken:
                number += 1
            name = f"{name} ({number})"
            taken.add(name)
        given.add(name)
        unique.append(name)
    return tuple(unique)
