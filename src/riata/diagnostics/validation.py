"""Reasons to doubt the cross-validated error, or to be unimpressed by it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from riata.diagnostics.case import MOST_COLUMNS, Case, typed
from riata.diagnostics.statistics import beyond_chance
from riata.recipe.profile import only
from riata.wording import in_digits, shown

_AUTOCORRELATED = 0.3
_REPEATED = 0.02


def _folds_mix_rows(case: Case) -> bool:
    options = case.options
    return bool(case.summary["cv"]) and options.group is None and options.time is None


def no_gain(case: Case) -> Iterator[str]:
    summary = case.summary
    score, baseline = summary["nested"] or summary["cv"], summary["baseline"]
    if summary["model"] == "mean" or not (score and baseline and baseline["rmse"]):
        return
    # Rare events and counts are mostly chance, so there a small share of the deviance is a gain.
    key, name, share = ("deviance", "deviance", 0.998) if case.linked else ("rmse", "error", 0.99)
    if score[key] is None or score[key] < share * baseline[key]:
        return
    if not case.options.intercept:
        advice = "Leave out --no-intercept"
    elif summary["model"] == "ols" and 5 * len(case.evidence.recipe.names) > summary["rows"]:
        advice = "With this many columns, try a penalty: --model elastic-net"
    else:
        advice = "Check --target, and see whether another model does better with riata compare"
    yield (
        f"The model predicts {shown(summary['target'])} no better than its mean does: the {name} "
        f"is {in_digits(score[key], 4)} against {in_digits(baseline[key], 4)}. "
        f"{advice}."
    )


def autocorrelation(case: Case) -> Iterator[str]:
    lagged = case.evidence.autocorrelation
    if lagged is None or not (case.options.shuffle is None and _folds_mix_rows(case)):
        return
    if not (lagged > _AUTOCORRELATED and beyond_chance(lagged**2, 1, case.summary["rows"], 1)):
        return
    steps = np.diff(case.y)
    if (steps >= 0).all() or (steps <= 0).all():
        return  # rows sorted by the target have alike residuals under any model
    recipe = case.evidence.recipe
    dates = [each.source for each in recipe.numbers.terms if each.source_kind == "date"]
    remedy = typed(time=dates[0]) if dates else "--time COL"
    yield (
        f"Neighbouring rows have similar errors (autocorrelation {lagged:.2f}), so shuffled folds "
        f"flatter the model: on later rows, or in new places, the error can be much larger. "
        f"Refit with {remedy} if the rows are in time order, or else with --no-shuffle."
    )


def duplicates(case: Case) -> Iterator[str]:
    if case.summary["model"] != "knn" or not _folds_mix_rows(case):
        return
    rows = case.evidence.rows
    features = only(rows.frame, case.evidence.recipe.inputs[:MOST_COLUMNS]).hash_rows()
    table = pl.DataFrame({"features": features, "y": rows.y})
    repeats = np.flatnonzero(~table.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    alike = len(features) - features.n_unique()
    # Columns of few values repeat by nature, but then the targets differ.
    if len(repeats) < max(3, _REPEATED * len(features), 0.8 * alike):
        return
    if 10 * features.n_unique() < len(features):
        return
    hashes = features.to_numpy()
    twins = np.flatnonzero((hashes == hashes[repeats[0]]) & (rows.y == rows.y[repeats[0]]))
    first, second = rows.locate(twins[:2])
    yield (
        f"{'At least ' * rows.sampled}{len(repeats):,} rows repeat an earlier one ({second} "
        f"repeats {first}). Nearest neighbours finds such a row's twin in another fold, which "
        f"flatters its error. Remove the repeats, or keep them together with --group COL."
    )
