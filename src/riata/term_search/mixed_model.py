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
from riata.compute.median import weighted_median
from riata.compute.threads import checkpoint
from riata.solvers.losses import SQUARED, Loss
from riata.term_search.blocks import Block
from riata.term_search.many_levels import ManyLevels

UNPENALIZED = 1e8  # as a variance

_VARIANCES = 1e-9, 1e6
_ROUNDING = 2e-6  # of the float32 Gram matrix, which the penalty must outweigh
_POOLING = 0.3  # degrees of freedom that pull a variance towards those of its kind
_LEAST_DISPERSION = 1e-9  # of the empty model's
_SETTLED = 1e-4  # a step that lowers the objective by less than this share is the last
_MOST_STEPS = 25


class Target(NamedTuple):
    y: Floats  # as fitted
    loss: Loss
    offsets: Floats | float = 0.0


class MixedModel:
    """Rows with no weight are held out: they are predicted, and have no say in anything."""

    def __init__(
        self, target: Target, weights: Floats, capacity: int, levels: Iterable[ManyLevels] = ()
    ) -> None:
        self.target, self.loss, self.weights, self.levels = target, target.loss, weights, [*levels]
        self.blocks: list[Block] = []
        self.variances, self.freedoms = np.empty(0), np.empty(0)  # of each block
        self.exempt: set[Block] = set()
        # Column 0 is the intercept's. Each other is one column of one block, in no order.
        self._design = np.empty((1 + capacity, len(weights)), np.float32)
        self._design[0] = 1
        self._owners, self._places = np.empty(0, np.intp), np.empty(0, np.intp)
        self._coefs = np.zeros(1)
        start = self.loss.null_intercept(target.y, weights, target.offsets)
        self._start = np.full(len(weights), start) + target.offsets
        self.eta = self._start
        self._differentiate(rescale=True)
        self.dispersion = self._first_dispersion = self._spread(0.0) or 1.0
        self._reweigh()

    @property
    def design(self) -> Floats:
        """(columns, rows), with the intercept's first."""
        return self._design[: len(self._coefs)]

    @property
    def coefs(self) -> Floats:
        """Of the rows of `design`."""
        return self._coefs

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

    def columns_of(self, block: int) -> Ints:
        return np.sort(self._places[self._owners == block])

    def rows_of(self, block: int) -> tuple[Ints, Ints]:
        """Where the block lies in `design`, and which of its columns each of those is."""
        own = np.flatnonzero(self._owners == block)
        return 1 + own, self._places[own]

    def by_column(self, values: list[Floats]) -> Floats:
        """From a value for every column that each block could have, to those of `design[1:]`."""
        starts = np.cumsum([0, *map(len, values)])
        return np.concatenate(values)[starts[self._owners] + self._places]

    def column_variances(self) -> Floats:
        """For each row of `design` but the first."""
        return self.variances[self._owners]

    def effect(self, block: int) -> float:
        """The variance of what the block adds, up to a factor."""
        own = 1 + np.flatnonzero(self._owners == block)
        return float(self._coefs[own] @ self._gram[own[:, None], own] @ self._coefs[own])

    def level_effects(self) -> Floats | float:
        return sum((each.effects[each.codes] for each in self.levels), start=0.0)

    def admit(self, variances: Mapping[Block, float]) -> None:
        """New blocks, which have no columns until `use_columns`."""
        self.blocks += variances
        self.variances = np.append(self.variances, list(variances.values()))
        self.freedoms = np.append(self.freedoms, np.zeros(len(variances)))

    def use_columns(self, wanted: list[Bools]) -> None:
        """Keep, add and drop columns until each block has these. One with none leaves."""
        starts = np.cumsum([0, *map(len, wanted)])
        missing, held = (
            np.concatenate([np.empty(0, bool), *wanted]),
            starts[self._owners] + self._places,
        )
        self._keep(missing[held])
        missing[held] = False
        new = np.flatnonzero(missing)
        owners = starts.searchsorted(new, side="right") - 1
        self._append(owners, new - starts[owners])
        self.drop(np.bincount(self._owners, minlength=len(wanted)) == 0)

    def learn_variances(self, rounds: int) -> None:
        for _ in range(rounds):
            self._update_variances(self._minimise())

    def fit(self) -> None:
        """The weights, under the present variances."""
        self._minimise()

    def drop(self, blocks: Bools) -> None:
        self._keep(~blocks[self._owners])
        self._owners = (np.cumsum(~blocks) - 1)[self._owners]
        self.blocks = [block for block, gone in zip(self.blocks, blocks, strict=True) if not gone]
        self.variances, self.freedoms = self.variances[~blocks], self.freedoms[~blocks]

    def with_rows(self, weights: Floats) -> Self:
        """The same columns and variances, fitted to these rows, which include its own."""
        other, added = copy.copy(self), np.flatnonzero(weights != self.weights)
        if len(added):
            other.weights, other.levels = weights, [copy.copy(each) for each in self.levels]
            other._differentiate()
            rows = self.design[:, added] * np.sqrt(other.curvatures[added], dtype=np.float32)
            other._gram = self._gram + rows @ rows.T
            other._gram_curvatures = np.where(
                self.weights > 0, self._gram_curvatures, other.curvatures
            )
            other._minimise()
        return other

    def _keep(self, kept: Bools) -> None:
        """The last columns fill the holes, so that few of them move."""
        if kept.all():
            return
        order = np.arange(np.count_nonzero(kept))
        holes = np.flatnonzero(~kept[order])
        order[holes] = len(order) + np.flatnonzero(kept[len(order) :])
        self._design[1 + holes] = self._design[1 + order[holes]]
        self._owners, self._places = self._owners[order], self._places[order]
        order = np.append(0, 1 + order)
        self._coefs, self._gram = self._coefs[order], self._gram[order][:, order]
        self._predict(self._coefs)

    def _append(self, owners: Ints, places: Ints) -> None:
        if not len(owners):
            return
        old = len(self._coefs)
        new = self._design[old : old + len(owners)]
        for block in np.unique(owners):
            own = slice(*owners.searchsorted([block, block + 1]))
            new[own] = self.blocks[block].columns(places[own])
        curvatures = self._gram_curvatures.astype(np.float32)
        new -= (new @ curvatures / curvatures.sum())[:, None]
        self._owners, self._places = (
            np.append(self._owners, owners),
            np.append(self._places, places),
        )
        self._coefs = np.append(self._coefs, np.zeros(len(owners)))
        rooted = new * np.sqrt(curvatures)
        within = rooted @ rooted.T
        rooted *= np.sqrt(curvatures)
        between = rooted @ self._design[:old].T
        self._gram = np.block([[self._gram, between.T], [between, within]])

    def _reweigh(self) -> None:
        self._gram_curvatures = self.curvatures
        rooted = self.design * np.sqrt(self.curvatures, dtype=np.float32)
        self._gram = (rooted @ rooted.T).astype(np.float64)

    def _differentiate(self, rescale: bool = False) -> None:
        y, weights = self.target.y, self.weights
        if rescale and self.loss.scale is not None:
            sizes = np.abs(y - self.eta)
            self.loss = self.loss.scaled_to(weighted_median(sizes, weights * (sizes > 0)))
        values, gradients, curvatures = self.loss.derivatives(y, self.eta)
        self._total_loss = float(weights @ values)
        self.gradients, self.curvatures = weights * gradients, weights * curvatures

    def _predict(self, coefs: Floats) -> None:
        # Dividing first keeps a target in any units within the range of float32.
        unit = np.sqrt(self._first_dispersion)
        fitted = (coefs / unit).astype(np.float32) @ self.design
        self.eta = self._start + self.level_effects() + unit * fitted.astype(np.float64)
        self._differentiate()

    def penalties(self, variances: Floats | None = None) -> Floats:
        """For each row of `design`, under its blocks' variances or these."""
        own = (self.variances if variances is None else variances)[self._owners]
        return np.append(0.0, 1 / own) + _ROUNDING * self._gram.diagonal()

    def _minimise(self) -> Floats:
        """Newton's method, which keeps its Hessian while that serves. Returns its factor."""
        factor, exact = None, self.loss == SQUARED and not self.levels
        for _ in range(_MOST_STEPS):
            checkpoint()
            drift = np.abs(self.curvatures - self._gram_curvatures).sum() / self.curvatures.sum()
            if drift > 0.25:
                self._reweigh()
            if factor is None or drift > 0.25:
                penalties, hessian = self.penalties(), self._gram.copy()
                hessian.ravel()[:: len(hessian) + 1] += penalties
                factor = lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)[0]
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
        size, start = np.abs(self.gradients).max() or 1.0, self._coefs
        slopes = size * (self.design @ (self.gradients / size).astype(np.float32)).astype(float)
        move = lapack.dpotrs(factor, slopes + penalties * start, lower=True)[0]
        for length in (*0.5 ** np.arange(10), 0.0):
            self._coefs = start - length * move
            self._predict(self._coefs)
            if self._objective(penalties) <= before * (1 + 1e-6):
                break

    def _objective(self, penalties: Floats) -> float:
        levels = sum(each.squared_weights() / each.variance for each in self.levels)
        return self._total_loss + (penalties @ self._coefs**2 + levels) / 2

    def _spread(self, freedom: float) -> float:
        """The dispersion: how the gradients vary, over how they would for a true likelihood."""
        if self.loss.link_name == "logit":
            return 1.0
        squares = self.gradients @ (self.gradients / np.where(self.weights > 0, self.weights, 1))
        return float(squares / self.curvatures.sum() / (1 - freedom / self.rows))

    def _update_variances(self, factor: Floats) -> None:
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        shares = 1 - self.penalties() * np.einsum("ij,ij->j", inverse, inverse)
        count = len(self.blocks)
        self.freedoms = np.bincount(self._owners, shares[1:], count).clip(1e-9)
        self._differentiate(rescale=True)
        least = _LEAST_DISPERSION * self._first_dispersion
        self.dispersion = max(self._spread(self.freedom), least)
        squares = np.bincount(self._owners, self._coefs[1:] ** 2, count) / self.dispersion
        learned = _pooled(squares, self.freedoms, [block.term.kind for block in self.blocks])
        exempt = np.array([block in self.exempt for block in self.blocks], bool)
        self.variances = np.where(exempt, UNPENALIZED, learned.clip(*_VARIANCES))
        for each in self.levels:
            variance = each.squared_weights() / self.dispersion / max(each.freedom, 1e-9)
            each.variance = float(np.clip(variance, *_VARIANCES))


def _pooled(squares: Floats, freedoms: Floats, kinds: list[str]) -> Floats:
    """Each block's variance. One of a single weight says little, so its kind has a vote."""
    _, kind = np.unique(kinds, return_inverse=True)
    logarithms = np.log(squares / freedoms + _VARIANCES[0])
    typical = np.exp(np.bincount(kind, freedoms * logarithms) / np.bincount(kind, freedoms))
    votes = _POOLING * np.minimum(freedoms, 1)
    return (squares + votes * typical[kind]) / (freedoms + votes)
