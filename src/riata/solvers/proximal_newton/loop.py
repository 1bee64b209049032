"""The proximal Newton loop, for a run of neighbouring alphas at once.

Each round takes one pass over the rows, which gives every unfinished model its objective, gradient
and duality gap. A model whose objective fell takes a full step; one whose objective rose goes back
and takes a shorter one. The cost is in the passes and still more in the Hessians, so all the
models share one Hessian, which is taken again only when progress is too slow.
"""

import math
from collections.abc import Sequence

import numpy as np

from riata.arrays import Bools, Floats
from riata.compute.simd import LANES
from riata.compute.threads import checkpoint
from riata.solvers.proximal_newton.certificate import assess
from riata.solvers.proximal_newton.progress import Fits, Progress, record
from riata.solvers.proximal_newton.rows.protocol import Answer, Question
from riata.solvers.proximal_newton.rows.sums import LEAST_DAMPING
from riata.solvers.proximal_newton.steps import Hessian, Subproblems, hessian_of
from riata.solvers.proximal_newton.subspace import StepMemory
from riata.solvers.proximal_newton.task import Task
from riata.solvers.thresholds import StepMethod

_TINY = 1e-300
_ROUNDS_WHEN_FRESH = 3  # that a model still needs, even with its own Hessian


class ProximalNewton:
    """Ask the rows its `question`, and give their answer to `advance`, until it has `finished`."""

    def __init__(
        self,
        task: Task,
        alphas: Floats,
        guesses: Floats,
        fallback: Floats,
        ceilings: Floats,
        hessian: Hessian | None = None,
        likely_finished: bool = False,
    ) -> None:
        """`alphas` include the weight. Each starts from its guess, unless that is worse than the
        model `fallback`, whose objective at each alpha is `ceilings`. A given `hessian` serves for
        the first steps. If the guesses are `likely_finished`, the first round takes no Hessian."""
        self.task, self.alphas, self.hessian = task, alphas, hessian
        self._best = best = Progress.at(fallback, ceilings)
        self.fits = Fits(best.points[:, 0], best.objectives, best.gaps, best.rounds)
        self._goal, self._memory = task.goal(), StepMemory(len(alphas), task.objective.penalty.l2)
        self._open, self._trials = np.arange(len(alphas)), guesses.copy()
        self._damping, self._wants_hessian = LEAST_DAMPING, hessian is None and not likely_finished
        self.roundings = np.zeros(1)  # in the last gradients, over a column's norm

    @property
    def finished(self) -> bool:
        return not len(self._open)

    @property
    def _anchor(self) -> int:
        """The place, among the unfinished models, of the one at which a Hessian is taken. It is a
        little past the middle, since those at the smaller alphas are the slower."""
        return 5 * len(self._open) // 8

    def question(self) -> Question:
        anchor = self._anchor if self._wants_hessian else None
        return Question(self.task.loss, self._trials, anchor, self._damping, self.task.rows.columns)

    def guesses_beyond(self, alphas: Floats, starts: Floats) -> Floats:
        """Better guesses than the feasible `starts`, for the alphas after this finished run.

        The line through the last two models and their gradients knows nothing of columns that
        enter or leave. A step from it does, and needs no pass.
        """
        if self.hessian is None or len(self.alphas) < 2 or not self.alphas[-1] < self.alphas[-2]:
            return starts
        before, last = self._best.points[-2:]
        ahead = (alphas - self.alphas[-1]) / (self.alphas[-1] - self.alphas[-2])
        points, ones = last + ahead[:, None, None] * (last - before), np.ones(len(alphas))
        stepped = self.hessian.steps.take(
            Subproblems(alphas, points, ones, starts, 1e-6 * ones, None)
        )
        return stepped if np.isfinite(stepped.sum()) else starts

    def advance(self, answer: Answer) -> None:
        which, best, place = self._open, self._best, self._anchor
        lengths, (accepted, unfinished) = best.lengths.copy(), np.empty((2, len(which)), bool)
        trials = (self._trials, answer.sums)
        # The gap of a fit that `max_iter` cuts short is reported, so that one must be close.
        ending = best.rounds[which[0]] + 2 >= self._goal.max_iter
        limits = (best.stalls[which], np.inf if ending else self._goal.violation)
        found = assess(self.task.objective, self.alphas[which], *trials, *limits)
        record(best, which, place, *trials, found, self._goal, accepted, unfinished)
        self._open, self.roundings = which[unfinished], found.roundings
        if self.finished:
            return

        fresh = answer.hessian is not None and accepted[place]
        if fresh:
            self.hessian = hessian_of(answer, place, self.task, free=not self.alphas.any())
            self._memory.forget()
            self._damping = max(LEAST_DAMPING, self._damping / 10)
        elif not accepted[place]:
            self._damping = min(1.0, 30 * self._damping)

        anchor = self._open[self._anchor]
        self._wants_hessian = self.hessian is None or self.task.rows.method is StepMethod.ROWS
        if best.lengths[anchor] == 1 and not (fresh and anchor == which[place]):
            if 0 < lengths[anchor] < 1:
                # This Hessian's full step failed, and so might the next. Stand still for a new one.
                best.lengths[anchor], self._wants_hessian = 0.0, True
            self._wants_hessian |= not fresh and self._is_slow(anchor)
        by_row = answer.by_row if accepted[unfinished].all() else None
        by_row = (
            by_row if by_row is None or unfinished.all() else by_row.compress(unfinished, axis=1)
        )
        self._trials = self._next_trials(found.errors, unfinished, by_row)

    def _next_trials(self, errors: Floats, unfinished: Bools, by_row: Floats | None) -> Floats:
        which, best = self._open, self._best
        alphas, points, lengths = self.alphas[which], best.points[which], best.lengths[which]
        models = points[:, 0].copy()
        if self.hessian is None:
            best.lengths[which] = 0.0
            return models
        if self.task.rows.method is StepMethod.GRAM:  # elsewhere it costs what it saves
            self._memory.improve(which, alphas, lengths, errors[unfinished], points)
        violations = best.violations[which] * 0.1 ** best.stalls[which]
        # Much of the difference between two models' Hessians is one of size.
        sizes = (best.curvatures[which] + _TINY) / (self.hessian.curvature + _TINY)
        sizes = np.minimum(np.maximum(sizes, 0.25), 4)
        stepped = self.hessian.steps.take(
            Subproblems(alphas, points, sizes, models, violations, by_row)
        )
        if not np.isfinite(stepped.sum()):  # a singular Hessian has defeated its solver
            self.hessian, self._wants_hessian, best.lengths[which] = None, True, 0.0
            return models
        if lengths.min() < 1:
            penalty, short = self.task.objective.penalty, lengths < 1
            stepped[short] = models[short] + lengths[short, None] * (stepped - models)[short]
            stepped[:, 1:] = stepped[:, 1:].clip(penalty.lower, penalty.upper)
        return stepped

    def _is_slow(self, k: int) -> bool:
        """Whether a new Hessian costs less than the rounds that it would save, at this rate."""
        rate, left = self._best.rates[k], self._best.violations[k] / (self._goal.violation / 30)
        if not 0 < rate < 1:
            return rate >= 1
        groups = -(-len(self._open) // LANES)
        rounds = math.log(left) / -math.log(rate)
        return rounds > _ROUNDS_WHEN_FRESH + self.task.rows.hessian_cost / groups


def minimise(loops: Sequence[ProximalNewton]) -> None:
    """Run loops over the same rows to their ends, side by side, so that they share each pass."""
    while waiting := [loop for loop in loops if not loop.finished]:
        checkpoint()
        answers = waiting[0].task.rows.answer([loop.question() for loop in waiting])
        for loop, answer in zip(waiting, answers, strict=True):
            loop.advance(answer)
