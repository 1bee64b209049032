"""A target that is a sum or a product of other columns, as a total is of its parts."""

import numpy as np

from riata.arrays import Floats, Ints
from riata.diagnostics.case import MOST_COLUMNS, Case
from riata.diagnostics.statistics import standardized
from riata.wording import listed, shown

_EXACT = 1e-8  # of the target's variance, which allows for totals that were rounded to cents
_ROWS = 600  # are plenty to rule out chance, and keep this check quick
_SPARE_ROWS = 10
_MOST_PARTS = 12  # a target made of more columns than this is a simulation, not a total


def exact_formula(case: Case) -> str | None:
    rows = np.arange(0, len(case.y), len(case.y) // _ROWS + 1)
    examined = case.strongest(max(min(MOST_COLUMNS // 3, (len(rows) - _SPARE_ROWS) // 2), 0))
    X, y = case.values[rows][:, examined], case.y[rows]
    parts = _parts(X, y)
    if not len(parts):
        parts = _parts(np.log(np.where(X > 0, X, np.nan)), np.log(np.where(y > 0, y, np.nan)))
    # One column alone is reported as a leak, unless it is all that the model has.
    if not 2 <= len(parts) <= _MOST_PARTS:
        return None
    names = [case.names[j] for j in examined[parts]]
    others = len(names) < len(case.evidence.recipe.inputs)
    return (
        f"{shown(case.summary['target'])} follows exactly from {listed(names[:-1], _MOST_PARTS)} "
        f"and {shown(names[-1])}. If they would not be known when predicting, the error is far "
        f"too hopeful{f': {case.without(names)}' if others else ''}."
    )


def _parts(X: Floats, y: Floats) -> Ints:
    """The columns of which y is a linear function on the complete rows, if it is one."""
    full = np.flatnonzero(np.isnan(X).mean(axis=0) < 0.2)
    table = np.column_stack([X[:, full], y])
    table = table[~np.isnan(table).any(axis=1)]
    # Distinct targets count, not rows: a few values can be matched exactly by chance.
    if len(table) < len(full) + _SPARE_ROWS or len(np.unique(table[:, -1])) < _SPARE_ROWS:
        return full[:0]
    table = standardized(table)
    gram = table.T @ table
    weights = np.linalg.pinv(gram[:-1, :-1], 1e-12, hermitian=True) @ gram[:-1, -1]
    if np.sum((table[:, -1] - table[:, :-1] @ weights) ** 2) > _EXACT:
        return full[:0]
    return full[np.abs(weights) > 10 * _EXACT**0.5]
