"""How intervals widen with the distance from the end of the training period.

Part of a forecast's error is noise, which is the same at any distance. The rest comes from a level
that has wandered, whose variance grows as the distance, and from a slope that was misjudged, whose
variance grows as its square. An amount that has grown since the folds also has larger errors.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, floats, require
from riata.recipe.clock import Clock
from riata.recipe.columns import Columns

_FROM_SLOPE = 0.03  # of the growing variance, at the folds' mean distance


class Widening(NamedTuple):
    clock: Clock
    end: float  # of the training period
    reach: float  # the mean distance that the folds forecast, at which `factors` gives 1
    growing: float  # the share of the variance there that depends on the distance
    level: float  # the folds' mean prediction, if the variance is in proportion to that; else 0

    def at(self, columns: Columns, predictions: Floats) -> Floats:
        return self.factors(self.clock.times(columns) - self.end, predictions)

    def factors(self, ahead: Floats, predictions: Floats) -> Floats:
        """No row counts as nearer than half the reach, nor does one that has no time."""
        distances = np.fmax(ahead / self.reach, 0.5)
        growth = distances * (1 - _FROM_SLOPE + _FROM_SLOPE * distances)
        sizes = np.fmax(predictions / self.level, 0.3) if self.level else 1.0
        return np.sqrt(sizes * (1 - self.growing + self.growing * growth))

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"clock": self.clock.to_json()}

    @classmethod
    def from_json(cls, data: Any, kinds: dict[str, Any]) -> Widening:
        clock = Clock.from_json(field(data, "clock", dict))
        numbers = floats([data.get(key) for key in cls._fields[1:]], 4, "the terms of its widening")
        widening = cls(clock, *numbers.tolist())
        valid = clock.accepts(kinds) and widening.reach > 0 and 0 <= widening.growing <= 1
        require(valid, "its intervals cannot widen as it says")
        return widening
