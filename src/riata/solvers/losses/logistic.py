"""The logistic loss, for a target of 0 or 1: log(1 + exp(eta)) - y eta. eta is the log odds."""

from dataclasses import dataclass

import numpy as np

from riata.arrays import Bools, Floats
from riata.solvers.losses.loss import Derivatives, Loss


@dataclass(frozen=True)
class Logistic(Loss):
    name = "logistic"
    link_name = "logit"
    domain = "0 or 1"

    def derivatives(self, y: Floats, eta: Floats) -> Derivatives:
        # Written in the odds of the less likely class, which cannot overflow, so that a small
        # probability keeps its digits.
        sign = 1 - 2 * y
        against = sign * eta  # the log odds of the class that did not occur
        odds = np.exp(-np.abs(against))
        likelier = 1 / (1 + odds)
        rarer = odds * likelier
        value = np.maximum(against, 0.0) + np.log1p(odds)
        return Derivatives(value, sign * np.where(against > 0, likelier, rarer), likelier * rarer)

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return np.where(eta > 0, 1.0, odds) / (1 + odds)

    def link(self, mean: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(mean) - np.log1p(-mean)

    def null_intercept(self, y: Floats, weights: Floats, offset: Floats | float = 0.0) -> float:
        with np.errstate(divide="ignore"):
            log_odds = np.log(weights @ y) - np.log(weights @ (1 - y))
        return float(log_odds - np.sum(weights * offset) / weights.sum())

    def outside(self, y: Floats) -> Bools:
        return (y != 0) & (y != 1)
