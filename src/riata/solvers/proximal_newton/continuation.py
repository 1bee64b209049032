"""Down the path, a run of alphas at a time, each run started from where the last was heading.

Columns that fit in cache go to the predictor-corrector loop. Other data, and any alpha at which
that gives up, goes to the loop that shares each pass among the alphas of a run.

On wide data a run is solved on a working set: the columns in use, and those that screening expects
to enter. The KKT conditions of the others are then checked, and the path resumes from the first
alpha that failed.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.simd import LANES
from riata.compute.threads import checkpoint
from riata.matrices.problem import RowProblem
from riata.solvers.proximal_newton.loop import ProximalNewton, minimise
from riata.solvers.proximal_newton.predictor_corrector.solver import PredictorCorrector
from riata.solvers.proximal_newton.rows.held import HeldRows
from riata.solvers.proximal_newton.steps import Hessian
from riata.solvers.proximal_newton.task import Task
from riata.solvers.proximal_newton.trail import Solved, Trail
from riata.solvers.quadratic.screening import Screening
from riata.solvers.quadratic.warm_start import with_waypoints
from riata.solvers.thresholds import StepMethod

_REACH = 0.45  # a run ends above this share of the last alpha solved, while the model moves fast
_LONGEST_RUNS = {StepMethod.GRAM: 4 * LANES, StepMethod.DESCENT: LANES, StepMethod.ROWS: 1}
_TALL_REACH = 0.1  # the same with ten rows to a column, where Hessians differ less
_QUICK, _SLOW = 5, 12  # rounds, after which the next run reaches further, or less far
_CELLS_BETWEEN_CHECKS = 10**8  # for Ctrl-C, counted once for each alpha
_ROUGH = 1e-3  # the tolerance at an alpha that is only a waypoint


def _next_run(alphas: Floats, reach: float, longest: int, shortest: int = 1) -> Floats:
    """Alphas fall, and models are worked on in whole groups of lanes."""
    count = max(int(np.count_nonzero(alphas[:longest] >= reach * alphas[0])), shortest)
    count = min(count, int(np.count_nonzero(alphas)) or 1)  # zero has a Hessian of its own
    return alphas[: count if count < LANES or count == len(alphas) else count // LANES * LANES]


def on_all_columns(
    task: Task, alphas: Floats, trail: Trail, first_hessian: Callable[[], Hessian] | None = None
) -> list[Solved]:
    """The optimum at each of the falling `alphas`, which include the weight."""
    columns = np.arange(len(task.objective.norms))
    solved = _in_turn(task, alphas, trail) if task.rows.suits_corrector(columns) else []
    if len(rest := alphas[sum(len(run.fits.gaps) for run in solved) :]):
        hessian = first_hessian() if first_hessian and not solved else None
        if isinstance(task.rows, HeldRows):
            task = replace(task, rows=task.rows.compact())
        solved += _in_runs(task, rest, trail, hessian)
    return solved


def _in_turn(task: Task, alphas: Floats, trail: Trail) -> list[Solved]:
    """As many of the alphas as the predictor-corrector loop can certify."""
    corrector, columns, solved = PredictorCorrector(task), np.arange(len(task.objective.norms)), []
    longest = 1 + _CELLS_BETWEEN_CHECKS // (task.objective.rows * (1 + len(columns)))
    positive = alphas[alphas > 0]
    for first in range(0, len(positive), longest):
        checkpoint()
        run = positive[first : first + longest]
        found = corrector.solve(columns, run, trail, task.goal())
        if done := len(found.fits.gaps):
            solved.append(found)
            trail.extend(run[:done], found)
        if done < len(run):
            break
    return solved


def _in_runs(task: Task, alphas: Floats, trail: Trail, hessian: Hessian | None) -> list[Solved]:
    """`hessian`, if given, serves for the first steps."""
    columns, solved, loop = np.arange(len(task.objective.norms)), [], None
    by_gram = task.rows.method is StepMethod.GRAM
    tall = task.objective.rows >= 10 * len(columns)
    reach, shortest = (_TALL_REACH, LANES if by_gram else 1) if tall else (_REACH, 1)
    while len(alphas):
        run = _next_run(alphas, reach, _LONGEST_RUNS[task.rows.method], shortest)
        guesses, last, ceilings = trail.guesses(run, columns)
        if loop and by_gram and run.all():
            guesses = loop.guesses_beyond(run, guesses)
        loop = ProximalNewton(task, run, guesses, last, ceilings, hessian if run.all() else None)
        minimise([loop])
        solved.append(Solved(columns, loop.fits))
        trail.extend(run, solved[-1])
        alphas, rounds = alphas[len(run) :], loop.fits.rounds.max()
        reach = reach**2 if rounds <= _QUICK else reach**0.5 if rounds >= _SLOW else reach
        hessian = loop.hessian if rounds <= 3 and by_gram else None
    return solved


def in_shared_passes(task: Task, alphas: Floats, trail: Trail, most_runs: int) -> list[Solved]:
    """The same, where passes are dear: runs do not wait for each other, but all start together.
    Each holds a Hessian, so where there is room for few, neighbouring runs are joined."""
    columns, ends = np.arange(len(task.objective.norms)), [0]
    while ends[-1] < len(alphas):
        ends.append(ends[-1] + len(_next_run(alphas[ends[-1] :], _REACH, 2 * LANES)))
    kept = np.linspace(0, len(ends) - 1, min(most_runs + 1, len(ends))).round().astype(np.intp)
    cuts = {ends[k] for k in kept} | {np.count_nonzero(alphas)}  # zero has a Hessian of its own
    runs = [alphas[first:last] for first, last in pairwise(sorted(cuts))]
    loops = [ProximalNewton(task, run, *trail.guesses(run, columns)) for run in runs]
    minimise(loops)
    return [Solved(columns, loop.fits) for loop in loops]


def on_working_sets(task: Task, alphas: Floats, trail: Trail, problem: RowProblem) -> list[Solved]:
    """The same, where few of the columns of `problem` will be used."""
    penalty, varying, solved = task.objective.penalty, problem.norms > 0, []
    used = np.flatnonzero(trail.model[1:])
    slopes = _slopes(task.on(used), trail.model[None, np.append(0, 1 + used)])
    gradient = problem.design.products(_residuals(slopes, problem))[0]
    waiting = (penalty.l1 > 0) & (trail.model[1:] == 0)
    top = (np.abs(gradient[waiting]) / penalty.l1[waiting]).max(initial=0.0)
    stops, wanted = with_waypoints(top, alphas)
    screening = Screening(problem, penalty, gradient, max(top, stops[0]))
    needed = unshrunk = varying & (penalty.l1 == 0)
    # A spare column costs the corrector less than a failed check does, but descent more.
    corrector, foresight = PredictorCorrector(task), 1.05 if problem.design.sparse else 0.95
    while len(stops):
        checkpoint()
        inside = needed | (trail.model[1:] != 0)
        screening.outside[:] = varying & ~inside
        run = _next_run(stops, _REACH, LANES)
        room = max(128, 3 * int(np.count_nonzero(inside)))
        inside[screening.most_urgent(foresight * run[-1], room)] = True
        aim = task if wanted[: len(run)].any() else task.roughly(_ROUGH)
        found = _on_columns(aim, np.flatnonzero(inside), run, trail, corrector)
        inside[found.columns] = True
        screening.outside[:], screening.noise = varying & ~inside, np.float64(found.rounding)
        run, asked = run[: len(found.slopes)], wanted[: len(found.slopes)]
        failed = screening.violated(run, _residuals(found.slopes, problem)) & asked
        passed = int(failed.argmax()) if failed.any() else len(run)
        trail.extend(run[:passed], Solved(found.columns, found.fits.take(slice(passed))))
        solved.append(Solved(found.columns, found.fits.take(np.flatnonzero(asked[:passed]))))
        # After a failure the set only grows, so that the same alpha cannot fail without end.
        needed = inside if failed.any() else unshrunk
        stops, wanted = stops[passed:], wanted[passed:]
    return solved


def _on_columns(
    task: Task, columns: Ints, alphas: Floats, trail: Trail, corrector: PredictorCorrector
) -> Solved:
    """At least the first of these alphas, on at least these columns."""
    if alphas.all() and task.rows.suits_corrector(columns):
        found = corrector.solve(columns, alphas, trail, task.goal(), with_slopes=True)
        if len(found.slopes):
            return found
    assert isinstance(task.rows, HeldRows)
    columns = task.rows.in_best_order(columns, trail.model[1 + columns] != 0)
    narrow = replace(task.on(columns), reordered=True)
    run = alphas[: _LONGEST_RUNS[narrow.rows.method]]
    loop = ProximalNewton(narrow, run, *trail.guesses(run, columns))
    minimise([loop])
    return Solved(columns, loop.fits, _slopes(narrow, loop.fits.models), loop.roundings.max())


def _slopes(task: Task, models: Floats) -> Floats:
    assert isinstance(task.rows, HeldRows)
    return task.rows.by_row(task.loss, models)[1]


def _residuals(slopes: Floats, problem: RowProblem) -> Floats:
    """Minus the rows' weighted slopes, as they stand beside the centred and weighted design."""
    roots = problem.design.roots
    residuals = slopes / -roots
    if problem.design.centred:
        residuals -= np.outer(residuals @ roots / problem.weight, roots)
    return residuals
