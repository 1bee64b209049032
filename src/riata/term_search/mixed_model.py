"""Ridge regression that learns each term's penalty from the data, as a mixed model does.

It minimises   sum_i weight_i loss(y_i, eta_i)  +  sum_terms |w_term|^2 / (2 variance_term).

Read as a prior, a term's weights are normal with variance `variance * dispersion`. The marginal
likelihood is stationary where

    variance = |w_term|^2 / (dispersion * freedom_term),

with the term's effective degrees of freedom, the sum over its columns of 1 - [H^-1]_jj / variance
for the penalised Hessian H. A few rounds of that fixed point are enough. For a loss that is not
squared, H is that of the current fit (the Laplace approximation).
"""

import copy
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from riata.arrays import Bools, Floats, Ints
from riata.compute.lapack import factorise, invert_triangle
from riata.compute.median import weighted_median
from riata.compute.threads import checkpoint
from riata.solvers.losses import SQUARED, Loss
from riata.term_search.blocks import ColumnBlock, ManyCodesBlock
from riata.term_search.design import GrowingDesign, RowProducts
from riata.term_search.many_levels import ManyLevels
from riata.term_search.noise import relative_noise

UNPENALIZED = 1e8  # as a variance

_VARIANCES = 1e-9, 1e6
_ROUNDING = 5e-6  # of the float32 Gram matrix and its factor, which the penalty must outweigh
_POOLING = 0.3  # degrees of freedom that pull a variance towards those of its kind
_LEAST_DISPERSION = 1e-9  # of the empty model's
_SETTLED = 1e-4  # a step that lowers the objective by less than this share is the last
_MOST_STEPS = 25
_STALE = 0.25  # the rows' curvatures may change by this share before the Hessian is taken again


class Target(NamedTuple):
    y: Floats  # as fitted
    loss: Loss
    offsets: Floats | float = 0.0

    def null_level(self, weights: Floats) -> float:
        """The intercept of a model with no columns. A fold with no event is given half of one."""
        level = self.loss.null_intercept(self.y, weights, self.offsets)
        if np.isfinite(level):
            return level
        rare = self.loss.link(np.array(0.5 / (np.count_nonzero(weights) + 1)))
        return float(-np.sign(level) * rare - np.mean(self.offsets))


