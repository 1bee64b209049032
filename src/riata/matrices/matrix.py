"""What the solvers need of X, whether it is dense or sparse."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from riata.arrays import Floats, Ints
from riata.matrices.dense import DenseMatrix
from riata.matrices.moments import Moments
from riata.matrices.problem import RowProblem
from riata.matrices.sparse import SparseMatrix


class Matrix(Protocol):
    """X (n, p) as the user gave it: neither centred nor weighted."""

    shape: tuple[int, int]
    sparse: bool
    values: Any  # a NumPy array, or a SciPy matrix by columns

    def moments(self, Y: Floats, weights: Floats | None, groups: Sequence[Ints]) -> list[Moments]:
        """The moments of [X, Y] in each group of rows."""

    def problem(self, y: Floats, weights: Floats, fit_intercept: bool) -> RowProblem:
        """The least-squares problem on a centred, weighted view of the rows that have weight."""

    def row_products(self, right: Floats, centre: Floats) -> Callable[[Ints], Floats]:
        """The function from rows to (X[rows] - centre) @ right."""

    def times(self, rows: Ints, support: Ints, values: Floats, centre: Floats) -> Floats:
        """(X[rows, support] - centre[support]) @ values.T"""


def as_matrix(X: Any) -> Matrix:
    """Wrap a SciPy sparse matrix, or an array. float32 and float64 arrays are not copied."""
    if hasattr(X, "tocsc"):
        return SparseMatrix(X)
    return DenseMatrix(X if X.dtype in (np.float64, np.float32) else X.astype(np.float64))
