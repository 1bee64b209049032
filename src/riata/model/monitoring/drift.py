"""What the training rows looked like, and whether new rows differ by more than they should.

The distance between two sets of rows is the largest difference in the share that they give to
one range of a number (Kolmogorov's distance) or to one set of levels (total variation). A column
has shifted when its distance is beyond all of these:

- what would matter;
- what chance gives, by Hoeffding's inequality with a union bound over those sets and the columns;
- on a series, what a stretch of the training rows as long as the new ones showed against the rest.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.json_checks import field, floats, proportions, require
from riata.model.bins import Bins, NumberBins, read_bins
from riata.options.catalogue import LARGEST
from riata.recipe.columns import Columns
from riata.solvers.losses import LOSSES
from riata.wording import in_digits, shown

_LEAST_DISTANCE = 0.1
_FALSE_ALARMS = 1e-3  # the chance that any column of fresh rows is called shifted, at most
_ALLOWANCE = 1.25  # over the training stretches' distances, which are only a sample themselves
_MOSTLY_ELSEWHERE = 0.5


def distance(bins: Bins, differences: Floats) -> Floats:
    """From the differences in each bin's share, which lie along the last axis."""
    if not isinstance(bins, NumberBins):
        return np.abs(differences).sum(axis=-1) / 2
    below = np.cumsum(differences, axis=-1)
    return np.abs(below).max(axis=-1)


class ColumnSums(NamedTuple):
    """Of one column in some new rows. Those of disjoint rows merge."""

    counts: Floats  # in each bin
    moments: Floats  # the sums of a number's offsets from its training mean, and of their squares

    def merge(self, other: ColumnSums) -> ColumnSums:
        return ColumnSums(self.counts + other.counts, self.moments + other.moments)

    def shift_and_sd(self) -> tuple[float, float]:
        shift, square = self.moments / max(self.counts[:-1].sum(), 1)
        return shift, math.sqrt(max(square - shift**2, 0.0))


class ColumnReference(NamedTuple):
    bins: Bins
    shares: Floats
    # For each length of stretch: the greatest distance, and how far a mean may move.
    distances: Floats
    reaches: Floats
    mean: float = 0.0  # of a number
    sd: float = 0.0

    def sums(self, columns: Columns) -> ColumnSums:
        if isinstance(self.bins, NumberBins):
            return self.sums_of(columns.numbers(self.bins.source))
        return ColumnSums(self._counts(self.bins.codes(columns)), np.zeros(2))

    def sums_of(self, numbers: Floats) -> ColumnSums:
        assert isinstance(self.bins, NumberBins)
        offsets = np.nan_to_num(numbers - self.mean)
        moments = np.array([offsets.sum(), offsets @ offsets])
        return ColumnSums(self._counts(self.bins.codes_of(numbers)), moments)

    def in_words(self, new: ColumnSums) -> tuple[str, str]:
        """The column in training, and in the new rows."""
        shares = new.counts / new.counts.sum()
        if isinstance(self.bins, NumberBins):
            shift, sd = new.shift_and_sd()
            before = _number_in_words(self.mean, self.sd, self.shares[-1])
            return before, _number_in_words(self.mean + shift, sd, shares[-1])
        levels = ("missing" if each is None else shown(each) for each in self.bins.index.levels)
        changed = np.abs(shares - self.shares).argmax()
        others = "rare or new" if None in self.bins.index.levels else "rare, new or missing"
        label = [*levels, others][changed]
        return f"{self.shares[changed]:z.0%} {label}", f"{shares[changed]:.0%} {label}"

    def to_json(self) -> dict[str, Any]:
        arrays = {key: getattr(self, key).tolist() for key in ("shares", "distances", "reaches")}
        return self.bins.to_json() | arrays | {"mean": self.mean, "sd": self.sd}

    @classmethod
    def from_json(cls, data: Any, kinds: dict[str, str], stretches: int) -> ColumnReference:
        bins = read_bins(data, kinds)
        require("part" not in data, "its reference has a part of a date")
        shares = proportions(data.get("shares"), len(bins), "the shares of its reference")
        distances, reaches = (_sizes(data, key, stretches) for key in ("distances", "reaches"))
        return cls(bins, shares, distances, reaches, _number(data, "mean"), _number(data, "sd"))

    def _counts(self, codes: Ints) -> Floats:
        return np.bincount(codes, minlength=len(self.bins)).astype(np.float64)


