"""The gamma loss, for positive amounts: y / m - log(y / m) - 1, where the mean m is exp(eta)."""

from dataclasses import dataclass

import numpy as np

from riata.arrays import Bools, Floats
from riata.solvers.losses.loss import Derivatives, LogLinkLoss


@dataclass(frozen=True)
class Gamma(LogLinkLoss):
    name = "gamma"
    domain = "above zero"
    power = 2.0

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        log_ratio = np.log(y) - eta
        ratio = self.mean(log_ratio)
        return Derivatives(ratio - 1 - log_ratio, 1 - ratio, ratio)

    def outside(self, y: Floats) -> Bools:
        return y <= 0
