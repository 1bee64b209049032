"""Prediction intervals: each row's own spread on either side, times a conformal quantile.

Errors are measured in the target's units or, where its logarithm was fitted, as logarithms.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.errors import InputError
from riata.json_checks import field, floats, require
from riata.model.bins import Bins, NumberBins, read_bins, read_knots
from riata.model.widening import Widening
from riata.recipe.columns import Columns
from riata.recipe.target_scale import Logarithm, Logit, TargetScale

MOST_QUANTILES = 999
_LARGEST_LOG_SPREAD = 50.0


class SpreadFactor(NamedTuple):
    """What one column adds to the logarithm of the spread, in each of its bins."""

    bins: Bins
    below: Floats
    above: Floats

    def to_json(self) -> dict[str, Any]:
        return self.bins.to_json() | {"below": self.below.tolist(), "above": self.above.tolist()}


@dataclass(frozen=True, eq=False)
class Spread:
    """How far a row's target tends to lie below and above its centre, relative to other rows."""

    sign: int = 0  # 1 if no training target was below zero, -1 if none was above
    lean: float = 0.0  # added to the logarithm of every spread above, and taken from those below
    by_centre: SpreadFactor | None = None
    by_column: tuple[SpreadFactor, ...] = ()
    # Of the logarithm. Columns that each widen an interval could together make it absurd.
    ceiling: float = _LARGEST_LOG_SPREAD
    shift: float = 0.0  # from the prediction to the centre, where the quiet rows show a bias

    def centres(self, scale: TargetScale, predictions: Floats) -> Floats:
        """The points that errors are measured from."""
        if isinstance(scale, Logarithm):
            return np.log(predictions / scale.correction)
        return self.on_its_side(predictions + self.shift)

    def on_its_side(self, values: Floats) -> Floats:
        """Of zero."""
        return np.where(self.sign * values < 0, 0.0, values)

    def around(self, columns: Columns, centres: Floats) -> tuple[Floats, Floats]:
        """The spread of each row, below and above."""
        below, above = np.full(len(centres), -self.lean), np.full(len(centres), self.lean)
        if (factor := self.by_centre) is not None:
            assert isinstance(factor.bins, NumberBins)
            below += factor.bins.interpolate(centres, factor.below)
            above += factor.bins.interpolate(centres, factor.above)
        for factor in self.by_column:
            below += factor.bins.look_up(columns, factor.below)
            above += factor.bins.look_up(columns, factor.above)
        return np.exp(np.minimum(below, self.ceiling)), np.exp(np.minimum(above, self.ceiling))

    def to_json(self) -> dict[str, Any]:
        return {
            "sign": self.sign,
            "lean": self.lean,
            "ceiling": self.ceiling,
            "shift": self.shift,
            "by_centre": self.by_centre and self.by_centre.to_json(),
            "by_column": [factor.to_json() for factor in self.by_column],
        }

    @classmethod
    def from_json(cls, data: Any, kinds: dict[str, str]) -> Spread:
        def factor(entry: Any, bins: Bins) -> SpreadFactor:
            sides = [_log_spreads(entry.get(side), len(bins)) for side in ("below", "above")]
            return SpreadFactor(bins, *sides)

        sign, centre = field(data, "sign", int), field(data, "by_centre", dict, type(None))
        require(abs(sign) <= 1, "the sign of its target is not -1, 0 or 1")
        return cls(
            sign,
            _log_spreads([data.get("lean")], 1).item(),
            None if centre is None else factor(centre, read_knots(centre)),
            tuple(factor(each, read_bins(each, kinds)) for each in field(data, "by_column", list)),
            _log_spreads([data.get("ceiling")], 1).item(),
            floats([data.get("shift")], 1, "the shifts of its intervals").item(),
        )


def _log_spreads(values: Any, count: int) -> Floats:
    logs = floats(values, count, "the spreads of its intervals")
    require(np.abs(logs).max() <= _LARGEST_LOG_SPREAD, "a spread of its intervals is too large")
    return logs


@dataclass(frozen=True, eq=False)
class IntervalModel:
    # m rising sizes of an error over its spread. A new row's is under the i-th with probability
    # i / (m + 1). There are none without folds.
    quantiles: Floats
    spread: Spread = Spread()
    widening: Widening | None = None  # if the folds ran in time order

    def quantile(self, scale: TargetScale, level: float) -> float:
        """The multiple of its spread that holds a new row's target with this probability."""
        count = len(self.quantiles)
        if not 0 < level < 1:
            raise InputError(
                f"--interval takes a share between 0 and 1, such as 0.9, not {level:g}."
            )
        if isinstance(scale, Logit):
            raise InputError(
                "This model predicts the probability of an event, which already says how unsure "
                "each row is, so it has no intervals. Use the prediction alone."
            )
        if not count:
            raise InputError(
                "Intervals come from out-of-fold errors, and this model was fitted with "
                "--folds 0. Fit it again with folds."
            )
        rank = math.ceil(level * (count + 1) * (1 - 1e-12))
        if rank > count:
            most = math.floor(1000 * count / (count + 1)) / 1000
            raise InputError(
                f"This model's out-of-fold errors support --interval up to {most:g}, not "
                f"{level:g}. Ask for less."
            )
        return float(self.quantiles[rank - 1])

    def ends(
        self, scale: TargetScale, columns: Columns, predictions: Floats, quantile: float
    ) -> tuple[Floats, Floats]:
        """The lower and upper end of each row's interval, in the target's units."""
        centres = self.spread.centres(scale, predictions)
        below, above = self.spread.around(columns, centres)
        reach = quantile * (self.widening.at(columns, predictions) if self.widening else 1.0)
        lower, upper = centres - reach * below, centres + reach * above
        if isinstance(scale, Logarithm):
            return np.exp(lower), np.exp(upper)
        ends = np.minimum(lower, predictions), np.maximum(upper, predictions)
        return self.spread.on_its_side(ends[0]), self.spread.on_its_side(ends[1])

    def to_json(self) -> dict[str, Any]:
        """Keys of the model file."""
        return {
            "interval_widths": self.quantiles.tolist(),
            "interval_spread": self.spread.to_json(),
            "interval_widening": self.widening and self.widening.to_json(),
        }

    @classmethod
    def from_json(cls, document: dict[str, Any], kinds: dict[str, str]) -> IntervalModel:
        listed = field(document, "interval_widths", list)
        quantiles = floats(listed, len(listed), "the interval widths")
        require(bool((np.diff(quantiles, prepend=0) >= 0).all()), "the interval widths do not rise")
        spread = Spread.from_json(field(document, "interval_spread", dict), kinds)
        widening = field(document, "interval_widening", dict, type(None))
        return cls(
            quantiles, spread, None if widening is None else Widening.from_json(widening, kinds)
        )


def conformal_quantiles(sizes: Floats) -> Floats:
    """All the sorted sizes would do. When they are many a few are kept, each rounded up."""
    sizes = np.sort(sizes)
    if len(sizes) <= MOST_QUANTILES:
        return sizes
    ranks = -(-np.arange(1, MOST_QUANTILES + 1) * (len(sizes) + 1) // (MOST_QUANTILES + 1))
    return sizes[ranks - 1]
