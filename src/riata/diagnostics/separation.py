"""A yes-or-no target that is predicted too well to be true."""

from collections.abc import Iterator

import numpy as np

from riata.diagnostics.case import Case
from riata.wording import shown

_PERFECT_AUC = 0.9999
_FEWEST_OF_A_LABEL = 15  # fewer rows are told apart by chance too often


def perfect_separation(case: Case) -> Iterator[str]:
    """A perfect ranking of rows that were held out usually means that a column gives it away."""
    summary, recipe = case.summary, case.evidence.recipe
    auc, events = (summary["cv"] or {}).get("auc") or 0.0, case.y.sum()
    if auc < _PERFECT_AUC or min(events, len(case.y) - events) < _FEWEST_OF_A_LABEL:
        return
    if not summary["importance"] or len(recipe.inputs) < 2:
        return
    strongest = np.argmax(np.abs(list(summary["importance"].values())))
    name = recipe.sources[strongest][0]
    yield (
        f"The model tells the two values of {shown(summary['target'])} apart without a mistake, "
        f"above all by {shown(name)}. If that would not be known when predicting, the error is "
        f"far too hopeful: {case.without([name])}."
    )
