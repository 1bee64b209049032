"""Sums that merge, for the figures of the losses with a link: the null deviance and the AUC."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from riata.arrays import Floats, Ints
from riata.solvers.losses import Loss
from riata.solvers.losses.loss import LogLinkLoss

_EPS = np.finfo(np.float64).eps
_LEAST_MEAN = 1e-200
_MOST_SCORES = 2**16


def block_sums(blocks: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(blocks, values, count).astype(np.float64, copy=False)


def unit_deviances(loss: Loss, y: Floats, predicted: Floats) -> Floats:
    """A prediction of exactly 0 or 1, as a tree makes, is moved inside, so its miss is finite."""
    if loss.link_name == "identity":
        return (y - predicted) ** 2
    ends = (_EPS, 1 - _EPS) if loss.link_name == "logit" else (_LEAST_MEAN, np.inf)
    return loss.deviance(y, loss.link(np.clip(predicted, *ends)))


def _divergence(loss: Loss, mean: Floats, predicted: Floats) -> Floats:
    """How much more deviance `predicted` has than `mean`, on rows whose mean target that is."""
    if loss.link_name != "logit":
        return unit_deviances(loss, np.maximum(mean, _LEAST_MEAN), predicted)
    labels = np.array([[1.0], [0.0]])
    excess = unit_deviances(loss, labels, predicted) - unit_deviances(loss, labels, mean)
    return mean * excess[0] + (1 - mean) * excess[1]


class NullSums(NamedTuple):
    """In each block of rows, what gives the deviance of any model that has only an intercept.

    Deviance splits as a sum of squares does: that about the rows' own mean, plus their weight times
    the divergence of that mean from the prediction. With an exposure e, a Tweedie deviance of power
    p is that of the rate y / e, weighted by e^(2 - p).
    """

    loss: Loss
    weight: Floats
    mean: Floats
    deviance: Floats  # about the mean

    @classmethod
    def of(
        cls,
        loss: Loss,
        y: Floats,
        weights: Floats,
        offsets: Floats | None,
        blocks: Ints,
        count: int,
    ) -> "NullSums":
        if offsets is not None:
            assert isinstance(loss, LogLinkLoss)
            y, weights = y * np.exp(-offsets), weights * np.exp((2 - loss.power) * offsets)
        weight = block_sums(blocks, weights, count)
        mean = block_sums(blocks, weights * y, count) / np.where(weight > 0, weight, 1.0)
        deviance = block_sums(blocks, weights * unit_deviances(loss, y, mean[blocks]), count)
        return cls(loss, weight, mean, deviance)

    def merge(self, other: "NullSums") -> "NullSums":
        weight = self.weight + other.weight
        total = self.weight * self.mean + other.weight * other.mean
        mean = total / np.where(weight > 0, weight, 1.0)
        return NullSums(self.loss, weight, mean, self._about(mean) + other._about(mean))

    def centre(self, blocks: Iterable[int]) -> float:
        chosen = sorted(blocks)
        return float(np.average(self.mean[chosen], weights=self.weight[chosen]))

    def deviance_about(self, centre: float, blocks: Iterable[int]) -> float:
        return float(self._about(np.full(len(self.mean), centre))[sorted(blocks)].sum())

    def _about(self, predicted: Floats) -> Floats:
        return self.deviance + self.weight * _divergence(self.loss, self.mean, predicted)


class Ranking(NamedTuple):
    """The weight of the events and of the other rows at each predicted probability, rising.

    A score is the bits of the odds, which sort as the odds do. Past _MOST_SCORES different ones,
    the last bits are dropped, as few as will do, so the result is the same however rows are cut.
    """

    scores: Ints
    weights: Floats  # (2, scores): of the other rows, and of the events
    dropped_bits: int = 0

    @classmethod
    def of(cls, y: Floats, predicted: Floats, weights: Floats) -> "Ranking":
        known = ~np.isnan(predicted)
        y, weights, chance = y[known], weights[known], predicted[known].clip(0, 1) + 0.0
        with np.errstate(divide="ignore"):
            scores = (chance / (1 - chance)).view(np.int64)
        return cls(scores, np.array([weights * (1 - y), weights * y]))._compacted()

    def merge(self, other: "Ranking") -> "Ranking":
        bits = max(self.dropped_bits, other.dropped_bits)
        scores = np.concatenate([each.scores >> bits - each.dropped_bits for each in (self, other)])
        return Ranking(scores, np.hstack([self.weights, other.weights]), bits)._compacted()

    def auc(self) -> float | None:
        """The chance that an event is ranked above another row, where a tie counts as half."""
        others, events = self.weights
        pairs = others.sum() * events.sum()
        return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else None

    def _compacted(self) -> "Ranking":
        scores, where = np.unique(self.scores, return_inverse=True)
        # Neighbours stay apart while the highest bit in which they differ is kept.
        differences, bits = scores[1:] ^ scores[:-1], 0
        if len(scores) > _MOST_SCORES:
            bits = int(np.partition(differences, -_MOST_SCORES)[-_MOST_SCORES]).bit_length()
            scores, coarse = np.unique(scores >> bits, return_inverse=True)
            where = coarse[where]
        weights = np.array([block_sums(where, each, len(scores)) for each in self.weights])
        return Ranking(scores, weights, self.dropped_bits + bits)
