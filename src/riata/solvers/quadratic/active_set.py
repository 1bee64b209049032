"""Active-set Newton on a Gram matrix: the kernels' driver, on all columns or a working set."""

from itertools import pairwise
from typing import Any

import numpy as np

from riata.arrays import Bools, Floats, Ints
from riata.compute.simd import LANES
from riata.compute.threads import checkpoint
from riata.matrices.design import ColumnSelection
from riata.matrices.problem import Accuracy, GramProblem, RowProblem, Solutions
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.active_set_kernels import follow_path
from riata.solvers.quadratic.active_set_state import COLUMNS, empty_state, enlarged
from riata.solvers.quadratic.duality_gap import duality_gaps
from riata.solvers.quadratic.warm_start import Start, entry_alpha, is_overfull, with_waypoints

_ROUGH = 0.03  # slack at a waypoint


class Newton:
    """Each call starts from the solution and factor of the last. Columns may be added between."""

    def __init__(self, gram: Floats, target_norm: float, accuracy: Accuracy) -> None:
        self.target_norm, self.accuracy = target_norm, accuracy
        self.state = empty_state(gram)

    def reserve(self, size: int, most: int) -> Floats:
        """The Gram matrix, with room for `size` columns now and never more than `most`."""
        if size > len(self.state.gram):
            self.state = enlarged(self.state, min(2 * size + 8, most))
        return self.state.gram

    def admit(self, correlations: Floats, penalty: Penalty, start: Floats) -> None:
        """Take in the next columns, whose part of the Gram matrix is already filled."""
        s = self.state
        first = s.counts[COLUMNS]
        m = s.counts[COLUMNS] = first + len(correlations)
        new = slice(first, m)
        s.c[new], s.norm[new] = correlations, np.sqrt(np.maximum(s.gram.diagonal()[new], 0.0))
        s.l1[new], s.l2[new], s.lower[new], s.upper[new] = penalty
        s.w[new] = s.previous_w[new] = start
        if first == 0 and not s.w.any():
            s.g[new] = s.previous_g[new] = correlations
        else:
            s.g[new] = correlations - s.gram[new, :m] @ s.w[:m]
            s.previous_g[new] = correlations - s.gram[new, :m] @ s.previous_w[:m]

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        s, count = self.state, len(alphas)
        m = s.counts[COLUMNS]
        slacks = np.where(wanted, min(1e-10, self.accuracy.tol / 10), _ROUGH)
        coefs, gradients = np.empty((2, count, m))
        noises, rounds = np.empty(count), np.empty(count, dtype=np.intp)
        outputs, limit = (coefs, gradients, noises, rounds), self.accuracy.max_iter
        # Large problems come back to Python often, so that Ctrl-C is heard.
        for first, last in pairwise([*range(0, count, max(1, 10**7 // (m * m + 1))), count]):
            checkpoint()
            run = slice(first, last)
            parts: Any = (output[run] for output in outputs)
            follow_path(s, self.target_norm, alphas[run], slacks[run], limit, coefs[:0], *parts)
        squares = self.target_norm**2 - coefs @ s.c[:m] - np.vecdot(coefs, gradients)
        penalty = Penalty(s.l1, s.l2, s.lower, s.upper)
        gaps = duality_gaps(penalty, s.norm, alphas, coefs, gradients, squares, noises)
        return Solutions(coefs, gaps, rounds)

    def improve(
        self, alphas: Floats, slacks: Floats, correlations: Floats, coefs: Floats, gradients: Floats
    ) -> None:
        """Solve problems that share the Gram matrix, each with its own row of `correlations`.
        `coefs` and their `gradients` hold the warm starts, and are overwritten by the answers."""
        outputs = (coefs, gradients, np.empty(len(alphas)), np.empty(len(alphas), np.intp))
        limit = self.accuracy.max_iter
        follow_path(self.state, self.target_norm, alphas, slacks, limit, correlations, *outputs)


class RowNewton:
    """`Newton` on a growing selection of a matrix's columns."""

    def __init__(
        self, problem: RowProblem, columns: ColumnSelection, accuracy: Accuracy, start: Floats
    ) -> None:
        self.problem, self.columns, self.start, self.size = problem, columns, start, 0
        self.newton = Newton(np.empty((0, 0)), problem.target_norm, accuracy)
        self.top = 0.0  # if the start had to be dropped, the alpha from which to descend again

    @staticmethod
    def can_solve(problem: RowProblem, penalty: Penalty, alphas: Floats) -> bool:
        return True

    @property
    def run_length(self) -> int:
        """Long runs read X less often, but solve more alphas again after a failed check."""
        cells = self.problem.rows * len(self.problem.norms)
        return LANES if 20 * self.size**2 > cells > 1e6 else 2 * LANES

    def admit(self, support: Ints, penalty: Penalty) -> None:
        first, size = self.size, len(support)
        if size > first:
            gram = self.newton.reserve(size, len(self.problem.norms))
            gram[first:size, :size] = self.columns.gram(first)
            gram[:first, first:size] = gram[first:size, :first].T
            new, correlations = penalty.take(slice(first, size)), self.problem.correlations
            start = new.start()
            warm = not first and len(self.start) > 0  # the working set may have begun empty
            if warm and is_overfull(self.problem, penalty, self.start):
                self.top = entry_alpha(new, start, correlations[support])
            elif warm:
                start = self.start
            self.newton.admit(correlations[support[first:]], new, start)
            self.size = size

    def solve(self, alphas: Floats, wanted: Bools) -> Solutions:
        if self.top:
            stops, asked = with_waypoints(self.top, alphas[:1])
            if not asked.all():
                self.newton.solve(stops[~asked], asked[~asked])
            self.top = 0.0
        return self.newton.solve(alphas, wanted)


def newton_path(
    problem: GramProblem, penalty: Penalty, alphas: Floats, accuracy: Accuracy, start: Start
) -> Solutions:
    solver = Newton(problem.gram, problem.target_norm, accuracy)
    solver.admit(problem.correlations, penalty, start.coef)
    stops, wanted = with_waypoints(start.alpha, alphas)
    solutions = solver.solve(stops, wanted)
    return solutions if wanted.all() else Solutions._make(part[wanted] for part in solutions)
