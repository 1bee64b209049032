"""Judge an answer under a loss with a link, in plain NumPy, with nothing of riata's."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logit

from benchmarks.check import Answer, Problem

# The tests' own formulas. They are loaded by path, since other projects install a `tests` package.
_FORMULAS = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "glm_optimality.py"))
losses_and_slopes, conjugates = _FORMULAS["losses_and_slopes"], _FORMULAS["conjugates"]


@dataclass
class LinkedProblem(Problem):
    """Half the unit deviance in place of half the square. Tweedie's power is 1.5."""

    @property
    def null(self) -> float:
        mean = self.weights @ self.data.y
        level = logit(mean) if self.loss == "logistic" else np.log(mean)
        return float(self.weights @ self._losses(np.full((1, 1), level))[0][:, 0])

    def _losses(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and minus its slope."""
        losses, slopes = losses_and_slopes(self.loss, self.data.y[:, None], eta)
        return losses, -slopes

    def _conjugates(self, v: np.ndarray) -> np.ndarray:
        return conjugates(self.loss, self.data.y[:, None], v)

    def _residuals(self, answer: Answer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The losses; residuals that sum to zero, with those of one sign shrunk so that they stay
        in the conjugate's domain; and the columns' products with those."""
        losses, r = self._losses(answer.intercepts + self.X @ answer.coefs.T)
        ratio = (self.weights @ r.clip(0)) / -(self.weights @ r.clip(max=0))
        q = r * np.where(r > 0, np.minimum(1 / ratio, 1), np.minimum(ratio, 1))
        return losses, q, (self.X.T @ (self.weights[:, None] * q)).T

    def _gaps(self, answer: Answer) -> np.ndarray:
        """Primal minus dual, at the better of the two scalings that `Problem` tries."""
        losses, q, v = self._residuals(answer)
        alphas, w = self.data.alphas[answer.positions], answer.coefs
        l1, l2 = alphas * self.data.l1_ratio, alphas * (1 - self.data.l1_ratio)
        primal = self.weights @ losses + l1 * np.abs(w).sum(axis=1) + l2 * (w**2).sum(axis=1) / 2
        s = l1 / np.maximum(l1, np.abs(v).max(axis=1))
        gaps = primal + self.weights @ self._conjugates(-s * q)
        if self.data.l1_ratio == 1:
            return gaps
        conjugate = (np.maximum(np.abs(v) - l1[:, None], 0) ** 2).sum(axis=1) / (2 * l2)
        return np.minimum(gaps, primal + self.weights @ self._conjugates(-q) + conjugate)
