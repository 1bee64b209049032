"""Single columns that are not what they seem: leaks, codes for missing, codes for categories."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from riata.arrays import Floats
from riata.diagnostics.case import MOST_COLUMNS, Case, typed
from riata.diagnostics.statistics import beyond_chance, ranks, standardized
from riata.wording import listed, plural, shown

_LEAK = 0.99
_SCREENED_ROWS = 48
_MOST_LEAKS = 20
_NINES = re.compile(r"-9+(\.9+)?|9{2,}(\.9+)?")
_ROUND_NEGATIVE = re.compile(r"-[1-9]0*")
_MOST_LEVELS = 200
_WORTHWHILE = 0.08  # of the squared error


def _rank_correlations(block: Floats, y: Floats) -> Floats:
    """Spearman's, over the rows that each column has."""
    paired = np.where(np.isnan(block), np.nan, y[:, None]) if np.isnan(block).any() else y[:, None]
    return (standardized(ranks(block)) * standardized(ranks(paired))).sum(axis=0)


def leaks(case: Case) -> Iterator[str]:
    if len(case.evidence.recipe.inputs) < 2 or not case.names or len(case.y) < 8:
        return  # a lone column is meant to explain the target
    if case.options.loss == "logistic":
        return  # `perfect_separation` looks for these
    # A few rows that span the target's range rule out nearly every column.
    spread = np.argsort(case.y)[np.linspace(0, len(case.y) - 1, _SCREENED_ROWS).astype(np.intp)]
    spread = np.unique(spread)
    rough = np.abs(_rank_correlations(case.values[spread], case.y[spread]))
    suspects = [j for j in np.argsort(-rough)[:_MOST_LEAKS] if rough[j] > 0.75]
    found = {}
    for j in suspects:
        column = case.values[:, [j]]
        rho, rows = _rank_correlations(column, case.y)[0], int((~np.isnan(column)).sum())
        common = rows >= len(case.y) / 4
        if abs(rho) > _LEAK and common and beyond_chance(rho**2, 1, rows, len(case.names)):
            found[case.names[j]] = rho
    if found:
        names, count = list(found), len(found)
        yield (
            f"{listed(names)} all but {plural(count, 'equals', 'equal')} the target (rank "
            f"correlation {max(found.values(), key=abs):.4f}). If {plural(count, 'it', 'they')} "
            f"would not be known when predicting, the error is far too hopeful: "
            f"{case.without(names)}."
        )


def _stands_apart(code: float, column: Floats) -> bool:
    """Whether the column's extreme value `code` is too far from the rest to be a measurement."""
    uses = int((column == code).sum())
    rest = np.unique(column[(column != code) & ~np.isnan(column)])
    if len(rest) < 2:
        return False
    gap, span = np.abs(rest - code).min(), rest[-1] - rest[0]
    if _NINES.fullmatch(f"{code:.15g}") and gap > (span if uses > 1 else 10 * span):
        return len(rest) + uses > 4
    if len(rest) < 8 or uses < 3:
        return False
    lone_negative = code < -1 and rest[0] >= 0 and gap > 20 * np.median(np.diff(rest))
    return bool(gap > span or lone_negative)


def missing_codes(case: Case) -> Iterator[str]:
    facts = case.evidence.survey.quantities
    names = [*case.names, case.summary["target"]]
    lows = np.append(facts.low[case.surveyed], case.y.min())
    highs = np.append(facts.high[case.surveyed], case.y.max())

    def column(j: int) -> Floats:
        return case.values[:, j] if j < len(case.names) else case.y

    suspects = defaultdict(list)
    for extremes in (lows, highs):
        short = (np.round(extremes, 2) == extremes) & ((extremes <= -1) | (extremes >= 99))
        for j in np.flatnonzero(short).tolist():
            text = f"{extremes[j]:.15g}"
            if _NINES.fullmatch(text) or _ROUND_NEGATIVE.fullmatch(text):
                suspects[text].append(j)
    for text, columns in suspects.items():
        code = float(text)
        apart = [j for j in columns[:MOST_COLUMNS] if _stands_apart(code, column(j))]
        if apart:
            yield (
                f"{text} lies far from every other value in {listed([names[j] for j in apart])}, "
                f"and may be a code for missing. If so, refit with "
                f"{typed(na=(*case.options.na, text))}."
            )


def _gain_as_category(column: Floats, residuals: Floats, tries: int) -> float:
    """The share of the squared error that a mean for each value would remove, row left out."""
    _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
    if not 3 <= len(counts) <= min(_MOST_LEVELS, len(column) / 10):
        return 0.0
    sums, total = np.bincount(levels, residuals), residuals @ residuals
    if not beyond_chance((sums**2 / counts).sum() / total, len(counts) - 1, len(column), tries):
        return 0.0
    # Two rows of zero join each level, as a penalty would pull a rare one in.
    left = residuals - (sums[levels] - residuals) / (counts[levels] + 1)
    return float(1 - left @ left / total)


def integer_codes(case: Case) -> Iterator[str]:
    known = np.flatnonzero(np.isfinite(case.residuals))
    if not case.linear or case.automatic or len(known) < 30:
        return
    residuals = case.residuals[known] - case.residuals[known].mean()
    if residuals.std() < 0.03 * case.as_fitted(case.y).std():
        return  # what is left of a near-perfect fit is the penalty's shrinkage
    facts, examined = case.evidence.survey.quantities, case.strongest(MOST_COLUMNS)
    examined = examined[(facts.whole & (facts.high - facts.low >= 2))[case.surveyed[examined]]]
    gains = {
        case.names[j]: _gain_as_category(case.values[known, j], residuals, len(examined))
        for j in examined
        if case.names[j] != case.options.time
    }
    names = sorted((n for n in gains if gains[n] > _WORTHWHILE), key=lambda name: -gains[name])
    if names:
        cut, count = 1 - np.sqrt(1 - gains[names[0]]), len(names)
        yield (
            f"{listed(names)} {plural(count, 'holds', 'hold')} whole numbers whose effect is not "
            f"a straight line. As a category, {plural(count, 'it', shown(names[0]) + ' alone')} "
            f"would cut the error by about {cut:.0%}: refit with "
            f"{typed(categorical=(*case.options.categorical, *names[:5]))}."
        )
