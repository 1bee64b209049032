"""The least time that a workload's matrix products could take on this machine."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.timing import CORES, Effort, time_call
from benchmarks.workloads import N_FOLDS, Workload

EFFORT = Effort(repeats=3, budget=1.0)
FORMULA = (
    "Floor: with m paths (1, or 11 with the folds), a alphas and k columns in the largest model, "
    "dense data takes min(n p^2, 2 m a n p + n k^2) + m k^3 / 3 operations: either the whole "
    "Gram matrix, or a check of every column at every alpha and the Gram matrix of the active "
    "ones; then one Cholesky factor a path. They are counted at {rate:.0f} GFLOP/s, measured on a "
    "large product, and never as less than one reading of X at {bandwidth:.0f} GB/s. Sparse data "
    "takes m products X'R with a residuals, as timed in SciPy and shared among the cores."
)


class Rates(NamedTuple):
    operations: float  # a second
    bytes: float  # a second

    def __str__(self) -> str:
        return FORMULA.format(rate=self.operations / 1e9, bandwidth=self.bytes / 1e9)


def measure_rates() -> Rates:
    square, tall = np.ones((1500, 1500)), np.ones((40_000, 1000))
    return Rates(
        2 * len(square) ** 3 / time_call(lambda: square @ square, EFFORT),
        tall.nbytes / time_call(lambda: tall @ tall[0], EFFORT),
    )


def floor(data: Workload, kind: str, active: int, rates: Rates) -> float:
    """Seconds by FORMULA, when the largest model has `active` columns."""
    (n, p), alphas = data.X.shape, len(data.alphas)
    paths = N_FOLDS + 1 if kind == "cv" else 1
    if sparse.issparse(data.X):
        residuals = np.ones((n, alphas))
        return paths * time_call(lambda: data.X.T @ residuals, EFFORT) / CORES
    products = min(n * p**2, 2 * paths * alphas * n * p + n * active**2)
    return max((products + paths * active**3 / 3) / rates.operations, data.X.nbytes / rates.bytes)
