"""Checks for the losses with a link, whose errors are deviances and not squares."""

from collections.abc import Iterator

import numpy as np

from riata.diagnostics.case import Case
from riata.passes.sums.deviance_sums import unit_deviances
from riata.reading.source import shown
from riata.solvers.losses import loss_named
from riata.wording import plural, rounded

_PERFECT_AUC = 0.9999
_FEWEST_OF_A_LABEL = 15  # fewer rows are told apart by chance too often
_FEWEST_ROWS = 50
_NAMED = 3
_TIMES_THE_USUAL = 25  # five standard deviations, squared
_MATERIAL = 0.1  # of the deviance


def separation(case: Case) -> Iterator[str]:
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


def deviant_rows(case: Case) -> Iterator[str]:
    """Counts or amounts far from their predictions, allowing for the spread at that level."""
    loss = loss_named(case.summary["loss"], case.options.power)
    known = np.flatnonzero(np.isfinite(case.predicted))
    if loss.link_name != "log" or len(known) < _FEWEST_ROWS:
        return
    deviances = unit_deviances(loss, case.y[known], case.predicted[known])
    # Rare counts have mostly tiny deviances, so the usual size is taken from the upper end.
    usual = max(np.quantile(deviances, 0.95), float(loss.name == "poisson"))
    far = np.flatnonzero(deviances > _TIMES_THE_USUAL * usual)
    if not (share := deviances[far].sum() / deviances.sum()) > _MATERIAL:
        return
    worst = known[far[np.argsort(-deviances[far], kind="stable")]]
    places = ", ".join(case.evidence.rows.locate(case.counted[worst[:_NAMED]]))
    count = len(worst)
    yield (
        f"{plural(count, 'One row is an outlier', 'Some rows are outliers')}, with "
        f"{min(share, 0.99):.0%} of the deviance: {places}"
        f"{f' and {count - _NAMED:,} more' * (count > _NAMED)}. The worst is "
        f"{rounded(case.y[worst[0]], 7):,.12g}, predicted as "
        f"{rounded(case.predicted[worst[0]], 4):,.12g}. Check {plural(count, 'it', 'them')}."
    )
