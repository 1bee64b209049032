"""What the loop remembers of each alpha, and its verdict on each trial model."""

from typing import NamedTuple

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.jit import lean_kernel
from riata.solvers.proximal_newton.certificate import Assessment
from riata.solvers.proximal_newton.rows.sums import CURVATURE, GRADIENT

_MOST_STALLS = 25
_NOISE = 1e-12  # violations below it rise and fall by chance


class Fits(NamedTuple):
    """A model for each alpha."""

    models: Floats  # (alphas, 1 + columns)
    objectives: Floats  # sums over the rows, as the gaps are
    gaps: Floats
    rounds: Ints

    def take(self, which: slice | Ints) -> "Fits":
        return Fits._make(part[which] for part in self)


class Progress(NamedTuple):
    """A value for each alpha, at the best model that it has tried."""

    points: Floats  # (alphas, 2, 1 + columns): the model, and the loss's gradient there
    objectives: Floats
    gaps: Floats
    violations: Floats
    curvatures: Floats  # the sum of the rows'
    rates: Floats  # the last violation over the one before
    lengths: Floats  # of the next step, as a share of Newton's
    stalls: Floats  # rounds in a row without progress
    rounds: Ints

    @classmethod
    def at(cls, model: Floats, objectives: Floats) -> "Progress":
        """Before any round. The gradient is unknown, so the only step is one of no length."""
        count = len(objectives)
        points, (curvatures, rates, lengths, stalls) = (
            np.zeros((count, 2, len(model))),
            np.zeros((4, count)),
        )
        points[:, 0] = model
        bounds = (objectives.copy(), objectives.copy(), np.full(count, np.inf))
        return cls(points, *bounds, curvatures, rates, lengths, stalls, np.zeros(count, np.intp))


class Goal(NamedTuple):
    gap: float
    violation: float
    negligible: float  # an objective so small that its further fall is no progress
    max_iter: int


@lean_kernel
def record(
    best: Progress,
    which: Ints,
    anchor: int,
    trials: Floats,
    sums: Floats,
    found: Assessment,
    goal: Goal,
    accepted: Bools,
    unfinished: Bools,
) -> None:
    """Take in the `trials` of the alphas `which`, and fill the last two arrays."""
    for t in range(len(which)):
        k, objective, violation = which[t], found.objectives[t], found.violations[t]
        # Short steps can creep up to a kink in the loss and never cross it, so after a few stalls
        # a slight rise is allowed. And rounding may hide a fall that the gap still shows.
        ceiling = (1 + (1e-12 if best.stalls[k] < 4 else 1e-6)) * best.objectives[k]
        better = objective <= ceiling or found.gaps[t] < best.gaps[k] / 2
        accepted[t] = better or (best.lengths[k] == 0 and best.rounds[k] > 0)  # it stood still
        if t == anchor:  # the others may only be waiting for their own Hessian
            fell = goal.negligible < objective < (1 - 1e-10) * best.objectives[k]
            closer = max(violation, _NOISE) < 0.7 * best.violations[k]
            best.stalls[k] = 0 if better and (fell or closer) else best.stalls[k] + 1
        best.rounds[k] += 1
        best.lengths[k] = 1.0 if accepted[t] else best.lengths[k] / 4
        if accepted[t]:
            best.curvatures[k] = sums[t, CURVATURE]
            best.rates[k] = violation / best.violations[k]
            best.objectives[k], best.gaps[k], best.violations[k] = (
                objective,
                found.gaps[t],
                violation,
            )
            for j in range(trials.shape[1]):
                best.points[k, 0, j], best.points[k, 1, j] = trials[t, j], sums[t, GRADIENT + j]
        # Where the penalty is smooth, a small gap alone leaves a coefficient half of its digits.
        # But where classes are separable the violation never falls, however small the loss.
        settled = violation <= goal.violation or best.stalls[k] > 3
        exact = accepted[t] and found.gaps[t] <= goal.gap and settled
        hopeless = best.stalls[k] >= (_MOST_STALLS if violation else 4)
        unfinished[t] = not (exact or hopeless) and best.rounds[k] < goal.max_iter
