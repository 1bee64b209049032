"""Descent on one layout of a working set: the arrays that its kernels need, and its duality gap."""

import numpy as np

from riata.arrays import Floats, Ints
from riata.compute.rounding import gradient_noise
from riata.compute.simd import LANES, empty_lanes, lane_array
from riata.compute.threads import checkpoint
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseColumns
from riata.solvers.penalty import Penalty
from riata.solvers.quadratic.descent import sweeps
from riata.solvers.quadratic.descent.anderson import SWEEPS
from riata.solvers.quadratic.descent.layout import blocks_of
from riata.solvers.quadratic.descent.levels import KEPT
from riata.solvers.quadratic.duality_gap import duality_gaps

_ROUNDING = 1e-14  # of the objective at w = 0: a rise that is no reason to refuse a mixture
_ENTRIES_A_CALL = 3e7  # then descent comes back to Python, so that Ctrl-C is heard


class Sweeper:
    """Its methods take and give coefficients as rows, in the order of `support`."""

    def __init__(
        self, problem: RowProblem, held: SparseColumns, support: Ints, penalty: Penalty, slow: bool
    ) -> None:
        self.problem, self.penalty, self.slow = problem, penalty, slow
        self.norms, self.correlations = problem.norms[support], problem.correlations[support]
        self._layout, self._blocks = blocks_of(problem, support, held, slow)
        size, (basis_size, dense) = len(self._layout.columns), self._blocks.crossed.shape
        positions = np.empty(len(problem.norms) + 1, np.intp)  # the last takes the trees' roots
        positions[self._layout.columns] = np.arange(size)
        self._positions, placed = positions[support], np.zeros((5, size))
        for out, vector in zip(placed, (*penalty, self.norms), strict=True):
            out[self._positions] = vector
        self._placed_penalty, self._placed_norms = Penalty(*placed[:4]), placed[4]
        self._has_l1, self._rounding = bool(penalty.l1.any()), _ROUNDING * problem.null
        self._sweeps_a_call = 1 + int(_ENTRIES_A_CALL / (held.entries + size + 1))
        self._iterates = it = sweeps.Iterates(
            alphas=np.empty((1, LANES)),
            history=empty_lanes(sweeps.STEPS + SWEEPS, size),
            states=empty_lanes(3, problem.rows if self._blocks.basis.by_row else basis_size),
            work=empty_lanes(KEPT + 1, basis_size + LANES),
            system=np.empty((SWEEPS, SWEEPS + 1, LANES)),
            sizes=np.empty((3, LANES)),
            eliminated=np.empty((basis_size, dense)),
            complement=np.empty((dense, dense)),
        )
        self._w, self._gradients = it.history[sweeps.CURRENT], lane_array(size + LANES)
        self._w[:] = 0.0
        self.alphas, self.sizes, self.taken = it.alphas[0], it.sizes, 0

    @property
    def rounds(self) -> int:
        """How many have been begun since `start`."""
        return -(-self.taken // SWEEPS)

    def aim_at(self, targets: Floats) -> None:
        """Give each lane its own target, a row of these."""
        self._blocks = self._layout.aimed_at(targets)

    def start(self, alphas: Floats, known: Floats, sources: Ints, ahead: Floats) -> None:
        """Begin again at these eight alphas, from `sweeps.guess`."""
        self.alphas[:], self.taken, known = alphas, 0, np.ascontiguousarray(known)
        sweeps.guess(self._placed_penalty, self._positions, known, sources, ahead, self._w)

    def descend(self, limits: Floats, most: int) -> bool:
        """Sweep until a step is within `limits`, which gives True, or `most` have been `taken`."""
        task, within = (self._blocks, self._placed_penalty, self._placed_norms), False
        while not within and self.taken < most:
            checkpoint()
            last = min(self.taken + self._sweeps_a_call, most)
            self.taken, within = sweeps.descend(
                *task, self._iterates, self._has_l1, self._rounding, limits, self.taken, last
            )
        return within

    def coefs(self, count: int) -> Floats:
        """Those of the first `count` lanes."""
        return self._as_rows(self._w, count)

    def gaps(self, coefs: Floats) -> Floats:
        """Of the current `coefs`."""
        sweeps.fill_gradients(self._blocks, self._iterates.states[0], self._gradients)
        gradients, size = self._as_rows(self._gradients, len(coefs)), self.problem.target_norm
        squares = size**2 - coefs @ self.correlations - np.vecdot(coefs, gradients)
        noises, alphas = gradient_noise(size, self.norms, coefs), self.alphas[: len(coefs)]
        return duality_gaps(self.penalty, self.norms, alphas, coefs, gradients, squares, noises)

    def _as_rows(self, lanes: Floats, count: int) -> Floats:
        rows = np.empty((count, len(self._positions)))
        sweeps.to_rows(lanes, self._positions, rows)
        return rows
