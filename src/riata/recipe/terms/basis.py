"""The functions of one column that curves and pairs are built from.

    style      each function                                              used for
    nested     a hat; each spans half of the one before it               a number or a date
    levels     1 at one position                                          labels and codes
    rising     a ramp from 0 to 1 between two knots (`falling`: 1 to 0)  a monotone column
    positive   1 at one position                                          its partner in a pair

The first two are centred, so that a pair holds what its two columns do together and leaves the
rest to their own terms. The others are never negative, so that weights of at least zero keep a
prediction monotone. At a missing value, every function takes its mean.

A ridge penalty is a normal prior on the weights. With the `spreads` below, nested hats and ramps
give the same one: a random walk along the axis. The hats need far fewer columns, since a weak
effect can stop at the few wide ones.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from riata.arrays import Floats
from riata.json_checks import field, floats, proportions, require
from riata.recipe.columns import Columns
from riata.recipe.terms.axes import Axis, Knots

Style = Literal["nested", "levels", "rising", "falling", "positive"]
ALONG_KNOTS = ("nested", "rising", "falling")


class _Functions(NamedTuple):
    names: list[str]
    values: Floats  # (functions, positions)
    variances: Floats  # of their weights under the prior, up to a factor


@dataclass(frozen=True, eq=False)
class Basis:
    axis: Axis
    style: Style
    shares: Floats  # of the training rows that have a value, at each position
    steps: Floats  # how far the random walk goes from each knot to the next; empty for levels

    @property
    def names(self) -> list[str]:
        return self._functions.names

    @property
    def centred(self) -> bool:
        return self.style in ("nested", "levels")

    @cached_property
    def table(self) -> Floats:
        """(functions, positions + 1): each function's value at each position of the axis."""
        return self._uncentred - self.centred * self._uncentred[:, -1:]

    @cached_property
    def spreads(self) -> Floats:
        """The prior standard deviation of each weight, for an effect of size 1 in all."""
        variances = self._functions.variances
        return np.sqrt(variances / (variances @ self.table[:, :-1] ** 2 @ self.shares))

    def evaluate(self, columns: Columns) -> Floats:
        """(functions, rows)"""
        return columns.derived(self, self._evaluate)

    def to_json(self) -> dict[str, Any]:
        arrays = {"shares": self.shares.tolist(), "steps": self.steps.tolist()}
        return {"axis": self.axis.to_json(), "style": self.style, **arrays}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        axis, style = Axis.read(field(data, "axis", dict)), field(data, "style", str)
        walks = style in ALONG_KNOTS
        valid = style in get_args(Style) and (isinstance(axis, Knots) or not walks)
        require(valid, f"the functions of {axis.name!r} are of an unknown style")
        shares = proportions(data.get("shares"), axis.size, f"the shares of {axis.name!r}")
        steps = floats(data.get("steps"), walks * (axis.size - 1), f"the steps of {axis.name!r}")
        require(bool((steps > 0).all()), f"the steps of {axis.name!r} are not positive")
        return cls(axis, style, shares, steps)

    def _evaluate(self, columns: Columns) -> Floats:
        # Centred afterwards, a flat stretch is exactly flat: a fold could fit its rounding.
        values = self.axis.cells(columns).evaluate(self._uncentred)
        if self.centred:
            values -= self._uncentred[:, -1:]
        return values

    @cached_property
    def _uncentred(self) -> Floats:
        """The last position, that of a missing value, has each function's mean."""
        values = self._functions.values
        return np.hstack([values, (values * self.shares).sum(axis=1, keepdims=True)])

    @cached_property
    def _functions(self) -> _Functions:
        name, labels = self.axis.name, self.axis.labels()
        if self.style == "nested":
            assert isinstance(self.axis, Knots)
            return _nested_hats(name, labels, self.steps, self.axis.wraps)
        if self.style in ALONG_KNOTS:
            ramps = np.triu(np.ones((len(self.steps), len(labels))), 1)
            names = [f"{name} from {low} to {high}" for low, high in pairwise(labels)]
            return _Functions(names, ramps if self.style == "rising" else 1 - ramps, self.steps)
        # Once centred, the first of two levels only mirrors the second.
        first = int(self.centred and len(labels) == 2)
        joint = " near " if isinstance(self.axis, Knots) else "="
        names = [f"{name}{joint}{label}" for label in labels[first:]]
        return _Functions(names, np.eye(len(labels))[first:], np.ones(len(names)))


def _nested_hats(name: str, labels: list[str], steps: Floats, wraps: bool) -> _Functions:
    """A random walk, built by halving: first where it ends, then where it is midway, and so on.

    Given its values a distance a before a point and b after, its variance there is ab / (a + b).
    A walk that wraps ends where it began.
    """
    places = np.append(0.0, np.cumsum(steps))
    names, values, variances = [], [], []
    if not wraps:
        names, values = [f"{name} rising" if len(steps) > 1 else name], [places / places[-1]]
        variances = [places[-1]]
    spans = deque([(0, len(steps))])
    while spans:
        left, right = spans.popleft()
        if right - left > 1:
            middle = (places[left] + places[right]) / 2
            peak = left + 1 + int(np.abs(places[left + 1 : right] - middle).argmin())
            before, after = places[peak] - places[left], places[right] - places[peak]
            names.append(f"{name} near {labels[peak]}")
            values.append(np.interp(places, places[[left, peak, right]], [0.0, 1.0, 0.0]))
            variances.append(before * after / (before + after))
            spans += [(left, peak), (peak, right)]
    return _Functions(names, np.array(values), np.array(variances))
