"""What a linear model has beyond its weights: objective, gap, standard errors and paths."""

from dataclasses import replace
from functools import partial

import numpy as np

from riata.arrays import Floats
from riata.model.predictor import Linear
from riata.selection.linear import Penalized
from riata.selection.search import Choice, ValidationCurve
from riata.solvers.losses import SQUARED
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.fitting import LossProblem
from riata.solvers.samples import Sample
from riata.solvers.solution import Path, joined
from riata.workflow.tuning.outcome import Outcome, Sweep

# Up to here, least squares is solved from the rows, which gives digits that moments cannot.
_CELLS_WORTH_REFINING = 2**22

_UNTRUSTED = (
    "Some columns are dependent, or nearly so, and a streamed least-squares fit cannot tell which. "
    "If they are only nearly dependent, the weights are inexact: drop one, or use --model ridge."
)


def complete_linear(outcome: Outcome, choice: Choice) -> None:
    options, learner = outcome.training.setup.options, choice.curve.learner
    exact = choice.fit.take(slice(choice.index, choice.index + 1))
    outcome.gap, objective = float(exact.gaps[0]), _objective(outcome, choice, exact)
    if options.solver == "gd":
        reached = _objective(outcome, choice, _descend(outcome, choice, exact))
        # The exact solution's dual point certifies this one too.
        outcome.gap += max(reached - objective, 0.0) / (exact.null_objective or np.inf)
        objective = reached
    elif not isinstance(learner, Penalized) and options.loss == "squared":
        _least_squares(outcome)
    # Ridge's textbook objective is a sum of squares, where the others are half a mean.
    unit = 2 * outcome.training.whole.weight if outcome.kind.textbook else 1.0
    # A blend of two fits minimises nothing.
    outcome.objective = objective * unit if outcome.settings.get("relax", 1) == 1 else None
    if outcome.descent:
        outcome.descent = outcome.descent._replace(loss_curve=outcome.descent.loss_curve * unit)
    if isinstance(learner, Penalized) and outcome.kind.penalized:
        outcome.path, outcome.refit = choice.fit, partial(_refit, learner.only(choice.index))
        outcome.penalty = _penalty(learner, outcome.training.whole, float(exact.alphas[0]))
        # The user's grid is the plain model's: a search for terms sets its own penalty.
        if options.alphas and outcome.training.setup.prior is None:
            outcome.sweep = _sweep(outcome, choice)


def _objective(outcome: Outcome, choice: Choice, model: Path) -> float:
    whole, options = outcome.training.whole, outcome.training.setup.options
    if options.loss != "squared":
        assert model.objectives is not None
        return float(model.objectives[0])
    value = whole.squared_errors(model)[0] / 2
    if isinstance(learner := choice.curve.learner, Penalized):
        value += _penalty(learner, whole, float(model.alphas[0])).value(model.coef(0))
    return float(value)


def _penalty(learner: Penalized, whole: Sample, alpha: float) -> Penalty:
    form, loss, intercept = learner.form_on(whole), learner.loss, learner.fit_intercept
    if loss == SQUARED:
        unit = form.on(whole.problem(intercept))
    else:
        unit = LossProblem.of(whole, loss, intercept).penalty(form)
    return unit._replace(l1=alpha * unit.l1, l2=alpha * unit.l2)


def _descend(outcome: Outcome, choice: Choice, exact: Path) -> Path:
    from riata.solvers.gradient_descent.descent import unconverged_message
    from riata.workflow.tuning.descending import descend_at

    training = outcome.training
    result = descend_at(training, choice.curve.learner, choice.index, training.whole)
    if not result.converged:
        outcome.warnings.append(unconverged_message(result, exact.coef(0), exact.intercepts[0]))
    outcome.descent, outcome.core = result, Linear(result.intercept, result.coef)
    level = np.array([result.intercept + result.coef @ exact.centre])
    every = np.arange(len(result.coef))
    return replace(exact, support=every, values=result.coef[None], levels=level)


def _least_squares(outcome: Outcome) -> None:
    setup, sample = outcome.training.setup, outcome.training.whole
    if not setup.rows.table.streamed and sample.count * sample.n_features <= _CELLS_WORTH_REFINING:
        sample = sample.rows()
    outcome.least_squares = fit = sample.least_squares(setup.options.intercept)
    outcome.core = Linear(float(fit.intercepts[0]), fit.coefs[0])
    if not fit.trusted:
        outcome.warnings[:] = [_UNTRUSTED]


def _refit(learner: Penalized, sample: Sample) -> Floats:
    return learner.fit(sample).coef(0)


def _sweep(outcome: Outcome, choice: Choice) -> Sweep:
    whole = outcome.training.whole
    huber = outcome.training.setup.options.loss == "huber"  # which is scored by absolute errors

    def part(curve: ValidationCurve) -> Sweep:
        candidates = curve.learner.candidates
        path = choice.fit if curve is choice.curve else curve.learner.fit(whole)
        blend = outcome.settings.get("relax", 1.0)
        shown = candidates.get("relax", np.full(len(path.alphas), blend)) == blend
        trained = whole.squared_errors(path) if huber else curve.learner.errors(path, whole)
        held_out = curve.mean if len(curve.errors) and not huber else np.full(len(shown), np.nan)
        columns = candidates["l1_ratio"], trained, held_out
        return Sweep(path.take(shown), *(each[shown] for each in columns))

    paths, *columns = zip(*map(part, choice.curves), strict=True)
    return Sweep(joined(paths), *map(np.concatenate, columns))
