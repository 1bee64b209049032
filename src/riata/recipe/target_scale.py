"""The scale on which a model's value lies, and the way from there to the target's units.

kind        the solver sees    prediction
identity    y                  value
logarithm   log y              exp(value), within bounds, times a correction
log link    y                  exp(value), where the value includes log(exposure)
logit       y, as 0 or 1       1 / (1 + exp(-value))
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from riata.arrays import Floats
from riata.json_checks import field, floats, is_number, require
from riata.recipe.columns import Columns, as_columns
from riata.recipe.headroom import Headroom

LARGEST_LOGARITHM = 700.0  # whose exponential is still a float


@dataclass(frozen=True, kw_only=True)
class TargetScale:
    """The identity, and the base of the other scales."""

    kind: ClassVar[str] = "identity"

    # Of a two-valued target: the values that are fitted as 0 and as 1, as text.
    labels: tuple[str, str] | None = None
    # The column that predictions are proportional to, under the log link.
    exposure: str | None = None

    def as_fitted(self, y: Floats) -> Floats:
        """The target as the solver sees it."""
        return y

    def offsets(self, rows: pl.DataFrame | Columns) -> Floats | None:
        """What each row adds to the model's value, with no weight to fit."""
        if self.exposure is None:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(as_columns(rows).numbers(self.exposure))

    def learned(self, low: float, high: float, growth: Iterable[Headroom] = ()) -> "TargetScale":
        """The scale of a model whose training targets, as fitted, lay within these ends."""
        return self

    def room(self, columns: Columns) -> Floats:
        """How far beyond its bounds each row's value may lie, for `restore` and `capped`."""
        return np.zeros(columns.height)

    def restore(self, values: Floats, room: Floats | float = 0.0) -> Floats:
        """From the model's values to the target's units."""
        return values

    def capped(self, values: Floats, room: Floats | float = 0.0) -> int:
        """How many of these values `restore` holds back."""
        return 0

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}

    @staticmethod
    def from_json(data: Any) -> "TargetScale":
        kind, labels = field(data, "kind", str), field(data, "labels", list, type(None))
        require(kind in _BY_KIND, "the scale of its target is unknown")
        if labels is not None:
            require(list(map(type, labels)) == [str, str], "its target's labels are not two")
        exposure = field(data, "exposure", str, type(None))
        scale = _BY_KIND[kind](labels=labels and tuple(labels), exposure=exposure)
        return scale._with_own_fields(data)

    def _with_own_fields(self, data: Any) -> "TargetScale":
        return self


@dataclass(frozen=True, kw_only=True)
class Logarithm(TargetScale):
    """One outlying row could make the exponential explode, so values are held within bounds."""

    kind = "logarithm"

    bounds: tuple[float, float] = (-LARGEST_LOGARITHM, LARGEST_LOGARITHM)
    headroom: tuple[Headroom, ...] = ()  # by which the bounds part as time goes on
    correction: float = 1.0  # the factor that makes the predictions' total right

    def as_fitted(self, y: Floats) -> Floats:
        return np.log(y)

    def learned(self, low: float, high: float, growth: Iterable[Headroom] = ()) -> "Logarithm":
        return replace(self, bounds=(low, high), headroom=tuple(growth))

    def room(self, columns: Columns) -> Floats:
        room = sum((each.at(columns) for each in self.headroom), super().room(columns))
        return np.minimum(room, LARGEST_LOGARITHM - self.bounds[1])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"headroom": [each.to_json() for each in self.headroom]}

    def restore(self, values: Floats, room: Floats | float = 0.0) -> Floats:
        return self.correction * np.exp(self.held(values, room))

    def held(self, values: Floats, room: Floats | float) -> Floats:
        return np.minimum(np.maximum(values, self.bounds[0] - room), self.bounds[1] + room)

    def capped(self, values: Floats, room: Floats | float = 0.0) -> int:
        return int(np.count_nonzero(np.abs(values - self.held(values, room)) > 0))

    def _with_own_fields(self, data: Any) -> "Logarithm":
        low, high = floats(data.get("bounds"), 2, "the bounds of the logarithm").tolist()
        require(low <= high <= LARGEST_LOGARITHM, "the bounds are not a range of logarithms")
        correction = data.get("correction", 1.0)
        require(is_number(correction) and correction > 0, "its correction is not a factor")
        headroom = tuple(map(Headroom.from_json, field({"headroom": []} | data, "headroom", list)))
        return replace(self, bounds=(low, high), headroom=headroom, correction=float(correction))


@dataclass(frozen=True, kw_only=True)
class LogLink(TargetScale):
    kind = "log link"

    def restore(self, values: Floats, room: Floats | float = 0.0) -> Floats:
        return np.exp(np.minimum(values, LARGEST_LOGARITHM))


@dataclass(frozen=True, kw_only=True)
class Logit(TargetScale):
    kind = "logit"

    def restore(self, values: Floats, room: Floats | float = 0.0) -> Floats:
        return 1 / (1 + np.exp(np.minimum(-values, LARGEST_LOGARITHM)))


_BY_KIND = {each.kind: each for each in (TargetScale, Logarithm, LogLink, Logit)}
