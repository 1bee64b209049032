"""The compiled loop's arrays, which last from one run of alphas to the next."""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.buffers import work_zeros
from riata.compute.simd import LANES, empty_lanes, lane_array
from riata.compute.tracing import formula
from riata.solvers.proximal_newton.predictor_corrector.columns import HESSIAN_LINES, DenseRows
from riata.solvers.proximal_newton.predictor_corrector.kernel import Run, follow
from riata.solvers.proximal_newton.predictor_corrector.secants import empty_secants
from riata.solvers.proximal_newton.progress import Fits, Goal
from riata.solvers.proximal_newton.rows.held import HeldRows
from riata.solvers.proximal_newton.rows.sums import GRADIENT, LOSS, Targets
from riata.solvers.proximal_newton.task import Task
from riata.solvers.proximal_newton.trail import Solved, Trail
from riata.solvers.quadratic.active_set_state import ACTIVE, COLUMNS, OUTSIDE, empty_state


class PredictorCorrector:
    """Solves on a working set of the task's columns. Each has a *slot* in the arrays, which it
    keeps, with its place in the Cholesky factor, for as long as it is wanted."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.rows, HeldRows)
        self._task, self._held, n = task, task.rows, len(task.rows.indices)
        self._vectors = empty_lanes(6, -(-n // LANES)).reshape(6, -1)
        for source, padded in zip(task.rows.targets, self._vectors, strict=False):
            padded[:n], padded[n:] = source, source[-1]
        Targets(*self._vectors[:3]).weights[n:] = 0.0
        self._columns, self._room = np.arange(0), -1

    def solve(
        self, columns: Ints, alphas: Floats, trail: Trail, goal: Goal, with_slopes: bool = False
    ) -> Solved:
        """The optimum at each alpha, on at least these columns. The loop gives up where steps keep
        failing, so the result may end early, or be empty."""
        self._hold(columns)
        columns, whole = self._columns.copy(), self._task.objective
        known_alphas, known = trail.last_two(columns)
        first, count = len(known), len(known) + len(alphas)
        models = np.empty((count, 1 + len(columns)))
        models[:first] = known
        fits = Fits(models, np.empty(count), np.empty(count), np.empty(count, np.intp))
        slopes = np.empty((count, len(self._held.indices) * with_slopes))
        run = Run(np.append(known_alphas, alphas), fits, np.zeros(count), slopes)
        problem = whole._replace(penalty=whole.penalty.take(columns), norms=whole.norms[columns])
        loss = formula(self._task.loss, "derivatives", 3)
        self._rows.sums[LOSS] = trail.loss
        arrays = (self._rows, self._state, self._secants)
        done = slice(first, follow(loss, problem, goal, *arrays, run, first))
        return Solved(columns, fits.take(done), slopes[done], run.roundings.max())

    def _hold(self, wanted: Ints) -> None:
        """Give these columns slots: first those of others that are idle, and then fresh ones."""
        whole, count = self._task.objective, len(self._columns)
        marks = np.zeros(len(whole.norms), bool)
        marks[wanted] = True
        active = self._state.status[1 : 1 + count] == ACTIVE if count else False
        idle = np.flatnonzero(~(marks[self._columns] | active))
        marks[self._columns] = False
        new = np.flatnonzero(marks)
        if count - len(idle) + len(new) > self._room:
            self._start_afresh(min(max(len(wanted) * 3 // 2, 256), len(whole.norms)))
            new, idle, count = wanted, idle[:0], 0
        s, places = self._state, np.append(idle, np.arange(count, self._room))[: len(new)]
        self._columns = np.append(self._columns, new[len(idle) :])
        self._columns[places], slots = new, 1 + places
        self._held.gather(new, slots, self._rows.columns)
        s.l1[slots], s.l2[slots], s.lower[slots], s.upper[slots] = whole.penalty.take(new)
        s.norm[slots], s.status[slots] = whole.norms[new], OUTSIDE
        s.counts[COLUMNS] = 1 + len(self._columns)

    def _start_afresh(self, room: int) -> None:
        size, vectors, whole = 1 + room, self._vectors, self._task.objective
        # An odd number of cache lines to a column keeps them from competing for the same ones.
        columns = empty_lanes(size, vectors.shape[1] // LANES | 1).reshape(size, -1)
        columns[0], columns[1:, len(self._held.indices) :] = 1.0, 0.0
        scratch = lane_array(4, HESSIAN_LINES).reshape(4, -1)
        sums, (y, weights, offset, eta, slopes, curvatures) = np.zeros(GRADIENT + size), vectors
        targets, self._secants = Targets(y, weights, offset), empty_secants(size)
        self._rows = DenseRows(columns, targets, eta, slopes, curvatures, sums, scratch)
        s = empty_state(work_zeros(size * size).reshape(size, size))
        s.norm[0] = whole.weight**0.5
        if whole.fit_intercept:
            s.lower[0], s.upper[0] = -np.inf, np.inf
        self._state = s._replace(g=sums[GRADIENT:])
        self._columns, self._room = np.arange(0), room
