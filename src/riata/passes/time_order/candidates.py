"""The columns that could say when each row happened, judged from the survey alone."""

import re
from collections.abc import Container, Iterator

from riata.arrays import Floats
from riata.reading.types.dates import MONTHS
from riata.recipe.clock import YEARS, Clock, Subdivision
from riata.recipe.levels import LevelIndex
from riata.recipe.naming import spaced
from riata.recipe.profile import Survey

_MOST_MISSING = 0.02  # of the rows: those without a time cannot be put in order
# For each subdivision, its greatest count and the words that name it.
_SUBDIVISIONS = {
    "month": (12, {"month", "mon", "mo", "mth", "mnth", "mm", "mes", "mois", "monat"}),
    "quarter": (4, {"quarter", "qtr", "qrt", "q", "trimestre", "quartal"}),
    "week": (53, {"week", "wk", "weekofyear"}),
    "day": (31, {"day", "dd", "dia", "jour", "tag"}),
}
_TIME_WORDS = {"year", "yr", "time", "date", "period"}
_LARGEST_COUNT = 100_000  # of periods. 202401 is a code, which jumps at the end of each year
_NUMBERING = {"no", "num", "number", "index", "id"}
_ATTRIBUTE = re.compile(
    r".*birth.*|dob|born|buil[td]|blt|construct.*|model.*|made|manufactur.*|vintage|"
    r"found(ed|ing)|establish.*|remod.*|renovat.*"
)


def candidate_clocks(survey: Survey, dropped: Container[str]) -> Iterator[Clock]:
    """Dates first, then years with whatever columns subdivide them, then counts of periods."""
    kept = {name: kind for name, kind in survey.kinds.items() if name not in dropped}
    facts, positions = survey.quantities, survey.positions
    complete = facts.missing <= _MOST_MISSING * survey.rows
    yearlike = complete & (facts.low >= YEARS[0]) & (facts.high <= YEARS[1])
    counting = complete & facts.whole & ~yearlike & (facts.high < _LARGEST_COUNT)
    for name, kind in kept.items():
        if kind == "date" and complete[positions[name]]:
            yield Clock(name, "date")
    for name, kind in kept.items():
        if kind == "number" and yearlike[positions[name]]:
            if facts.whole[positions[name]]:
                yield Clock(name, "year", _subdivisions(survey, dropped))
            elif _TIME_WORDS & _words(name):  # as in 1960.25
                yield Clock(name, "year")
    for name, kind in kept.items():
        if kind == "number" and counting[at := positions[name]]:
            words, span = _words(name) - _NUMBERING, facts.high[at] - facts.low[at]
            # Weeks that run past 53 do not come round again.
            if any(words and words <= own and span > most for most, own in _SUBDIVISIONS.values()):
                yield Clock(name, "number")


def named_clock(
    name: str, kind: str, values: Floats, survey: Survey, dropped: Container[str]
) -> Clock:
    """The clock of --time. A year brings its months with it, and a month its year."""
    if kind == "date":
        return Clock(name, "date")
    if YEARS[0] <= values.min() <= values.max() <= YEARS[1]:
        whole = (values == values.round()).all()
        return Clock(name, "year", _subdivisions(survey, dropped) if whole else ())
    years = (each for each in candidate_clocks(survey, dropped) if not describes_the_subject(each))
    return next((each for each in years if name in each.sources), Clock(name, "number"))


def describes_the_subject(clock: Clock) -> bool:
    """Whether its name says that it dates a person or a thing, and not the row's own event."""
    return any(map(_ATTRIBUTE.fullmatch, _words(clock.source)))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", spaced(name)))


def _subdivisions(survey: Survey, dropped: Container[str]) -> tuple[Subdivision, ...]:
    names = [name for name in survey.kinds if name not in dropped]

    def first(unit: str) -> Subdivision | None:
        return next(filter(None, (_as_subdivision(survey, name, unit) for name in names)), None)

    if (month := first("month")) and (day := first("day")):
        return month, day
    finest = first("week") or month or first("quarter")
    return (finest,) if finest else ()


def _as_subdivision(survey: Survey, name: str, unit: str) -> Subdivision | None:
    most, words = _SUBDIVISIONS[unit]
    named = bool(words & _words(name))
    if survey.kinds[name] == "number" and named:
        facts, at = survey.quantities, survey.positions[name]
        # Days that end at 7 are weekdays.
        counts_up = facts.whole[at] and facts.low[at] >= 0 and most / 2 < facts.high[at] <= most
        return Subdivision(name, unit) if counts_up else None
    if survey.kinds[name] != "text":
        return None
    labels = [label for label in survey.levels[name, None].labels if label is not None]
    if not most / 2 < len(labels) <= most:
        return None
    counts = [_count_of(label.casefold(), unit, named) for label in labels]
    if len(set(counts)) < len(counts) or not all(1 <= count <= most for count in counts):
        return None
    return Subdivision(name, unit, LevelIndex(name, labels), tuple(map(float, counts)))


def _count_of(label: str, unit: str, named: bool) -> int:
    """Of "March", "m03" or "Q3"; 0 for any other label."""
    if unit == "month" and label[:3] in MONTHS:
        return MONTHS.index(label[:3]) + 1
    match = re.fullmatch(r"([a-z]*)\W?([0-9]{1,2})", label)
    return int(match[2]) if match and (named or match[1] in _SUBDIVISIONS[unit][1]) else 0
