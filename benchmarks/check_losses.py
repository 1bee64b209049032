"""Judge an answer under a loss with a link, in plain NumPy, with nothing of riata's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

from benchmarks.check import Answer, Problem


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
        y = self.data.y[:, None]
        if self.loss == "logistic":
            return np.logaddexp(0, eta) - y * eta, y - expit(eta)
        m = np.exp(eta)
        if self.loss == "poisson":
            return xlogy(y, y / m) - y + m, y - m
        if self.loss == "gamma":
            return y / m - np.log(y / m) - 1, y / m - 1
        return 2 * (m**0.5 + y / m**0.5 - 2 * y**0.5), y / m**0.5 - m**0.5

    def _conjugates(self, v: np.ndarray) -> np.ndarray:
        y = self.data.y[:, None]
        if self.loss == "logistic":
            return xlogy(y + v, y + v) + xlogy(1 - y - v, 1 - y - v)
        if self.loss == "poisson":
            return xlogy(y + v, y + v) - v - xlogy(y, y)
        if self.loss == "gamma":
            return v * np.log(y) + xlogy(1 - v, 1 - v) + v
        root = np.sqrt(v**2 + 4 * y)
        return 2 * xlogy(v, (v + root) / 2) - 2 * root + 4 * y**0.5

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
