"""Squared loss: (y - eta)^2 / 2."""

from dataclasses import dataclass

import numpy as np

from riata.arrays import Floats
from riata.solvers.losses.loss import Derivatives, Loss


@dataclass(frozen=True)
class Squared(Loss):
    name = "squared"

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        error = eta - y
        return Derivatives(error * error / 2, error, np.ones_like(error))


SQUARED = Squared()
