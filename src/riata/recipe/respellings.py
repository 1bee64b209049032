"""Join a label's rare spellings to its usual one, as predicting does with new spellings."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from riata.recipe.levels import loosened
from riata.recipe.profile import MAX_LEVELS, Levels, Survey

_RARER = 3
"""A spelling is a slip if it occurs once, or if the usual one has this many times its rows."""

_RARER_IF_SHORT = 20  # case tells codes of a letter or two apart, such as the genotypes AA and Aa
_SHORT = 2
_SHOWN = 3


def with_spellings_joined(survey: Survey) -> Survey:
    """The survey with the rows of each slip counted for its level, which `respelled` records."""
    levels, respelled = dict(survey.levels), {}
    for (name, part), seen in survey.levels.items():
        if part is None and (joins := _joins(seen)):
            respelled[name] = {
                seen.labels[slip]: seen.labels[usual] for slip, usual in joins.items()
            }
            into = [joins.get(at, at) for at in range(len(seen.labels))]
            kept = np.unique(into)
            levels[name, part] = Levels(
                [seen.labels[at] for at in kept],
                np.bincount(into, seen.counts)[kept].astype(np.intp),
                np.bincount(into, seen.weights)[kept].astype(np.float64),
            )
    return replace(survey, levels=levels, respelled=respelled) if respelled else survey


def respelling_note(respelled: dict[str, dict[str, str]]) -> str:
    pairs = [
        f"{slip!r:.52} as {usual!r:.52} in {name!r}"
        for name, slips in respelled.items()
        for slip, usual in slips.items()
    ]
    rest = f", and {len(pairs) - _SHOWN:,} more" * (len(pairs) > _SHOWN)
    return f"Read rare spellings as the usual ones: {', '.join(pairs[:_SHOWN])}{rest}"


def _joins(levels: Levels) -> dict[int, int]:
    """The usual spelling's position for each slip's. Two common spellings are two labels."""
    counts = levels.counts.tolist()
    if max(counts, default=0) < 2 or len(counts) > MAX_LEVELS:
        return {}
    alike = defaultdict(list)
    for at, label in enumerate(levels.labels):
        if label is not None:
            alike[loosened(label)].append(at)
    joins: dict[int, int] = {}
    for key, places in alike.items():
        if len(places) > 1:
            *slips, usual = sorted(places, key=counts.__getitem__)
            most = counts[slips[-1]]
            rarer = _RARER_IF_SHORT if len(key) <= _SHORT else _RARER
            if counts[usual] >= (rarer * most if most > 1 else 2):
                joins |= dict.fromkeys(slips, usual)
    return joins
