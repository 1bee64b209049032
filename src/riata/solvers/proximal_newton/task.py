"""A loss, its rows and a penalty: all that is to be minimised, but for alpha."""

from dataclasses import dataclass, replace

import numpy as np

from riata.arrays import Ints
from riata.matrices.problem import Accuracy
from riata.solvers.losses import Loss
from riata.solvers.proximal_newton.certificate import Objective
from riata.solvers.proximal_newton.progress import Goal
from riata.solvers.proximal_newton.rows.protocol import LossRows

_SMALLEST_GAP = 1e-13  # no smaller one can be told from its own rounding


@dataclass(frozen=True)
class Task:
    loss: Loss
    rows: LossRows
    objective: Objective
    null: float  # the loss of the model with no columns, of which a gap is a share
    accuracy: Accuracy
    reordered: bool = False  # whether the columns are no longer in the order of the design

    def on(self, columns: Ints) -> "Task":
        penalty, norms = self.objective.penalty.take(columns), self.objective.norms[columns]
        objective = self.objective._replace(penalty=penalty, norms=norms)
        return replace(self, rows=self.rows.on(columns), objective=objective)

    def roughly(self, tol: float) -> "Task":
        return replace(self, accuracy=self.accuracy._replace(tol=max(tol, self.accuracy.tol)))

    def goal(self) -> Goal:
        tol = max(self.accuracy.tol, _SMALLEST_GAP)
        # A model that is only scored needs the same gap, but fewer digits of each coefficient.
        # Without an L2 term, though, the gap is as large as the violation.
        scored = max(tol, 1e-7) if self.objective.penalty.l2.any() else 10 * tol
        violation = scored if self.accuracy.kept_from == np.inf else tol
        negligible = 1e-10 * self.null if self.null < np.inf else 0.0
        return Goal(tol * self.null, violation, negligible, self.accuracy.max_iter)