class MixedModel:
    """Rows with no weight are held out: they are predicted, and have no say in anything."""

    def __init__(
        self, target: Target, weights: Floats, capacity: int, levels: Iterable[ManyLevels] = ()
    ) -> None:
        self.target, self.loss, self.weights, self.levels = target, target.loss, weights, [*levels]
        self.blocks: list[ColumnBlock] = []
        self.variances, self.freedoms = np.empty(0), np.empty(0)  # of each block
        self.exempt: set[ColumnBlock] = set()
        self.coefs = np.zeros(1)  # of the design's columns
        start = target.null_level(weights)
        self._start = np.full(len(weights), start) + target.offsets
        self.eta = self._start
        self._differentiate(rescale=True)
        self.dispersion = self._first_dispersion = self._spread(0.0) or 1.0
        self.design = GrowingDesign(capacity, self.curvatures)

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def freedom(self) -> float:
        total = 1 + self.freedoms.sum() + sum(each.freedom for each in self.levels)
        return min(float(total), 0.9 * self.rows)

    def error(self) -> float:
        """The mean loss to expect of new rows, by generalised cross-validation."""
        return self._total_loss / self.weights.sum() / (1 - self.freedom / self.rows) ** 2

    def rows_of(self, block: int) -> tuple[Ints, Ints]:
        """Where the block lies in the design, and which of its columns each of those is."""
        own = np.flatnonzero(self.design.owners == block)
        return 1 + own, self.design.places[own]

    def by_column(self, values: list[Floats]) -> Floats:
        """From a value for every column that each block could have, to those in use."""
        starts = np.cumsum([0, *map(len, values)])
        return np.concatenate(values)[starts[self.design.owners] + self.design.places]

    def column_variances(self) -> Floats:
        """For each design column but the intercept's."""
        return self.variances[self.design.owners] / self.design.noises

    def effect(self, block: int) -> float:
        """The variance of what the block adds, up to a factor."""
        own = 1 + np.flatnonzero(self.design.owners == block)
        return float(self.coefs[own] @ self.design.gram[own[:, None], own] @ self.coefs[own])

    def noise(self) -> Floats:
        """Each row's relative noise. A loss with a link already says how that varies."""
        if self.loss.link_name != "identity" or len(self.coefs) == 1:
            return np.ones(len(self.eta))
        return relative_noise(self.eta, self.gradients, self.weights)

    def level_effects(self) -> Floats | float:
        return sum((each.effects[each.codes] for each in self.levels), start=0.0)

    def admit(self, variances: Mapping[ColumnBlock, float]) -> None:
        """New blocks, which have no columns until `use_columns`."""
        for block, variance in variances.items():
            if isinstance(block, ManyCodesBlock):
                self.levels.append(ManyLevels(block.term, block.codes, variance))
            else:
                self.blocks.append(block)
                self.variances = np.append(self.variances, variance)
                self.freedoms = np.append(self.freedoms, 0.0)

    def use_columns(self, wanted: list[Bools]) -> None:
        """Keep, add and drop columns until each block has these. One with none leaves."""
        starts = np.cumsum([0, *map(len, wanted)])
        missing = np.concatenate([np.empty(0, bool), *wanted])
        held = starts[self.design.owners] + self.design.places
        self._keep(missing[held])
        missing[held] = False
        new = np.flatnonzero(missing)
        owners = starts.searchsorted(new, side="right") - 1
        if len(new):
            self.design.append(self.blocks, owners, new - starts[owners], self.noise())
            self.coefs = np.append(self.coefs, np.zeros(len(new)))
        self.drop(np.bincount(self.design.owners, minlength=len(wanted)) == 0)

    def learn_variances(self, rounds: int) -> None:
        for _ in range(rounds):
            self._update_variances(self._minimise())

    def fit(self) -> None:
        """The weights, under the present variances."""
        self._minimise()

    def drop(self, blocks: Bools) -> None:
        self._keep(~blocks[self.design.owners])
        self.design.owners = (np.cumsum(~blocks) - 1)[self.design.owners]
        self.blocks = [block for block, gone in zip(self.blocks, blocks, strict=True) if not gone]
        self.variances, self.freedoms = self.variances[~blocks], self.freedoms[~blocks]

    def row_products(self, weights: Floats) -> RowProducts:
        """What these held-out rows would add to the Hessian."""
        curvatures = self.loss.derivatives(self.target.y, self.eta).curvature
        return self.design.row_products(weights * curvatures)

    def with_rows(self, weights: Floats, added: Iterable[RowProducts]) -> Self:
        """The same columns and variances, fitted to its own rows and those added."""
        other = copy.copy(self)
        other.weights, other.levels = weights, [copy.copy(each) for each in self.levels]
        other.design = self.design.with_rows(added)
        other._differentiate()
        other._minimise()
        return other

    def penalties(self, variances: Floats | None = None) -> Floats:
        """For each design column, under its blocks' variances or these."""
        own = (self.variances if variances is None else variances)[self.design.owners]
        return np.append(0.0, self.design.noises / own) + _ROUNDING * self.design.gram.diagonal()

    def _keep(self, kept: Bools) -> None:
        if kept.all():
            return
        gone = 1 + np.flatnonzero(~kept)
        self.eta = self.eta - self.design.times(self.coefs[gone], gone)
        self.coefs = self.coefs[self.design.keep(kept)]
        self._differentiate()

    def _differentiate(self, rescale: bool = False) -> None:
        y, weights = self.target.y, self.weights
        if rescale and self.loss.scale is not None:
            sizes = np.abs(y - self.eta)
            self.loss = self.loss.scaled_to(weighted_median(sizes, weights * (sizes > 0)))
        values, gradients, curvatures = self.loss.derivatives(y, self.eta)
        self._total_loss = float(weights @ values)
        self.gradients, self.curvatures = weights * gradients, weights * curvatures

    def _move_to(self, coefs: Floats) -> None:
        self.coefs = coefs
        self.eta = self._start + self.level_effects() + self.design.times(coefs)
        self._differentiate()

    def _minimise(self) -> Floats:
        """Newton's method, which keeps its Hessian while that serves. Returns its factor."""
        factor, exact = None, self.loss == SQUARED and not self.levels
        for _ in range(_MOST_STEPS):
            checkpoint()
            drift = np.abs(self.curvatures - self.design.weights).sum() / self.curvatures.sum()
            if drift > _STALE:
                self.design.reweigh(self.curvatures)
            if factor is None or drift > _STALE:
                penalties = self.penalties()
                factor = _factor(self.design.gram, penalties)
            before = self._objective(penalties)
            self._step(factor, penalties, before)
            for each in self.levels:
                longest = np.inf if self.loss.link_name == "identity" else 1.0
                self.eta = self.eta + each.step(self.gradients, self.curvatures, longest)
                self._differentiate()
            if exact or before - self._objective(penalties) <= _SETTLED * before:
                break
        assert factor is not None
        return factor

    def _step(self, factor: Floats, penalties: Floats, before: float) -> None:
        start = self.coefs
        slopes = self.design.products(self.gradients) + penalties * start
        size = np.abs(slopes).max() or 1.0
        move = size * lapack.spotrs(factor.T, slopes / size, lower=True)[0].astype(np.float64)
        for length in (*0.5 ** np.arange(10), 0.0):
            self._move_to(start - length * move)
            if self._objective(penalties) <= before * (1 + 1e-6):
                break

    def _objective(self, penalties: Floats) -> float:
        levels = sum(each.squared_weights() / each.variance for each in self.levels)
        return self._total_loss + float(penalties @ self.coefs**2 + levels) / 2

    def _spread(self, freedom: float) -> float:
        """The dispersion: how the gradients vary, over how they would for a true likelihood."""
        if self.loss.link_name == "logit":
            return 1.0
        squares = self.gradients @ (self.gradients / np.where(self.weights > 0, self.weights, 1))
        return float(squares / self.curvatures.sum() / (1 - freedom / self.rows))

    def _update_variances(self, factor: Floats) -> None:
        invert_triangle(factor)
        inverse = np.triu(factor)
        shares = 1 - self.penalties() * np.einsum("ij,ij->i", inverse, inverse)
        count = len(self.blocks)
        self.freedoms = np.bincount(self.design.owners, shares[1:], count).clip(1e-9)
        self._differentiate(rescale=True)
        least = _LEAST_DISPERSION * self._first_dispersion
        self.dispersion = max(self._spread(self.freedom), least)
        squares = np.bincount(self.design.owners, self.coefs[1:] ** 2, count) / self.dispersion
        learned = _pooled(squares, self.freedoms, [block.term.kind for block in self.blocks])
        exempt = np.array([block in self.exempt for block in self.blocks], bool)
        self.variances = np.where(exempt, UNPENALIZED, learned.clip(*_VARIANCES))
        for each in self.levels:
            variance = each.squared_weights() / self.dispersion / max(each.freedom, 1e-9)
            each.variance = float(np.clip(variance, *_VARIANCES))


def _factor(gram: Floats, penalties: Floats) -> Floats:
    """Of the penalised Hessian. Should rounding have spoilt it, of one with a heavier diagonal."""
    for damping in (0.0, 1e-4, 1e-2, 1.0):
        hessian = gram.copy()
        hessian.ravel()[:: len(hessian) + 1] += penalties + damping * gram.diagonal()
        if factorise(hessian):
            break
    return hessian


def _pooled(squares: Floats, freedoms: Floats, kinds: list[str]) -> Floats:
    """Each block's variance. One of a single weight says little, so its kind has a vote."""
    _, kind = np.unique(kinds, return_inverse=True)
    logarithms = np.log(squares / freedoms + _VARIANCES[0])
    typical = np.exp(np.bincount(kind, freedoms * logarithms) / np.bincount(kind, freedoms))
    votes = _POOLING * np.minimum(freedoms, 1)
    return (squares + votes * typical[kind]) / (freedoms + votes)
