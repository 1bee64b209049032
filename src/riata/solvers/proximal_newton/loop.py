"""The proximal Newton loop, for a run of neighbouring alphas at once.

Each round takes one pass over the rows, which gives every unfinished model its objective, gradient
and duality gap. A model whose objective fell takes a full step; one whose objective rose goes back
and takes a shorter one. The cost is in the passes and still more in the Hessians, so all the
models share one Hessian, which is taken again only when progress is too slow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.simd import LANES
from riata.compute.threads import checkpoint
from riata.matrices.moments import Moments
from riata.matrices.problem import Accuracy
from riata.solvers.losses import Loss
from riata.solvers.proximal_newton.certificate import Assessment, Objective, assess
from riata.solvers.proximal_newton.rows import Answer, LossRows, Question
from riata.solvers.proximal_newton.steps import GramSteps, RowSteps, Steps
from riata.solvers.proximal_newton.subspace import StepMemory
from riata.solvers.proximal_newton.sums import GRADIENT, SQUARES

_LEAST_DAMPING = 1e-4
_SMALLEST_GAP = 1e-13  # no smaller one can be told from its own rounding
_MOST_STALLS = 25  # rounds in a row without progress
_ROUNDS_WHEN_FRESH = 3  # that a model still needs, even with its own Hessian


@dataclass(frozen=True)
class Task:
    """What the runs of one path have in common."""

    loss: Loss
    rows: LossRows
    objective: Objective
    null: float  # the loss of the model with no columns, of which a gap is a share
    accuracy: Accuracy

    def on(self, columns: Ints) -> "Task":
        penalty, norms = self.objective.penalty.take(columns), self.objective.norms[columns]
        objective = self.objective._replace(penalty=penalty, norms=norms)
        return replace(self, rows=self.rows.on(columns), objective=objective)

    def roughly(self, tol: float) -> "Task":
        return replace(self, accuracy=self.accuracy._replace(tol=max(tol, self.accuracy.tol)))


class Fits(NamedTuple):
    """A model for each alpha."""

    models: Floats  # (alphas, 1 + columns)
    objectives: Floats  # sums over the rows, as the gaps are
    gaps: Floats
    rounds: Ints


class ProximalNewton:
    """Ask the rows its `question`, and give their answer to `advance`, until it has `finished`."""

    def __init__(
        self,
        task: Task,
        alphas: Floats,
        guesses: Floats,
        fallback: Floats,
        ceilings: Floats,
        steps: Steps | None = None,
    ) -> None:
        """`alphas` include the weight. Each starts from its guess, unless that is worse than the
        model `fallback`, whose objective at each alpha is `ceilings`. `steps` lends a Hessian."""
        count = len(alphas)
        self.task, self.alphas, self.steps = task, alphas, steps
        self._points = np.zeros((count, 2, len(fallback)))  # the best models, and their gradients
        self._points[:, 0] = fallback
        self.fits = Fits(self._points[:, 0], ceilings.copy(), ceilings.copy(), np.zeros(count, int))
        self._open, self._trials = np.arange(count), guesses.copy()
        self._violations, self._stalls = np.full(count, np.inf), np.zeros(count)
        self._lengths = np.zeros(count)  # of the last step, as a share of Newton's
        self._memory = StepMemory(count, task.objective.penalty.l2)
        self._damping, self._wants_hessian = _LEAST_DAMPING, steps is None
        self.rounding = 0.0  # in the last gradients, over a column's norm

    @property
    def finished(self) -> bool:
        return not len(self._open)

    def question(self) -> Question:
        anchor = len(self._open) // 2 if self._wants_hessian else None
        return Question(self.task.loss, self._trials, anchor, self._damping)

    def advance(self, answer: Answer) -> None:
        which, accuracy = self._open, self.task.accuracy
        middle, before, lengths = len(which) // 2, self._violations[which], self._lengths[which]
        # If steps keep failing to help, rounding is larger than was assumed.
        slack = np.maximum(self._stalls[which] - 3, 1.0) ** 2
        found = assess(self.task.objective, self.alphas[which], self._trials, answer.sums, slack)
        better = self._keep_better(found, answer.sums)

        # Where the penalty is smooth, a small gap alone leaves a coefficient half of its digits.
        # But where classes are separable the violation never falls, however small the loss.
        tol, stalls = max(accuracy.tol, _SMALLEST_GAP), self._stalls[which]
        exact = (found.gaps <= tol * self.task.null) & ((found.violations <= tol) | (stalls > 3))
        going = ~(better & exact) & (stalls < _MOST_STALLS)
        going &= self.fits.rounds[which] < accuracy.max_iter
        self._open, self.rounding = which[going], found.roundings.max()
        if self.finished:
            return

        fresh = answer.hessian is not None and better[middle]
        if fresh:
            self._adopt(answer, answer.sums[middle, SQUARES])
        elif not better[middle]:
            self._damping = min(1.0, 30 * self._damping)
        t = np.flatnonzero(going)[len(self._open) // 2]  # the next anchor
        needed = self.steps is None or not self.task.rows.shares_hessian
        if not (fresh and t == middle) and better[t] and 0 < lengths[t] < 1:
            # This Hessian's full step failed, and so might the next. Stand still for a new one.
            self._lengths[which[t]], needed = 0.0, True
        self._wants_hessian = needed or (
            not fresh and better[t] and self._is_slow(before[t], found.violations[t], tol)
        )
        self._trials = self._next_trials(found.errors[going])

    def _keep_better(self, found: Assessment, sums: Floats) -> Bools:
        """Which trials are accepted. Rounding may hide a fall that a smaller gap still shows."""
        which, fits, middle = self._open, self.fits, len(self._open) // 2
        least, lengths = fits.objectives[which], self._lengths[which]
        better = (found.objectives <= least + 1e-12 * least) | (found.gaps < fits.gaps[which] / 2)
        better |= (lengths == 0) & (fits.rounds[which] > 0)  # it is the best model itself
        # Only the anchor can stall, since the others may just be waiting for their own Hessian.
        fell = found.objectives[middle] < (1 - 1e-10) * least[middle]
        fell &= least[middle] > 1e-10 * self.task.null or self.task.null == np.inf
        closer = found.violations[middle] < 0.7 * self._violations[which[middle]]
        stalled = not (better[middle] and (fell or closer))
        self._stalls[which[middle]] = stalled * (self._stalls[which[middle]] + 1)

        kept = which[better]
        self._points[kept, 0], self._points[kept, 1] = self._trials[better], sums[better, GRADIENT:]
        fits.objectives[kept], fits.gaps[kept] = found.objectives[better], found.gaps[better]
        self._violations[kept] = found.violations[better]
        self._lengths[which] = np.where(better, 1.0, lengths / 4)
        fits.rounds[which] += 1
        return better

    def _adopt(self, answer: Answer, squares: float) -> None:
        objective, centre, hessian = self.task.objective, self.task.rows.centre, answer.hessian
        assert hessian is not None
        self.steps = (
            GramSteps(hessian, objective, centre, squares, free=not self.alphas.any())
            if isinstance(hessian, Moments)
            else RowSteps(hessian, objective, centre)
        )
        self._memory.forget(slice(None))
        self._damping = max(_LEAST_DAMPING, self._damping / 10)

    def _next_trials(self, errors: Floats) -> Floats:
        which = self._open
        alphas, points, lengths = self.alphas[which], self._points[which], self._lengths[which]
        models = np.ascontiguousarray(points[:, 0])
        if self.steps is None:
            self._lengths[which] = 0.0
            return models
        if (short := lengths < 1).any():
            self._memory.forget(which[short])
        improved = self._memory.improved(which, alphas, points, errors)
        violations = self._violations[which] * 0.1 ** self._stalls[which]
        stepped = self.steps.take(alphas, models, improved, violations)
        if short.any():
            penalty = self.task.objective.penalty
            stepped[short] = models[short] + lengths[short, None] * (stepped - models)[short]
            stepped[:, 1:] = stepped[:, 1:].clip(penalty.lower, penalty.upper)
            self._memory.forget(which[short])
        return stepped

    def _is_slow(self, before: float, now: float, tol: float) -> bool:
        """Whether a new Hessian costs less than the rounds that it would save, at this rate."""
        if not 0 < now < before:
            return now > 0
        rounds = math.log(now / (tol / 30)) / math.log(before / now)
        groups = -(-len(self._open) // LANES)
        return rounds > _ROUNDS_WHEN_FRESH + self.task.rows.hessian_cost / groups


def minimise(loops: Sequence[ProximalNewton]) -> None:
    """Run loops over the same rows to their ends, side by side, so that they share each pass."""
    while waiting := [loop for loop in loops if not loop.finished]:
        checkpoint()
        answers = waiting[0].task.rows.answer([loop.question() for loop in waiting])
        for loop, answer in zip(waiting, answers, strict=True):
            loop.advance(answer)
