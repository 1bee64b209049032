"""Plots of what one term adds: a curve, levels or words, or a pair of columns."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, DateFormatter
from matplotlib.patches import Patch

from riata.arrays import Floats, Ints
from riata.report.effects.profiles import (
    DATE,
    DAY_OF_YEAR,
    ColumnProfile,
    LevelProfile,
    NumberProfile,
    PairProfile,
    Profiles,
    is_unordered,
    labels_of,
    resampled,
    size_of,
)
from riata.report.effects.uncertainty import draws_of
from riata.report.effects.units import Amounts, units_of
from riata.report.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    SERIES,
    effect_ticks,
    legend,
    name_axes,
    name_rows,
    name_ticks,
    prepared,
)
from riata.report.subjects import NothingToDraw, abridged, shortened

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

MOST_LEVELS = 12

_MOST_LINES = 4
_VISIBLE_ROWS = 0.99  # or a long tail would squeeze all the others into a corner
_HISTOGRAM_HEIGHT = 0.14  # of the plot's
_LONGEST_LABEL, _LONGEST_NAME = 16, 24
_CHARACTERS_ACROSS = 30  # of labels under a plot
_DIVERGING = LinearSegmentedColormap.from_list("effect", [ORANGE, "#f4f4f2", BLUE])


def term_effect(model: FittedModel, ax: Axes | None = None, *, term: str | None = None) -> Axes:
    """What one term adds to the prediction; by default the strongest.

    `term` is a name from `summary()["terms"]`. A number is drawn as a line, with its 90% range and
    the rows' spread; levels and words as points; a pair as a few lines or as a heat map.
    """
    profiles, summary = Profiles(model, draws_of(model)), model.contents.summary
    if not summary["terms"]:
        raise NothingToDraw("Every weight of the model is zero.")
    return draw_term(profiles, ax, term=summary["terms"][0]["name"] if term is None else term)


def draw_term(profiles: Profiles, ax: Axes | None = None, *, term: str) -> Axes:
    profile, contents = profiles.of(term), profiles.model.contents
    if profile is None:
        raise NothingToDraw(f"The term {term!r} is a single weight, with no shape to draw.")
    ax, units = prepared(ax), units_of(contents.predictor.scale)
    title = units.title(abridged(contents.summary["target"], 18))
    if isinstance(profile, PairProfile):
        if (grouping := grouping_side(profile)) is None:
            _heat_map(ax, profile, units)
            return ax
        name = _lines(ax, profiles, profile, grouping)
    elif isinstance(profile, NumberProfile):
        name = _curve(ax, profile, profiles.draws.margin(profile.values[1:]))
    elif profile.in_order:
        name = _levels_in_order(ax, profile, profiles.draws.margin(profile.values[1:]))
    else:
        shown = _strongest_levels(ax, profile, profiles.draws.margin(profile.values[1:]))
        effect_ticks(ax.xaxis, units, 3)
        name_axes(ax, units.title("") + shown if shown else title, "")
        return ax
    ax.axhline(0, color=GREY, linewidth=0.7, zorder=1.5)
    effect_ticks(ax.yaxis, units, 5)
    name_axes(ax, abridged(name, _LONGEST_NAME), title)
    return ax


def grouping_side(pair: PairProfile) -> int | None:
    """The column with a line for each of its few values; None if it takes a heat map."""
    sizes = [size_of(side) for side in pair.sides]
    few = int(sizes[1] <= sizes[0])
    along = pair.sides[1 - few]
    readable = isinstance(along, NumberProfile) or along.in_order or size_of(along) <= _MOST_LINES
    return few if sizes[few] <= _MOST_LINES and readable else None


def _curve(ax: Axes, curve: NumberProfile, margin: Floats | None) -> str:
    visible = _lay_along(ax, curve)
    x, y = curve.places[visible], curve.values[0, visible]
    ax.plot(x, y, color=BLUE, linewidth=1.8)
    if margin is not None:
        ax.fill_between(x, y - margin[visible], y + margin[visible], color=BLUE, alpha=0.16, lw=0)
    places, shares = curve.histogram
    if shares.any():
        mirrored = np.pad(places, 1, "reflect", reflect_type="odd")
        edges = mirrored[:-1] / 2 + mirrored[1:] / 2
        density = shares / np.diff(edges)
        # One very common value would flatten all the rest.
        density = np.minimum(density, 1.5 * np.sort(density)[-2] or np.inf)
        heights = np.append(density, 0) * _HISTOGRAM_HEIGHT / density.max()
        strip: dict[str, Any] = {
            "transform": ax.get_xaxis_transform(),
            "color": PALE,
            "alpha": 0.7,
            "lw": 0,
        }
        low, high = ax.get_ylim()
        ax.fill_between(edges, heights, step="post", **strip)
        ax.set_ylim(low - _HISTOGRAM_HEIGHT * (high - low), high)
    return curve.name


def _lay_along(ax: Axes, side: ColumnProfile) -> slice:
    """Give the horizontal axis to this column, and return the positions that are in view."""
    if isinstance(side, LevelProfile):
        _name_across(ax, side.labels, every_one=is_unordered(side))
        ax.set_xlim(-0.6, len(side.labels) - 0.4)
        return slice(None)
    low, high = side.histogram.central(1.0 if side.time_format else _VISIBLE_ROWS)
    ax.set_xlim(low, high)
    if side.time_format:
        locator = AutoDateLocator(minticks=2, maxticks=6)
        seasonal = DateFormatter("%b" if side.time_format == DAY_OF_YEAR else side.time_format)
        formatter = ConciseDateFormatter(locator) if side.time_format == DATE else seasonal
        ax.xaxis.set(major_locator=locator, major_formatter=formatter)
    first, last = side.places.searchsorted(low, "right") - 1, side.places.searchsorted(high)
    return slice(max(first, 0), last + 1)


def _name_across(
    ax: Axes, labels: list[str], *, every_one: bool, width: int = _CHARACTERS_ACROSS
) -> None:
    """As many as fit side by side; or, if none can be guessed from its neighbours, on two lines."""
    room = width // len(labels)
    if every_one:
        name_ticks(ax.xaxis, range(len(labels)), [shortened(each, 2 * room) for each in labels])
        if max(map(len, labels)) > room:
            lower: list[Any] = ax.xaxis.get_major_ticks()[1::2]
            for tick in lower:
                tick.set_pad(tick.get_pad() + tick.label1.get_fontsize() + 1)
        return
    step = -(-len(labels) * (max(map(len, labels)) + 1) // width)
    name_ticks(ax.xaxis, range(0, len(labels), step), labels[::step])


def _levels_in_order(ax: Axes, levels: LevelProfile, margin: Floats | None) -> str:
    _lay_along(ax, levels)
    x, y = np.arange(len(levels.labels)), levels.values[0]
    ax.plot(x, y, "o-", color=BLUE, markersize=3.5, linewidth=0.8)
    if margin is not None:
        ax.vlines(x, y - margin, y + margin, color=BLUE, alpha=0.3, linewidth=3)
    return levels.name


def _strongest_levels(ax: Axes, levels: LevelProfile, margin: Floats | None) -> str:
    """Returns a remark on how many are shown."""
    values = levels.values[0]
    order = np.argsort(-values, kind="stable")
    if len(order) > MOST_LEVELS:
        order = np.append(order[: MOST_LEVELS // 2], order[-MOST_LEVELS // 2 :])
    rows, x = np.arange(len(order)), values[order]
    ax.plot(x, rows, "o", color=BLUE, markersize=4.5)
    if margin is not None:
        ax.hlines(rows, x - margin[order], x + margin[order], color=BLUE, alpha=0.3, linewidth=3)
    ax.axvline(0, color=GREY, linewidth=0.7, zorder=1.5)
    name_rows(ax, [shortened(levels.labels[at], _LONGEST_LABEL) for at in order])
    if len(order) == len(values):
        return ""
    ax.axhline(MOST_LEVELS / 2 - 0.5, color=PALE, linewidth=0.8, linestyle=":")
    return f" ({len(order)} of {len(values):,})"


def _lines(ax: Axes, profiles: Profiles, pair: PairProfile, grouping: int) -> str:
    """With what each column adds alone, so that a line is the whole effect of the two."""
    groups, along = pair.sides[grouping], pair.sides[1 - grouping]
    values, shares = (each.T if grouping else each for each in (pair.values, pair.shares))
    together, own = replace(along, values=values), profiles.own_effect(along)
    if isinstance(along, NumberProfile):
        knots = [
            along.histogram.places,
            *([] if own is None or own.places is None else [own.places]),
        ]
        along = replace(along, places=np.union1d(along.places, np.concatenate(knots)))
    values = resampled(together, along) + (0 if own is None else resampled(own, along)[0])
    if (own := profiles.own_effect(groups)) is not None:
        values += resampled(own, groups)[0, :, None]
    # A line runs only as far as its group has rows.
    occupied = resampled(replace(together, values=(shares > 0).astype(np.float64)), along) > 0.5
    for way in (1, -1):
        values[~np.logical_or.accumulate(occupied[:, ::way], axis=1)[:, ::way]] = np.nan
    visible, is_number = _lay_along(ax, along), isinstance(along, NumberProfile)
    x = along.places[visible] if isinstance(along, NumberProfile) else np.arange(size_of(along))
    style: dict[str, Any] = {"linewidth": 1.6, "marker": "" if is_number else "o", "markersize": 3}
    lines = [
        ax.plot(x, row[visible], color=colour, **style)[0]
        for row, colour in zip(values, SERIES, strict=False)
    ]
    labels = [shortened(label, 11) for label in labels_of(groups)]
    spare = _CHARACTERS_ACROSS + 4 - sum(len(label) + 5 for label in labels)
    if spare > 3:
        labels[0] = f"{abridged(groups.name, spare)}: {labels[0]}"
    columns = len(lines) if spare > 0 else -(-len(lines) // 2)
    legend(ax, list(zip(lines, labels, strict=True)), columns)
    return along.name


def _heat_map(ax: Axes, pair: PairProfile, units: Amounts) -> None:
    """A cell for each two positions, which hold about as many rows each; blank with no rows."""
    # Labels that are words read better down the side.
    across = int(is_unordered(pair.sides[0]) and not is_unordered(pair.sides[1]))
    sides = pair.sides[1 - across], pair.sides[across]
    values, shares = (each if across else each.T for each in (pair.values, pair.shares))
    strength = shares * values**2
    rows = _shown_positions(sides[0], strength.sum(axis=1), MOST_LEVELS)
    columns = _shown_positions(sides[1], strength.sum(axis=0), MOST_LEVELS // 2)
    cells = np.ma.masked_where(shares <= 0, values)[np.ix_(rows, columns)]
    # A few cells in a tail would otherwise take all the colour.
    weights = shares[np.ix_(rows, columns)].ravel() + 1e-12
    sizes = np.abs(cells.filled(0)).ravel()
    reach = float(np.quantile(sizes, _VISIBLE_ROWS, weights=weights, method="inverted_cdf")) or 1.0
    scale: dict[str, Any] = {"cmap": _DIVERGING, "vmin": -reach, "vmax": reach}
    ax.imshow(cells, aspect="auto", origin="lower", interpolation="none", **scale)
    ax.grid(False)
    down, along = (
        [labels_of(side)[at] for at in own]
        for side, own in zip(sides, (rows, columns), strict=True)
    )
    step = -(-len(down) // MOST_LEVELS)
    down = [shortened(label, 12) for label in down]
    name_ticks(ax.yaxis, range(0, len(down), step), down[::step])
    width = _CHARACTERS_ACROSS - max(max(map(len, down)) - 4, 0)
    _name_across(ax, along, every_one=is_unordered(sides[1]), width=width)
    keys = [(Patch(color=ORANGE), -reach), (Patch(color=BLUE), reach)]
    legend(ax, [(key, units.text(end).replace("-", "−")) for key, end in keys])
    name_axes(ax, *(abridged(side.name, _LONGEST_NAME) for side in reversed(sides)))


def _shown_positions(side: ColumnProfile, strength: Floats, most: int) -> Ints:
    if not is_unordered(side):
        return np.arange(len(strength))
    return np.sort(np.argsort(-strength, kind="stable")[:most])
