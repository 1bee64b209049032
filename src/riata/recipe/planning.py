"""Decide from a survey which columns to leave out, and what the others become."""

import math
import re
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import Literal

import numpy as np

from riata.errors import InputError
from riata.recipe.levels import LevelIndex
from riata.recipe.naming import spaced
from riata.recipe.profile import CALENDAR, MAX_LEVELS, Levels, Survey
from riata.recipe.terms.base import Term
from riata.recipe.terms.category import Category, CommonLevels
from riata.recipe.terms.dates import CalendarPart, Trend
from riata.recipe.terms.number import Boolean, Number
from riata.recipe.terms.product import MAX_DEGREE, Product

Missing = Literal["mean", "median", "knn", "drop"]

MAX_LEVEL_COLUMNS = 100_000
MAX_PRODUCTS = 20_000
# The reasons for leaving out a text whose words may still be of use.
UNIQUE_TEXT, NEARLY_UNIQUE_TEXT = FREE_TEXT = ("all-unique text", "nearly unique text")

_COMMON_ROWS = 10  # that a label needs to be common
_LEAST_COMMON_SHARE = 0.05  # of the rows, for common labels to be kept without the rare ones
_LEAST_SINGLETONS = 30
_SINGLETON_SHARE = 0.6  # of the rows with rare labels; under Zipf's law it is about 0.35

_LINEAR_TERMS: dict[str, type[Number]] = {"number": Number, "boolean": Boolean, "date": Trend}
_LARGEST_EXPONENT = 150  # of a product, whose square must still be a float
_ID_NAME = re.compile(  # of a name's words, in lower case and joined by single spaces
    r".*\b(id|idx|unnamed)\b.*"
    r"|(row|record|obs|observation|case|serial|sr|sl|s)? ?(id|no|nr|num|number|index|names)"
    r"|row|record|obs|observation|case|serial|instant|key"
    r"|"  # no words at all, as in "#"
)


@dataclass(frozen=True)
class Preparing:
    """The choices that shape a recipe."""

    missing: Missing = "mean"
    degree: int = 1
    drop_first_level: bool = False
    unnamed: frozenset[str] = frozenset()  # columns that had no header
    insisted: frozenset[str] = frozenset()  # columns asked for, so never taken for identifiers


def dropped_columns(survey: Survey, preparing: Preparing) -> dict[str, str]:
    """The columns that a model cannot learn from, each with the reason."""
    facts, positions = survey.quantities, survey.positions
    # Where gaps stay, one value and some gaps still tell two kinds of row apart.
    keeps_gaps = preparing.missing != "drop"
    dropped = {}
    for name, kind in survey.kinds.items():
        if kind == "text":
            levels = survey.levels[name, None]
            distinct = _distinct(levels)
            empty, single, gaps = distinct == 0, distinct == 1, distinct < len(levels.labels)
            identifier = _free_text(levels)
        else:
            at = positions[name]
            empty, single = facts.missing[at] == survey.rows, facts.low[at] == facts.high[at]
            gaps = facts.missing[at] > 0
            counter = kind == "number" and _counts_rows(name, at, survey, preparing)
            identifier = "row identifier" if counter else None
        if empty:
            dropped[name] = "empty"
        elif single and not (gaps and keeps_gaps):
            dropped[name] = "constant"
        elif identifier and name not in preparing.insisted:
            dropped[name] = identifier
    return dropped


def plain_terms(survey: Survey, preparing: Preparing, dropped: dict[str, str]) -> list[Term]:
    """The terms of the columns that stay. Refuses a design that is past the limits."""
    facts, positions = survey.quantities, survey.positions
    varies, gaps = (facts.low < facts.high).tolist(), (facts.missing > 0).tolist()
    terms: list[Term] = []
    numbers = {}
    for name, kind in survey.kinds.items():
        if name in dropped:
            continue
        if kind == "text":
            terms.append(_category(name, None, survey, preparing))
            continue
        at = positions[name]
        learned = survey.means_and_ranges[name]
        terms.append(_LINEAR_TERMS[kind](name, varies[at], gaps[at], *learned))
        if kind == "date":
            parts = (part for part in CALENDAR if _distinct(survey.levels[name, part]) > 1)
            terms += [_category(name, part, survey, preparing) for part in parts]
        elif kind == "number" and varies[at]:
            numbers[name] = at
    _check_levels([term for term in terms if isinstance(term, Category)])
    return [*terms, *map(Product, _products(numbers, survey, preparing.degree))]


def _distinct(levels: Levels) -> int:
    return len(levels.labels) - (levels.labels[-1:] == [None])


