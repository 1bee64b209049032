"""How sharply the mean loss rises as a model's weights move: X' C X, over the columns in use."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import linalg

from riata.arrays import Floats, Ints, as_dense
from riata.compute.threads import serial_blas
from riata.model.predictor import pieces
from riata.recipe.columns import Columns
from riata.report.subjects import NothingToDraw, evidence_of
from riata.solvers.losses import SQUARED, Loss

if TYPE_CHECKING:
    from riata.model.fitted import FittedModel

_MOST_COLUMNS, _MOST_LEVELS = 3_000, 10_000
_MANY_LEVELS = 200
_MOST_PRODUCTS = 3e10  # rows times columns squared, past which fewer rows stand for all
_JITTER = 1e-10  # with which dependent columns get a huge range, and no failure


class BlockHessian(NamedTuple):
    """[[square, cross'], [cross, diag(diagonal)]]: a row has only one level of a category.

    `square` has one more row and column than `columns`, the last, if the intercept is among them.
    """

    columns: Ints
    square: Floats
    levels: Ints  # the design columns of one category with many levels
    cross: Floats
    diagonal: Floats

    def normal_draws(self, penalty: Floats, count: int) -> Floats:
        """(count, design columns), with covariance the inverse of this plus diag(penalty).

        The levels are eliminated, and then drawn given the other columns.
        """
        rng, own = np.random.default_rng(0), np.arange(len(self.columns))
        diagonal = self.diagonal + penalty[self.levels]
        root = np.sqrt(np.where(diagonal > 0, diagonal, _JITTER))[:, None]
        square, cross = self.square.copy(), self.cross / root
        square[own, own] += penalty[self.columns]
        scales = np.sqrt(np.where(square.diagonal() > 0, square.diagonal(), 1.0))[:, None]
        draws = np.zeros((len(penalty), count))
        with serial_blas:
            square = (square - cross.T @ cross) / scales / scales.T + _JITTER * np.eye(len(square))
            noise = rng.standard_normal((len(square), count))
            others = linalg.solve_triangular(linalg.cholesky(square), noise) / scales
            draws[self.levels] = (rng.standard_normal((len(root), count)) - cross @ others) / root
        draws[self.columns] = others[own]
        return draws.T


def loss_hessian(model: FittedModel, loss: Loss) -> BlockHessian:
    """Of a linear model that has just been fitted."""
    evidence, predictor = evidence_of(model), model.contents.predictor
    assert predictor.weighted is not None
    used, moments = np.flatnonzero(predictor.weighted.coefs), evidence.moments
    has_intercept = predictor.weighted.intercept != 0
    if moments is None or loss != SQUARED or len(used) > _MOST_COLUMNS:
        with serial_blas:  # so that the page does not depend on the number of threads
            return _from_rows(model, loss, used, has_intercept)
    # Centring the columns eliminates the intercept.
    mean = moments.mean[used] * (not has_intercept)
    square = moments.scatter[np.ix_(used, used)] / moments.weight + np.outer(mean, mean)
    return BlockHessian(used, square, used[:0], square[:0], np.empty(0))


def _from_rows(model: FittedModel, loss: Loss, used: Ints, has_intercept: bool) -> BlockHessian:
    rows, predictor = evidence_of(model).rows, model.contents.predictor
    recipe = predictor.recipe
    wide = [term for term in recipe.terms if term.cells_a_row == 1 and term.width > _MANY_LEVELS]
    widest = max(wide, key=lambda term: term.width) if wide and len(recipe.terms) > 1 else None
    rest, of_rest = recipe.restricted(term for term in recipe.terms if term is not widest)
    columns, levels = np.intersect1d(used, of_rest), np.setdiff1d(used, of_rest)
    if len(columns) > _MOST_COLUMNS or len(levels) > _MOST_LEVELS:
        raise NothingToDraw("The model has too many weights for their ranges to be worked out.")

    kept = slice(None, None, 1 + int(len(rows.y) * len(columns) ** 2 / _MOST_PRODUCTS))
    frame, y, weights = rows.frame[kept], rows.y[kept], rows.weights[kept]
    at_fit = loss.derivatives(predictor.scale.as_fitted(y), predictor.values(frame))
    roots = np.sqrt(at_fit.curvature * weights / weights.sum())[:, None]
    places, size = of_rest.searchsorted(columns), len(columns) + has_intercept
    # Measured from one row, a column such as a date keeps its digits.
    origin = as_dense(rest.matrix(frame[:1])[:, places]) * has_intercept
    square, cross = np.zeros((size, size)), np.zeros((len(levels), size))
    diagonal = np.zeros(len(levels))
    for piece in pieces(rest, frame.height):
        part = Columns(frame[piece])
        block = np.ones((part.height, size))
        block[:, : len(columns)] = as_dense(rest.matrix(part)[:, places]) - origin
        block *= roots[piece]
        square += block.T @ block
        if widest is not None:
            first = recipe.spans[recipe.terms.index(widest)].start
            indicators = widest.sparse_design(part)[:, levels - first].T
            cross += indicators @ (block * roots[piece])
            diagonal += indicators @ roots[piece, 0] ** 2
    return BlockHessian(columns, square, levels, cross, diagonal)
