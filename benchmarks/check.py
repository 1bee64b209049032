"""Judge an answer from the raw data, in plain NumPy, with nothing of riata's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.workloads import Matrix, Workload

EXACT = 1e-8  # the largest relative gap at which a riata time counts
TIE = 1e-6  # a column this close to the L1 threshold may be in or out
BLOCK = 20  # alphas checked at once, which bounds the memory for residuals


class Answer(NamedTuple):
    """A whole path, or the one model that cross-validation chose."""

    positions: np.ndarray  # (models,) places in the workload's alphas
    intercepts: np.ndarray  # (models,)
    coefs: np.ndarray  # (models, p)


@dataclass
class Problem:
    data: Workload
    sample_weight: np.ndarray | None = None
    standardize: bool = False
    loss: str = "squared"

    @cached_property
    def X(self) -> Matrix:
        return self.data.X.astype(np.float64, copy=False)

    @cached_property
    def weights(self) -> np.ndarray:
        given = np.ones(len(self.data.y)) if self.sample_weight is None else self.sample_weight
        return given / given.sum()

    @cached_property
    def y_sd(self) -> float:
        y = self.data.y
        return float(np.sqrt(self.weights @ (y - self.weights @ y) ** 2))

    @property
    def null(self) -> float:
        """The objective at w = 0."""
        return self.y_sd**2 / 2

    @cached_property
    def scales(self) -> np.ndarray:
        """What each column is divided by before the penalty acts."""
        X, weights = self.X, self.weights
        if not self.standardize:
            return np.ones(X.shape[1])
        if sparse.issparse(X):
            variances = weights @ X.power(2) - (weights @ X) ** 2
        else:
            variances = weights @ (X - weights @ X) ** 2
        return np.sqrt(np.where(variances > 0, variances, 1))

    def worst_gap(self, answer: Answer) -> float:
        """The largest duality gap, as a share of the objective at w = 0."""
        gaps = [self._gaps(block) for block in _blocks(answer)]
        return float(np.concatenate(gaps).max() / self.null)

    def selection(self, exact: Answer) -> tuple[np.ndarray, np.ndarray]:
        """Which columns belong in, and which out, at each alpha of a path known to be exact.

        The optimal residual is unique, and a column is out when its product with that
        residual is under the L1 threshold and in when it is over. So this also tests the
        exact path against itself.
        """
        pulls = np.abs(np.vstack([self._residuals(block)[2] for block in _blocks(exact)]))
        l1 = self.data.l1_ratio * self.data.alphas[:, None]
        used = np.abs(exact.coefs) > 1e-12 * np.abs(exact.coefs).max()
        return used | (pulls > l1 * (1 + TIE)), pulls < l1 * (1 - TIE)

    def _residuals(self, answer: Answer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Residuals r (n, models), r centred, and the scaled columns' products with the latter."""
        r = self.data.y[:, None] - answer.intercepts - self.X @ answer.coefs.T
        q = r - self.weights @ r
        return r, q, (self.X.T @ (self.weights[:, None] * q)).T / self.scales

    def _gaps(self, answer: Answer) -> np.ndarray:
        """gap(s) = mean (r - s q)^2 / 2 + sum_j [f(w_j) + f*(s v_j) - s v_j w_j].

        f is the penalty and f* its conjugate. Every s gives a bound; take the better of the
        s that makes f* zero and, where an L2 term keeps f* finite, s = 1.
        """
        r, q, v = self._residuals(answer)
        w = answer.coefs * self.scales
        alphas = self.data.alphas[answer.positions]
        l1 = alphas * self.data.l1_ratio
        l2 = (alphas - l1) / (self.y_sd if self.standardize else 1)
        penalty = l1 * np.abs(w).sum(axis=1) + l2 * (w**2).sum(axis=1) / 2

        def without_conjugate(s: np.ndarray | float) -> np.ndarray:
            return self.weights @ (r - s * q) ** 2 / 2 + penalty - s * (v * w).sum(axis=1)

        gaps = without_conjugate(l1 / np.maximum(l1, np.abs(v).max(axis=1)))
        if self.data.l1_ratio == 1:
            return gaps
        conjugate = (np.maximum(np.abs(v) - l1[:, None], 0) ** 2).sum(axis=1) / (2 * l2)
        return np.minimum(gaps, without_conjugate(1.0) + conjugate)


def wrong_columns(answer: Answer, selection: tuple[np.ndarray, np.ndarray]) -> int:
    """How many columns are wrongly in or out, at the alpha where most are."""
    inside, outside = (side[answer.positions] for side in selection)
    return int(np.where(answer.coefs == 0, inside, outside).sum(axis=1).max())


def _blocks(answer: Answer) -> list[Answer]:
    starts = range(0, len(answer.positions), BLOCK)
    return [Answer(*(part[start : start + BLOCK] for part in answer)) for start in starts]
