"""The warnings of `riata score`. Each needs a change that both matters and is beyond chance."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from riata.model.monitoring.drift import Reference
from riata.wording import in_digits, listed, shown

LEVEL = 0.9  # of the intervals whose coverage is measured

_STANDARD_ERRORS = 4.0
_BIAS_IN_RMSE, _BIAS_IN_MEAN = 0.25, 0.1  # a bias matters from the lesser of these
_LARGER_ERRORS = 0.25  # of the expected MAE
_SHARE_THAT_MATTERS = 0.1  # of the rows
# In time or by group, errors come in runs, which no count of rows allows for. The intervals do.
_COVERAGE_DESPITE_RUNS = 0.75
_GROSS_BIAS = 0.3  # of the mean, which deserves a warning however wide the intervals are
_ROWS_FOR_A_MEAN = 10  # with fewer, errors are measured from zero
_COLUMNS_NAMED = 5

Figures = Mapping[str, Any]


def about_errors(score: Figures, fit: Figures, reference: Reference, rows: float) -> Iterator[str]:
    """`rows` is the number of equally weighted rows that would tell as much as those scored."""
    expected, coverage, target = score["expected"], score["coverage"], shown(fit["target"])
    if score["expected_rmse"] is None:
        return
    bias, excess = score["bias"], score["mae"] - expected["mae"]
    runs = 0.0
    if reference.clustered:
        gross = abs(bias) > _GROSS_BIAS * abs(score["mean"])
        if (coverage or 0.0) >= _COVERAGE_DESPITE_RUNS and not gross:
            return
        runs = reference.over_stretch(reference.bias_reaches, score["rows"])
    uncovered = coverage is not None and _too_few_inside(coverage, score["rows"], reference.rows)
    # The errors' own scatter grows with any one wild row, which so cannot raise a warning alone.
    scatter = max(score["mse"] - bias**2 * (rows >= _ROWS_FOR_A_MEAN), 0.0) ** 0.5
    size = expected["rmse"] if uncovered else max(scatter, expected["rmse"])
    chance = _STANDARD_ERRORS * size * math.sqrt(1 / rows + 1 / reference.rows)
    matters = min(_BIAS_IN_RMSE * expected["rmse"], _BIAS_IN_MEAN * abs(score["mean"]))

    if min(abs(bias), abs(bias - reference.bias)) > max(chance, matters, runs):
        yield (
            f"Predictions of {target} are too {'high' if bias > 0 else 'low'}, by "
            f"{in_digits(abs(bias))} on average, where its mean is {in_digits(score['mean'])}. "
            "Check its unit and the columns that have shifted, or fit the model again on recent "
            "rows."
        )
    elif excess > max(chance, _LARGER_ERRORS * expected["mae"], runs):
        yield (
            f"The errors in {target} are larger than was expected: the RMSE is "
            f"{in_digits(score['rmse'])}, against {in_digits(expected['rmse'])}. Fit the "
            "model again on recent rows."
        )
    elif reference.clustered:
        return
    if uncovered:
        yield f"The {LEVEL:.0%} intervals hold only {coverage:.0%} of these rows."


def _too_few_inside(coverage: float, rows: int, trained: int) -> bool:
    """By Chernoff's bound, against the least coverage that such intervals could really have."""
    doubt = _STANDARD_ERRORS * math.sqrt(LEVEL * (1 - LEVEL) / trained)
    least = LEVEL - max(_SHARE_THAT_MATTERS, doubt)
    if coverage >= least:
        return False
    shares = [(coverage, least), (1 - coverage, 1 - least)]
    divergence = sum(found * math.log(found / due) for found, due in shares if found)
    return rows * divergence > _STANDARD_ERRORS**2 / 2


def about_gaps(share: float, rows: int, fit: Figures, reference: Reference) -> Iterator[str]:
    """`share` of the rows are incomplete, and the model was fitted with --missing drop."""
    source = fit["source"]
    before = source["left_out"].get("missing values", 0) / max(source["rows"], 1)
    if share - before > max(_SHARE_THAT_MATTERS, reference.chance(rows, 0.0)):
        yield (
            f"{share:.0%} of these rows lack a value, against {before:.0%} in training. The model "
            "was fitted without such rows, and they are not scored. Check their source."
        )


def about_columns(columns: Sequence[Figures], target: str) -> list[str]:
    shifted = [column for column in columns if column["shifted"]]
    warnings = [
        f"{'The target' if column['name'] == target else 'Column'} {shown(column['name'])} has "
        f"shifted: {column['training']} in training, and {column['now']} now. Check its unit and "
        "its source, or fit the model again."
        for column in shifted[:_COLUMNS_NAMED]
    ]
    if others := [column["name"] for column in shifted[_COLUMNS_NAMED:]]:
        warnings.append(f"These have shifted too: {listed(others, 20)}.")
    return warnings
