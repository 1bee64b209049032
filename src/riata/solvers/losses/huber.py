"""Huber's loss: r^2 / 2 for a residual r up to a threshold, and linear beyond it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riata.arrays import Floats
from riata.compute.median import weighted_median
from riata.solvers.losses.loss import Derivatives, Loss

# 1.345 standard deviations keep 95% of least squares' efficiency on normal errors, whose median
# size is 0.6745 of one.
_MEDIANS = 1.345 / 0.6745


@dataclass(frozen=True)
class Huber(Loss):
    name = "huber"

    threshold: float = 1.0  # in the target's units; each fit learns its own

    @property
    def scale(self) -> float:
        return self.threshold

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        error = eta - y
        slope = np.minimum(np.maximum(error, -self.threshold), self.threshold)
        return Derivatives(slope * (error - slope / 2), slope, np.where(slope == error, 1.0, 0.0))

    def score(self, y: Floats, eta: Floats) -> Floats:
        # Squares would let the held-out outliers choose the model, and thresholds differ by fold.
        return np.abs(y - eta)

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats | float = 0.0) -> float:
        return weighted_median(y - offset, weights)

    def scaled_to(self, typical: float) -> Self:
        return replace(self, threshold=_MEDIANS * typical or 1.0)
