"""Down the path, a run of alphas at a time, each run started from where the last was heading.

On wide data a run is solved on a working set: the columns in use, and those that screening expects
to enter. The KKT conditions of the others are then checked, and the path resumes from the first
alpha that failed.
"""

from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.simd import LANES
from riata.matrices.problem import RowProblem
from riata.solvers.penalty import Penalty
from riata.solvers.proximal_newton.held_rows import HeldRows
from riata.solvers.proximal_newton.loop import Fits, ProximalNewton, minimise
from riata.solvers.proximal_newton.steps import Hessian
from riata.solvers.proximal_newton.task import Task
from riata.solvers.quadratic.screening import Screening
from riata.solvers.quadratic.warm_start import with_waypoints
from riata.solvers.thresholds import StepMethod

_REACH = 0.45  # a run ends above this share of the last alpha solved, while the model moves fast
_LONGEST_RUNS = {StepMethod.GRAM: 4 * LANES, StepMethod.DESCENT: LANES, StepMethod.ROWS: 1}
_TALL_REACH = 0.1  # the same with ten rows to a column, where Hessians differ less
_QUICK, _SLOW = 5, 12  # rounds, after which the next run reaches further, or less far
_ROUGH = 1e-3  # the tolerance at an alpha that is only a waypoint


class Solved(NamedTuple):
    columns: Ints
    fits: Fits  # on those columns


class Trail:
    """The last two models of the path, on all columns, from which the next ones are guessed."""

    def __init__(self, penalty: Penalty, model: Floats, loss: float) -> None:
        self.penalty, self.model, self.loss = penalty, model, loss
        self.alpha, self.slope = np.nan, np.zeros(len(model))

    def extend(self, alphas: Floats, solved: Solved) -> None:
        places, models = np.append(0, 1 + solved.columns), solved.fits.models
        for alpha, on_columns in zip(alphas[-2:], models[-2:], strict=True):
            model = np.zeros(len(self.model))
            model[places] = on_columns
            if alpha < 0.999 * self.alpha:
                self.slope = (model - self.model) / (alpha - self.alpha)
            self.alpha, self.model = alpha, model
        cost = self.penalty.take(solved.columns).value(models[-1, 1:])
        self.loss = solved.fits.objectives[-1] - self.alpha * cost

    def loop(
        self, task: Task, alphas: Floats, columns: Ints, hessian: Hessian | None
    ) -> ProximalNewton:
        """The loop for these alphas. `task` is on `columns`."""
        places, penalty = np.append(0, 1 + columns), task.objective.penalty
        last = self.model[places]
        guesses = last + np.nan_to_num(alphas - self.alpha)[:, None] * self.slope[places]
        # A coefficient with an L1 term stops at zero.
        coefs = guesses[:, 1:] * ((guesses[:, 1:] * last[1:] > 0) | (penalty.l1 == 0))
        guesses[:, 1:] = coefs.clip(penalty.lower, penalty.upper)
        ceilings = self.loss + alphas * penalty.value(last[1:])
        return ProximalNewton(task, alphas, guesses, last, ceilings, hessian)


