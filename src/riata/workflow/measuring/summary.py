"""One fitted model as plain values: what the terminal, the JSON and the report all show."""

import math
from typing import Any

import numpy as np

from riata.arrays import Floats
from riata.model.predictor import Linear
from riata.passes.fit_setup import FitSetup
from riata.passes.sums.error_sums import ErrorSums, TargetSums, error_figures, standard_error
from riata.recipe.target_scale import Logarithm
from riata.selection.folds import Folds
from riata.solvers.samples import Sample
from riata.workflow.measuring.scoring_pass import TestErrors, TrainingErrors
from riata.workflow.training.base import FITTED, HELD_OUT, NESTED
from riata.workflow.tuning.outcome import Outcome

Summary = dict[str, Any]

_SETTINGS = ("alpha", "l1_ratio", "relax", "neighbors", "max_depth")


def summarize(
    outcome: Outcome,
    target: TargetSums,
    errors: TrainingErrors,
    test: tuple[TargetSums, TestErrors] | None,
    command: str,
) -> Summary:
    training, core = outcome.training, outcome.core
    setup, recipe, options = training.setup, training.recipe, training.setup.options
    descent = outcome.descent
    summary = {
        "model": outcome.kind.name,
        "target": setup.roles.target,
        "rows": setup.count,
        **{name: outcome.settings.get(name) for name in _SETTINGS},
        "gap": outcome.gap,
        "objective": outcome.objective,
        "epochs": descent and descent.epochs,
        "final_loss": descent and _final_loss(descent.loss_curve, outcome),
        **dict.fromkeys(["intercept", "coefficients", "importance", "terms"]),
        "train": error_figures(target, errors.sums[FITTED], sorted(training.everything)),
        **_validation(setup.folds, target, errors),
        "test": test and _test(target, *test),
        **_alphas(outcome, test),
        "plain": None,  # the errors of the plain model, where a search has bettered it
        "inference": None,
        "rule": options.rule,
        "scale": options.scale,
        "solver": "gd" if descent else "exact",
        "loss": options.loss,
        "power": options.power if options.loss == "tweedie" else None,
        "event": setup.scale.labels and setup.scale.labels[1],
        "exposure": setup.scale.exposure,
        "log_target": isinstance(setup.scale, Logarithm),
        "adaptive": options.adaptive and outcome.kind.selects,
        "source": _source(setup),
        "dropped": recipe.dropped,
        "treatments": recipe.treatments(),
        "notes": setup.notes,
        "warnings": outcome.warnings,
        "command": command,
    }
    if isinstance(core, Linear):
        coefs = core.coefs + 0.0  # -0.0 becomes 0.0
        summary["intercept"] = core.intercept
        summary["coefficients"] = dict(zip(recipe.names, coefs.tolist(), strict=True))
        effects = coefs * _deviations(training.whole)
        summary["importance"] = dict(zip(recipe.names, effects.tolist(), strict=True))
        summary["inference"] = _inference(outcome)
    return as_json(summary)


def as_json(value: Any) -> Any:
    """A copy in JSON's own types, with null for what is not a finite number."""
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _final_loss(curve: Floats, outcome: Outcome) -> float | None:
    return curve[-1] if len(curve) else outcome.objective


def _deviations(whole: Sample) -> Floats:
    return whole.problem(True).spreads()


def _source(setup: FitSetup) -> Summary:
    table, counts = setup.rows.table, setup.counts
    return {
        "name": table.name,
        "rows": sum(counts.usable) + counts.left_out.total(),
        "columns": len(table.names),
        "left_out": dict(sorted(counts.left_out.items())),
        "streamed": table.streamed,
    }


def _held_out(target: TargetSums, sums: ErrorSums) -> Summary | None:
    blocks = np.flatnonzero(~np.isnan(sums.squares)).tolist()
    if not blocks:
        return None
    return error_figures(target, sums, blocks) | {
        "se": standard_error(target, sums.squares, blocks),
        "deviance_se": standard_error(target, sums.deviances, blocks),
    }