def _free_text(levels: Levels) -> str | None:
    """The reason why no label of a name, an id or a comment is worth a column, if none is."""
    counts = levels.counts[: _distinct(levels)]
    if len(counts) > 1 and counts.max() == 1:
        return UNIQUE_TEXT
    few_common = counts[counts >= _COMMON_ROWS].sum() < _LEAST_COMMON_SHARE * counts.sum()
    if _rare_labels_are_unique(levels) and (few_common or len(counts) > MAX_LEVELS):
        return NEARLY_UNIQUE_TEXT
    return None


def _rare_labels_are_unique(levels: Levels) -> bool:
    """Whether a new row without a common label will most likely have one never seen before.

    The share of rows whose label occurs once estimates that chance (the Good-Turing estimate).
    """
    counts = levels.counts[: _distinct(levels)]
    singletons, rare = np.count_nonzero(counts == 1), counts[counts < _COMMON_ROWS].sum()
    return bool(singletons >= max(_LEAST_SINGLETONS, _SINGLETON_SHARE * rare))


def _counts_rows(name: str, at: int, survey: Survey, preparing: Preparing) -> bool:
    facts = survey.quantities
    if not facts.whole[at] or facts.missing[at]:
        return False
    low, high = facts.low[at], facts.high[at]
    starts_early = 0 <= low <= max(survey.rows, high / 4)  # years start later
    words = " ".join(re.findall(r"[^\W_]+", spaced(name)))
    if not facts.rising[at]:
        # Rows that were shuffled, sorted or split for training keep their numbers.
        room = (high - low + 1) / survey.rows
        is_index = (name == "c1" and name in preparing.unnamed) or (
            words.split()[-1:] == ["id"] and room <= 2
        )
        return is_index and starts_early and room >= 1
    steps_by_one = 4 * facts.unit_steps[at] >= survey.rows  # often enough, with rows left out
    if name in preparing.unnamed:
        return starts_early and (steps_by_one or facts.unit_steps[at] > 2)
    # The ending alone is weak evidence: "customerid", but also "paid".
    return _ID_NAME.fullmatch(words) is not None or (steps_by_one and words.endswith("id"))


def _category(name: str, part: str | None, survey: Survey, preparing: Preparing) -> Category:
    levels = survey.levels[name, part]
    if _distinct(levels) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has more than {MAX_LEVELS:,} different labels, the limit for a "
            "category. Leave it out with --drop, or group its labels."
        )
    if part is None and name not in preparing.insisted and _rare_labels_are_unique(levels):
        common = [levels.labels[at] for at in np.flatnonzero(levels.counts >= _COMMON_ROWS)]
        if common:
            return CommonLevels(LevelIndex(name, common), False, np.zeros(len(common)))
    count = len(levels.labels) if part is None else _distinct(levels)
    index = LevelIndex(name, levels.labels, part, respelled=survey.respelled.get(name))
    term = Category if part is None else CalendarPart
    return term(index, preparing.drop_first_level or count == 2, np.empty(0)).learn(survey)


def _check_levels(categories: list[Category]) -> None:
    total = sum(len(category.levels) for category in categories)
    if total > MAX_LEVEL_COLUMNS:
        widest = max(categories, key=lambda category: len(category.levels))
        raise InputError(
            f"The categories have {total:,} levels in all, and the limit is "
            f"{MAX_LEVEL_COLUMNS:,}. Leave some out with --drop: {widest.source!r} alone has "
            f"{len(widest.levels):,}."
        )


def _products(numbers: dict[str, int], survey: Survey, degree: int) -> list[tuple[str, ...]]:
    if not 1 <= degree <= MAX_DEGREE:
        raise InputError(f"--degree must be from 1 to {MAX_DEGREE}, not {degree}.")
    if degree == 1:
        return []
    count = math.comb(len(numbers) + degree, degree) - 1 - len(numbers)
    if count > MAX_PRODUCTS:
        raise InputError(
            f"--degree {degree} on {len(numbers):,} numeric columns would add {count:,} columns, "
            f"and the limit is {MAX_PRODUCTS:,}. Lower --degree, or choose columns with --features."
        )
    facts = survey.quantities
    binary = set()
    for name, at in numbers.items():
        largest = max(-facts.low[at], facts.high[at])
        if degree * math.log10(largest) > _LARGEST_EXPONENT:
            raise InputError(
                f"Column {name!r} reaches {largest:.3g}, too large to raise to the power "
                f"{degree}. Lower --degree, or rescale the column."
            )
        if facts.whole[at] and (facts.low[at], facts.high[at]) == (0, 1):
            binary.add(name)
    # A power of a 0/1 column would only repeat it.
    return [
        factors
        for size in range(2, degree + 1)
        for factors in combinations_with_replacement(numbers, size)
        if not any(a == b and a in binary for a, b in pairwise(factors))
    ]
