"""Columns that repeat one another: exact dependencies, variance inflation, correlated groups."""

from collections.abc import Iterator, Sequence

import numpy as np

from riata.arrays import Floats, Ints
from riata.diagnostics.case import MOST_COLUMNS, Case
from riata.diagnostics.statistics import beyond_chance, standardized
from riata.wording import listed, plural, shown

_EXACT = 1e-11  # the share of a column's variance that the others leave unexplained
_INFLATED = 10.0
_TOGETHER = 0.95
_NAMED = 3
_LONGEST_LIST = 12


def collinearity(case: Case) -> Iterator[str]:
    if not case.linear:
        return
    examined = case.strongest(MOST_COLUMNS)
    # Of columns that repeat one another the last is to go, so those without a weight come last.
    examined = examined[np.argsort(case.effects[examined] == 0, kind="stable")]
    names = [case.names[j] for j in examined]
    correlations = _correlations(case, examined)
    if case.wide:
        yield from _groups(case, examined, correlations)
        return
    kept, dependent = dependencies(correlations)
    if dependent and not case.options.intercept:
        # Without an intercept to absorb the 5, x + 5 does not follow from x.
        block = np.nan_to_num(case.values[:, examined])
        block /= np.maximum(np.linalg.norm(block, axis=0), 1e-300)
        dependent = dependencies(block.T @ block)[1]
    ols = case.summary["model"] == "ols"
    flags = _flags(case)[examined]
    # A full block of 0/1 columns is a category that was spelled out. A penalty is at ease with it.
    redundant = {
        names[j]: [names[k] for k in parts]
        for j, parts in dependent.items()
        if ols or len(parts) < 2 or not flags[[j, *parts]].all()
    }
    if redundant:
        yield _exact(case, redundant)
    elif ols:
        yield from _dependent_levels(case)
    kept = kept[~flags[kept]]
    yield from _inflation(case, examined[kept], correlations[np.ix_(kept, kept)], list(redundant))


def _flags(case: Case) -> np.ndarray:
    facts = case.evidence.survey.quantities
    return (facts.whole & (facts.low == 0) & (facts.high == 1))[case.surveyed]


def _correlations(case: Case, examined: Ints) -> Floats:
    """Over all the rows, where their moments were taken."""
    moments = case.evidence.moments
    if moments is None:
        scaled = standardized(case.columns(examined))
        return scaled.T @ scaled
    columns = case.design_columns[examined]
    scatter = moments.scatter[np.ix_(columns, columns)]
    lengths = np.sqrt(scatter.diagonal())
    return np.nan_to_num(scatter / lengths / lengths[:, None], posinf=0.0, neginf=0.0)


def dependencies(correlations: Floats) -> tuple[Ints, dict[int, list[int]]]:
    """The independent columns; and each other one, with the earlier columns that make it up."""
    size = len(correlations)
    inverse = np.zeros((size, size))  # of the Cholesky factor of the kept columns
    kept: list[int] = []
    dependent = {}
    for j in np.flatnonzero(correlations.diagonal() > 0.5).tolist():
        rank = len(kept)
        projected = inverse[:rank, :rank] @ correlations[kept, j]
        weights = projected @ inverse[:rank, :rank]
        left = correlations[j, j] - projected @ projected
        if left < _EXACT:
            dependent[j] = [kept[k] for k in np.flatnonzero(np.abs(weights) > 1e-5)]
        else:
            inverse[rank, : rank + 1] = np.append(-weights, 1.0) / np.sqrt(left)
            kept.append(j)
    return np.array(kept, np.intp), dependent


def _relations(redundant: dict[str, list[str]]) -> str:
    return _examples(
        [f"{shown(name)} follows exactly from {listed(parts)}" for name, parts in redundant.items()]
    )


def _examples(findings: Sequence[str]) -> str:
    """All of a few, or the first of many."""
    if len(findings) <= _NAMED:
        return "; ".join(findings)
    return f"{findings[0]}; and {len(findings) - 1:,} more likewise"


def _remedy(case: Case, names: Sequence[str]) -> str:
    """`names` has the worst first."""
    if len(names) <= _LONGEST_LIST:
        return case.without(names)
    return f"{len(names):,} columns must go: to start, {case.without(names[:_LONGEST_LIST])}"