def _next_run(alphas: Floats, reach: float, longest: int) -> Floats:
    """Alphas fall, and models are worked on in whole groups of lanes."""
    count = int(np.count_nonzero(alphas[:longest] >= reach * alphas[0]))
    count = min(count, int(np.count_nonzero(alphas)) or 1)  # zero has a Hessian of its own
    return alphas[: count if count < LANES or count == len(alphas) else count // LANES * LANES]


def on_all_columns(
    task: Task, alphas: Floats, trail: Trail, hessian: Hessian | None = None
) -> list[Solved]:
    """The optimum at each of the falling `alphas`, which include the weight. `hessian`, if given,
    serves for the first steps."""
    columns, solved = np.arange(len(task.objective.norms)), []
    reach = _TALL_REACH if task.objective.rows >= 10 * len(columns) else _REACH
    while len(alphas):
        run = _next_run(alphas, reach, _LONGEST_RUNS[task.rows.method])
        loop = trail.loop(task, run, columns, hessian if run.all() else None)
        minimise([loop])
        solved.append(Solved(columns, loop.fits))
        trail.extend(run, solved[-1])
        alphas, rounds = alphas[len(run) :], loop.fits.rounds.max()
        reach = reach**2 if rounds <= _QUICK else reach**0.5 if rounds >= _SLOW else reach
        hessian = loop.hessian if rounds <= 3 and task.rows.method is StepMethod.GRAM else None
    return solved


def in_shared_passes(task: Task, alphas: Floats, trail: Trail, runs_at_once: int) -> list[Solved]:
    """The same, where passes are dear: runs do not wait for each other, but start together."""
    columns, solved = np.arange(len(task.objective.norms)), []
    while len(alphas):
        loops: list[ProximalNewton] = []
        while len(alphas) and len(loops) < runs_at_once:
            run = _next_run(alphas, _REACH, 2 * LANES)
            loops.append(trail.loop(task, run, columns, None))
            alphas = alphas[len(run) :]
        minimise(loops)
        solved += [Solved(columns, loop.fits) for loop in loops]
        trail.extend(loops[-1].alphas, solved[-1])
    return solved


def on_working_sets(task: Task, alphas: Floats, trail: Trail, problem: RowProblem) -> list[Solved]:
    """The same, where few of the columns of `problem` will be used."""
    penalty, varying, solved = task.objective.penalty, problem.norms > 0, []
    used = np.flatnonzero(trail.model[1:])
    model = trail.model[None, np.append(0, 1 + used)]
    gradient = problem.design.products(_residuals(task.on(used), model, problem))[0]
    waiting = (penalty.l1 > 0) & (trail.model[1:] == 0)
    top = (np.abs(gradient[waiting]) / penalty.l1[waiting]).max(initial=0.0)
    stops, wanted = with_waypoints(top, alphas)
    screening = Screening(problem, penalty, gradient, max(top, stops[0]))
    growth = 3 if problem.design.sparse else 1  # a spare column costs descent little
    needed, longest = varying & (penalty.l1 == 0), LANES
    while len(stops):
        inside = needed | (trail.model[1:] != 0)
        screening.outside[:] = varying & ~inside
        run = _next_run(stops, _REACH, longest)
        inside[screening.most_urgent(run[-1], max(64, growth * int(inside.sum())))] = True
        screening.outside[:] = varying & ~inside
        columns = np.flatnonzero(inside)
        narrow = task.on(columns)
        longest = min(_LONGEST_RUNS[narrow.rows.method], LANES)
        run = run[:longest]
        asked = wanted[: len(run)]
        loop = trail.loop(narrow if asked.any() else narrow.roughly(_ROUGH), run, columns, None)
        minimise([loop])
        screening.noise = loop.roundings.max()
        failed = screening.violated(run, _residuals(narrow, loop.fits.models, problem)) & asked
        passed = int(failed.argmax()) if failed.any() else len(run)
        if passed:
            trail.extend(run[:passed], Solved(columns, _some(loop.fits, slice(passed))))
            solved.append(Solved(columns, _some(loop.fits, np.flatnonzero(asked[:passed]))))
        # After a failure the set only grows, so that the same alpha cannot fail without end.
        needed = inside if failed.any() else varying & (penalty.l1 == 0)
        stops, wanted = stops[passed:], wanted[passed:]
    return solved


def _some(fits: Fits, which: slice | Ints | Bools) -> Fits:
    return Fits._make(part[which] for part in fits)


def _residuals(task: Task, models: Floats, problem: RowProblem) -> Floats:
    """Minus the rows' slopes, as they stand beside the centred and weighted design."""
    rows, design = task.rows, problem.design
    assert isinstance(rows, HeldRows)
    residuals = rows.by_row(task.loss, models)[1] / -design.roots
    if design.centred:
        residuals -= np.outer(residuals @ design.roots / problem.weight, design.roots)
    return residuals
