"""Tweedie's loss, for amounts that are often exactly zero. With m = exp(eta) and 1 < p < 2,

m^(2 - p) / (2 - p) + y m^(1 - p) / (p - 1) - y^(2 - p) / ((2 - p) (p - 1)).
"""

from dataclasses import dataclass

from riata.arrays import Bools, Floats
from riata.solvers.losses.loss import Derivatives, LogLinkLoss


@dataclass(frozen=True)
class Tweedie(LogLinkLoss):
    name = "tweedie"
    domain = "zero or more"

    power: float = 1.5

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        a, b = 2 - self.power, self.power - 1
        rising, falling, at_best = self.mean(a * eta), y * self.mean(-b * eta), y**a
        value = (rising - at_best) / a + (falling - at_best) / b
        return Derivatives(value, rising - falling, a * rising + b * falling)

    def outside(self, y: Floats) -> Bools:
        return y < 0
