"""A product of filled numbers, as --degree adds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, require
from riata.recipe.columns import Columns
from riata.recipe.terms.base import Term

if TYPE_CHECKING:
    from riata.recipe.terms.sql_writer import SqlWriter

MAX_DEGREE = 20


@dataclass(frozen=True, eq=False)
class Product(Term):
    tag = "product"
    kind = "linear"
    uses_fills = True

    factors: tuple[str, ...]  # ("a", "a", "b") is a^2*b

    @property
    def name(self) -> str:
        powers = Counter(self.factors).items()
        return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers)

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.factors))

    @property
    def width(self) -> int:
        return 1

    def column_names(self) -> list[str]:
        return [self.name]

    def signed(self) -> list[bool]:
        return [True]

    def write(self, columns: Columns, out: Floats) -> None:
        out[:, 0] = self._values(columns)

    def adds(self, columns: Columns, effects: Floats) -> Floats:
        return self._values(columns) * effects[0]

    def treatment(self) -> str:
        return "with powers and interactions"

    def sql(self, writer: SqlWriter, effects: Floats) -> Iterator[str]:
        yield f"{writer.literal(effects[0])} * ({' * '.join(map(writer.filled, self.factors))})"

    def to_json(self) -> dict[str, Any]:
        return {"factors": list(self.factors)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        factors = field(data, "factors", list)
        valid = 2 <= len(factors) <= MAX_DEGREE and all(type(name) is str for name in factors)
        require(valid, "a product is not a list of columns")
        return cls(tuple(factors))

    def _values(self, columns: Columns) -> Floats:
        return reduce(np.multiply, map(columns.filled, self.factors))
