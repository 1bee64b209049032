"""A matrix is whatever offers its rows' moments, a centred view, and products with few columns."""

from typing import Any

import numpy as np

from riata.matrices.dense import DenseMatrix
from riata.matrices.sparse import SparseMatrix

Matrix = DenseMatrix | SparseMatrix


def as_matrix(X: Any) -> Matrix:
    """Wrap a SciPy sparse matrix, or an array. float32 and float64 arrays are not copied."""
    if hasattr(X, "tocsc"):
        return SparseMatrix(X)
    return DenseMatrix(X if X.dtype in (np.float64, np.float32) else X.astype(np.float64))
