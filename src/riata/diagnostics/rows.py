"""Single rows that the model misses by far, or that have too much say in it."""

from collections.abc import Iterator

import numpy as np

from riata.diagnostics.case import MOST_COLUMNS, Case
from riata.diagnostics.statistics import beyond_chance, standardized
from riata.passes.sums.deviance_sums import unit_deviances
from riata.solvers.losses import loss_named
from riata.wording import in_digits, plural, shown

_NAMED = 3
_FEWEST_ROWS = 15
_FEWEST_DEVIANCES = 50
_TIMES_THE_USUAL = 25  # five standard deviations, squared
_MATERIAL = 0.1  # the share of the whole error that outliers must have
_ROWS_IN_CACHE = 512
_SD_PER_MEDIAN = 1.4826  # of a Gaussian's absolute deviations
_HIGH_LEVERAGE = 0.3  # the share of its own fitted value that a row decides


def _rest(count: int, at_least: bool = False) -> str:
    if count <= _NAMED:
        return ""
    return f" and {'at least ' * at_least}{count - _NAMED:,} more"


def outliers(case: Case) -> Iterator[str]:
    residuals = case.residuals[np.isfinite(case.residuals)]
    if len(residuals) < _FEWEST_ROWS or case.summary["model"] == "mean" or case.linked:
        return
    usual = _SD_PER_MEDIAN * np.median(np.abs(residuals))
    spread = case.as_fitted(case.y).std()
    # The median is itself uncertain on few rows. A miss must also matter beside the target's
    # spread: neighbours and trees miss the edges of clean data by about that much.
    limit = max(7 * (1 + 20 / len(residuals)) * usual, (0.2 if case.linear else 3) * spread)
    worst = case.evidence.worst
    misses = np.abs(case.as_fitted(worst.y) - case.as_fitted(worst.predicted))
    far = np.flatnonzero(misses > limit)
    far = far[np.argsort(-misses[far], kind="stable")]
    if not (len(far) and spread > 0):
        return
    rows = case.summary["rows"] / len(case.residuals)
    ordinary = rows * np.sum(residuals[np.abs(residuals) <= limit] ** 2)
    sampled = np.abs(residuals[np.abs(residuals) > limit])
    extreme = max(np.sum(misses[far] ** 2), np.sum(sampled**2))
    if (share := extreme / (extreme + ordinary)) < _MATERIAL:
        return
    count = max(len(far), len(sampled))
    partial = case.evidence.rows.sampled and len(far) == len(misses)
    places = ", ".join(worst.locate(far[:_NAMED])) + _rest(count, partial)
    advice = f"Check {plural(count, 'it', 'them')}"
    if case.options.loss == "huber":
        advice += "; --loss huber has limited the pull on the model"
    else:
        advice += f", or refit with {'' if case.linear else 'a linear model and '}--loss huber"
        options = case.options
        rivals = {"--relax": options.relax, "--adaptive": options.adaptive}
        rivals["--solver gd"] = options.solver == "gd"
        advice += "".join(f" in place of {name}" for name, used in rivals.items() if used)
        skewed = np.mean(worst.y[far] > worst.predicted[far]) > 0.8 and count > _NAMED
        if skewed and case.y.min() > 0 and options.log_target is None and not case.automatic:
            advice += " or --log-target"
    finding = _outlying(
        count, share, "squared error", places, worst.y[far[0]], worst.predicted[far[0]]
    )
    yield f"{finding} {advice}."


def deviant_rows(case: Case) -> Iterator[str]:
    """Counts or amounts far from their predictions, allowing for the spread at that level."""
    loss = loss_named(case.summary["loss"], case.options.power)
    known = np.flatnonzero(np.isfinite(case.predicted))
    if loss.link_name != "log" or len(known) < _FEWEST_DEVIANCES:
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
    actual, predicted = case.y[worst[0]], case.predicted[worst[0]]
    finding = _outlying(count, share, "deviance", places + _rest(count), actual, predicted)
    yield f"{finding} Check {plural(count, 'it', 'them')}."


def _outlying(
    count: int, share: float, of_what: str, places: str, actual: float, predicted: float
) -> str:
    return (
        f"{plural(count, 'One row is an outlier', 'Some rows are outliers')}, with "
        f"{min(share, 0.99):.0%} of the {of_what}: {places}. The worst is "
        f"{in_digits(actual, 7)}, predicted as {in_digits(predicted, 4)}."
    )


def leverage(case: Case) -> Iterator[str]:
    rows = len(case.counted)
    if not case.linear or rows < _FEWEST_ROWS:
        return
    examined = case.strongest(min(MOST_COLUMNS // 3, rows // 5))
    # The few rows of a rare flag, or of a column that is nearly all zeros, are meant to decide it.
    ordered = np.sort(case.values[:: rows // 200 + 1, examined], axis=0)
    examined = examined[(np.diff(ordered, axis=0) > 0).sum(axis=0) >= 4]
    if not len(examined):
        return
    scaled = standardized(case.columns(examined))
    inverse = np.linalg.pinv(scaled.T @ scaled, 1e-10, hermitian=True)
    pieces = np.array_split(scaled, rows // _ROWS_IN_CACHE + 1)
    own = np.concatenate([np.einsum("ij,ij->i", each, each @ inverse) for each in pieces])
    own = np.minimum(own * rows / (rows - 1), 1 - 1e-12)
    # Among all the rows, a sampled one stands out by the same distance but has more company.
    distance = own / (1 - own) * rows / case.summary["rows"]
    suspects = np.flatnonzero(distance / (1 + distance) > _HIGH_LEVERAGE)
    # A leverage is the R^2 of the row's own indicator on the columns.
    found = [i for i in suspects if beyond_chance(own[i], len(examined), rows, rows)]
    if not found:
        return
    found.sort(key=lambda i: -own[i])
    named = found[:_NAMED]
    causes = [examined[np.argmax(row * (row @ inverse) * np.abs(row))] for row in scaled[named]]
    places = ", ".join(
        f"{place} ({shown(case.names[j])} is {in_digits(case.values[i, j], 7)})"
        for place, i, j in zip(
            case.evidence.rows.locate(case.counted[named]), named, causes, strict=True
        )
    )
    count, columns = len(found), list(dict.fromkeys(case.names[j] for j in causes))
    advice = f"Check {plural(count, 'it', 'them')}"
    if len(columns) < len(case.evidence.recipe.inputs):
        advice += f", or {case.without(columns)}"
    else:
        advice += ", or give zero weight with --weight"
    yield (
        f"{plural(count, 'One row has', 'Some rows have')} high leverage, lying far enough from "
        f"the rest to tilt the model: {places}{_rest(count)}. {advice}."
    )