def _exact(case: Case, redundant: dict[str, list[str]]) -> str:
    return (
        f"{_relations(redundant)}. The data cannot tell their weights apart. To remove the "
        f"redundancy and lose no information, {_remedy(case, list(redundant))}."
    )


def _dependent_levels(case: Case) -> Iterator[str]:
    """Without a penalty, levels and missing indicators that coincide have no unique weights."""
    recipe, rows = case.evidence.recipe, case.evidence.rows
    size = len(recipe.names)
    rank = (case.summary["inference"] or {}).get("rank", size)
    if rank >= size or rows.sampled or size > min(2 * MOST_COLUMNS, len(case.counted) - 3):
        return
    scaled = standardized(np.asarray(recipe.matrix(rows.frame))[case.counted])
    _, dependent = dependencies(scaled.T @ scaled)
    if dependent and case.options.intercept:
        named = {recipe.names[j]: [recipe.names[k] for k in of] for j, of in dependent.items()}
        yield (
            f"{_relations(named)}. The data cannot tell their weights apart; --model ridge "
            "shares the effect among them."
        )


def _inflation(case: Case, examined: Ints, correlations: Floats, gone: list[str]) -> Iterator[str]:
    names, unused = [case.names[j] for j in examined], case.effects[examined] == 0
    if len(names) < 2:
        return
    rows = case.summary["rows"] if case.evidence.moments else len(case.counted)
    inverse = np.linalg.pinv(correlations, 1e-15, hermitian=True)
    factors = inverse.diagonal().copy()
    removed: list[int] = []
    partners: dict[int, list[str]] = {}
    while (terms := len(names) - len(removed) - 1) > 0:
        j = int(inverse.diagonal().argmax())
        factor = inverse[j, j]
        # Independent columns inflate one another by (rows - 1) / (rows - 1 - terms) as well.
        inflated = factor * (rows - 1 - terms) / (rows - 1) > _INFLATED
        if not (inflated and beyond_chance(1 - 1 / factor, terms, rows, len(names))):
            break
        weights = np.abs(inverse[j]) / factor  # of the others, when column j is fitted on them
        weights[j] = 0.0
        leading = [k for k in np.argsort(-weights)[:_NAMED] if weights[k] > weights.max() / 3]
        partners.setdefault(j, [names[k] for k in leading])
        # A partner that the model does without is the better one to lose, if that does as well.
        eased = factor - inverse[j] ** 2 / inverse.diagonal()  # j's factor without each other one
        k = next((k for k in (j, *leading) if unused[k] and eased[k] < _INFLATED), j)
        removed.append(k)
        inverse = inverse - np.outer(inverse[k], inverse[k] / inverse[k, k])  # as without it
    if not removed:
        return
    told = [
        f"{shown(names[j])} moves with {listed(others)} (variance inflation {factors[j]:,.0f})"
        for j, others in partners.items()
    ]
    yield (
        f"{_examples(told)}. That does predictions little harm, but makes these weights unsteady. "
        f"To read them one by one, {_remedy(case, [*gone, *(names[j] for j in removed)])}."
    )


def _groups(case: Case, examined: Ints, correlations: Floats) -> Iterator[str]:
    """On wide data every column follows from the others, so only pairs mean anything."""
    sizes = np.abs(correlations)
    least = next(
        (
            r
            for r in (_TOGETHER, 0.99, 0.9999)
            if beyond_chance(r**2, 1, len(case.counted), len(case.names) ** 2)
        ),
        np.inf,
    )
    names, effects = [case.names[j] for j in examined], case.effects[examined]
    close, free = sizes > least, np.ones(len(names), bool)
    groups = []
    for j in np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)]:
        members = np.flatnonzero(close[j] & free)
        if free[j] and len(members) > 1:
            free[members] = False
            groups.append([names[j], *(names[k] for k in members if k != j)])
    if groups:
        count = len(groups)
        spare = [name for group in groups for name in group[1:]]
        if len(spare) <= _LONGEST_LIST:
            advice = f"to keep one of each, {case.without(spare)}"
        elif case.summary["l1_ratio"]:
            advice = "--model ridge spreads the weight over a whole group"
        else:
            advice = "--model lasso keeps few of each"
        yield (
            f"The model's leading columns include {count:,} {plural(count, 'group', 'groups')} "
            f"correlated above {least:g}{plural(count, ':', ', such as')} {listed(groups[0], 4)}. "
            f"The data can hardly tell their weights apart; {advice}."
        )
