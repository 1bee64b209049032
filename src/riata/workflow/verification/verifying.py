"""`riata verify`: one fit, beside scikit-learn's answer to the same problem.

The penalty and both objectives are worked out again here from the definition, so that a fault in
riata's own conversions shows up as a disagreement.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from riata.arrays import as_dense
from riata.errors import InputError
from riata.model.fitted import FittedModel
from riata.options.catalogue import Options
from riata.options.contradictions import LINKED_LOSSES
from riata.options.model_kinds import LINEAR_MODELS
from riata.passes.fit_setup import FitSetup
from riata.recipe.recipe import Recipe
from riata.watcher import Watcher
from riata.workflow.fitting import fit_prepared, setting_up
from riata.workflow.measuring.summary import Summary, as_json
from riata.workflow.training.gathering import gather
from riata.workflow.training.memory import require_room
from riata.workflow.tuning.learners import check_tunable
from riata.workflow.verification.restated_glm import RestatedGLM
from riata.workflow.verification.restated_squares import LinearAnswer, RestatedProblem

_TOLERANCE = 1e-9  # of the objective at zero weights
_SAME_WEIGHTS = 1e-5  # of the target's spread, in the effect of one SD of a column
_COPIES = 6  # of the dense design matrix, which NumPy and scikit-learn make between them


def verify_fit(
    data: Any, options: Options, watcher: Watcher | None = None
) -> tuple[FittedModel, Summary]:
    """The model, and the object that `riata verify --json` prints."""
    _check_expressible(options)
    check_tunable(options)
    with setting_up(data, options, watcher) as setup:
        rows, width = setup.count, len(setup.recipe().names)
        what = f"scikit-learn's fit to {rows:,} rows and {width:,} columns"
        require_room(setup, 8 * _COPIES * rows * width, what)
        measured, setup = fit_prepared(setup, options.command("verify", data))
        model = measured.finish()
        fit = model.summary()
        problem = _restated(setup, model.contents.predictor.recipe, fit)
    ours = LinearAnswer(fit["intercept"], np.array(list(fit["coefficients"].values())))
    theirs = problem.solve(watcher or Watcher())

    def side(answer: LinearAnswer) -> Summary:
        return {
            "intercept": answer.intercept,
            "coefficients": dict(
                zip(fit["coefficients"], (answer.coefs + 0.0).tolist(), strict=True)
            ),
            "mse": problem.mse(answer),
            "deviance": 2 * problem.mean_loss(answer),
            "objective": problem.objective(answer) * unit,
        }

    # Ridge's textbook objective is a sum of squares, where the others are half a mean.
    unit = 2 * problem.weights.sum() if options.model_kind.textbook else 1.0
    agrees, verdict = judge(problem, ours, theirs)
    return model, as_json(
        {
            "agrees": agrees,
            "distance": np.linalg.norm(ours.coefs - theirs.coefs),
            "verdict": verdict,
            "riata": side(ours),
            "scikit-learn": side(theirs),
            "fit": fit,
            "notes": fit["notes"],
            "warnings": list(model.shortfalls),
        }
    )


def judge(problem: RestatedProblem, ours: LinearAnswer, theirs: LinearAnswer) -> tuple[bool, str]:
    """Whether two answers are equally good and, in words, which is off if they are not."""
    spreads, at_zero = problem.spreads, problem.null_objective
    excess = problem.objective(ours) - problem.objective(theirs)
    if (problem.positive & (ours.coefs < 0)).any():
        return False, "They disagree, and riata is off: it has a negative weight."
    if not abs(excess) <= _TOLERANCE * at_zero + problem.rounding(ours) + problem.rounding(theirs):
        loser = "scikit-learn" if excess < 0 else "riata"
        by = f" by {abs(excess) / at_zero:.2g} of its value at zero weights" if at_zero else ""
        return False, f"They disagree, and {loser} is off: its objective is higher{by}."
    if (np.abs(ours.coefs - theirs.coefs) * spreads[:-1] <= _SAME_WEIGHTS * problem.unit).all():
        return True, "They agree."
    return True, (
        "They agree: the objectives are equal. The weights differ only in ways that barely change "
        "it, as they may when columns are nearly or exactly dependent."
    )


def _check_expressible(options: Options) -> None:
    if not options.model_kind.linear:
        raise InputError(
            f"verify covers the linear models, not --model {options.model}. "
            f"Use one of {', '.join(LINEAR_MODELS)}."
        )
    beyond = {
        "--relax": options.relax,
        "--adaptive": options.adaptive,
        "--increasing": options.increasing,
        "--decreasing": options.decreasing,
        "--loss huber": options.loss == "huber",
        "--positive with --unpenalized": options.positive and options.unpenalized,
    }
    for option, given in beyond.items():
        if given:
            raise InputError(f"scikit-learn has no model like {option} to verify by. Leave it out.")


def _restated(setup: FitSetup, recipe: Recipe, fit: Summary) -> RestatedProblem:
    """The problem that the options and the chosen penalty describe."""
    options, rows = setup.options, gather(setup)
    X = as_dense(recipe.matrix(rows.frame))
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    given = X, rows.y, weights, options.intercept, recipe.signed & options.positive
    problem = RestatedProblem(*given)
    if options.loss in LINKED_LOSSES:
        power = {"poisson": 1.0, "gamma": 2.0, "tweedie": options.power}.get(options.loss)
        offsets = setup.scale.offsets(rows.frame)
        problem = RestatedGLM(*given, power=power, offsets=0.0 if offsets is None else offsets)
    if not options.model_kind.penalized:
        return problem

    scales, target_spread = np.ones(X.shape[1]), 1.0
    if options.scale == "standard" or setup.prior is not None:
        scales = np.where(np.isnan(fixed := recipe.penalty_scales), problem.spreads[:-1], fixed)
        target_spread = problem.unit or 1.0
        if setup.prior is not None:  # each term has its own penalty, in the target's units
            scales, target_spread = np.where(scales > 0, scales, 1.0) / setup.prior.spreads(), 1.0
    elif options.scale == "max":
        scales = np.abs(X).max(axis=0)
    alpha = fit["alpha"]
    if options.model_kind.textbook:
        l1, l2 = 0.0, alpha / weights.sum()
    else:
        ratio = fit["l1_ratio"] if options.model_kind.mixes else 1.0
        l1, l2 = alpha * ratio, alpha * (1 - ratio) / target_spread
    scales = np.where(scales > 0, scales, 1.0)
    return replace(problem, l1=l1, l2=l2, scales=scales, penalized=setup.penalized(recipe))
