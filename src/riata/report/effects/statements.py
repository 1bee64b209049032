"""What a term does, in a phrase or two: "+1,200 per 10", "-8% from 20 to 45", "×2.1 if Lyon"."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats
from riata.recipe.terms.number import Number
from riata.recipe.terms.product import Product
from riata.recipe.terms.tabulated import Curve
from riata.report.effects.profiles import (
    DATE,
    ColumnProfile,
    LevelProfile,
    NumberProfile,
    PairProfile,
    Profiles,
    WordProfile,
    is_unordered,
    size_of,
)
from riata.report.effects.units import step_of
from riata.report.subjects import abridged, shortened

_USUAL_ROWS = 0.95  # a curve is described where this share of the rows lie
_SLIGHT = 0.25  # of a curve's largest rise or fall, below which another goes unmentioned
_LONGEST_LABEL = 40
_MOST_COMPARED = 16  # positions of each column of a pair


class _Contrast(NamedTuple):
    values: Floats  # in the model, and in each deviation
    words: str


class Statement(NamedTuple):
    effect: float  # on the scale that was fitted
    margin: float | None  # half its range
    words: str
    direction: int = 0  # 1 if it says that a higher value raises the prediction, -1 if it lowers

    @property
    def is_clear(self) -> bool:
        """Whether its range, if it has one, keeps to one side of no effect."""
        return abs(self.effect) > (self.margin or 0.0)


def statements(profiles: Profiles, name: str) -> list[Statement]:
    def stated(contrasts: Iterator[_Contrast], ordered: bool = False) -> list[Statement]:
        found = []
        for values, words in contrasts:
            margin, effect = profiles.draws.margin(values[1:]), float(values[0])
            direction = int(np.sign(effect)) * ordered
            half = None if margin is None else float(margin)
            found.append(Statement(effect, half, words, direction))
        return [each for each in found if each.effect]

    parts, gaps = profiles.parts(name), stated(_of_gaps(profiles, name))
    bends = any(isinstance(term, Curve) and profiles.weights[0, span].any() for term, span in parts)
    if isinstance(parts[0][0], Number | Product) and not bends:
        return stated(_of_slope(profiles, name), ordered=True) + gaps
    profile = profiles.of(name)
    if isinstance(profile, NumberProfile):
        return stated(_of_curve(profile), ordered=True) + gaps
    if isinstance(profile, PairProfile):
        # Without the rows, any cell that is quoted might be one that no row ever had.
        return stated(_of_pair(profile)) if profiles.model.evidence else []
    assert profile is not None
    return stated(_of_levels(profile)) + gaps


def _of_slope(profiles: Profiles, name: str) -> Iterator[_Contrast]:
    term, span = profiles.parts(name)[0]
    slopes = profiles.weights[:, span.start]
    if slopes[0] and (not isinstance(term, Number) or term.varies):
        step = step_of(profiles.model, span.start)
        yield _Contrast(slopes * step.size, step.words)


def _of_gaps(profiles: Profiles, name: str) -> Iterator[_Contrast]:
    for term, span in profiles.parts(name):
        if isinstance(term, Number) and term.gaps:
            yield _Contrast(profiles.weights[:, span.stop - 1], "if missing")


def _of_curve(curve: NumberProfile) -> Iterator[_Contrast]:
    """The two largest of the rises and falls between its ends, its peak and its trough."""
    low, high = curve.histogram.central(1.0 if curve.time_format else _USUAL_ROWS)
    usual = np.flatnonzero((curve.places >= low) & (curve.places <= high))
    heights = curve.values[0]
    turns = sorted({*usual[[0, heights[usual].argmin(), heights[usual].argmax(), -1]]})
    if curve.time_format not in (None, DATE):  # a season has no ends
        turns = sorted([heights.argmin(), heights.argmax()])
    sizes = np.abs(np.diff(heights[turns]))
    legs = [
        leg
        for leg, size in zip(pairwise(turns), sizes, strict=True)
        if size >= _SLIGHT * sizes.max()
    ]
    legs = sorted(sorted(legs, key=lambda leg: -abs(heights[leg[1]] - heights[leg[0]]))[:2])
    for start, end in legs:
        ends = (curve.label(curve.places[at]) for at in (start, end))
        yield _Contrast(
            curve.values[:, end] - curve.values[:, start], "from {} to {}".format(*ends)
        )


def _of_levels(levels: LevelProfile) -> Iterator[_Contrast]:
    """The highest and the lowest."""
    values, highest, lowest = levels.values, levels.values[0].argmax(), levels.values[0].argmin()
    labels = {at: shortened(levels.labels[at], _LONGEST_LABEL) for at in (highest, lowest)}
    if isinstance(levels, WordProfile):
        yield from (_Contrast(values[:, at], f"with '{label}'") for at, label in labels.items())
    elif len(levels.labels) == 2:
        other, one = (shortened(label, _LONGEST_LABEL) for label in levels.labels)
        yield _Contrast(values[:, 1] - values[:, 0], f"if {one}, against {other}")
    else:
        for at in sorted(labels, key=lambda at: -abs(values[0, at])):
            yield _Contrast(values[:, at], f"if {labels[at]}")


def _of_pair(pair: PairProfile) -> Iterator[_Contrast]:
    """How much more a change in one column does at one value of the other than at another.

    Of all such differences between four cells, it is the largest for the rows that they hold.
    """
    strength = pair.shares * pair.values**2
    own, others = (np.sort(np.argsort(-strength.sum(axis=a))[:_MOST_COMPARED]) for a in (1, 0))
    values, noise = (each[np.ix_(own, others)] for each in (pair.values, 1 / (pair.shares + 1e-12)))
    changes, noise = values[None] - values[:, None], noise[None] + noise[:, None]
    scores = changes[:, :, None] - changes[..., None]
    scores /= np.sqrt(noise[:, :, None] + noise[..., None])
    i, j, k, m = np.unravel_index(scores.argmax(), scores.shape)
    ends = [own[[i, j]], others[[k, m]]]
    contrast = sum(
        sign * pair.at(ends[0][first], ends[1][second])
        for first, second, sign in ((1, 1, 1), (0, 1, -1), (1, 0, -1), (0, 0, 1))
    )
    # The column with fewer values is the one that changes, and it changes upwards.
    changing = int(size_of(pair.sides[1]) <= size_of(pair.sides[0]))
    if ends[changing][0] > ends[changing][1]:
        ends = [each[::-1] for each in ends]
    side, held = pair.sides[changing], pair.sides[1 - changing]
    start, end = (_label(side, at) for at in ends[changing])
    less, more = (_label(held, at) for at in ends[1 - changing])
    change = f"{end} over {start}" if is_unordered(side) else f"{start} to {end}"
    change = end if size_of(side) == 2 else change
    yield _Contrast(
        np.asarray(contrast),
        f"more for {_named(side, change)} at {_named(held, more)} than at {less}",
    )


def _label(side: ColumnProfile, at: int) -> str:
    if isinstance(side, NumberProfile):
        return side.label(side.places[at])
    return shortened(side.labels[at], _LONGEST_LABEL // 2)


def _named(side: ColumnProfile, label: str) -> str:
    """A date, or a label such as Lyon, speaks for itself."""
    if isinstance(side, NumberProfile):
        needs_name = side.time_format is None
    else:
        needs_name = side.places is not None or (len(label) < 4 and not side.in_order)
    return f"{abridged(side.name, _LONGEST_LABEL // 2)} {label}" if needs_name else label