def _number_in_words(mean: float, sd: float, missing: float) -> str:
    if missing == 1:
        return "always missing"
    # A mean far from zero, such as a year's or a latitude's, needs more digits to show a shift.
    digits = 3 + int(math.log10(min(abs(mean) / sd, 1e6))) if abs(mean) > sd > 0 else 3
    words = f"mean {in_digits(mean, digits)}, SD {in_digits(sd)}"
    return words if missing < 0.005 else f"{words}, {missing:.0%} missing"


class Reference(NamedTuple):
    """All that scoring needs to know of the training rows."""

    rows: int  # that the shares were taken from
    columns: tuple[ColumnReference, ...]
    stretches: Floats  # rising lengths in rows; none unless the rows had an order in time or groups
    target: ColumnReference | None = None
    loss: str = "squared"  # that the model is judged by
    null_predictions: tuple[float, ...] = ()  # the target's mean, and its rate by exposure
    bias: float = 0.0  # out of fold
    bias_reaches: Floats = np.empty(0)
    clustered: bool = False  # whether errors come in runs: in time, or by group
    weight: str | None = None  # the column

    def over_stretch(self, by_length: Floats, rows: float) -> float:
        """What holds for a stretch of so many rows, from its values at the lengths measured."""
        if not len(by_length):
            return 0.0
        # Whatever moved the shortest stretch may have happened within fewer of its rows.
        concentration = max(self.stretches[0] / rows, 1.0)
        return concentration * np.interp(np.log(rows), np.log(self.stretches), by_length).item()

    def chance(self, rows: float, log_tests: float) -> float:
        """The difference in a share that fresh rows all but never show, in any of so many tests."""
        risk = log_tests + math.log(2 / _FALSE_ALARMS)
        return math.sqrt(risk / 2 * (1 / rows + 1 / self.rows))

    def drift(self, column: ColumnReference, new: ColumnSums) -> float:
        """How far a column has moved, as a multiple of what would still be ordinary."""
        bins, rows = column.bins, new.counts.sum()
        found = distance(bins, new.counts / rows - column.shares).item()
        log_sets = math.log(len(bins) if isinstance(bins, NumberBins) else 2 ** (len(bins) - 1))
        chance = self.chance(rows, log_sets + math.log(len(self.columns) + 1))
        usual = _ALLOWANCE * self.over_stretch(column.distances, rows)
        drift = found / max(chance, _LEAST_DISTANCE + usual)
        # A stretch of a slow column, such as a temperature, shares few values with the rest, so
        # its distance can say little. A change of unit still takes its mean too far.
        if reach := self.over_stretch(column.reaches, rows):
            moved = abs(new.shift_and_sd()[0]) / reach
            drift = max(drift, min(moved, found / max(chance, _MOSTLY_ELSEWHERE)))
        return float(drift)

    def compare(self, column: ColumnReference, new: ColumnSums) -> dict[str, Any]:
        drift, (before, now) = self.drift(column, new), column.in_words(new)
        name = column.bins.source
        return {"name": name, "drift": drift, "shifted": drift > 1, "training": before, "now": now}

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "columns": [column.to_json() for column in self.columns],
            "stretches": self.stretches.tolist(),
            "target": self.target and self.target.to_json(),
            "bias_reaches": self.bias_reaches.tolist(),
        }

    @classmethod
    def from_json(cls, data: Any, kinds: dict[str, str], target: str) -> Reference:
        rows, count = field(data, "rows", int), len(field(data, "stretches", list))
        stretches = _sizes(data, "stretches", count)
        valid = 0 < rows < 2**63 and (np.diff(stretches, prepend=0) > 0).all()
        require(bool(valid), "the rows or stretches of its reference are out of range")
        columns, loss = field(data, "columns", list), field(data, "loss", str)
        require(loss in LOSSES, "its loss is unknown")
        nulls = floats(data.get("null_predictions"), 2, "the null predictions")
        require(np.abs(nulls).max() <= LARGEST, "its null predictions are too large")
        return cls(
            rows,
            tuple(ColumnReference.from_json(each, kinds, count) for each in columns),
            stretches,
            ColumnReference.from_json(field(data, "target", dict), {target: "number"}, count),
            loss,
            tuple(nulls.tolist()),
            _number(data, "bias"),
            _sizes(data, "bias_reaches", count),
            field(data, "clustered", bool),
            field(data, "weight", str, type(None)),
        )


def _number(data: dict[str, Any], key: str) -> float:
    return floats([data.get(key)], 1, f"the values of {key!r}").item()


def _sizes(data: dict[str, Any], key: str, count: int) -> Floats:
    sizes = floats(data.get(key), count, f"the {key} of its reference")
    require(bool((sizes >= 0).all()), f"the {key} of its reference are negative")
    return sizes
