"""Poisson's loss, for counts and rates: y log(y / m) - y + m, where the mean m is exp(eta)."""

from dataclasses import dataclass

import numpy as np

from riata.arrays import Bools, Floats
from riata.solvers.losses.loss import Derivatives, LogLinkLoss


@dataclass(frozen=True)
class Poisson(LogLinkLoss):
    name = "poisson"
    domain = "zero or more"
    power = 1.0

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        mean = self.mean(eta)
        error = mean - y
        return Derivatives(error - y * (eta - np.log(np.where(y > 0, y, 1.0))), error, mean)

    def outside(self, y: Floats) -> Bools:
        return y < 0