def _validation(folds: Folds, target: TargetSums, errors: TrainingErrors) -> Summary:
    sums = errors.sums[HELD_OUT]
    if (cv := _held_out(target, sums)) is None:
        return dict.fromkeys(["cv", "nested", "baseline"])
    each, squares, deviance, weight = [], 0.0, 0.0, 0.0
    for train, test in map(folds.split, range(folds.count)):
        figures = error_figures(target, sums, list(test))
        each.append(
            {name: figures[name] for name in ("mse", "mae", "r2", "deviance", "d2", "rows")}
        )
        squares += target.squares_about(target.centre(train), test)
        deviance += target.null_deviance(test, target, train)
        weight += target.weight[list(test)].sum()
    return {
        "cv": cv | {"scheme": folds.scheme, "folds": each},
        "nested": _held_out(target, errors.sums[NESTED]),
        "baseline": {
            "mse": squares / weight,
            "rmse": (squares / weight) ** 0.5,
            "deviance": deviance / weight,
        },
    }


def _test(trained: TargetSums, target: TargetSums, errors: TestErrors) -> Summary:
    blocks, weight = range(len(trained.rows)), target.weight[0]
    return error_figures(target, errors.sums, [0]) | {
        "baseline_rmse": (target.squares_about(trained.centre(blocks), [0]) / weight) ** 0.5,
        "baseline_deviance": target.null_deviance([0], trained, blocks) / weight,
    }


def _alphas(outcome: Outcome, test: tuple[TargetSums, TestErrors] | None) -> Summary:
    """The two rules' choices and, for the user's own grid, the errors at every alpha."""
    found: Summary = dict.fromkeys(["alpha_min", "alpha_1se", "by_alpha", "best_test_alpha"])
    tuning, sweep = outcome.tuning, outcome.sweep
    if tuning and outcome.settings.get("alpha") is not None:
        alphas = tuning.curve.candidates["alpha"]
        found |= {"alpha_min": alphas[tuning.minimum], "alpha_1se": alphas[tuning.one_se]}
    if sweep is None:
        return found
    unknown = np.full(len(sweep.l1_ratios), np.nan)
    tested, weight = (test[1].sweep_deviances, test[0].weight[0]) if test else (unknown, 1.0)
    columns = {"alpha": sweep.path.alphas, "l1_ratio": sweep.l1_ratios}
    if sweep.path.loss.link_name == "identity":
        rss = sweep.training_errors * outcome.training.whole.weight
        columns |= {"train_rss": rss, "test_rss": tested, "cv_mse": sweep.cv_errors}
    else:
        columns |= dict.fromkeys(["train_rss", "test_rss", "cv_mse"], unknown)
        columns |= {"train_deviance": sweep.training_errors, "test_deviance": tested / weight}
        columns["cv_deviance"] = sweep.cv_errors
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    found["by_alpha"] = sorted(rows, key=lambda row: (row["l1_ratio"], row["alpha"]))
    if test:
        found["best_test_alpha"] = sweep.path.alphas[tested.argmin()]
    return found


def _inference(outcome: Outcome) -> Summary | None:
    """Classical standard errors and two-sided p-values, which assume independent, equal noise."""
    fit, training = outcome.least_squares, outcome.training
    if fit is None or fit.rank is None or fit.residual_df is None:
        return None
    from scipy.special import stdtr

    first = 0 if training.setup.options.intercept else 1
    names = ["(intercept)", *training.recipe.names][first:]
    estimates = np.append(fit.intercepts, fit.coefs)[first:]
    errors = np.append(fit.intercept_errors, fit.coef_errors)[first:]
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimates / errors
    p = 2 * stdtr(fit.residual_df, -np.abs(t))
    rows = zip(names, *(each.tolist() for each in (estimates, errors, t, p)), strict=True)
    terms = [dict(zip(("name", "estimate", "se", "t", "p"), row, strict=True)) for row in rows]
    return {"rank": fit.rank, "residual_df": fit.residual_df, "terms": terms}
